import pytest

from ascdist.report import trace
from tests.report.perfetto_reader import Perfetto
from tests.report.runs import case

LANES = """
    (select slice.*, thread.name as pipe, process.name as core from slice
     join thread_track on thread_track.id = slice.track_id join thread using (utid) join process using (upid))
"""


@pytest.fixture(scope="module")
def perfetto(browser):
    with browser.new_context(offline=True) as context:
        yield Perfetto(context.new_page())


def load(perfetto, name):
    result = case(name)
    perfetto.load(trace.render(result.report, result.timeline))
    assert perfetto.rows("select name, value from stats where severity != 'info' and value > 0") == []
    return result


def test_every_instruction_is_a_slice_and_every_arrow_joins_a_set_to_a_wait(perfetto):
    result = load(perfetto, "cube-vector")
    instructions = f"select count(*), max(depth) from {LANES} where core glob 'ai*' and category != 'blocked'"
    assert perfetto.rows(instructions) == [(result.stats.instructions, 0)]
    flows = f"from flow join {LANES} as a on a.id = slice_out join {LANES} as b on b.id = slice_in"
    kinds = perfetto.rows(f"select a.category as sender, b.category as waiter, count(*) {flows} group by 1, 2")
    assert kinds == [("set", "wait", len(result.timeline.arrows))]
    crossing = perfetto.rows(
        f"select distinct a.pipe as sender, b.core, b.pipe {flows} where a.name glob 'set flag 24,*'"
    )
    assert crossing == [("FIX", "aiv0.1", "MTE2")]


def test_a_counter_is_a_track_of_its_values(perfetto):
    result = load(perfetto, "window-15")
    peaks = perfetto.rows("select cast(max(value) as int) from counter group by track_id order by 1")
    assert [peak for (peak,) in peaks] == sorted(counter.values.max() for counter in result.timeline.counters) != []


def test_a_race_is_marked_on_both_pipes(perfetto):
    result = load(perfetto, "wait-blocks-one-pipe")
    marks = perfetto.rows(f"select core, pipe from {LANES} where name = 'error[race]' and core glob 'ai*'")
    assert set(marks) == {(site.core, site.pipe) for finding in result.errors for site in finding.sites}


def test_a_hang_for_want_of_cores_shows_who_holds_them(perfetto):
    load(perfetto, "streams-share-chip")
    holders = perfetto.rows(f"select name, count(*) from {LANES} where name glob 'stream*' group by 1")
    assert holders == [("stream s0", 6), ("stream s1", 6)]
    assert perfetto.rows("select count(*) from slice where name glob '*2 of 4 blocks never started'") == [(2,)]
    assert perfetto.rows("select count(*) > 0 from slice where name glob 'never done: wait flag*'") == [(1,)]
