import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ascdist import asc
from tests.asc.copy.kit import counting, drain, fault, kinds, l1, nz, output, run, ub
from tests.asc.copy.test_bursts import UNTOUCHED, blank, into_ub


def into_l1(load, x, size):
    """What `load(local, x)` leaves in the 950's L1, read back through UB."""

    def kernel(x, y):
        if asc.ascend_is_aic():
            asc.data_copy(l1(y.dtype), y, size)
            drain()
            load(l1(x.dtype), x)
            drain()
            asc.data_copy_l1_to_ub(ub(x.dtype), l1(x.dtype), size)
            asc.cross_core_set_flag(0, 2, asc.PipeID.PIPE_MTE1)
        else:
            asc.cross_core_wait_flag(0, 2, asc.PipeID.PIPE_MTE3)
            asc.data_copy(y, ub(x.dtype), size)

    return output(kernel, "950", "mix(1,1)", x=x, y=blank(size, x.dtype))


@pytest.mark.parametrize("dtype", [np.int8, np.float16, np.float32])
@pytest.mark.parametrize("through", [into_ub, into_l1])
def test_nd_to_nz_pads_the_last_block_with_zeros(dtype, through):
    x = counting((2, 16, 50), dtype)
    size = nz(x[0, :, :37]).size
    y = through(lambda to, x: asc.data_copy(to, x, asc.Nd2NzParams(2, 16, 37, 800, 50, 16, 1, size)), x, 2 * size)
    assert_array_equal(y, np.r_[nz(x[0, :, :37]), nz(x[1, :, :37])])


def test_nd_to_nz_leaves_the_rows_below_alone():
    x = counting((3, 16), np.float32)
    y = into_l1(lambda to, x: asc.data_copy(to, x, asc.Nd2NzParams(1, 3, 16, 0, 16, 4, 1, 0)), x, 64).reshape(2, 4, 8)
    assert_array_equal(np.hstack(y[:, :3]), x)
    assert (y[:, 3] == UNTOUCHED).all()


def test_dn_to_nz_reads_columns():
    x = counting((23, 20), np.float16)
    y = into_l1(lambda to, x: asc.data_copy(to, x, asc.Dn2NzParams(1, 16, 23, 0, 20, 16, 1, 0)), x, 512)
    assert_array_equal(y, nz(x.T[:16]))


def test_a_small_c0_packs_rows_of_four():
    def load(to, x):
        asc.data_copy(to, x, asc.Nd2NzParams(1, 3, 3, 0, 3, 1, 1, 0), enable_small_c0=True)

    assert_array_equal(into_l1(load, counting(9, np.float16), 16), [1, 2, 3, 0, 4, 5, 6, 0, 7, 8, 9, 0, 0, 0, 0, 0])


def test_nz_to_nd_has_fractals_of_sixteen_in_every_type():
    matrix = counting((16, 40), np.float32)

    def kernel(x, y):
        asc.data_copy(ub(x.dtype), x, 768)
        drain()
        asc.data_copy(y, ub(x.dtype), asc.Nz2NdParamsFull(1, 10, 40, 1, 16, 41, 1))

    y = output(kernel, x=nz(matrix, 16), y=blank((10, 41)))
    assert_array_equal(y, np.c_[matrix[:10], blank(10)])


def test_slices_pick_bursts_of_some_rows():
    def load(to, x):
        taken = [asc.SliceInfo(3, 23, 5, 1, 30), asc.SliceInfo(1, 4, 2, 1, 5)]
        asc.data_copy(to, x, [asc.SliceInfo(0, 15, 0, 1, 16), asc.SliceInfo(0, 1, 0, 1, 2)], taken, 2)

    x = counting((5, 30), np.float32)
    assert_array_equal(into_ub(load, x, 32).reshape(2, 16), np.c_[x[1::3, 3:11], x[1::3, 16:24]])


@pytest.mark.parametrize("nearest", [False, True])
def test_a_multidimensional_copy_transposes_and_adds_a_border(nearest):
    def load(to, x):
        info = asc.NdDmaLoopInfo((3, 1), (1, 8), (5, 3), (1, 0), (2, 1))
        asc.data_copy(to, x, asc.NdDmaParams(info, 0.5), asc.NdDmaConfig(nearest))

    x = counting((5, 3), np.float32)
    border = {"mode": "edge"} if nearest else {"constant_values": 0.5}
    assert_array_equal(into_ub(load, x, 32, "950").reshape(4, 8), np.pad(x.T, ((0, 1), (1, 2)), **border))


def test_2201_has_no_dn_to_nz():
    def kernel(x):
        asc.data_copy(l1(x.dtype), x, asc.Dn2NzParams(1, 4, 4, 0, 4, 16, 1, 0))

    assert "exists on architecture 3510" in fault(kernel, "a2", "cube", x=blank(16)).message


@pytest.mark.parametrize(("discards", "expected"), [(True, []), (False, ["cache-hazard"])])
def test_a_multidimensional_copy_reads_through_a_cache(discards, expected):
    params = asc.NdDmaParams(asc.NdDmaLoopInfo((1,), (1,), (8,)))

    def kernel(x):
        asc.data_copy(ub(x.dtype), x, params)
        drain()
        asc.data_copy_pad(x[4:], ub(x.dtype), asc.DataCopyExtParams(1, 4))
        drain()
        if discards:
            asc.nd_dma_dci()
        asc.data_copy(ub(x.dtype), x[2:], params)

    assert kinds(run(kernel, "950", x=counting(16, np.float32))) == expected


def test_ub_goes_to_l1_in_fractals_by_way_of_spare_ub():
    matrix = counting((16, 48), np.float16)

    def kernel(x, y):
        pipe, buffer = asc.TPipe(), asc.TBuf(asc.TPosition.VECCALC)
        if asc.ascend_is_aic():
            asc.cross_core_wait_flag(0, 2, asc.PipeID.PIPE_MTE1)
            asc.data_copy_l1_to_ub(ub(x.dtype), l1(x.dtype), matrix.size)
            asc.cross_core_set_flag(1, 2, asc.PipeID.PIPE_MTE1)
            return
        pipe.init_buffer(buffer, matrix.nbytes)
        if first := not asc.get_sub_block_idx():
            asc.data_copy(buffer.get(x.dtype), x, matrix.size)
            drain()
            asc.data_copy(l1(x.dtype), buffer.get(x.dtype), asc.Nd2NzParams(1, 16, 48, 0, 48, 16, 1, 0))
        asc.cross_core_set_flag(0, 2, asc.PipeID.PIPE_MTE3)
        asc.cross_core_wait_flag(1, 2, asc.PipeID.PIPE_MTE3)
        if first:
            asc.data_copy(y, ub(x.dtype), matrix.size)

    assert_array_equal(output(kernel, "950", "mix(1,2)", x=matrix, y=blank(matrix.size, np.float16)), nz(matrix))
