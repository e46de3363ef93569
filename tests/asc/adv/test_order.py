"""Each order that the library gives, beside the nearest kernel for which it gives none."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ascdist
from ascdist import asc
from tests.asc.adv.kit import (
    EXPECTED,
    UB,
    WAYS,
    K,
    M,
    N,
    feed,
    is_first_aiv,
    kind,
    local,
    matmul,
    numbers,
    run,
    tiling,
    whole,
)  # fmt: skip
from tests.support import Event, Pipe, assert_fails, assert_proved, handshake, tensor_section, warnings

each_way = pytest.mark.parametrize(("chip", "ssbuf"), WAYS.values(), ids=WAYS)
either = pytest.mark.parametrize("safe", [True, False])


def check(result, safe, tensor="c", expected=EXPECTED):
    if safe:
        assert_proved(result)
        assert_array_equal(result.tensors[tensor].reshape(expected.shape), expected)
    else:
        assert_fails(result, "race")


def copy_through_ub(destination, source, dtype, count):
    buffer = local(dtype, count)
    asc.data_copy(buffer, whole(source), count)
    handshake(Event.MTE2_MTE3)
    asc.data_copy(whole(destination), buffer, count)


@each_way
@either
def test_an_asynchronous_result_needs_its_wait_and_no_barrier_will_do(chip, ssbuf, safe):
    def kernel(a, b, c, out):
        mm = matmul(ssbuf=ssbuf)
        if is_first_aiv():
            feed(mm, a, b)
            mm.iterate_all(whole(c), sync=False, wait_iterate_all=True)
            mm.wait_iterate_all() if safe else asc.pipe_barrier(Pipe.PIPE_ALL)
            mm.end()
            copy_through_ub(out, c, asc.float32, M * N)

    check(run(kernel, chip, out=EXPECTED * 0), safe, "out")


def test_the_witness_of_that_race_shows_the_stale_value():
    def kernel(a, b, c, out):
        mm = matmul()
        feed(mm, a, b)
        mm.iterate_all(whole(c), sync=False)
        copy_through_ub(out, c, asc.float32, M * N)

    (race,) = run(kernel, type="mix(1,1)", out=EXPECTED * 0).errors
    assert {site.pipe for site in race.sites} == {"AIC_FIX", "MTE2"}
    again = run(kernel, type="mix(1,1)", out=EXPECTED * 0, config={"delays": race.witness})
    assert again.errors[0].observed
    assert not again.tensors["out"].any()


@each_way
def test_a_request_follows_earlier_stores_except_over_the_ssbuffer(chip, ssbuf):
    def kernel(a, b, c, staged):
        mm = matmul(ssbuf=ssbuf)
        if is_first_aiv():
            copy_through_ub(staged, a, asc.float16, M * K)
            feed(mm, staged, b)
            mm.iterate_all(whole(c))

    check(run(kernel, chip, staged=numbers(M, K) * 0), safe=not ssbuf)


def test_over_the_ssbuffer_a_source_position_asks_for_that_order():
    def kernel(a, b, c, staged):
        mm = matmul(kind(src_position=asc.TPosition.VECOUT), ssbuf=True)
        if is_first_aiv():
            copy_through_ub(staged, a, asc.float16, M * K)
            feed(mm, staged, b)
            mm.iterate_all(whole(c))

    check(run(kernel, "950", staged=numbers(M, K) * 0), True)


@either
def test_a_request_does_not_follow_the_other_aivs_stores(safe):
    def kernel(a, b, c, staged):
        mm = matmul()
        if not is_first_aiv():
            copy_through_ub(staged, a, asc.float16, M * K)
        if safe:
            asc.cross_core_set_flag(5, 1, Pipe.PIPE_MTE3)
            asc.cross_core_wait_flag(5)
        if is_first_aiv():
            feed(mm, staged, b)
            mm.iterate_all(whole(c))

    check(run(kernel, staged=numbers(M, K) * 0), safe)


@each_way
def test_only_the_950s_start_through_gm_waits_for_both_aivs_stores(chip, ssbuf):
    def kernel(a, b, c, staged):
        if not is_first_aiv():
            copy_through_ub(staged, a, asc.float16, M * K)
        mm = matmul(ssbuf=ssbuf)
        if is_first_aiv():
            feed(mm, staged, b)
            mm.iterate_all(whole(c))

    check(run(kernel, chip, staged=numbers(M, K) * 0), safe=chip == "950" and not ssbuf)


@each_way
def test_the_wait_holds_later_stores_except_over_the_ssbuffer(chip, ssbuf):
    def kernel(a, b, c):
        mm = matmul(ssbuf=ssbuf)
        if is_first_aiv():
            zeros = local(asc.float16, M * K)
            asc.duplicate(zeros, 0, count=M * K)
            handshake(Event.V_MTE3)
            feed(mm, a, b)
            mm.iterate_all(whole(c))
            asc.data_copy(whole(a), zeros, M * K)

    check(run(kernel, chip), safe=not ssbuf)


@pytest.mark.parametrize("type", ["cube", "mix(1,1)"])
@either
def test_one_product_feeds_the_next_only_after_a_wait(type, safe):
    def kernel(a, b, c, middle):
        mm = matmul(c=kind(asc.float16), shape=tiling(n=K))
        feed(mm, a, b)
        mm.iterate_all(whole(middle), sync=safe)
        if safe and type == "cube":
            handshake(Event.FIX_MTE2)
        feed(mm, middle, b)
        mm.iterate_all(whole(c))

    a, b = numbers(M, K), np.eye(K, dtype=np.float16) * 2
    check(run(kernel, type=type, b=b, c=a * 0, middle=a * 0), safe, expected=4 * a)


def test_a_result_of_several_tiles_must_not_overwrite_its_own_input():
    def kernel(a, b, c):
        mm = matmul(c=kind(asc.float16), shape=tiling(n=K))
        feed(mm, a, b)
        mm.iterate_all(whole(a))

    assert_fails(run(kernel, type="cube"), "race")


@pytest.mark.parametrize("pipe", [Pipe.PIPE_FIX, Pipe.PIPE_M])
def test_an_aic_hands_its_result_over_from_fix_alone(pipe):
    @asc.jit(matmul_cube_only=True)
    def kernel(a, b, c, out):
        asc.TPipe()
        if asc.ascend_is_aic():
            mm = asc.adv.Matmul(kind(), kind(), kind(asc.float32))
            mm.init(tiling())
            feed(mm, a, b)
            mm.iterate_all(whole(c))
            asc.cross_core_set_flag(0, 2, pipe)
        else:
            asc.cross_core_wait_flag(0)
            copy_through_ub(out, c, asc.float32, M * N)

    check(run(kernel, type="mix(1,1)", out=EXPECTED * 0), pipe == Pipe.PIPE_FIX, "out")


@each_way
@either
def test_a_result_in_ub_is_ready_for_v_alone(chip, ssbuf, safe):
    def kernel(a, b, c):
        mm = matmul(c=kind(asc.float32, UB), ssbuf=ssbuf)
        if is_first_aiv():
            result = local(asc.float32, M * N)
            feed(mm, a, b)
            mm.iterate_all(result)
            if safe:
                handshake(Event.V_MTE3)
            asc.data_copy(whole(c), result, M * N)

    check(run(kernel, chip), safe)


@each_way
def test_a_result_in_ub_follows_earlier_vector_work_only_over_the_ssbuffer(chip, ssbuf):
    def kernel(a, b, c):
        mm = matmul(c=kind(asc.float32, UB), ssbuf=ssbuf)
        if is_first_aiv():
            result = local(asc.float32, M * N)
            asc.duplicate(result, 1, count=M * N)
            feed(mm, a, b)
            mm.iterate_all(result)
            handshake(Event.V_MTE3)
            asc.data_copy(whole(c), result, M * N)

    check(run(kernel, chip), safe=ssbuf)


@each_way
@pytest.mark.parametrize("event", [Event.MTE2_V, Event.MTE2_MTE3, None])
def test_an_input_in_ub_is_read_on_mte3(chip, ssbuf, event):
    def kernel(a, b, c):
        mm = matmul(kind(position=UB), ssbuf=ssbuf)
        if is_first_aiv():
            asc.data_copy(operand := local(asc.float16, M * K), whole(a), M * K)
            if event is not None:
                handshake(event)
            mm.set_tensor_a(operand)
            mm.set_tensor_b(whole(b))
            mm.iterate_all(whole(c))

    check(run(kernel, chip), safe=event == Event.MTE2_MTE3 or (event == Event.MTE2_V and not ssbuf))


@pytest.mark.parametrize(("fetched", "read", "safe"), [(1, 0, True), (1, 1, False), (13, 13, False), (14, 19, True)])
def test_each_fetch_waits_for_one_tile_and_the_fourteenth_for_all(fetched, read, safe):
    def kernel(a, b, c, out):
        mm = matmul(shape=tiling(m=320, n=16))
        feed(mm, a, b)
        mm.set_workspace(whole(c))
        mm.iterate_once(sync=False)
        for _ in range(fetched):
            mm.get_tensor_c()
        copy_through_ub(out, c + 256 * read, asc.float32, 256)

    a, b, c = numbers(320, K), numbers(K, 16), np.zeros((320, 16), np.float32)
    result = run(kernel, type="mix(1,1)", a=a, b=b, c=c, out=c[:16].copy())
    check(result, safe, "out", (a @ b)[16 * read : 16 * read + 16])


@each_way
def test_asynchronous_tiles_arrive_in_ub_under_chaos(chip, ssbuf):
    def kernel(a, b, c, work):
        mm = matmul(c=kind(asc.float32, UB), shape=tiling(m=16 * 6, n=16), ssbuf=ssbuf)
        if is_first_aiv():
            feed(mm, a, b)
            if not ssbuf:
                mm.set_workspace(whole(work))
            for count in mm.iterate(sync=False):
                mm.get_tensor_c(tile := local(asc.float32, 256, 1024 * count), 0, True, False)
                handshake(Event.V_MTE3)
                asc.data_copy(whole(c + 256 * count), tile, 256)

    a, b, c = numbers(96, K), numbers(K, 16), np.zeros((96, 16), np.float32)
    for seed in range(3):
        check(run(kernel, chip, a=a, b=b, c=c, work=c, config={"seed": seed}), True, expected=a @ b)


@either
def test_shared_operands_wait_for_both_aivs(safe):
    def kernel(a, b, c, staged, out):
        mm = matmul(kind(ib_share=safe), kind(ib_share=safe))
        if not is_first_aiv():
            copy_through_ub(staged, a, asc.float16, M * K)
        feed(mm, staged, b)
        mm.iterate_all(whole(c))
        if not is_first_aiv():
            copy_through_ub(out, c, asc.float32, M * N)

    check(run(kernel, staged=numbers(M, K) * 0, out=EXPECTED * 0), safe, "out")


@either
def test_dual_masters_meet_in_iterate_all(safe):
    def kernel(a, b, c, out):
        mm = matmul(enable_mix_dual_master=True)
        feed(mm, a, b)
        mm.iterate_all(whole(c), sync=safe)
        if asc.ascend_is_aiv() and is_first_aiv():
            copy_through_ub(out, c, asc.float32, M * N)

    check(run(kernel, out=EXPECTED * 0), safe, "out")


def test_one_shared_operand_limits_the_verdict():
    def kernel(a, b, c):
        mm = matmul(b=kind(ib_share=True), shape=tiling(single_core_m=16))
        feed(mm, a + 16 * K * asc.get_sub_block_idx(), b)
        mm.iterate_all(whole(c + 16 * N * asc.get_sub_block_idx()))

    result = run(kernel)
    assert result.verdict == "passed"
    assert_array_equal(result.tensors["c"], EXPECTED)


def test_a_wait_that_no_request_asked_for_is_a_deadlock():
    def kernel(a, b, c):
        mm = matmul()
        feed(mm, a, b)
        mm.iterate_all(whole(c), sync=False)
        mm.wait_iterate_all()

    assert_fails(run(kernel, type="mix(1,1)"), "deadlock", "no request has asked for")


@each_way
def test_the_aic_waits_for_ever_for_an_aiv_that_never_registers(chip, ssbuf):
    def kernel(a, b, c):
        if is_first_aiv():
            matmul(ssbuf=ssbuf)

    assert "deadlock" in {str(error.kind) for error in run(kernel, chip).errors}


@pytest.mark.parametrize(("flag", "is_reserved"), [(0, True), (1, True), (2, False), (14, False), (15, True)])
def test_an_id_that_the_library_takes_is_reported(flag, is_reserved):
    def kernel(a, b, c):
        matmul()
        asc.cross_core_set_flag(flag, 1, Pipe.PIPE_MTE3)
        asc.cross_core_wait_flag(flag)

    assert ("flag-conflict" in warnings(run(kernel))) == is_reserved


def test_the_library_holds_the_first_id_of_mte3_s():
    def kernel(a, b, c):
        matmul()
        handshake(Event.MTE3_S, 0)

    assert_fails(run(kernel), "double-set")


def test_a_client_needs_a_kernel_with_both_kinds_of_core():
    assert_fails(run(lambda a, b, c: matmul(), type="vector"), "illegal-use", "the kernel is `vector`")


def test_a_scalar_read_of_a_product_of_unordered_sums_limits_the_verdict():
    def kernel(a, b, c, middle):
        mm = matmul(c=kind(asc.float16), shape=tiling(n=K))
        feed(mm, a, b)
        mm.iterate_all(whole(middle), 1)
        asc.sync_all()
        if is_first_aiv():
            feed(mm, middle, b)
            mm.iterate_all(whole(c))
            whole(c).get_value(0)

    blank = numbers(M, K) * 0
    result = run(kernel, b=numbers(K, K), c=blank, middle=blank)
    assert (result.verdict, "order of atomics" in str(result)) == ("passed", True)


@asc.jit
def start(mm, shape):
    asc.adv.register_matmul(asc.TPipe(), None, mm, shape)


@asc.jit
def as_in_pyasc(a, b, c):
    mm = asc.adv.Matmul(kind(), kind(), kind(asc.float32))
    start(mm, tiling(single_core_m=16))
    feed(mm, a + 16 * K * asc.get_block_idx(), b)
    with mm.iterate() as count:
        assert count < 3
        mm.get_tensor_c(whole(c + 16 * N * asc.get_block_idx()))


@pytest.mark.parametrize("engine", ["inline", "processes"])
def test_a_pyasc_kernel_needs_no_type_and_loops_in_a_with(engine):
    tensors = tensor_section({"a": numbers(M, K), "b": numbers(K, N), "c": EXPECTED * 0})
    launch = {"kernel": as_in_pyasc, "blocks": 1, "args": list(tensors)}
    check(ascdist.run({"chip": "a2", "engine": engine, "tensors": tensors, "streams": {"main": [launch]}}), True)
