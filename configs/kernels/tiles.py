"""Helpers that the example kernels share."""

import asc

TILE = 256


def gm(address, tile=0):
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(address + tile * TILE)
    return tensor


def ub(tile=0):
    return asc.LocalTensor(asc.float32, asc.TPosition.VECCALC, tile * TILE * 4, TILE)


def handshake(event):
    """Holds the event's second pipe until the work so far on its first is done."""
    asc.set_flag(event)
    asc.wait_flag(event)


def scale(destination, source, factor, tile=0):
    """destination = source * factor. It reads GM on MTE2 and writes GM on MTE3."""
    asc.data_copy(ub(tile), source, TILE)
    handshake(asc.HardEvent.MTE2_V)
    asc.muls(ub(tile), ub(tile), float(factor), TILE)
    handshake(asc.HardEvent.V_MTE3)
    asc.data_copy(destination, ub(tile), TILE)


def square(destination, source):
    """On an AIC: destination = source @ source, for 16 x 16 float16. It reads GM on MTE2 and writes GM on FIX."""
    staged = asc.LocalTensor(asc.float16, asc.TPosition.A1, 0, TILE)
    left = asc.LocalTensor(asc.float16, asc.TPosition.A2, 0, TILE)
    right = asc.LocalTensor(asc.float16, asc.TPosition.B2, 0, TILE)
    asc.data_copy(staged, source, TILE)
    handshake(asc.HardEvent.MTE2_MTE1)
    asc.load_data(left, staged, asc.LoadData2DParams())
    asc.load_data(right, staged, asc.LoadData2DParams(if_transpose=True))
    store_product(destination, left, right, k=16)


def store_product(destination, left, right, k):
    """destination = left @ right, 16 x 16, once MTE1 has loaded both."""
    product = asc.LocalTensor(asc.float32, asc.TPosition.CO1, 0, TILE)
    handshake(asc.HardEvent.MTE1_M)
    asc.mmad(product, left, right, asc.MmadParams(16, 16, k, unit_flag=0, cmatrix_source=False, cmatrix_init_val=True))
    handshake(asc.HardEvent.M_FIX)
    asc.fixpipe(destination, product, asc.FixpipeParamsV220(n_size=16, m_size=16, src_stride=16, dst_stride=16))
