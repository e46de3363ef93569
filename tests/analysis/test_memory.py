import numpy as np
import pytest

from ascdist import asc
from tests.support import (
    TILE,
    Event,
    Pipe,
    assert_fails,
    assert_proved,
    clean,
    errors,
    fill,
    forward,
    gm,
    handshake,
    ramp,
    run_kernel,
    ub,
    warnings,
    zeros,
)


def barrier():
    asc.pipe_barrier(Pipe.PIPE_ALL)
    asc.cross_core_set_flag(0, 0, Pipe.PIPE_MTE3)
    asc.cross_core_wait_flag(0, 0, Pipe.PIPE_S)


def replayed(kernel, finding, **arguments):
    return run_kernel(kernel, config={"delays": finding.witness}, **arguments)


def interleaved(out, width):
    me = asc.get_block_idx()
    asc.duplicate(ub(0), float(me + 1), TILE)
    handshake(Event.V_MTE3)
    asc.data_copy_pad(gm(out)[me * 3 :], ub(0), asc.DataCopyExtParams(4, width, 0, 24 - width, 0))


def test_strided_writes_that_interleave_do_not_race():
    assert_proved(run_kernel(interleaved, blocks=2, out=zeros(), width=12))


def test_strided_writes_that_share_one_element_race():
    assert_fails(run_kernel(interleaved, blocks=2, out=zeros(), width=16), "race", "of `out`")


@pytest.mark.parametrize(("shift", "kind"), [(0, "warning"), (1, "error")])
def test_overlapping_tails_are_a_warning_only_if_their_bytes_are_equal(shift, kind):
    def kernel(x, y):
        start = asc.get_block_idx() * TILE // 2
        forward(gm(y)[start:], gm(x)[start + asc.get_block_idx() * shift * 8 :])

    [finding] = run_kernel(kernel, blocks=2, x=ramp(2), y=zeros(2)).findings
    assert (finding.kind, finding.severity) == ("race", kind)


def test_equal_writes_do_not_hide_a_race_with_a_reader():
    def kernel(x, y):
        fill(gm(x), 1)
        if asc.get_block_idx() == 1:
            asc.pipe_barrier(Pipe.PIPE_ALL)
            forward(gm(y), gm(x))

    assert_fails(run_kernel(kernel, blocks=2, x=zeros(), y=zeros()), "race")


def test_one_bug_in_a_loop_on_many_cores_is_one_finding():
    def kernel(x):
        for tile in range(20):
            asc.data_copy(ub(tile), gm(x), TILE)
            asc.adds(ub(tile + 20), ub(tile), 1.0, TILE)

    [finding] = run_kernel(kernel, chip="950", blocks=64, x=ramp()).findings
    assert (finding.count, len(finding.cores)) == (20 * 64, 64)
    assert [site.iteration for site in finding.sites] == [1, 1]


def test_taking_turns_on_one_physical_core_orders_nothing():
    def kernel(x):
        if asc.get_block_idx() in (0, 9):
            fill(gm(x), asc.get_block_idx())

    assert_fails(run_kernel(kernel, blocks=10, config={"ai_cores": 1}, x=zeros()), "race")


def test_a_race_names_its_buffer():
    def kernel(x):
        staging = asc.LocalTensor(asc.float32, asc.TPosition.VECIN, 512, TILE)
        asc.data_copy(staging, gm(x), TILE)
        asc.adds(ub(0), staging[8:], 1.0, 8)

    assert_fails(run_kernel(kernel, x=ramp()), "race", "`staging` (bytes 544 to 576 of UB)")


def pass_scalar(word, out, cleans, discards):
    """The reader touches the line first, so that it has a copy to go stale."""
    me = asc.get_block_idx()
    if me == 1:
        gm(word).get_value(0)
    barrier()
    if me == 0:
        gm(word).set_value(0, 5.0)
        if cleans:
            clean(gm(word))
    barrier()
    if me == 1:
        if discards:
            clean(gm(word))
        fill(gm(out), gm(word).get_value(0))
    barrier()


