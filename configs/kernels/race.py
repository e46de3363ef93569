import asc
from tiles import TILE, gm, handshake


@asc.jit
def double(x, y, tiles):
    source = asc.LocalTensor(asc.float32, asc.TPosition.VECIN, 0, TILE)
    result = asc.LocalTensor(asc.float32, asc.TPosition.VECOUT, TILE * 4, TILE)
    for tile in range(tiles):
        asc.data_copy(source, gm(x, tile), TILE)
        handshake(asc.HardEvent.MTE2_V)
        asc.muls(result, source, 2.0, TILE)  # Nothing waits for the last tile's copy out of `result`.
        handshake(asc.HardEvent.V_MTE2)
        handshake(asc.HardEvent.V_MTE3)
        asc.data_copy(gm(y, tile), result, TILE)
