import math

import numpy as np
import pytest

from ascdist import asc
from tests.asc.vector.kit import assert_writes, blank, noise, places, proved, run

X = noise(64) / 10
FUNCTIONS = {
    name: getattr(math, name) for name in ("acos", "atanh", "ceil", "erf", "erfc", "lgamma", "sin", "tanh")
} | {
    "sigmoid": lambda x: 1 / (1 + math.exp(-x)),
    "silu": lambda x: x / (1 + math.exp(-x)),
    "gelu": lambda x: x / 2 * (1 + math.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))),
    "frac": lambda x: math.modf(x)[0],
}


def test_math_functions():
    def call(z, x):
        for number, name in enumerate(FUNCTIONS):
            getattr(asc.adv, name)(z[64 * number :], x)

    expected = [[function(float(value)) for value in X] for function in FUNCTIONS.values()]
    assert_writes(proved(call, blank(64 * len(FUNCTIONS)), X), range(64 * len(FUNCTIONS)), expected, rtol=1e-6)


@pytest.mark.parametrize(("chip", "work_space"), [("a2", 96), ("950", 0)])
def test_the_work_space_counts_as_written_on_2201(chip, work_space):
    outcome = proved(lambda z, x, work: asc.adv.power(z, 2.0, x, 8, work), blank(16), X, blank(96, np.uint8), chip=chip)
    assert_writes(outcome, range(8), 2 ** X[:8], rtol=1e-6)
    assert outcome.written[2] == list(range(work_space))


def test_broadcast_and_reductions_along_an_axis():
    def call(z, x):
        asc.adv.broadcast(z, x, (3, 8), (3, 1))
        asc.adv.reduce_axis("sum", z[24:], x, (4, 5), 1)
        asc.adv.reduce_axis("max", z[32:], x, (4, 5), 0)

    rows = X[:32].reshape(4, 8)[:, :5]
    outcome = proved(call, blank(40), X)
    expected = [*np.repeat(X[:3], 8), *rows.sum(axis=1, dtype=float), *rows.max(axis=0)]
    assert_writes(outcome, [*range(28), *range(32, 37)], expected, rtol=1e-6)
    assert outcome.read[1] == places(range(5), 4, 1, 1, 8)


@pytest.mark.parametrize(("chip", "width"), [("a2", 8), ("950", 5)])
def test_dequant_scales_the_first_columns(chip, width):
    counts = noise(24, np.int32)
    outcome = proved(lambda z, x, scales: asc.adv.dequant(z, x, scales, (3, 8, 5)), blank(24), counts, X, chip=chip)
    np.testing.assert_allclose(outcome.values[0].reshape(3, 8)[:, :5], counts.reshape(3, 8)[:, :5] * X[:5], 1e-6)
    assert outcome.written[0] == places(range(width), 3, 1, 1, 8)


def test_dequant_folds_a_single_row():
    counts = noise(24, np.int32)
    outcome = proved(lambda z, x, scales: asc.adv.dequant(z, x, scales, (1, 24, 8)), blank(24), counts, X)
    assert_writes(outcome, range(24), counts.reshape(3, 8) * X[:8], rtol=1e-6)


def test_a_call_that_is_not_modelled_is_named():
    result = run(lambda z: asc.adv.digamma(z, z), blank(8)).result
    assert result.verdict == "incomplete"
    assert "asc.adv.digamma" in str(result)
