"""Launches on different streams that wait for each other through GM."""

import msgspec
import pytest

import ascdist
from ascdist import asc
from tests.support import TILE, Pipe, assert_fails, assert_proved, fill, forward, gm, ub
from tests.witnesses import replay_hits


def run_streams(config=None, **streams):
    """Each launch is a kernel, or a kernel and more keys."""
    tensors = {name: {"shape": [TILE]} for name in ("data", "out")} | {"word": {"dtype": "int32", "shape": [TILE]}}

    def launch(kernel, more=None):
        return {"kernel": kernel, "type": "vector", "blocks": 1, "args": list(tensors)} | (more or {})

    launches = {
        name: [launch(*each) if isinstance(each, tuple) else launch(each) for each in stream]
        for name, stream in streams.items()
    }
    return ascdist.run({"chip": "a2", "engine": "inline", "tensors": tensors, "streams": launches} | (config or {}))


def produce(data, out, word):
    fill(gm(data), 7)


def consume(data, out, word):
    forward(gm(out), gm(data))


def ib_set(data, out, word):
    asc.ib_set(gm(word), ub(7, asc.int32), asc.get_block_idx(), 0)


def ib_wait(data, out, word):
    asc.ib_wait(gm(word), ub(7, asc.int32), asc.get_block_idx(), 0)


def raise_word(data, out, word):
    asc.pipe_barrier(Pipe.PIPE_ALL)
    asc.write_gm_by_pass_dcache(word, 1)


def poll_word(data, out, word):
    while asc.read_gm_by_pass_dcache(word) != 1:
        pass


def together(*kernels):
    return lambda data, out, word: [kernel(data, out, word) for kernel in kernels] and None


@pytest.mark.parametrize(
    ("signal", "wait", "verdict"), [(ib_set, ib_wait, "proved"), (raise_word, poll_word, "passed")]
)
@pytest.mark.parametrize("seed", [None, 1, 2])
def test_a_signal_orders_the_launches_before_it_with_those_after_its_wait(signal, wait, verdict, seed):
    result = run_streams({"seed": seed}, b=[wait, consume], a=[produce, signal])
    assert (result.verdict, result.findings) == (verdict, [])
    assert (result.tensors["out"] == 7).all()


def test_a_signal_does_not_order_the_launch_after_it():
    def overwrite(data, out, word):
        fill(gm(data), 8)

    result = run_streams(a=[together(produce, ib_set), overwrite], b=[together(ib_wait, consume)])
    assert_fails(result, "race", "`data`")


@pytest.mark.parametrize("batchmode", [False, True])
def test_waiting_blocks_that_can_keep_the_signalling_launch_off_the_chip_are_not_proved(batchmode):
    streams = {"a": [(ib_set, {"blocks": 2})], "b": [(ib_wait, {"blocks": 2, "batchmode": batchmode})]}
    crowded = run_streams({"ai_cores": 1}, **streams)
    assert crowded.verdict == "passed"
    assert "may not all fit" in crowded.unproved[0].reason
    assert_proved(run_streams({"ai_cores": 2}, **streams))


def barrier(data, out, word):
    asc.sync_all(gm(word), ub(7, asc.int32))


def test_launches_may_share_a_soft_barrier_only_in_turn():
    launch = barrier, {"blocks": 2}
    assert_proved(run_streams(a=[launch, launch]))
    late = {"delays": [{"stream": "b", "at": "dispatch", "until": "idle"}]}
    assert run_streams(late, a=[launch], b=[launch]).verdict == "passed"


def test_a_witness_first_seats_the_launch_whose_barrier_frees_cores_for_the_other():
    def read_then_meet(data, out, word):
        if asc.get_block_idx() == 3:
            asc.data_copy(ub(0), gm(data), TILE)
        asc.cross_core_set_flag(2, 0, Pipe.PIPE_V)
        asc.cross_core_wait_flag(2, 0, Pipe.PIPE_MTE2)

    config = {"chip": "950", "ai_cores": 2}
    streams = {"a": [produce], "b": [(read_then_meet, {"type": "mix(0,1)", "blocks": 4})]}
    (race,) = run_streams(config, **streams).errors
    assert replay_hits(race, run_streams(config | {"delays": msgspec.to_builtins(race.witness)}, **streams))
