"""Two arrives in a row from one pipe, through the C API."""

import asc
from tiles import TILE, gm, scale

from ascdist.c_api import PIPE_MTE2, PIPE_MTE3, asc_get_sub_block_id, asc_sync_intra_arrive, asc_sync_intra_wait


def two_arrives(x, w):
    """The signals may land in either order. Each still follows the write before it, so each read is safe."""
    for flag in (0, 1):
        if asc.ascend_is_aic():
            asc_sync_intra_wait(PIPE_MTE2, flag)
            asc.data_copy(asc.LocalTensor(asc.float32, asc.TPosition.A1, flag * TILE * 4, TILE), gm(w, flag), TILE)
        elif asc_get_sub_block_id() == 0:
            scale(gm(w, flag), gm(x), 2, tile=flag)
            asc_sync_intra_arrive(PIPE_MTE3, flag)
