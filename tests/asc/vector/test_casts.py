import math
from fractions import Fraction

import numpy as np
import pytest
from ml_dtypes import bfloat16

from ascdist import asc
from ascdist.isa.vector.rounding import Rounding, convert
from tests.asc.vector.kit import assert_writes, blank, noise, places, proved, run
from tests.support import assert_fails

Mode = asc.RoundMode
WHOLE = {
    Mode.CAST_RINT: round,
    Mode.CAST_FLOOR: math.floor,
    Mode.CAST_CEIL: math.ceil,
    Mode.CAST_TRUNC: math.trunc,
    Mode.CAST_ROUND: lambda x: math.trunc(x + math.copysign(0.5, x)),
}


@pytest.mark.parametrize("mode", WHOLE)
def test_floats_to_whole_numbers(mode):
    def call(integers, floats, x):
        asc.cast(integers, x, mode, 8)
        asc.cast(floats, x, mode, 8)

    x = np.array([0.5, 1.5, 2.5, -0.5, -2.5, 3.25, -3.75, 40000.5], np.float32)
    outcome, whole = proved(call, blank(16, np.int16), blank(8), x), [WHOLE[mode](float(value)) for value in x]
    assert_writes(outcome, range(8), np.minimum(whole, 32767))
    assert_writes(outcome, range(8), whole, tensor=1)


@pytest.mark.parametrize("dtype", [np.float16, bfloat16])
@pytest.mark.parametrize("rounding", Rounding)
def test_narrowing_picks_the_right_neighbour(dtype, rounding):
    codes = np.random.default_rng(1).integers(0, 0x7B00, 200).astype(np.uint16)
    low, high = (each.view(dtype).astype(np.float64) for each in (codes, codes + np.uint16(1)))
    for sign in (1, -1):
        for share in (Fraction(1, 4), Fraction(1, 2), Fraction(3, 4)):
            goes_up = {
                Rounding.NEAREST_EVEN: codes % 2 == 1 if share == 0.5 else share > 0.5,
                Rounding.NEAREST_AWAY: share >= 0.5,
                Rounding.FLOOR: sign < 0,
                Rounding.CEIL: sign > 0,
                Rounding.TRUNCATE: False,
                Rounding.ODD: codes % 2 == 0,
            }[rounding]
            values = (sign * (low + (high - low) * float(share))).astype(np.float32)
            result = convert(values, np.dtype(dtype), rounding).astype(np.float64)
            np.testing.assert_array_equal(result, sign * np.where(goes_up, high, low))


@pytest.mark.parametrize(
    ("values", "dtype", "rounding", "saturate", "expected"),
    [
        ([1e6, -1e6, np.inf], np.float16, Rounding.FLOOR, None, [65504, -np.inf, np.inf]),
        ([1e6, -np.inf, np.nan], np.float16, Rounding.NEAREST_EVEN, True, [65504, -65504, 0]),
        ([1e30, -1e30, np.nan], np.int64, Rounding.TRUNCATE, None, [2**63 - 1, -(2**63), 0]),
        ([257.0, -1.0, np.inf], np.uint8, Rounding.TRUNCATE, False, [1, 255, 255]),
        ([2**62 + 1], np.float32, Rounding.CEIL, None, [2**62 + 2**39]),
    ],
)
def test_the_ends_of_a_range(values, dtype, rounding, saturate, expected):
    with np.errstate(all="ignore"):
        assert convert(np.array(values), np.dtype(dtype), rounding, saturate).tolist() == expected


def test_the_wider_type_sets_the_lanes():
    x = noise(256, np.float16)
    strides = asc.UnaryRepeatParams(1, 2, 9, 8)
    outcome = proved(lambda z, x: asc.cast(z, x, Mode.CAST_NONE, 40, 2, strides), blank(256), x)
    sources = places(range(40), 2, 2, 8, 16)
    assert_writes(outcome, places(range(40), 2, 1, 9, 8), x[sources])
    assert outcome.read[1] == sources


def test_four_bit_integers_are_packed_in_pairs():
    def call(z, packed, x):
        asc.cast(packed.reinterpret_cast(asc.int4), x, Mode.CAST_RINT, 6)
        asc.cast(z, packed.reinterpret_cast(asc.int4), Mode.CAST_NONE, 6)

    outcome = proved(call, blank(16, np.float16), blank(32, np.uint8), np.array([1, -2, 9, -9, 0.6, 3], np.float16))
    assert_writes(outcome, range(3), [0xE1, 0x87, 0x31], tensor=1)
    assert_writes(outcome, range(6), [1, -2, 7, -8, 1, 3])


def test_fused_conversions():
    def call(halves, octets, x, n):
        asc.set_deq_scale(0.5)
        asc.cast(halves, n, Mode.CAST_NONE, 16)
        asc.add_deq_relu(halves[16:], n, n, 16)
        asc.mul_cast(octets, x, x, 16)
        asc.add_relu_cast(octets[32:], x, x, 16)

    x, n = noise(16, np.float16) * 2, noise(16, np.int32)
    outcome = proved(call, blank(32, np.float16), blank(64, np.int8), x, n)
    assert_writes(outcome, range(32), [n / 2, np.maximum(n, 0)])
    expected = np.clip(np.rint([x.astype(float) ** 2, np.maximum(2 * x, 0)]), -128, 127)
    assert_writes(outcome, [*range(16), *range(32, 48)], expected, tensor=1)


def test_quantising_fills_one_half_of_each_block():
    def call(z, x, words):
        asc.set_deq_scale(2.0, -3, True)
        asc.cast_deq(z, x, 16, is_vec_deq=False, half_block=False)
        asc.set_deq_scale(words, asc.VdeqInfo(range(16), [1] * 16, [True] * 16))
        asc.cast_deq(z[32:], x, 16)

    x = noise(16, np.int16)
    outcome = proved(call, blank(64, np.int8), x, blank(16, np.uint64))
    assert_writes(outcome, [*range(16), *range(48, 64)], [2 * x - 3, np.clip(x * np.arange(16) + 1, -128, 127)])


def test_a_scale_must_be_set_first():
    outcome = run(lambda z, n: asc.cast(z, n, Mode.CAST_NONE, 8), blank(16, np.float16), blank(8, np.int32))
    assert_fails(outcome.result, "illegal-use", "has not set")


def test_scalar_helpers():
    assert asc.scalar_get_count_of_value(0b1011, 1) == 3
    assert asc.scalar_get_count_of_value(0b1011, 0) == 61
    assert [asc.scalar_get_sff_value(0b11000, 1), asc.scalar_get_sff_value(0, 1)] == [3, -1]
    assert asc.scalar_count_leading_zero(0xFFFF) == 48
    assert [asc.count_bits_cnt_same_as_sign_bit(value) for value in (0x0F << 56, -2, -1)] == [3, 62, -1]
    assert asc.scalar_cast(2.5, asc.int32, Mode.CAST_ROUND) == 3
