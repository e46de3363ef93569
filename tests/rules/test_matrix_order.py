"""Order on the M pipe, and the unit flag (H42, H45)."""

import numpy as np
import pytest

from ascdist import asc
from tests.support import CHIPS, Event, Pipe, Position, assert_fails, assert_proved, gm, handshake, run_kernel, warnings


def multiply(a, y, columns=16, terms=1, barrier=False, mmad_flag=0, fixpipe_flag=0, event=True):
    """y = terms * (a @ a.T), repeated across `columns`."""
    staged, left, right = (asc.LocalTensor(asc.half, Position[name], 0, 4096) for name in ("A1", "A2", "B2"))
    product = asc.LocalTensor(asc.float32, Position.CO1, 0, 16 * columns)
    asc.data_copy(staged, gm(a), 256)
    handshake(Event.MTE2_MTE1)
    asc.load_data(left, staged, asc.LoadData2DParams())
    asc.load_data(right, staged, asc.LoadData2DParams(repeat_times=columns // 16))
    handshake(Event.MTE1_M)
    for term in range(terms):
        sizes = asc.MmadParams(16, columns, 16, unit_flag=mmad_flag, cmatrix_source=False, cmatrix_init_val=term == 0)
        asc.mmad(product, left, right, sizes)
        if barrier:
            asc.pipe_barrier(Pipe.PIPE_M)
    if event:
        handshake(Event.M_FIX)
    asc.fixpipe(gm(y), product, asc.FixpipeParamsV220(columns, 16, 16, columns, unit_flag=fixpipe_flag))


A = (np.arange(256).reshape(16, 16) % 5).astype(np.float16)


def run(chip, columns=16, **options):
    return run_kernel(multiply, chip, "cube", a=A, y=np.zeros((16, columns), np.float32), columns=columns, **options)


def test_small_products_into_one_tile_need_a_barrier():
    """H42, R15."""
    assert_fails(run("a2", terms=2), "same-pipe-hazard")
    assert warnings(run("950", terms=2)) == {"same-pipe-hazard"}
    assert_proved(run("a2", terms=2, barrier=True))
    assert_proved(run("a2", 160, terms=2))


@pytest.mark.parametrize("chip", CHIPS)
def test_the_unit_flag_stands_in_for_an_event_if_both_sides_enable_it(chip):
    """H45."""
    result = run(chip, mmad_flag=3, fixpipe_flag=3, event=False)
    assert_proved(result)
    np.testing.assert_array_equal(result.tensors["y"], A @ A.T)
    assert run(chip, mmad_flag=3, event=False).verdict == "failed"
    assert run(chip, fixpipe_flag=3, event=False).verdict == "failed"
