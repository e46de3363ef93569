"""Scalar access, its cache and its atomics (H53 to H56)."""

import numpy as np
import pytest

from ascdist import asc
from tests.support import (
    TILE,
    Pipe,
    assert_fails,
    assert_proved,
    errors,
    forward,
    gm,
    l1,
    ramp,
    run_kernel,
    ub,
    warnings,
    zeros,
)  # fmt: skip


def clean(tensor, extent=asc.CacheLine.SINGLE_CACHE_LINE):
    asc.data_cache_clean_and_invalid(extent, asc.DcciDst.CACHELINE_OUT, tensor)


def test_a_scalar_access_reaches_gm_and_ub_only():
    """H53."""
    assert_fails(run_kernel(lambda: l1().get_value(0), type="cube"), "illegal-use", "L1")


def pass_value(w, y, writer_cleans=True, reader_cleans=True):
    reader = asc.get_block_idx() == 1
    if reader:
        gm(w).get_value(0)
    asc.sync_all()
    if not reader:
        gm(w).set_value(0, 7.0)
        if writer_cleans:
            clean(gm(w))
    asc.sync_all()
    if reader:
        if reader_cleans:
            clean(gm(w), asc.CacheLine.ENTIRE_DATA_CACHE)
        gm(y).set_value(0, gm(w).get_value(0))
    asc.sync_all()


@pytest.mark.parametrize("omitted", [None, "writer_cleans", "reader_cleans"])
def test_a_value_passes_only_if_both_sides_clean(omitted):
    """H54."""
    options = {omitted: False} if omitted else {}
    result = run_kernel(pass_value, type="mix(0,1)", blocks=2, w=ramp(), y=zeros(), **options)
    assert (errors(result), result.tensors["y"][0, 0]) == (({"cache-hazard"}, 1) if omitted else (set(), 7))


def test_a_copy_does_not_see_the_cache():
    """H54."""

    def kernel(x, y):
        gm(x).set_value(0, 7.0)
        asc.pipe_barrier(Pipe.PIPE_ALL)
        forward(gm(y), gm(x))

    result = run_kernel(kernel, x=ramp(), y=zeros())
    assert_fails(result, "cache-hazard")
    assert (result.tensors["x"][0, 0], result.tensors["y"][0, 0]) == (7, 1)


def test_two_cores_may_not_store_into_one_line():
    """H55, R24."""

    def kernel(y, apart):
        gm(y).set_value(asc.get_block_idx() * apart, 1.0)

    assert_fails(run_kernel(kernel, blocks=2, y=zeros(), apart=15), "cache-hazard")
    assert_proved(run_kernel(kernel, blocks=2, y=zeros(), apart=16))


def test_scalar_atomics_return_the_old_value_and_need_3510():
    """H56."""

    def kernel(y):
        olds = asc.atomic_add(y, 5), asc.atomic_max(y, 9), asc.atomic_min(y, 8), asc.atomic_exch(y, 2)
        assert olds == (1, 6, 9, 8)
        assert (asc.atomic_cas(y, 3, 0), asc.atomic_cas(y, 2, 4)) == (2, 2)

    result = run_kernel(kernel, "950", y=np.ones(1, np.uint32))
    assert (errors(result), result.tensors["y"][0]) == (set(), 4)
    assert_fails(run_kernel(kernel, "a2", y=np.ones(1, np.uint32)), "illegal-use", "scalar atomics")


def test_contended_atomics_do_not_race_but_limit_the_verdict():
    """H56, R15."""
    result = run_kernel(lambda y: asc.atomic_add(y, 2), "950", blocks=4, y=np.ones(1, np.int32))
    assert (result.verdict, result.tensors["y"][0]) == ("passed", 9)


def test_passing_a_declared_size_warns_and_leaving_the_allocation_fails():
    """R22."""

    def kernel(x, count):
        source = asc.GlobalTensor()
        source.set_global_buffer(x, 8)
        asc.data_copy(ub(), source, count)

    result = run_kernel(kernel, x=ramp(), count=16)
    assert (errors(result), len(warnings(result))) == (set(), 1)
    assert "32 bytes past the declared size" in result.findings[0].message
    assert_fails(run_kernel(kernel, x=ramp(), count=TILE + 8), "out-of-bounds")
