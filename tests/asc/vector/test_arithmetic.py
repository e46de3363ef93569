import numpy as np
import pytest
from ml_dtypes import bfloat16

from ascdist import asc
from tests.asc.vector.kit import assert_writes, blank, noise, places, proved, run
from tests.support import CHIPS, Event, assert_fails, assert_proved, gm, handshake, l1, ramp, run_kernel, ub, zeros

FLOATS = (np.float32, np.float16, bfloat16)
TOLERANCES = {np.float32: 1e-6, np.float16: 1e-3, bfloat16: 8e-3}
UNARY = {
    "abs": np.abs,
    "neg": np.negative,
    "relu": lambda x: np.maximum(x, 0),
    "exp": np.exp,
    "ln": np.log,
    "sqrt": np.sqrt,
    "rsqrt": lambda x: x**-0.5,
    "reciprocal": lambda x: 1 / x,
}
BINARY = {
    "add": lambda x, y, old: x + y,
    "sub": lambda x, y, old: x - y,
    "mul": lambda x, y, old: x * y,
    "div": lambda x, y, old: x / y,
    "max": lambda x, y, old: np.maximum(x, y),
    "min": lambda x, y, old: np.minimum(x, y),
    "add_relu": lambda x, y, old: np.maximum(x + y, 0),
    "sub_relu": lambda x, y, old: np.maximum(x - y, 0),
    "abs_sub": lambda x, y, old: np.abs(x - y),
    "prelu": lambda x, y, old: np.where(x > 0, x, x * y),
    "mul_add_dst": lambda x, y, old: x * y + old,
    "fused_mul_add": lambda x, y, old: x * old + y,
    "fused_mul_add_relu": lambda x, y, old: np.maximum(x * old + y, 0),
}
WITH_SCALAR = {"adds": "add", "subs": "sub", "muls": "mul", "divs": "div", "maxs": "max", "mins": "min"}
WITH_SCALAR |= {"leaky_relu": "prelu", "axpy": "mul_add_dst"}


@pytest.mark.parametrize("dtype", FLOATS)
def test_each_formula_on_floats(dtype):
    x, y, count, names = noise(64, dtype), noise(64, dtype, 1), 50, [*UNARY, *BINARY, *WITH_SCALAR]

    def call(dst, x, y):
        for number, name in enumerate(names):
            operands = () if name in UNARY else (y,) if name in BINARY else (2.5,)
            getattr(asc, name)(dst[64 * number :], x, *operands, count=count)

    outcome = proved(call, blank(64 * len(names), dtype), x, y)
    x, y = x[:count].astype(np.float64), y[:count].astype(np.float64)
    with np.errstate(invalid="ignore"):
        expected = [formula(x) for formula in UNARY.values()] + [formula(x, y, 7) for formula in BINARY.values()]
    expected += [BINARY[name](x, 2.5, 7) for name in WITH_SCALAR.values()]
    assert_writes(outcome, places(range(count), len(names), 1, 1, 64), expected, rtol=TOLERANCES[dtype])
    assert outcome.read[1] == outcome.read[2] == list(range(count))


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.uint16, np.int32, np.uint32, np.int64])
def test_each_formula_on_integers(dtype):
    x, y = noise(32, dtype) * dtype(13), noise(32, dtype, 1)
    cases = [
        ("add", y, x + y),
        ("mul", y, x * y),
        ("div", y, np.trunc(x / y)),
        ("max", y, np.maximum(x, y)),
        ("bitwise_and", y, x & y),
        ("bitwise_or", y, x | y),
        ("adds", 100, x + dtype(100)),
        ("shift_left", 3, x << 3),
        ("shift_right", 2, x >> 2),
    ]
    calls = [(name, None if np.ndim(other) else other) for name, other, _ in cases]

    def call(dst, x, y):
        for number, (name, scalar) in enumerate(calls):
            getattr(asc, name)(dst[32 * number :], x, scalar or y, 32)
        asc.bitwise_not(dst[32 * len(calls) :], x, 32)

    outcome = proved(call, blank(352, dtype), x, y, chip="950")
    assert_writes(outcome, range(320), [*(expected for *_, expected in cases), ~x])


