"""The compiler's inserted sync (H43, H44)."""

import pytest

from ascdist import asc
from tests.support import (
    CHIPS,
    TILE,
    Event,
    Pipe,
    assert_fails,
    assert_proved,
    gm,
    handshake,
    l1,
    ramp,
    run_kernel,
    ub,
    zeros,
)  # fmt: skip


def read_after_load(x, y):
    asc.data_copy(ub(), gm(x), TILE)
    gm(y).set_value(0, ub().get_value(4))


def read_after_vector(x, y):
    asc.duplicate(ub(), 5.0, TILE)
    gm(y).set_value(0, ub().get_value(TILE - 1))


def write_after_store(x, y):
    asc.duplicate(ub(), 5.0, TILE)
    handshake(Event.V_MTE3)
    asc.data_copy(gm(y), ub(), TILE)
    ub().set_value(0, 9.0)


def read_gm_after_store(x, y):
    asc.duplicate(ub(), 5.0, TILE)
    handshake(Event.V_MTE3)
    asc.data_copy(gm(x), ub(), TILE)
    gm(y).set_value(0, gm(x).get_value(0))


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("kernel", [read_after_load, read_after_vector, write_after_store, read_gm_after_store])
def test_a_scalar_access_waits_for_the_work_that_it_depends_on(kernel, chip):
    """H43."""
    result = run_kernel(kernel, chip, x=ramp(), y=zeros())
    assert_proved(result)
    assert result.tensors["y"][0, 0] == 5
    assert "race" in {f.kind for f in run_kernel(kernel, chip, config={"auto_sync": False}, x=ramp(), y=zeros()).errors}


def test_an_unrelated_scalar_access_orders_nothing():
    """H44."""

    def kernel(x):
        asc.data_copy(ub(), gm(x), TILE)
        ub(1).set_value(0, 1.0)
        asc.adds(ub(2), ub(), 1.0, TILE)

    assert_fails(run_kernel(kernel, x=ramp()), "race")


@pytest.mark.parametrize("own_sync", [lambda: asc.pipe_barrier(Pipe.PIPE_ALL), lambda: handshake(Event.MTE2_S)])
def test_nothing_is_inserted_after_the_kernels_own_sync(own_sync):
    def kernel(x):
        asc.data_copy(ub(), gm(x), TILE)
        own_sync()
        asc.data_copy(ub(1), gm(x), TILE)
        asc.adds(ub(2), ub(1), ub().get_value(0), TILE)

    assert_fails(run_kernel(kernel, x=ramp()), "race")


def test_nothing_is_inserted_on_an_aic():
    """H44."""

    def kernel(x):
        asc.data_copy(l1(), gm(x), TILE)
        gm(x).set_value(0, 0.0)

    assert_fails(run_kernel(kernel, type="cube", x=ramp()), "race")


def test_nothing_is_inserted_for_a_scalar_atomic():
    """H44."""

    def kernel(x):
        asc.data_copy(ub(), gm(x), TILE)
        asc.atomic_add(x, 1.0)

    assert_fails(run_kernel(kernel, "950", x=ramp()), "race")
