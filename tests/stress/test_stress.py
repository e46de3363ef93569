import os
import pickle
import random
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import ascdist
from ascdist import asc
from ascdist.config.document import read_document
from ascdist.report import json
from ascdist.stress.grid import grid
from ascdist.stress.jobs import BENCH, Job, run_job
from ascdist.stress.summary import summarise
from ascdist.stress.tally import merge
from tests.protocols import config_of, credits, credits_config, relay_config


@pytest.fixture
def stress():
    """Runs the jobs on a thread, which also shows that any executor serves."""
    with ThreadPoolExecutor(1) as executor:
        yield lambda config, **options: ascdist.run_stress(config, executor=executor, **options)
        executor.submit(BENCH.close).result()


def settings_of(sweep, **overrides):
    document = read_document(credits_config(sweep=sweep, tensors={"x": {"shape": 1}})).overridden(overrides)
    return [tuple(point.settings.values()) for point in grid(document)]


def test_the_grid_goes_from_small_to_large_and_keeps_the_order_of_names():
    assert settings_of({"params.tiles": [16, 0, 2], "chip": [950, "a2"]}) == [
        *((0, 950), (0, "a2"), (2, 950)),
        *((2, "a2"), (16, 950), (16, "a2")),
    ]
    assert settings_of({"tensors.x.shape": [[2, 64], [100]]}) == [([100],), ([2, 64],)]


def test_an_override_pins_a_swept_key():
    assert settings_of({"params.tiles": [1, 2], "chip": [950, "a2"]}, chip="a3") == [(1,), (2,)]


def test_a_wrong_point_is_refused_before_anything_runs():
    with pytest.raises(ascdist.InputError, match=r"blocks: expected .* point streams\.main\.0\.blocks=0\)"):
        ascdist.run_stress(credits_config(sweep={"streams.main.0.blocks": [2, 0]}))
    with pytest.raises(ascdist.InputError, match="did you mean `tiles`"):
        ascdist.run_stress(credits_config(sweep={"params.tile": [1]}))


def test_a_finding_is_given_once_at_its_smallest_failing_point():
    before = set(psutil.Process().children(recursive=True))
    result = ascdist.run_stress(credits_config(sweep={"params.tiles": [9, 0, 5, 4, 6]}), runs=3)
    (finding,) = result.errors
    sighting, figures = finding.sighting, result.report.stress
    assert (finding.kind, sighting.point, sighting.seed) == ("deadlock", {"params.tiles": 5}, 0)
    assert (sighting.runs, sighting.points) == (9, 3)
    assert (figures.runs, figures.failed_runs, figures.failed_points, figures.stopped) == (15, 9, 3, "")
    assert "params.tiles=5" in str(result)
    for source in (result, result.report):
        assert ascdist.replay(source).errors[0].identity == finding.identity
    left = set(psutil.Process().children(recursive=True)) - before
    assert not [child for child in left if "resource_tracker" not in " ".join(child.cmdline())]


def test_a_sound_kernel_is_proved_and_both_arrive_orders_are_counted(stress):
    result = stress(relay_config(expect={"y": 3}), runs=40)
    assert (result.verdict, result.report.stress.runs, result.report.stress.arrive_orders) == ("proved", 40, 2)


def test_wrong_results_with_different_values_are_one_finding(stress):
    result = stress(relay_config(expect={"y": 3}, sweep={"tensors.x.init": [5, 3, 4]}), runs=1)
    assert [error.sighting.point for error in result.errors] == [{"tensors.x.init": 4}]


def test_the_report_of_a_single_run_reads_back(stress):
    report = stress(relay_config(synced=False, sweep={"tensors.x.init": [1.5]}), runs=1).report
    assert json.parse(json.render(report)) == report


def test_stop_at_first(stress):
    result = stress(credits_config(sweep={"params.tiles": "1..12"}), runs=1000, stop_at_first=True, workers=1)
    assert result.errors[0].sighting.point == {"params.tiles": 5}
    assert result.report.stress.runs < 12
    assert result.report.stress.stopped == "an error was found"


def test_points_that_the_time_budget_left_out_are_not_vouched_for(stress):
    result = stress(relay_config(sweep={"tensors.x.init": "1..40"}), seconds=1e-9, workers=1)
    assert result.verdict == "incomplete"
    assert "of 40 points never ran: the time budget" in result.unproved[0].reason


def test_the_merge_depends_on_neither_order_nor_grouping():
    points = grid(read_document(credits_config(sweep={"params.tiles": [3, 5, 6]})))
    jobs = [Job(n, pickle.dumps(point.config), range(s, s + 2)) for n, point in enumerate(points) for s in (0, 2)]
    tallies = [run_job(pickle.loads(pickle.dumps(job))) for job in jobs]
    BENCH.close()
    expected = summarise(merge(tallies), points, 12, "", 0).report
    assert expected.stress.runs == 12
    for seed in range(10):
        random.Random(seed).shuffle(tallies)
        assert summarise(merge([merge(tallies[:2]), merge(tallies[2:])]), points, 12, "", 0).report == expected


def test_an_inline_kernel_beside_another_thread():
    tiles = 5
    config = config_of("nothing", streams={"main": [{"kernel": lambda: credits(tiles), "type": "mix(1,2)"}]})
    with ThreadPoolExecutor(1) as thread:
        result = thread.submit(ascdist.run_stress, config, runs=2, workers=1).result()
    assert [error.kind for error in ascdist.replay(result).errors] == ["deadlock"]


def test_a_worker_that_dies_leaves_the_run_incomplete():
    def kills_its_process():
        if asc.ascend_is_aic():
            os.kill(os.getpid(), signal.SIGKILL)

    result = ascdist.run_stress(config_of("nothing"), runs=4, **{"streams.main.0.kernel": kills_its_process})
    assert result.verdict == "incomplete"
    assert "a worker process died" in result.unproved[0].reason
