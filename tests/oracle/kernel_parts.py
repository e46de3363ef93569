"""What the rendered kernels import. Addresses and lengths are in rows of 16 floats."""

from contextlib import contextmanager

from ascdist import asc
from ascdist import c_api as c
from tests.oracle.protocol import ROW_BYTES

Position = asc.TPosition
ROW = ROW_BYTES // 4
FRACTAL = 256
SCRATCH_ROWS = 64
SCRATCH_START = 8192
"""In bytes: above the queues' buffers and the mark."""

INBOX = 2 * SCRATCH_ROWS

__all__ = ["INBOX", "Memory", "asc", "c", "here", "make_queues"]


def here(block, role):
    own_role = "aic" if asc.ascend_is_aic() else f"aiv{asc.get_sub_block_idx()}"
    return (c.asc_get_block_idx(), own_role) == (block, role)


def make_queues(shapes):
    pipe, queues = asc.TPipe(), []
    for position, buffers in shapes:
        queues.append(asc.TQue(Position[position], buffers))
        pipe.init_buffer(queues[-1], buffers, ROW_BYTES)
    return pipe, *queues


def _global(address, row):
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(address + row * ROW)
    return tensor


def _scratch(dtype, position, row):
    return asc.LocalTensor(dtype, position, SCRATCH_START + row * ROW_BYTES, SCRATCH_ROWS * ROW)


@contextmanager
def _atomically(operation):
    if operation:
        getattr(asc, f"set_atomic_{operation}")(asc.float32)
    yield
    if operation:
        asc.set_atomic_none()


class Memory:
    """One core's buffers. Making it gives the core its mark, and leaves every pipe drained."""

    def __init__(self, shared, out, marks, number):
        self._shared, self._out = shared, out
        if asc.ascend_is_aiv():
            self.mark = asc.LocalTensor(asc.float32, Position.VECCALC, 4096, FRACTAL)
            asc.duplicate(self.mark, float(number), count=FRACTAL)
            asc.duplicate(self.ub(0), 0.5, count=SCRATCH_ROWS * ROW)
        else:
            self._mark_cube(_global(marks, number))
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)

    def _mark_cube(self, numbers):
        self.mark = asc.LocalTensor(asc.float32, Position.A1, 0, FRACTAL)
        self.marked_product = asc.LocalTensor(asc.float32, Position.CO1, 0, FRACTAL)
        left, self._right = (asc.LocalTensor(asc.float16, side, 0, FRACTAL) for side in (Position.A2, Position.B2))
        asc.data_copy(self.mark.reinterpret_cast(asc.float16), numbers, FRACTAL)
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        for side in (left, self._right):
            self.load_left(side, self.mark)
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        self.multiply(self.marked_product, left)

    def shared(self, row):
        return _global(self._shared, row)

    def out(self, row):
        return _global(self._out, row)

    def ub(self, row):
        return _scratch(asc.float32, Position.VECCALC, row)

    def l1(self, row):
        return _scratch(asc.float32, Position.A1, row)

    def l0a(self, row):
        return _scratch(asc.float16, Position.A2, row)

    def l0c(self, row):
        return _scratch(asc.float32, Position.CO1, row)

    def load(self, target, source, rows, pitch):
        asc.data_copy(target, source, asc.DataCopyParams(rows, 2, 2 * (pitch - 1), 0))

    def store(self, target, source, rows, pitch, atomic=None):
        with _atomically(atomic):
            asc.data_copy(target, source, asc.DataCopyParams(rows, 2, 0, 2 * (pitch - 1)))

    def store_product(self, target, source, rows, pitch, atomic=None):
        params = asc.FixpipeParamsV220(n_size=ROW, m_size=rows, src_stride=16, dst_stride=ROW * pitch)
        with _atomically(atomic):
            asc.fixpipe(target, source, params)

    def send_product(self, target, sub_block, rows):
        params = asc.FixpipeParamsArch3510(ROW, rows, src_stride=16, dst_stride=ROW, sub_block_id=sub_block)
        asc.fixpipe(target, self.marked_product, params, asc.FixpipeConfig(asc.CO2Layout.ROW_MAJOR, is_to_ub=True))

    def load_left(self, target, source):
        asc.load_data(target, source.reinterpret_cast(asc.float16), asc.LoadData2DParams(repeat_times=1, src_stride=1))

    def multiply(self, target, left):
        params = asc.MmadParams(m=16, n=16, k=16, unit_flag=0, cmatrix_source=False, cmatrix_init_val=True)
        asc.mmad(target, left, self._right, params)
