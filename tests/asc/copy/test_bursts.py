import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ascdist import asc
from tests.asc.copy.kit import counting, drain, fault, kinds, l1, output, run, ub
from tests.support import CHIPS, Event, Position, handshake

UNTOUCHED = -1


def blank(size, dtype=np.float32):
    return np.full(size, UNTOUCHED, dtype)


def into_ub(load, x, size, chip="a2"):
    """What `load(local, x)` leaves in a UB that held `UNTOUCHED`."""

    def kernel(x, y):
        asc.data_copy(ub(y.dtype), y, size)
        drain()
        load(ub(x.dtype), x)
        drain()
        asc.data_copy(y, ub(y.dtype), size)

    return output(kernel, chip, x=x, y=blank(size, x.dtype))


@pytest.mark.parametrize("chip", CHIPS)
def test_a_count_is_rounded_down_to_whole_blocks_with_advice(chip):
    def kernel(x, y):
        asc.data_copy(ub(x.dtype), x, count=24)
        drain()
        asc.data_copy(ub(x.dtype, 512), ub(x.dtype), np.int64(24))
        drain()
        asc.data_copy(y, ub(x.dtype, 512), 23)

    result = run(kernel, chip, x=counting(24, np.float32), y=blank(24))
    assert_array_equal(result.tensors["y"], [*range(1, 17), *[UNTOUCHED] * 8])
    assert kinds(result) == ["advice"]
    assert "92 bytes down to 64" in result.findings[0].message


def test_strides_are_gaps_in_blocks():
    x = counting((3, 40), np.int32)
    y = into_ub(lambda to, x: asc.data_copy(to, x, asc.DataCopyParams(3, 2, 3, 1)), x, 72).reshape(3, 24)
    assert_array_equal(y[:, :16], x[:, :16])
    assert (y[:, 16:] == UNTOUCHED).all()


def test_enhanced_parameters_change_nothing():
    def load(to, x):
        asc.data_copy(to, x, intri_params=asc.DataCopyParams(1, 1), enhanced_params=asc.DataCopyEnhancedParams())

    assert_array_equal(into_ub(load, counting(8, np.int32), 8), range(1, 9))


@pytest.mark.parametrize(("gap", "expected"), [(1, []), (0, ["race"])])
def test_interleaved_bursts_race_only_where_bytes_are_shared(gap, expected):
    def kernel(x, y):
        asc.data_copy(ub(x.dtype), x, 64)
        handshake(Event.MTE2_MTE3)
        block = asc.get_block_idx()
        asc.data_copy(y[8 * block :], ub(x.dtype)[32 * block :], asc.DataCopyParams(4, 1, 0, gap))

    assert kinds(run(kernel, blocks=2, x=counting(64, np.float32), y=blank(64))) == expected


@pytest.mark.parametrize("chip", CHIPS)
def test_padding_fills_both_sides_and_the_rest_of_the_block(chip):
    def load(to, x):
        padding = asc.DataCopyPadExtParams(asc.float16, True, 2, 1, 0.5)
        asc.data_copy_pad(to, x[1:], asc.DataCopyExtParams(2, 10, 4, 1), padding)

    y = into_ub(load, counting(14, np.float16), 64, chip).reshape(4, 16)
    assert_array_equal(y[0], [0.5, 0.5, 2, 3, 4, 5, 6, *[0.5] * 9])
    assert_array_equal(y[2], [0.5, 0.5, 9, 10, 11, 12, 13, *[0.5] * 9])
    assert (y[1::2] == UNTOUCHED).all()


@pytest.mark.parametrize(("chip", "is_pad", "filler"), [("a2", True, 1), ("950", False, 1), ("950", True, 9)])
def test_with_no_side_padding_the_block_ends_in_its_first_element(chip, is_pad, filler):
    def load(to, x):
        asc.data_copy_pad(to, x, asc.DataCopyParams(1, 12), asc.DataCopyPadParams(is_pad, 0, 0, 9))

    assert_array_equal(into_ub(load, counting(3, np.int32), 8, chip), [1, 2, 3, *[filler] * 5])


def test_the_padding_value_can_be_set_beforehand():
    def load(to, x):
        asc.set_pad_value(2.5)
        asc.data_copy_pad(to, x, asc.DataCopyExtParams(1, 12), asc.DataCopyPadExtParams(asc.float32, False, 0, 5))

    assert_array_equal(into_ub(load, counting(3, np.float32), 8), [1, 2, 3, *[2.5] * 5])


