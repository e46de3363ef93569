"""Damages sound kernels, makes the fixes that are offered, and runs the result."""

import pytest

from ascdist import asc
from ascdist.advice import fixes, subject
from tests.advice.editing import run
from tests.advice.samples import mend, sample, written
from tests.support import TILE, Event, Pipe, gm, handshake, ramp, run_kernel, ub, zeros


def without(*calls):
    return [(call, "pass") for call in calls]


@pytest.mark.parametrize(
    ("kernel", "changes", "lines"),
    [
        ("double_buffered", without("asc.set_flag(Event.MTE2_V, slot)"), ["asc.set_flag(Event.MTE2_V, slot)"]),
        ("double_buffered", without("asc.wait_flag(Event.V_MTE3, slot)"), ["asc.wait_flag(Event.V_MTE3, slot)"]),
        (
            "double_buffered",
            [("wait_flag(Event.MTE2_V, slot)", "wait_flag(event_id=0, event=Event.MTE2_V)  # loaded")],
            ["asc.wait_flag(Event.MTE2_V, slot)  # loaded"],
        ),
        (
            "double_buffered",
            [("set_flag(Event.V_MTE3, slot)", "set_flag(\n            Event.MTE3_MTE2, slot\n        )")],
            ["asc.set_flag(Event.V_MTE3, slot)"],
        ),
        (
            "nested_with_skips",
            [("notify(c_api.PIPE_MTE2, c_api.PIPE_V, 0)", "notify(c_api.PIPE_MTE2, c_api.PIPE_V, 1)")],
            ["c_api.asc_sync_wait(c_api.PIPE_MTE2, c_api.PIPE_V, 1)"],
        ),
        (
            "relay",
            [("set_flag(2, 1, Pipe.PIPE_MTE3)", "set_flag(2, 1, Pipe.PIPE_V)")],
            ["asc.cross_core_set_flag(2, 1, Pipe.PIPE_MTE3)"],
        ),
        (
            "relay",
            without("asc.cross_core_set_flag(2, 1, Pipe.PIPE_MTE3)"),
            ["asc.cross_core_set_flag(2, 1, Pipe.PIPE_MTE3)"],
        ),
        (
            "relay",
            without("asc.cross_core_wait_flag(0, 2, Pipe.PIPE_MTE2)"),
            ["asc.cross_core_wait_flag(0, 2, Pipe.PIPE_MTE2)"],
        ),
    ],
)
def test_the_fix_restores_what_was_meant(tmp_path, kernel, changes, lines):
    assert written(mend(sample(tmp_path, f"tiled.py:{kernel}", changes, "950"))) == lines


def test_a_reverse_dependency_is_primed_and_drained_outside_the_helpers(tmp_path):
    errors = mend(sample(tmp_path, "tiled.py:nested_with_skips", without("c_api.asc_sync()")))
    assert len({error.fix for error in errors}) == 1
    assert "Prime it with 1 set before the loop" in errors[0].fix
    kernel = (tmp_path / "tiled.py").read_text().partition("def nested_with_skips")[2].partition("def relay")[0]
    assert kernel.count("set_flag(Event.MTE3_MTE2, 0)") == kernel.count("wait_flag(Event.MTE3_MTE2, 0)") == 2


def test_a_cross_core_reply_is_added_for_a_reused_workspace(tmp_path):
    gone = without("asc.cross_core_set_flag(1, 2, Pipe.PIPE_MTE2)", "asc.cross_core_wait_flag(1, 2, Pipe.PIPE_S)")
    errors = mend(sample(tmp_path, "tiled.py:relay", gone))
    assert any("mode 2 flag" in error.fix and "drain" in error.fix for error in errors)


def test_a_handover_in_a_loop_is_signalled_in_every_trip(tmp_path):
    gone = without("asc.cross_core_set_flag(0, 2, Pipe.PIPE_MTE3)", "asc.cross_core_wait_flag(0, 2, Pipe.PIPE_MTE2)")
    errors = mend(sample(tmp_path, "tiled.py:relay", gone))
    assert any("mode 2 flag 0 on MTE3 after the `if`" in error.fix for error in errors)


def test_a_line_that_leaves_two_ids_gets_a_drain_for_each(tmp_path):
    gone = [("range(2):\n        asc.wait_flag(Event.V_MTE2, slot)", "range(2):")]
    lines = written(mend(sample(tmp_path, "tiled.py:double_buffered", gone)))
    assert sorted(lines) == ["asc.wait_flag(Event.V_MTE2, 0)", "asc.wait_flag(Event.V_MTE2, 1)"]


def test_the_set_for_the_second_aiv_goes_beside_that_for_the_first():
    def kernel():
        if asc.ascend_is_aic():
            asc.cross_core_set_flag(0, 4, Pipe.PIPE_M)
        else:
            asc.cross_core_wait_flag(0, 4, Pipe.PIPE_V)

    (error,) = run_kernel(kernel, "950", "mix(1,2)").errors
    added = "            asc.cross_core_set_flag(16, 4, Pipe.PIPE_M)"
    assert [(edit.line - kernel.__code__.co_firstlineno, edit.text) for edit in error.edits] == [(2, added)]


def test_a_missing_cache_clean_is_added(tmp_path):
    gone = without("asc.data_cache_clean_and_invalid(asc.CacheLine.SINGLE_CACHE_LINE, word)")
    (line,) = written(mend(sample(tmp_path, "tiled.py:scalar_handover", gone)))
    assert line.startswith("asc.data_cache_clean_and_invalid(")


