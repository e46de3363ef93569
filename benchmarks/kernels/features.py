"""One kernel for each feature whose cost could grow faster than its work."""

import asc
from beside_peers import TILE, Event, Pipe, gm, ub

Position = asc.TPosition
SIDE = 128


def handshake(event):
    asc.set_flag(event)
    asc.wait_flag(event)


def store(destination, value, slot=0):
    asc.duplicate(ub(slot), float(value), TILE)
    handshake(Event.V_MTE3)
    asc.data_copy(destination, ub(slot), TILE)


def queues(x, y, tiles):
    pipe, inputs, outputs = asc.TPipe(), asc.TQue(Position.VECIN, 2), asc.TQue(Position.VECOUT, 2)
    pipe.init_buffer(inputs, 2, TILE * 4)
    pipe.init_buffer(outputs, 2, TILE * 4)
    x, y = gm(x), gm(y)
    for tile in range(tiles):
        source = inputs.alloc_tensor(asc.float32)
        asc.data_copy(source, x[tile * TILE :], TILE)
        inputs.enque(source)
        source, result = inputs.deque(asc.float32), outputs.alloc_tensor(asc.float32)
        asc.adds(result, source, 1.0, TILE)
        outputs.enque(result)
        inputs.free_tensor(source)
        result = outputs.deque(asc.float32)
        asc.data_copy(y[tile * TILE :], result, TILE)
        outputs.free_tensor(result)


def strided(x, y, tiles):
    """Each tile is a column of 16 rows, so neighbours interleave."""
    x, y, gap = gm(x), gm(y), (tiles - 1) * 32
    for tile in range(tiles):
        asc.data_copy_pad(
            ub(0), x[tile * 8 :], asc.DataCopyExtParams(16, 32, gap, 0), asc.DataCopyPadExtParams(asc.float32)
        )
        handshake(Event.MTE2_MTE3)
        asc.data_copy_pad(y[tile * 8 :], ub(0), asc.DataCopyExtParams(16, 32, 0, gap))
        handshake(Event.MTE3_MTE2)


def racy(x, y, tiles):
    x, y = gm(x), gm(y)
    for tile in range(tiles):
        asc.data_copy(ub(0), x[tile * TILE :], TILE)
        asc.data_copy(y[tile * TILE :], ub(0), TILE)


def scalars(x, y, tiles):
    x, y = gm(x), gm(y)
    for element in range(tiles * 8):
        y.set_value(element, x.get_value(element))


def polling(x, y, tiles):
    """Two blocks hand a counter back and forth through GM."""
    me = asc.get_block_idx()
    mine, theirs = gm(y + me * TILE), gm(y + (1 - me) * TILE)
    for turn in range(tiles):
        while asc.read_gm_by_pass_dcache(theirs) < turn + me:
            pass
        asc.write_gm_by_pass_dcache(mine, turn + 1.0)


def own_tile(x, y, tiles):
    store(gm(y + asc.get_block_idx() * TILE), 1)


def shared_sum(x, y, tiles):
    asc.set_atomic_add(asc.float32)
    store(gm(y), 1)


def matmul(a, b, c, m, n, k):
    """c = a @ b in tiles of 128 x 128 x 128, shared out over the AICs."""
    a1, b1 = (asc.LocalTensor(asc.float16, Position.A1, slot * SIDE * SIDE * 2, SIDE * SIDE) for slot in range(2))
    a2, b2 = (asc.LocalTensor(asc.float16, position, 0, SIDE * SIDE) for position in (Position.A2, Position.B2))
    product = asc.LocalTensor(asc.float32, Position.CO1, 0, SIDE * SIDE)
    fractals = SIDE // 16
    for tile in range(asc.get_block_idx(), m // SIDE * (n // SIDE), asc.get_block_num()):
        row, column = (SIDE * place for place in divmod(tile, n // SIDE))
        for depth in range(0, k, SIDE):
            asc.data_copy(a1, gm(a + row * k + depth), asc.Nd2NzParams(1, SIDE, SIDE, 0, k, SIDE, 1, 0))
            asc.data_copy(b1, gm(b + depth * n + column), asc.Nd2NzParams(1, SIDE, SIDE, 0, n, SIDE, 1, 0))
            handshake(Event.MTE2_MTE1)
            for band in range(fractals):
                strip = {"start_index": band, "repeat_times": fractals, "src_stride": fractals}
                asc.load_data(a2[band * 16 * SIDE :], a1, asc.LoadData2DParams(**strip))
                asc.load_data(b2[band * 16 * SIDE :], b1, asc.LoadData2DParams(**strip, if_transpose=True))
            handshake(Event.MTE1_MTE2)
            handshake(Event.MTE1_M)
            params = asc.MmadParams(SIDE, SIDE, SIDE, unit_flag=0, cmatrix_source=False, cmatrix_init_val=depth == 0)
            asc.mmad(product, a2, b2, params)
            handshake(Event.M_MTE1)
        handshake(Event.M_FIX)
        asc.fixpipe(gm(c + row * n + column), product, asc.FixpipeParamsV220(SIDE, SIDE, SIDE, n))
        handshake(Event.FIX_M)


def competing(x, y, tiles):
    """Two pipes wait on one counter, and two pipes feed the reply."""
    for _ in range(tiles):
        if asc.ascend_is_aic():
            for _ in range(2):
                asc.cross_core_set_flag(0, 2, Pipe.PIPE_FIX)
            for _ in range(2):
                asc.cross_core_wait_flag(1, 2, Pipe.PIPE_S)
        else:
            for pipe in (Pipe.PIPE_V, Pipe.PIPE_MTE2):
                asc.cross_core_wait_flag(0, 2, pipe)
                asc.cross_core_set_flag(1, 2, pipe)
            asc.pipe_barrier(Pipe.PIPE_ALL)
