import asc
from tiles import TILE, gm, handshake, ub


@asc.jit
def double(x, y, tiles):
    source, result = ub(0), ub(1)
    for tile in range(tiles):
        asc.data_copy(source, gm(x, tile), TILE)
        handshake(asc.HardEvent.MTE2_V)
        asc.muls(result, source, 2.0, TILE)  # Nothing waits for the last tile's copy out of `result`.
        handshake(asc.HardEvent.V_MTE2)
        handshake(asc.HardEvent.V_MTE3)
        asc.data_copy(gm(y, tile), result, TILE)
