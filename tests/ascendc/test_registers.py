import numpy as np
import pytest

from tests.ascendc.test_vector import A, B, X, assert_rows
from tests.support import assert_fails, assert_proved, warnings

SOME = np.arange(64) < 40
MERGED = np.where(SOME, np.maximum(A, B), A)
EXPECTED = {
    "arithmetic": [
        (A + B) * SOME,
        MERGED,
        (A * B + MERGED)[:40],
        np.where(A > 0, A, 7),
        np.where(A > 0, A, B),
        [A[:40].sum()] * 64,
        A.reshape(8, 8).min(axis=1),
    ],
    "moving": [
        X[1:128:2],
        B,
        np.repeat(X[:8], 8),
        [*X.reshape(-1, 8)[:12:3].flat, *[0] * 32],
        A[::-1],
        A,
        [X[3:8]] * 2,
        X[:128:4],
    ],
    "converting": [np.ceil(A), np.floor(A), np.floor(A)],
    "wide": [2 * np.floor(A), np.floor(A) - (A < 0), A < 0],
    "c_calls": [np.where((B[0] > A) & (np.arange(64) < 50), A, 7), 4 * np.trunc(A[:9])],
}


@pytest.fixture
def run(run_kernel):
    def run(kernel, **more):
        return run_kernel(f"registers.asc:{kernel}", {"x": X, "z": np.zeros((8, 64), np.float32)} | more, chip="950")

    return run


@pytest.mark.parametrize("family", EXPECTED)
def test_each_family(run, family):
    assert_rows(run(family), EXPECTED[family])


def test_a_scalar_in_a_vector_function_is_read_by_the_vector_pipe(run):
    result = run("scalars")
    assert (result.verdict, result.findings) == ("passed", [])
    assert result.tensors["z"].flat[:65].tolist() == [*(A + X[70]), A[1] + X[70]]


def test_a_load_after_a_store_needs_a_barrier(run, line_of):
    assert_rows(run("store_then_load", fenced=1), [2 * A])
    result = run("store_then_load", fenced=0)
    assert (result.verdict, warnings(result)) == ("passed", {"same-pipe-hazard"})
    assert result.findings[0].sites[0].line == line_of("registers.asc", "reload")
    assert "VEC_STORE, MemType::VEC_LOAD" in result.findings[0].fix


@pytest.mark.parametrize(("first", "warned"), [(64, set()), (65, {"same-pipe-hazard"})])
def test_the_indices_of_a_scatter_decide_whether_it_needs_one(run, first, warned):
    result = run("scatter_then_load", first=first)
    assert (result.verdict, warnings(result)) == ("passed" if warned else "proved", warned)


def test_an_unaligned_store_must_be_finished(run):
    assert "StoreUnAlignPost" in run("unfinished").findings[0].fix


def test_a_load_races_only_through_the_lanes_that_are_stored(run_kernel, line_of):
    assert_proved(run_kernel("registers.asc:tail", {"in": X, "count": 40}, chip="950"))
    result = run_kernel("registers.asc:tail", {"in": X, "count": 41}, chip="950")
    assert_fails(result, "race")
    assert line_of("registers.asc", "whole") in [site.line for site in result.errors[0].sites]