@pytest.mark.parametrize("chip", CHIPS)
def test_a_padded_store_steps_over_blocks_in_ub_and_writes_exact_bytes(chip):
    def kernel(x, y):
        asc.data_copy(ub(x.dtype), x, 192)
        drain()
        # R16: a row of 100 bytes in a pitch of 256 leaves a gap of four blocks.
        asc.data_copy_pad(y[1:], ub(x.dtype), asc.DataCopyExtParams(3, 100, 4, 4))

    x = counting((3, 64), np.float32)
    y = output(kernel, chip, x=x, y=blank((3, 26)))
    assert_array_equal(y[:, 1:], x[:, :25])
    assert (y[:, 0] == UNTOUCHED).all()


def test_the_950_packs_bursts_and_can_read_one_again():
    def load(to, x):
        padding = asc.DataCopyPadExtParams(asc.int32, True, 0, 0, 7)
        asc.data_copy_pad(to, x, asc.DataCopyExtParams(3, 12, -12), padding, mode=asc.PaddingMode.Compact)

    assert_array_equal(into_ub(load, counting(3, np.int32), 16, "950"), [1, 2, 3] * 3 + [7] * 7)


def test_loop_mode_repeats_a_copy_until_it_is_reset():
    def load(to, x):
        asc.set_loop_mode_para(asc.LoopModeParams(2, 2, 64, 32, 32, 64), asc.DataCopyMVType.OUT_TO_UB)
        asc.data_copy(to, x, 8)
        asc.reset_loop_mode_para(asc.DataCopyMVType.OUT_TO_UB)
        asc.data_copy(to[32:], x, 8)

    x = counting((4, 8), np.int32)
    assert_array_equal(into_ub(load, x, 48, "950"), [*x[[0, 2, 1, 3, 0]].ravel(), *[UNTOUCHED] * 8])


@pytest.mark.parametrize("params", [asc.DataCopyExtParams(0, 32), asc.DataCopyExtParams(1, 0)])
def test_an_empty_copy_does_nothing_even_out_of_bounds(params):
    y = into_ub(lambda to, x: asc.data_copy_pad(to, x[1000:], params), counting(8, np.int32), 8)
    assert (y == UNTOUCHED).all()


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda x: asc.data_copy(ub(x.dtype), x, 72), "out-of-bounds", "288"),
        (lambda x: asc.data_copy(ub(x.dtype)[1:], x, 8), "misaligned", "32"),
        (lambda x: asc.data_copy(ub(x.dtype), x, -8), "illegal-use", "count of -8"),
        (lambda x: asc.data_copy(ub(asc.float16), x, 16), "illegal-use", "destination of float16"),
        (lambda x: asc.data_copy(x, x, 8), "illegal-use", "from GM to GM"),
        (lambda x: asc.data_copy(l1(x.dtype), x, 8), "illegal-use", "only an AIC"),
        (lambda x: asc.data_copy(l1(x.dtype), ub(x.dtype), 8), "illegal-use", "does not have"),
        (lambda x: asc.data_copy(ub(x.dtype), x, asc.DataCopyParams(4096, 1)), "illegal-use", "block_count = 4096"),
        (lambda x: asc.data_copy_pad(ub(x.dtype), x, asc.DataCopyExtParams(1, 6)), "illegal-use", "whole number"),
        (lambda x: asc.data_copy_pad(ub(x.dtype), x, asc.DataCopyExtParams(2, 8, -8)), "illegal-use", "src_stride"),
        (
            lambda x: asc.data_copy_pad(ub(x.dtype), x, asc.DataCopyParams(1, 8), asc.DataCopyPadParams(True, 9)),
            "illegal-use",
            "at most 32",
        ),
        (lambda x: asc.set_atomic_add(asc.uint32), "illegal-use", "uint32"),
        (lambda x: asc.data_copy(ub(x.dtype), x, 8.0), "kernel-error", "takes a count"),
    ],
)
def test_a_wrong_call_is_named(call, kind, words):
    error = fault(call, x=counting(64, np.float32))
    assert (error.kind, words in error.message) == (kind, True), error.message


@pytest.mark.parametrize("dtype", ["int8", "int16", "int32", "float16", "bfloat16", "float32"])
@pytest.mark.parametrize(
    ("switch", "combine"), [(asc.set_atomic_add, np.sum), (asc.set_atomic_max, np.max), (asc.set_atomic_min, np.min)]
)
def test_atomics_from_several_cores_combine_and_do_not_race(dtype, switch, combine):
    def kernel(x, y):
        asc.data_copy(ub(x.dtype), x[32 * asc.get_block_idx() :], 32)
        handshake(Event.MTE2_MTE3)
        switch(x.dtype)
        asc.data_copy(y, ub(x.dtype), 32)
        asc.set_atomic_none()

    rows = np.random.default_rng(1).integers(-20, 20, (4, 32)).astype(asc.DataType(dtype).numpy)
    result = run(kernel, blocks=3, x=rows[:3], y=rows[3])
    assert kinds(result) == []
    assert_array_equal(result.tensors["y"].astype(float), combine(rows.astype(float), axis=0))