@pytest.mark.parametrize(("cleans", "discards", "value"), [(True, True, 5), (False, True, 0), (True, False, 0)])
def test_a_scalar_passes_only_with_a_clean_on_both_sides(cleans, discards, value):
    arguments = {"word": zeros(), "out": zeros(), "cleans": cleans, "discards": discards}
    result = run_kernel(pass_scalar, type="mix(0,1)", blocks=2, **arguments)
    assert (result.tensors["out"] == value).all()
    if value:
        assert_proved(result)
    else:
        assert_fails(result, "cache-hazard")
        again = replayed(pass_scalar, result.errors[0], type="mix(0,1)", blocks=2, **arguments)
        assert again.errors[0].observed


def test_the_witness_of_a_shared_line_loses_a_store():
    def kernel(words):
        gm(words).set_value(asc.get_block_idx(), 1.0)

    result = run_kernel(kernel, blocks=2, words=zeros())
    assert_fails(result, "cache-hazard")
    assert result.tensors["words"].sum() == 2
    again = replayed(kernel, result.errors[0], blocks=2, words=zeros())
    assert (again.errors[0].observed, again.tensors["words"].sum()) == (True, 1)


@pytest.mark.parametrize("fenced", [True, False])
def test_a_scalar_store_to_ub_needs_an_event_without_auto_sync(fenced):
    def kernel(out):
        for element in range(8):
            ub(0).set_value(element, 2.0)
        if fenced:
            handshake(Event.S_MTE3)
        asc.data_copy(gm(out), ub(0), 8)

    result = run_kernel(kernel, config={"auto_sync": False}, out=zeros())
    assert (result.verdict, warnings(result)) == (("proved", set()) if fenced else ("passed", {"race"}))


def accumulate(total):
    asc.set_atomic_add(asc.float32)
    fill(gm(total), 1)
    asc.set_atomic_none()


def steer(total, copy):
    forward(gm(copy), gm(total))
    asc.pipe_barrier(Pipe.PIPE_ALL)
    gm(copy).get_value(0)


@pytest.mark.parametrize(("blocks", "verdict"), [(1, "proved"), (4, "passed")])
def test_a_value_from_unordered_atomics_is_followed_to_the_scalar_unit(blocks, verdict):
    launches = [
        {"kernel": accumulate, "blocks": blocks, "args": ["total"]},
        {"kernel": steer, "args": ["total", "copy"]},
    ]
    result = run_kernel(steer, config={"streams": {"main": launches}}, total=zeros(), copy=zeros())
    assert (result.verdict, result.findings) == (verdict, [])


def test_unlike_atomics_race():
    def kernel(total):
        (asc.set_atomic_max if asc.get_block_idx() else asc.set_atomic_add)(asc.float32)
        fill(gm(total), 1)

    assert errors(run_kernel(kernel, blocks=2, total=zeros())) == {"race"}


@pytest.mark.parametrize(("reads_scalar", "verdict"), [(False, "proved"), (True, "passed")])
def test_unwritten_memory_limits_the_proof_only_once_it_reaches_the_scalar_unit(reads_scalar, verdict):
    def kernel():
        asc.adds(ub(1), ub(0), 1.0, TILE)
        if reads_scalar:
            ub(1).get_value(0)

    result = run_kernel(kernel)
    assert (result.verdict, warnings(result)) == (verdict, {"uninitialised-read"})


@pytest.mark.parametrize(("streams", "kinds"), [(("a", "a"), set()), (("a", "b"), {"race"})])
def test_launches_race_unless_they_share_a_stream(streams, kinds):
    launches = {stream: [] for stream in streams}
    launches[streams[0]].append({"kernel": lambda x: fill(gm(x), 4), "args": ["x"]})
    launches[streams[1]].append({"kernel": lambda x, y: forward(gm(y), gm(x)), "args": ["x", "y"]})
    result = run_kernel(fill, config={"streams": launches}, x=zeros(), y=zeros())
    assert errors(result) == kinds
    assert np.all(result.tensors["y"] == 4)
    for finding in result.errors:
        again = run_kernel(fill, config={"streams": launches, "delays": finding.witness}, x=zeros(), y=zeros())
        assert (again.errors[0].observed, again.tensors["y"].any()) == (True, False)