@pytest.mark.parametrize(
    ("mask", "lanes"), [(20, range(20)), ([0b1011 << 8, 1 << 63], [8, 9, 11, 127]), (128, range(128))]
)
def test_masks_and_strides_decide_the_footprint(mask, lanes):
    x, y = noise(1024, np.float16), noise(1024, np.float16, 1)
    strides = asc.BinaryRepeatParams(2, 1, 3, 17, 9, 0)
    outcome = proved(lambda z, x, y: asc.sub(z, x, y, mask, 3, strides), blank(1024, np.float16), x, y)
    left, right = places(lanes, 3, 1, 9, 16), places(lanes, 3, 3, 0, 16)
    assert_writes(outcome, places(lanes, 3, 2, 17, 16), x[left] - y[right])
    assert outcome.read[1:] == [sorted(left), sorted(set(right))]


def test_counter_mode_takes_a_total_and_ignores_the_repeat_count():
    def call(z, x):
        asc.set_mask_count()
        asc.set_vector_mask(0, 70, dtype=asc.float32, mode=asc.MaskMode.COUNTER)
        asc.muls(z, x, 2.0, asc.MASK_PLACEHOLDER, 1, asc.UnaryRepeatParams(1, 1, 10, 8), is_set_mask=False)

    x = noise(128)
    assert_writes(proved(call, blank(128), x), [*range(64), *range(80, 86)], 2 * x[:70])


@pytest.mark.parametrize(("between", "lanes"), [(lambda t: None, 5), (lambda t: asc.duplicate(t, 1.0, 8), 64)])
def test_the_mask_lasts_until_a_count_form_resets_it(between, lanes):
    def call(z, other):
        asc.duplicate(other, 1.0, mask=5, repeat_times=1, dst_block_stride=1, dst_repeat_stride=8)
        between(other)
        asc.duplicate(z, 3.0, 0, 1, 1, 8, False)

    assert_writes(proved(call, blank(128), blank(64)), range(lanes), [3] * lanes)


def test_a_repeat_stride_of_zero_accumulates():
    x = noise(256)
    outcome = proved(lambda z, x: asc.add(z, x, z, 64, 4, asc.BinaryRepeatParams(1, 1, 1, 0, 8, 0)), blank(64), x)
    np.testing.assert_allclose(outcome.values[0], 7 + x.reshape(4, 64).sum(axis=0), atol=1e-5)


def test_the_scalar_may_come_first_or_from_a_tensor():
    def call(z, x):
        asc.subs(z, 10.0, x, 8)
        asc.divs(z[8:], x, x[9:], 8)
        asc.duplicate(z[16:], x[8:], 8)

    x = noise(16)
    outcome = proved(call, blank(24), x, chip="950")
    assert_writes(outcome, range(24), [10 - x[:8], x[:8] / x[9], [x[8]] * 8])
    assert outcome.read[1] == list(range(10))


def test_copy_and_create_vec_index():
    def call(z, x):
        asc.copy(z, x, 8, 2, asc.CopyRepeatParams(1, 1, 2, 1))
        asc.create_vec_index(z[32:], -3, 70)

    x = noise(16, np.int32)
    outcome = proved(call, blank(128, np.int32), x)
    assert_writes(outcome, [*range(8), *range(16, 24), *range(32, 102)], [*x, *range(-3, 67)])


def test_a_rounding_shift_and_a_wide_product():
    def call(z, x):
        asc.shift_right(z, x, 5, 8, 1, asc.UnaryRepeatParams(), round_en=True)
        asc.mull(z[8:], z[16:], x, x, 8)

    x = np.array([17, 15, -17, 48, 1 << 30, -(1 << 20), 3, 99999], np.int32)
    product = x.astype(np.int64) ** 2
    expected = [np.floor(x / 32 + 0.5), product.astype(np.int32), product >> 32]
    assert_writes(proved(call, blank(24, np.int32), x, chip="950"), range(24), expected)


@pytest.mark.parametrize(("lanes", "races"), [(8, False), (9, True)])
def test_only_active_lanes_race_with_a_copy(lanes, races):
    def kernel(x):
        asc.data_copy(ub()[8:], gm(x), 8)
        asc.duplicate(ub(), 1.0, lanes, 1, 1, 8)

    result = run_kernel(kernel, x=ramp())
    assert_fails(result, "race") if races else assert_proved(result)