def test_an_atomic_is_taken_at_issue_and_only_for_copies_into_gm():
    def kernel(x, y):
        asc.set_atomic_add(asc.float32)
        for _ in range(2):
            asc.data_copy(ub(x.dtype), x, 8)
            drain()
        asc.wait_flag(Event.MTE2_MTE3, 0)
        asc.data_copy_pad(y, ub(x.dtype), asc.DataCopyExtParams(1, 12))
        asc.set_atomic_none()
        asc.data_copy(y[8:], ub(x.dtype), 8)
        asc.set_flag(Event.MTE2_MTE3, 0)

    y = output(kernel, x=counting(8, np.float32), y=np.full(16, 10, np.float32))
    assert_array_equal(y, [11, 12, 13, *[10] * 5, *range(1, 9)])


@pytest.mark.parametrize(("chip", "errors"), [("a2", []), ("950", ["illegal-use"])])
def test_only_2201_copies_from_l1_to_gm(chip, errors):
    def kernel(x, y):
        asc.data_copy(l1(x.dtype), x, 16)
        drain()
        asc.data_copy(y, l1(x.dtype), 16)

    result = run(kernel, chip, "cube", x=counting(16, np.int32), y=blank(16, np.int32))
    assert kinds(result) == errors
    assert errors or result.tensors["y"].tolist() == list(range(1, 17))


@pytest.mark.parametrize(("kernel_type", "expected"), [("mix(1,1)", []), ("cube", ["advice"])])
def test_a_vector_copy_is_compiled_out_on_the_aic(kernel_type, expected):
    def kernel(x, y):
        if asc.ascend_is_aic():
            asc.data_copy(y, ub(x.dtype), 8)

    result = run(kernel, "a2", kernel_type, x=counting(8, np.float32), y=blank(8))
    assert (kinds(result), result.tensors["y"].tolist()) == (expected, [UNTOUCHED] * 8)


@pytest.mark.parametrize("signalled", [True, False])
def test_the_direct_paths_cross_between_cores_and_carry_no_signal(signalled):
    pipes = asc.PipeID

    def kernel(x, y):
        if asc.ascend_is_aic():
            asc.cross_core_wait_flag(0, 2, pipes.PIPE_MTE1 if signalled else pipes.PIPE_MTE2)
            for half in range(2):
                asc.data_copy_l1_to_ub(ub(x.dtype, 64), l1(x.dtype, 32 * half), 8, sub_block_id=1 - half)
            asc.cross_core_set_flag(1, 2, pipes.PIPE_MTE1)
            return
        half = asc.get_sub_block_idx()
        asc.data_copy(ub(x.dtype), x[8 * half :], 8)
        handshake(Event.MTE2_MTE3)
        asc.data_copy(l1(x.dtype, 32 * half), ub(x.dtype), 8)
        asc.cross_core_set_flag(0, 2, pipes.PIPE_MTE3)
        asc.cross_core_wait_flag(1, 2, pipes.PIPE_MTE3)
        asc.data_copy(y[8 * half :], ub(x.dtype, 64), 8)

    x = counting((2, 8), np.float32)
    result = run(kernel, "950", "mix(1,2)", x=x, y=blank((2, 8)))
    assert set(kinds(result)) == (set() if signalled else {"race"})
    assert not signalled or (result.tensors["y"] == x[::-1]).all()


@pytest.mark.parametrize("chip", CHIPS)
def test_a_detour_through_gm_is_said_to_be_unmodelled(chip):
    def kernel(x):
        if asc.ascend_is_aiv():
            asc.data_copy(asc.LocalTensor(x.dtype, Position.TSCM, 0), ub(x.dtype), 8)

    assert run(kernel, chip, "mix(1,1)", x=blank(8)).verdict == "incomplete"


def test_l1_to_ub_has_a_call_of_its_own():
    error = fault(lambda x: asc.data_copy(ub(x.dtype), l1(x.dtype), 8), "950", "mix(1,1)", x=blank(8))
    assert (error.kind, error.fix) == ("illegal-use", "Use `data_copy_l1_to_ub`.")


@pytest.mark.parametrize(("fill", "expected"), [(asc.init_output, ["same-pipe-hazard"]), (asc.init_global_memory, [])])
def test_gm_is_filled_to_the_element_and_only_one_call_ends_in_a_barrier(fill, expected):
    def kernel(y):
        pipe = asc.TPipe()
        fill(y[1:], 5001, 2.5)
        asc.data_copy_pad(y[5001:], asc.pop_stack_buffer(y.dtype), asc.DataCopyExtParams(1, 4))
        pipe.destroy()

    result = run(kernel, y=blank(5003))
    assert kinds(result) == expected
    assert_array_equal(result.tensors["y"], [UNTOUCHED, *[2.5] * 5001, UNTOUCHED])
