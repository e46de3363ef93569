"""Puts matrices into L0A and L0B by the plainest route, so that a test can vary one step."""

import numpy as np

from ascdist import asc
from tests.asc.copy.kit import drain, l1, local, nz, zz
from tests.support import Position

RIGHT_AT = 1 << 17


def fractals(size):
    return -(-size // 16)


def product(a, b):
    return a.astype(np.float64) @ b.astype(np.float64)


def result_type(dtype):
    return asc.int32 if dtype.is_int() else asc.float32


def laid_out(chip, a, b):
    """The two operands as L0A and L0B hold them."""
    return {"a": nz(a) if chip == "950" else zz(a), "b": nz(b.T)}


def stage(source, size, address=0):
    asc.data_copy(l1(source.dtype, address), source, size)
    drain()
    return l1(source.dtype, address)


def load_plain(position, source, size):
    staged = stage(source, size, RIGHT_AT)
    count = size * source.dtype.bitwidth // 8 // 512
    asc.load_data(local(position, source.dtype), staged, asc.LoadData2DParams(0, count, 1))
    drain()


def multiply(dtype, m, n, k, bias=None, address=0, **options):
    options = {"unit_flag": 0, "cmatrix_source": False, "cmatrix_init_val": True} | options
    c = local(Position.CO1, result_type(dtype), address)
    asc.mmad(c, local(Position.A2, dtype), local(Position.B2, dtype), bias, asc.MmadParams(m, n, k, **options))
    return c


def store(y, c, m, n, **options):
    asc.fixpipe(y, c, asc.FixpipeParamsV220(n, m, 16 * fractals(m), n, **options))
