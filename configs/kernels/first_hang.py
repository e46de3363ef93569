import asc
from tiles import gm, scale, square


@asc.jit
def square_then_halve(a, w, y):
    if asc.ascend_is_aic():
        square(gm(w), gm(a))
        asc.cross_core_set_flag(0, 4, asc.PipeID.PIPE_FIX)  # In mode 4 this reaches AIV0 alone.
    else:
        asc.cross_core_wait_flag(0, 4, asc.PipeID.PIPE_MTE2)
        scale(gm(y, asc.get_sub_block_idx()), gm(w), 0.5)