def test_an_aic_skips_vector_calls():
    def kernel(y):
        asc.duplicate(ub(), 2.0, 64)
        asc.add(ub(), ub(), ub(), 64)
        asc.reduce_sum(ub(), ub(), ub(1), 64)
        if asc.ascend_is_aiv():
            handshake(Event.V_MTE3)
            asc.data_copy(gm(y), ub(), 8)

    result = run_kernel(kernel, type="mix(1,1)", y=zeros())
    assert_proved(result)
    assert result.tensors["y"][0, :2].tolist() == [256, 4]


@pytest.mark.parametrize(
    ("call", "kind", "says"),
    [
        (lambda z, n: asc.add(z, z, n, 8), "illegal-use", "float32, float32, int32"),
        (lambda z, n: asc.exp(n, n, 8), "illegal-use", "works on floats"),
        (lambda z, n: asc.add(z, z, l1(), 8), "illegal-use", "a tensor in L1"),
        (lambda z, n: asc.abs(z[1:], z, 8), "misaligned", "not a multiple of 32"),
        (lambda z, n: asc.abs(z, z, -1), "out-of-bounds", "-1 elements"),
        (lambda z, n: asc.abs(z, z, 50000), "out-of-bounds", "of UB"),
        (lambda z, n: asc.abs(z, z, mask=8), "kernel-error", "either `count`, or `mask`"),
    ],
)
def test_misuse_is_named(call, kind, says):
    assert_fails(run(call, blank(64), blank(64, np.int32)).result, kind, says)


def test_a_repeat_count_keeps_eight_bits():
    outcome = proved(lambda z: asc.duplicate(z, 1.0, 64, 257, 1, 8), blank(128), warned=["advice"])
    assert_writes(outcome, range(64), [1] * 64)


def test_in_counter_mode_each_repeat_of_a_copy_covers_the_count():
    def call(z, x):
        asc.set_mask_count()
        asc.copy(z, x, [76, 0], 2, asc.CopyRepeatParams(1, 2, 10, 1))

    x = noise(256)
    outcome = proved(call, blank(160), x)
    assert_writes(outcome, places(range(76), 2, 1, 10, 8), x[places(range(76), 2, 2, 1, 8)])


@pytest.mark.parametrize(("mask", "lanes"), [(200, range(200)), ([0, 0, 0, 0b110], [193, 194])])
def test_elements_of_one_byte_have_256_lanes(mask, lanes):
    outcome = proved(lambda z: asc.duplicate(z, 3, mask, 1, 1, 8), blank(256, np.int8), chip="950")
    assert_writes(outcome, lanes, [3] * len(lanes))


@pytest.mark.parametrize("chip", CHIPS)
def test_a_count_or_repeat_count_of_zero_touches_nothing(chip):
    def call(z, x):
        offsets, binary = x.reinterpret_cast(asc.uint32), asc.BinaryRepeatParams()
        asc.add(z, x, x, 0)
        asc.add(z, x, x, 5, 0, asc.BinaryRepeatParams(2))
        asc.add(z, x, x, 0, 2, binary)
        asc.cast(z, x, asc.RoundMode.CAST_RINT, 0)
        asc.compare(z, x, x, asc.CMPMODE.LT, 0)
        asc.compare_scalar(z, x, 1.0, asc.CMPMODE.LT, 64, 0, asc.UnaryRepeatParams())
        asc.select(z, x, x, x, asc.SelMode.VSEL_CMPMASK_SPR, 0)
        asc.reduce_max(z, x, x, 0)
        asc.whole_reduce_max(z, x, 64, 0, 1, 1, 8)
        asc.block_reduce_sum(z, x, 0, 64, 1, 1, 8)
        asc.gather(z, x, offsets, 0, 0)
        asc.brcb(z, x, 0, asc.BrcbRepeatParams())
        asc.sort32(z, x, offsets, 0)
        asc.create_vec_index(z, 1, 0)
        assert asc.gather_mask(z, x, offsets, False, 0, asc.GatherMaskParams(1, 0)) == 0

    outcome = proved(call, blank(64), noise(64), chip=chip)
    assert outcome.read == outcome.written == [[], []]
