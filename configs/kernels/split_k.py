"""y = leaky_relu(a @ b) for int8 a (16 x K) and b (K x 16). Each block takes 32 of K."""

import asc
from asc import HardEvent, PipeID, TPosition
from tiles import gm, handshake, store_product

SLICE = 32
SLAB = 16 * SLICE
OPERANDS_READY, SUM_COMPLETE, SUM_READY = 0, 1, 2


@asc.jit
def matmul_leaky_relu(a, b, halves, total, y, alpha):
    if asc.ascend_is_aic():
        asc.cross_core_wait_flag(OPERANDS_READY, 2, PipeID.PIPE_MTE2)
        add_partial_product(total, halves + asc.get_block_idx() * 2 * SLAB)
        asc.cross_core_set_flag(SUM_COMPLETE, 0, PipeID.PIPE_FIX)
        asc.cross_core_wait_flag(SUM_COMPLETE, 0, PipeID.PIPE_FIX)
        asc.cross_core_set_flag(SUM_READY, 2, PipeID.PIPE_FIX)
    else:
        memory = asc.LocalMemAllocator()
        cast_slab(halves + asc.get_block_idx() * SLAB, a, b, memory)
        asc.cross_core_set_flag(OPERANDS_READY, 2, PipeID.PIPE_MTE3)
        asc.cross_core_wait_flag(SUM_READY, 2, PipeID.PIPE_MTE2)
        activate_row(y, total, alpha, memory)


def cast_slab(half, a, b, memory):
    """AIV0 turns the block's columns of a into float16, and AIV1 its rows of b."""
    narrow = memory.alloc(TPosition.VECIN, asc.int8, SLAB)
    wide = memory.alloc(TPosition.VECOUT, asc.float16, SLAB)
    block = asc.get_block_idx() // 2
    if asc.get_sub_block_idx() == 0:
        rows = asc.DataCopyParams(block_count=16, block_len=1, src_stride=asc.get_block_num() - 1)
        asc.data_copy(narrow, gm(a + block * SLICE), rows)
    else:
        asc.data_copy(narrow, gm(b + block * SLAB), SLAB)
    handshake(HardEvent.MTE2_V)
    asc.cast(wide, narrow, asc.RoundMode.CAST_NONE, SLAB)
    handshake(HardEvent.V_MTE3)
    asc.data_copy(gm(half), wide, SLAB)


def add_partial_product(total, halves):
    l1 = asc.LocalMemAllocator(asc.Hardware.L1)
    a1, b1 = l1.alloc(TPosition.A1, asc.float16, SLAB), l1.alloc(TPosition.B1, asc.float16, SLAB)
    a2, b2 = asc.LocalTensor(asc.float16, TPosition.A2, 0, SLAB), asc.LocalTensor(asc.float16, TPosition.B2, 0, SLAB)
    asc.data_copy(a1, gm(halves), to_fractals(rows=16, columns=SLICE))
    asc.data_copy(b1, gm(halves + SLAB), to_fractals(rows=SLICE, columns=16))
    handshake(HardEvent.MTE2_MTE1)
    asc.load_data(a2, a1, asc.LoadData2DParams(repeat_times=2, src_stride=1))
    asc.load_data(b2, b1, asc.LoadData2DParams(repeat_times=2, src_stride=1, if_transpose=True))
    asc.set_atomic_add(asc.float32)
    store_product(gm(total), a2, b2, k=SLICE)
    asc.set_atomic_none()


def to_fractals(rows, columns):
    return asc.Nd2NzParams(1, rows, columns, 0, columns, rows, 1, 0)


def activate_row(y, total, alpha, memory):
    """Eight blocks have 16 AIVs: one for each row."""
    row, start = memory.alloc(TPosition.VECCALC, asc.float32, 16), asc.get_block_idx() * 16
    asc.data_copy(row, gm(total + start), 16)
    handshake(HardEvent.MTE2_V)
    asc.leaky_relu(row, row, alpha, 16)
    handshake(HardEvent.V_MTE3)
    asc.data_copy(gm(y + start), row, 16)
