"""AIVs add their tiles into one with DMA atomics, meet, and then one of them reads the sum."""

import asc
from tiles import gm, scale


@asc.jit
def weighted_sum(x, total, y, mode):
    """y = x * (1 + 2 + ... + the number of AIVs)."""
    if asc.ascend_is_aic():
        return
    asc.set_atomic_add(asc.float32)
    scale(gm(total), gm(x), asc.get_block_idx() + 1)
    asc.set_atomic_none()
    asc.cross_core_set_flag(0, mode, asc.PipeID.PIPE_MTE3)
    asc.cross_core_wait_flag(0, mode, asc.PipeID.PIPE_S)
    if asc.get_block_idx() == 0:
        scale(gm(y), gm(total), 1, tile=1)
