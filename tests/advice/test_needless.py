"""Sync that can go: the advice is followed for real, and the kernel must stay proved at every point."""

import json

import msgspec
import pytest

import ascdist
from ascdist.config.loading import open_document
from ascdist.runner import execute
from ascdist.stress.grid import grid
from ascdist.stress.needless import review_sync
from launcher.commands import run_command
from tests.advice.editing import apply_edits, run
from tests.advice.samples import sample, written


def reviewed(config):
    points = grid(open_document(config | {"engine": "inline"}))
    result = execute(points[-1].config, keep_record=True)
    review_sync(result, points, lambda swept: execute(swept, keep_record=True))
    return result


def follow(config, sizes):
    result = reviewed(config | {"sweep": {"params.tiles": sizes}})
    assert result.verdict == "proved"
    advice = [finding for finding in result.findings if finding.fix_checked]
    assert all("inputs tried" in finding.notes[0] and finding.kind == "advice" for finding in advice)
    apply_edits(advice)
    assert [run(config | {"params": {"tiles": size}}).verdict for size in sizes] == ["proved"] * len(sizes)
    return advice


def test_sync_that_a_larger_point_needs_stays(tmp_path):
    assert follow(sample(tmp_path, "tiled.py:double_buffered"), [1, 5]) == []


def test_a_pair_goes_with_its_priming_and_draining(tmp_path):
    advice = follow(sample(tmp_path, "tiled.py:double_buffered"), [1, 2])
    assert [len(finding.sites) for finding in advice] == [4, 4]
    assert "V_MTE2" not in (tmp_path / "tiled.py").read_text()


def test_of_two_barriers_that_cover_for_each_other_one_stays(tmp_path):
    barrier = "            asc.pipe_barrier(Pipe.PIPE_MTE2)\n"
    twice = [("asc.set_flag(Event.MTE2_MTE3, 0)", "asc.pipe_barrier(Pipe.PIPE_ALL)")]
    twice += [("asc.wait_flag(Event.MTE2_MTE3, 0)", "asc.pipe_barrier(Pipe.PIPE_ALL)"), (barrier, "")]
    advice = follow(sample(tmp_path, "tiled.py:relay", twice, "950"), [3])
    assert written(advice) == ["asc.set_flag(Event.MTE2_MTE3, 0)", "asc.wait_flag(Event.MTE2_MTE3, 0)"]


def test_each_pipe_all_becomes_the_event_that_it_stands_for(tmp_path):
    advice = follow(sample(tmp_path, "tiled.py:scalar_handover"), [1, 4])
    calls = [f"asc.{half}_flag(Event.{event}, 0)" for event in ("MTE2_V", "V_MTE3") for half in ("set", "wait")]
    assert written(advice) == calls
    assert "asc.sync_all()" in (tmp_path / "tiled.py").read_text()


def test_cpp_is_narrowed_too(tmp_path):
    advice = follow(sample(tmp_path, "tiled.asc:staged", chip="950"), [3])
    assert written(advice) == [
        f"AscendC::{half}Flag<AscendC::HardEvent::V_MTE3>(EVENT_ID0);" for half in ("Set", "Wait")
    ]


def test_a_helper_that_does_more_than_sync_is_not_deleted(tmp_path):
    head = "def double_buffered(x, w, y, tiles):\n"
    helper = "def tick(count):\n    count.append(1)\n    asc.pipe_barrier(Pipe.PIPE_ALL)\n\n\n"
    use = "    count = []\n    tick(count)\n    tiles *= len(count)\n"
    assert len(follow(sample(tmp_path, "tiled.py:double_buffered", [(head, helper + head + use)]), [5])) == 1


def test_nothing_is_advised_if_a_point_fails(tmp_path):
    config = sample(tmp_path, "tiled.py:nested_with_skips", [("c_api.asc_sync()", "tile or c_api.asc_sync()")])
    points = grid(open_document(config | {"engine": "inline", "sweep": {"params.tiles": [2, 3]}}))
    result = execute(points[0].config, keep_record=True)
    review_sync(result, points, lambda swept: execute(swept, keep_record=True))
    assert (result.findings, result.report.notes[-1].endswith("at params.tiles=3 gives `failed`.")) == ([], True)


@pytest.mark.parametrize("command", [["launch"], ["stress", "--runs", "1", "-j", "1"]])
def test_the_commands_cover_the_sweep(tmp_path, command):
    config = sample(tmp_path, "tiled.py:scalar_handover", engine="inline", sweep={"params.tiles": [1, 2]})
    (tmp_path / "c.yaml").write_bytes(msgspec.yaml.encode(config))
    assert run_command([*command, str(tmp_path / "c.yaml"), "--needless-sync", "--json", str(tmp_path / "r.json")]) == 0
    findings = json.loads((tmp_path / "r.json").read_text())["findings"]
    assert ["2 points of the sweep" in finding["notes"][0] for finding in findings] == [True, True]


def test_stress_checks_the_fix_at_the_point_that_it_reports(tmp_path):
    config = sample(tmp_path, "tiled.py:nested_with_skips", [("c_api.asc_sync()", "pass")], expect={})
    result = ascdist.run_stress(config, runs=2, workers=1, engine="inline", sweep={"params.tiles": [1, 2, 3]})
    assert {(error.fix_checked, error.sighting.point["params.tiles"]) for error in result.errors} == {(True, 2)}
    assert result.report.stress.runs == 6
