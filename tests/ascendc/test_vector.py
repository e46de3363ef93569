import numpy as np
import pytest

from tests.support import CHIPS, assert_fails, assert_proved

X = np.rint(np.random.default_rng(0).uniform(-900, 900, 256)).astype(np.float32) / 8
A, B = X[:64], X[64:128]
EXPECTED = {
    "arithmetic": [
        A + B,
        np.where(np.arange(64) % 2, A * B, 7),
        np.abs([*A[:32], *B[:32]]),
        3 * A[:60],
        2 * A + 7,
        (A.view(np.uint32) & 0xFFFF0000).view(np.float32),
        np.arange(5, 69),
        X.reshape(-1, 16)[:8, :8],
    ],
    "choosing": [
        np.where(A > 0, A, -1),
        A[A > 0],
        [(A > 0).sum()] * 64,
        np.minimum(A, B),
        X.reshape(-1, 8).max(axis=1),
        X.reshape(-1, 64).min(axis=1),
        [X.sum()],
    ],
    "moving": [np.repeat(X[:8], 8), -np.sort(-A), X[1:192:3], *X[:128].reshape(16, 8).T.reshape(2, 64)],
    "library": [
        np.tanh(A),
        A**2,
        np.tile(X[:8], 8),
        X.reshape(4, 64)[:, :50].sum(axis=1),
        A.reshape(8, 8).max(axis=0),
    ],
}


def assert_rows(result, rows):
    assert_proved(result)
    expected = np.full((8, 64), 7, np.float32)
    for row, values in zip(expected, rows, strict=False):
        row[: np.size(values)] = np.ravel(values)
    np.testing.assert_allclose(result.tensors["z"], expected, rtol=1e-6)


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("family", EXPECTED)
def test_each_family(run_kernel, family, chip):
    result = run_kernel(f"vector.asc:{family}", {"x": X, "z": np.zeros((8, 64), np.float32)}, chip=chip)
    assert_rows(result, EXPECTED[family])


def test_the_c_api(run_kernel):
    result = run_kernel("vector.asc:c_calls", {"x": X, "z": np.zeros((8, 64), np.float32), "waits": 1})
    rows = [A - B, 2 * (A - B), np.floor([A[:8], B[:8]]), X.reshape(4, 64).max(axis=1)]
    assert_rows(result, [*rows, np.abs(A), [A.sum(), B.sum()]])


def test_nothing_orders_two_calls_of_the_c_api(run_kernel, line_of):
    result = run_kernel("vector.asc:c_calls", {"x": X, "z": np.zeros((8, 64), np.float32), "waits": 0})
    assert_fails(result, "same-pipe-hazard")
    assert line_of("vector.asc", "reads") in [site.line for site in result.errors[0].sites]
