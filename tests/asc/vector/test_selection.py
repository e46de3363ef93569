import operator

import numpy as np
import pytest

from ascdist import asc
from tests.asc.vector.kit import assert_writes, blank, noise, proved
from tests.support import gm, ramp, run_kernel, ub

X, Y = np.rint(noise(128)), np.rint(noise(128, seed=1))
STRIDES = asc.BinaryRepeatParams()


def bits(flags):
    return np.packbits(flags, bitorder="little")


@pytest.mark.parametrize("mode", asc.CMPMODE)
def test_comparisons_give_a_bit_for_each_lane(mode):
    def call(z, x, y):
        asc.compare(z, x, y, mode, 128)
        asc.compare_scalar(z[32:], x, 3.0, mode, 128)

    test = getattr(operator, mode.name.lower())
    outcome = proved(call, blank(64, np.uint8), X, Y)
    assert_writes(outcome, [*range(16), *range(32, 48)], [bits(test(X, Y)), bits(test(X, 3))])


@pytest.mark.parametrize(("chip", "lanes"), [("a2", 64), ("950", 10)])
def test_only_3510_masks_a_comparison(chip, lanes):
    outcome = proved(
        lambda z, x, y: asc.compare(z, x, y, asc.CMPMODE.LT, 10, 1, STRIDES), blank(32, np.uint8), X, Y, chip=chip
    )
    assert_writes(outcome, range(8), bits((X < Y)[:64] & (np.arange(64) < lanes)))
    assert outcome.read[1] == list(range(lanes))


def test_2201_leaves_out_a_partial_repeat():
    outcome = proved(
        lambda z, x, y: asc.compare(z, x, y, asc.CMPMODE.LT, 100), blank(32, np.uint8), X, Y, warned=["advice"]
    )
    assert_writes(outcome, range(8), bits((X < Y)[:64]))


@pytest.mark.parametrize(
    ("mode", "flags", "other", "bytes_read"),
    [
        (asc.SelMode.VSEL_CMPMASK_SPR, np.tile((X < Y)[:64], 2), Y, 8),
        (asc.SelMode.VSEL_TENSOR_SCALAR_MODE, X < Y, 0.5, 13),
        (asc.SelMode.VSEL_TENSOR_TENSOR_MODE, X < Y, Y, 13),
    ],
)
def test_the_three_selection_modes(mode, flags, other, bytes_read):
    def call(z, chosen, x, y):
        asc.select(z, chosen, x, y if np.ndim(other) else other, mode, 100)

    outcome = proved(call, blank(128), bits(X < Y), X, Y)
    assert_writes(outcome, range(100), np.where(flags, X, other)[:100])
    assert outcome.read[1] == list(range(bytes_read))


def test_the_compare_mask_carries_bits_between_instructions():
    def call(z, saved, x, y):
        asc.compare(x, y, asc.CMPMODE.GT, 64, STRIDES)
        asc.select(z, x, y, 1, STRIDES, asc.SelMode.VSEL_CMPMASK_SPR)
        asc.get_cmp_mask(saved)

    outcome = proved(call, blank(128), blank(32, np.uint8), X, Y)
    assert_writes(outcome, range(64), np.maximum(X, Y)[:64])
    assert_writes(outcome, range(16), [*bits((X > Y)[:64]), *bytes(8)], tensor=1)


def test_the_compare_mask_may_hold_a_scalar_or_an_address():
    def call(z, chosen, x, y, held):
        asc.set_cmp_mask(y)
        asc.select(z, chosen, x, 1, STRIDES)
        asc.duplicate(held, chosen.get_phy_addr(), 8)
        asc.set_cmp_mask(held)
        asc.select(z[64:], x, y, 2, STRIDES, asc.SelMode.VSEL_TENSOR_TENSOR_MODE)

    outcome = proved(call, blank(192), bits(X < Y), X, Y, blank(8, np.uint32))
    assert_writes(outcome, range(192), [*np.where(X < Y, X, Y[0])[:64], *np.minimum(X, Y)])
    assert outcome.read[1] == list(range(16))


@pytest.mark.parametrize(("chip", "verdict"), [("a2", "failed"), ("950", "proved")])
def test_on_2201_a_selection_overwrites_the_end_of_ub(chip, verdict):
    def kernel(x):
        asc.data_copy(asc.LocalTensor(asc.float32, asc.TPosition.VECIN, 184 * 1024, 8), gm(x), 8)
        asc.duplicate(ub(), 1.0, 64)
        asc.select(ub(1), ub(), ub(), 0.0, asc.SelMode.VSEL_TENSOR_SCALAR_MODE, 64)

    assert run_kernel(kernel, chip, x=ramp()).verdict == verdict
