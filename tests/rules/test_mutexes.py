"""Mutexes (H46, H47)."""

from contextlib import contextmanager

import pytest

from ascdist import asc
from ascdist.c_api import ASC_LOCK_NON_BLOCK, PIPE_M, PIPE_MTE2, PIPE_MTE3, PIPE_V, asc_lock, asc_unlock
from tests.support import TILE, assert_fails, assert_proved, gm, ramp, run_kernel, ub, zeros


@contextmanager
def section(pipe, mutex_id=0, *mode):
    asc_lock(pipe, mutex_id, *mode)
    yield
    asc_unlock(pipe, mutex_id, *mode)


def pipeline(x, y, output_id=0, output_mode=0):
    for tile in range(3):
        with section(PIPE_MTE2):
            asc.data_copy(ub(), gm(x, tile), TILE)
        asc.Mutex.lock(0, PIPE_V)
        asc.muls(ub(), ub(), 2.0, TILE)
        asc.Mutex.unlock(0, PIPE_V)
        with section(PIPE_MTE3, output_id, output_mode):
            asc.data_copy(gm(y, tile), ub(), TILE)


@pytest.mark.parametrize("config", [{}, {"delays": [{"pipe": "MTE2", "until": "idle"}]}])
def test_ownership_follows_program_order(config):
    """H46."""
    result = run_kernel(pipeline, "950", config=config, x=ramp(3), y=zeros(3))
    assert_proved(result)
    assert (result.tensors["y"] == 2 * ramp(3)).all()


@pytest.mark.parametrize("fault", [{"output_id": 1}, {"output_mode": ASC_LOCK_NON_BLOCK}])
def test_another_id_or_a_non_blocking_lock_holds_nothing(fault):
    """H46."""
    assert_fails(run_kernel(pipeline, "950", x=ramp(3), y=zeros(3), **fault), "race")


def test_a_non_blocking_unlock_passes_on_the_earlier_unlocks():
    """H46."""

    def kernel(x, y):
        with section(PIPE_MTE2):
            asc.data_copy(ub(), gm(x), TILE)
        with section(PIPE_V, 0, ASC_LOCK_NON_BLOCK):
            pass
        with section(PIPE_MTE3):
            asc.data_copy(gm(y), ub(), TILE)

    assert_proved(run_kernel(kernel, "950", x=ramp(), y=zeros()))


def test_two_sections_in_a_row_on_one_pipe_are_not_ordered():
    """H47."""

    def kernel(x):
        for tile in range(2):
            with section(PIPE_MTE2):
                asc.data_copy(ub(), gm(x, tile), TILE)

    assert_fails(run_kernel(kernel, "950", x=ramp(2)), "same-pipe-hazard")


@pytest.mark.parametrize(
    ("kernel", "says"),
    [
        (lambda: asc_unlock(PIPE_V, 0), "not locked"),
        (lambda: (asc_lock(PIPE_V, 0), asc_lock(PIPE_MTE2, 0)), "locked again"),
        (lambda: (asc_lock(PIPE_V, 0), asc_unlock(PIPE_MTE2, 0)), "does not match"),
        (lambda: (asc_lock(PIPE_V, 0), asc_unlock(PIPE_V, 0, ASC_LOCK_NON_BLOCK)), "does not match"),
        (lambda: asc_lock(PIPE_V, 31), "still locked"),
        (lambda: asc_lock(PIPE_V, 32), "0 to 31"),
        (lambda: asc.Mutex.lock(28, PIPE_V), "0 to 27"),
        (lambda: [asc.alloc_mutex_id() for _ in range(29)], "all 28"),
    ],
)
def test_misuse_is_an_error_at_its_line(kernel, says):
    """H46, H47."""
    result = run_kernel(kernel, "950")
    assert_fails(result, "queue-misuse", says)
    assert result.errors[0].sites[0].line == kernel.__code__.co_firstlineno


def test_a_mutex_needs_3510_and_a_pipe_of_the_core():
    """H46."""
    assert_fails(run_kernel(lambda: asc_lock(PIPE_V, 0), "a2"), "illegal-use", "no mutexes")
    assert_fails(run_kernel(lambda: asc_lock(PIPE_M, 0), "950"), "illegal-use", "pipe M")