@pytest.mark.parametrize(
    ("kernel", "changes", "lines"),
    [
        (
            "staged",
            [
                ("AscendC::SetFlag<AscendC::HardEvent::MTE3_MTE2>", "// "),
                ("AscendC::WaitFlag<AscendC::HardEvent::MTE3_MTE2>", "// "),
            ],
            [f"AscendC::{half}Flag<AscendC::HardEvent::MTE3_MTE2>(EVENT_ID0);" for half in ("Set", "Wait") * 2],
        ),
        (
            "handed_over",
            [("asc_sync_block_wait(PIPE_S, 3);", "asc_sync_block_wait(PIPE_V, 3);")],
            ["asc_sync_block_wait(PIPE_S, 3);"],
        ),
    ],
)
def test_cpp_is_fixed_in_its_own_api(tmp_path, kernel, changes, lines):
    assert written(mend(sample(tmp_path, f"tiled.asc:{kernel}", changes, "950"))) == lines


def test_a_used_id_is_not_taken_again(tmp_path):
    busy = "asc.set_flag(Event.MTE2_MTE3, 0); asc.wait_flag(Event.MTE2_MTE3, 0)"
    gone = without("asc.set_flag(Event.MTE2_MTE3, 0)", "asc.wait_flag(Event.MTE2_MTE3, 0)")
    errors = mend(sample(tmp_path, "tiled.py:relay", [*gone, ("        return\n", f"        return\n    {busy}\n")]))
    assert "MTE2_MTE3 ID 1" in errors[0].fix


def test_no_fix_is_checked_where_the_record_stops_at_a_load(tmp_path):
    result = run(
        sample(tmp_path, "tiled.py:scalar_handover", [("    asc.sync_all()", "    asc.cross_core_wait_flag(0)")])
    )
    assert [(error.kind, error.fix_checked, error.edits) for error in result.errors] == [("deadlock", False, [])]
    assert result.errors[0].fix


def test_a_race_that_no_sync_can_mend_keeps_its_plain_fix():
    def kernel(y):
        asc.duplicate(ub(0), float(asc.get_block_idx()), TILE)
        handshake(Event.V_MTE3)
        asc.data_copy(gm(y), ub(0), TILE)

    (error,) = run_kernel(kernel, type="mix(0,1)", blocks=2, y=zeros()).errors
    assert (error.fix_checked, error.edits, bool(error.fix)) == (False, [], True)


def test_a_hang_that_another_dispatch_order_gives_is_fixed_by_batch_mode():
    def barrier():
        asc.cross_core_set_flag(0, 0, Pipe.PIPE_MTE3)
        asc.cross_core_wait_flag(0)

    streams = {name: [{"kernel": barrier, "type": "mix(0,1)", "blocks": 4}] for name in "ab"}
    late = [{"stream": "b", "at": "dispatch", "until": "idle"}]
    (error,) = run({"chip": "a2", "ai_cores": 2, "streams": streams, "delays": late}).errors
    assert (error.observed, error.fix_checked) == (False, True)
    assert "batch mode on streams `a`, `b`" in error.fix


def racing(x, y, trips):
    for _ in range(trips):
        asc.data_copy(ub(0), gm(x), TILE)
        asc.adds(ub(1), ub(0), 1.0, TILE)
        asc.data_copy(gm(y), ub(1), TILE)


@pytest.fixture
def spent(monkeypatch):
    costs = []
    analyse = subject.Subject.analyse

    def counting(self, epoch, budget):
        analysis = analyse(self, epoch, budget)
        costs.append(subject.cost_of(epoch))
        return analysis

    monkeypatch.setattr(subject.Subject, "analyse", counting)
    return costs


def test_several_races_in_every_trip_are_all_fixed():
    errors = run_kernel(racing, x=ramp(), y=zeros(), trips=20).errors
    assert len(errors) > 2
    assert all(error.fix_checked and "PIPE_ALL" not in error.fix for error in errors)


def test_effort_is_bounded_by_the_size_of_the_run(monkeypatch, spent):
    monkeypatch.setattr(fixes, "_FIXED_EFFORT", 0)
    result = run_kernel(racing, x=ramp(), y=zeros(), trips=1000)
    assert 0 < sum(spent) <= fixes._ANALYSES_OF_A_LARGE_RUN * (result.stats.instructions + 2000)


def test_a_wait_before_its_own_set_is_moved(tmp_path):
    pair = ["asc.cross_core_set_flag(2, 1, Pipe.PIPE_MTE3)", "asc.cross_core_wait_flag(2, 1, Pipe.PIPE_MTE2)"]
    swapped = [("\n        ".join(pair), "\n        ".join(pair[::-1]))]
    (error,) = mend(sample(tmp_path, "tiled.py:relay", swapped))
    assert error.fix.startswith("Move the wait")


def test_an_injected_fault_gets_no_edits(tmp_path):
    result = run(sample(tmp_path, "tiled.py:relay", faults=[{"do": "drop", "core": "aic0", "at": "arrive", "nth": 5}]))
    assert [(error.kind, error.edits) for error in result.errors] == [("deadlock", [])]


def test_an_allowed_error_costs_nothing(spent):
    allow = [{"kind": "race"}, {"kind": "same-pipe-hazard"}]
    assert run_kernel(racing, config={"allow": allow}, x=ramp(), y=zeros(), trips=2).verdict == "passed"
    assert spent == []
