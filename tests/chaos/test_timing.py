import pytest

from ascdist import asc
from tests.support import TILE, Event, Pipe, assert_fails, assert_proved, errors, gm, handshake, run_kernel, ub, zeros

BOTH_ENGINES = pytest.mark.parametrize("engine", ["inline", "processes"])


def two_arrives():
    for flag in (0, 1):
        if asc.ascend_is_aic():
            asc.cross_core_wait_flag(flag, 4, Pipe.PIPE_S)
        elif asc.get_sub_block_idx() == 0:
            asc.cross_core_set_flag(flag, 4, Pipe.PIPE_MTE3)


def barrier():
    asc.cross_core_set_flag(0, 0, Pipe.PIPE_MTE2)
    asc.cross_core_wait_flag(0, 0, Pipe.PIPE_S)


def unguarded_copy(x, y):
    asc.data_copy(ub(0), gm(x), TILE)
    asc.data_copy(gm(y), ub(0), TILE)


def config_of(kernel, streams=1, **launch):
    launch = {"kernel": kernel, "type": "mix(1,2)"} | launch
    return {"chip": "950", "ai_cores": 2, "streams": {f"s{n}": [launch] for n in range(streams)}}


def flags(result):
    return tuple(event["flag"] for event in result.events)


@BOTH_ENGINES
def test_consecutive_arrives_from_one_pipe_land_in_both_orders(ascdist_cluster, engine):
    results = [ascdist_cluster.run(config_of(two_arrives), seed=seed, engine=engine) for seed in range(30)]
    assert {flags(result) for result in results} == {(0, 1), (1, 0)}
    assert {result.verdict for result in results} == {"proved"}


@BOTH_ENGINES
@pytest.mark.parametrize("hold", [{"ms": 200}, {"until": "idle"}])
def test_a_delayed_arrive_is_overtaken_and_is_no_hang(ascdist_cluster, engine, hold):
    delay = {"core": "aiv0.?", "at": "arrive", "flag": 0} | hold
    result = ascdist_cluster.run(config_of(two_arrives), delays=[delay], engine=engine)
    assert (result.verdict, flags(result), result.report.notes) == ("proved", (1, 0), [])


def test_two_streams_really_deadlock_without_batch_mode(ascdist_cluster):
    results = [ascdist_cluster.run(config_of(barrier, streams=2, blocks=2), seed=seed) for seed in range(20)]
    assert all(errors(result) == {"deadlock"} for result in results)
    assert {result.errors[0].observed for result in results} == {True, False}


def test_batch_mode_never_deadlocks(ascdist_cluster):
    config = config_of(barrier, streams=2, blocks=2, batchmode=True)
    assert {ascdist_cluster.run(config, seed=seed).verdict for seed in range(200)} == {"proved"}


@BOTH_ENGINES
@pytest.mark.parametrize("at", ["instruction", "complete"])
def test_a_race_gives_a_wrong_tensor_under_a_delay_and_the_right_one_without(ascdist_cluster, engine, at):
    config = config_of(unguarded_copy, type="vector", args=["x", "y"])
    config |= {"tensors": {"x": {"shape": [TILE], "init": 3}, "y": {"shape": [TILE]}}, "expect": {"y": 3}}
    assert errors(ascdist_cluster.run(config, engine=engine)) == {"race"}
    delayed = ascdist_cluster.run(config, engine=engine, delays=[{"pipe": "MTE2", "at": at, "ms": 20}])
    assert errors(delayed) == {"race", "wrong-result"}
    assert delayed.errors[0].observed


def test_a_seed_repeats_exactly_inline(ascdist_cluster):
    config = config_of(barrier, blocks=2) | {"engine": "inline"}
    orders = [[ascdist_cluster.run(config, seed=seed).events for seed in range(10)] for _ in range(2)]
    assert orders[0] == orders[1]
    assert len({str(events) for events in orders[0]}) > 5


def test_holds_let_go_in_the_order_of_their_rules(ascdist_cluster):
    cores = ["aiv1.0", "aiv0.1", "aiv1.1", "aiv0.0"]
    delays = [{"core": core, "at": "arrive", "until": "idle"} for core in cores]
    events = ascdist_cluster.run(config_of(barrier, blocks=2), delays=delays).events
    assert [event["core"] for event in events[2:]] == cores


def test_nth_counts_matches_of_one_source_line():
    def kernel():
        for flag in range(3):
            asc.cross_core_set_flag(flag, 0, Pipe.PIPE_V)
        for flag in range(3):
            asc.cross_core_wait_flag(flag, 0, Pipe.PIPE_S)

    delay = {"file": "test_timing.py", "line": kernel.__code__.co_firstlineno + 2, "nth": 2, "at": "arrive", "ms": 1}
    assert flags(run_kernel(kernel, type="mix(0,1)", config={"delays": [delay]})) == (0, 2, 1)


def test_a_rule_that_matches_nothing_is_reported():
    result = run_kernel(barrier, type="mix(0,1)", config={"delays": [{"at": "arrive", "flag": 9, "ms": 1}]})
    assert_proved(result)
    assert result.report.notes[0].startswith("delays[0] matched nothing")


@pytest.mark.parametrize(("fault", "kind"), [("drop", "deadlock"), ("duplicate", "leftover-flag")])
def test_faults_are_named_as_injected(fault, kind):
    result = run_kernel(barrier, type="mix(0,1)", blocks=2, config={"faults": [{"do": fault, "core": "aiv1.0"}]})
    assert_fails(result, kind)
    assert "was injected" in result.report.notes[0]


@BOTH_ENGINES
def test_a_killed_core_is_named_and_the_next_run_is_sound(ascdist_cluster, engine):
    config = config_of(barrier, blocks=2) | {"engine": engine}
    result = ascdist_cluster.run(config, faults=[{"do": "kill", "core": "aiv1.0", "at": "arrive"}])
    assert (result.verdict, result.unproved[0].core) == ("incomplete", "aiv1.0")
    assert "was injected" in result.report.notes[0]
    assert ascdist_cluster.run(config).verdict == "proved"


def test_chaos_keeps_work_that_is_far_apart_on_a_pipe_in_order():
    def kernel(out):
        asc.duplicate(ub(0), 1.0, TILE)
        for tile in range(16):
            asc.duplicate(ub(tile + 1), 0.0, TILE)
        asc.duplicate(ub(0), 2.0, TILE)
        handshake(Event.V_MTE3)
        asc.data_copy(gm(out), ub(0), TILE)

    config = {"auto_sync": False, "delays": [{"pipe": "V", "at": "complete", "nth": 1, "until": "idle"}]}
    result = run_kernel(kernel, config=config, out=zeros())
    assert_proved(result)
    assert (result.tensors["out"] == 2).all()
