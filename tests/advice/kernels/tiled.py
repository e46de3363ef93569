"""Sound kernels in several styles. The tests damage them a line at a time."""

from ascdist import asc, c_api

TILE = 64
Event, Pipe = asc.HardEvent, asc.PipeID


def gm(address, tile=0):
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(address + tile * TILE)
    return tensor


def ub(tile):
    return asc.LocalTensor(asc.float32, asc.TPosition.VECCALC, tile * TILE * 4, TILE)


def copy(destination, source):
    asc.data_copy(destination, source, TILE)


def double_buffered(x, w, y, tiles):
    for slot in range(2):
        asc.set_flag(Event.V_MTE2, slot)
        asc.set_flag(Event.MTE3_V, slot)
    for tile in range(tiles):
        slot = tile % 2
        asc.wait_flag(Event.V_MTE2, slot)
        copy(ub(slot), gm(x, tile))
        asc.set_flag(Event.MTE2_V, slot)
        asc.wait_flag(Event.MTE2_V, slot)
        asc.wait_flag(Event.MTE3_V, slot)
        asc.adds(ub(2 + slot), ub(slot), 1.0, count=TILE)
        asc.set_flag(Event.V_MTE2, slot)
        asc.set_flag(Event.V_MTE3, slot)
        asc.wait_flag(Event.V_MTE3, slot)
        copy(gm(y, tile), ub(2 + slot))
        asc.set_flag(Event.MTE3_V, slot)
    for slot in range(2):
        asc.wait_flag(Event.V_MTE2, slot)
        asc.wait_flag(Event.MTE3_V, slot)


class Stages:
    def __init__(self, x, y):
        self.x, self.y = x, y

    def load(self, tile):
        copy(ub(0), gm(self.x, tile))
        c_api.asc_sync_notify(c_api.PIPE_MTE2, c_api.PIPE_V, 0)

    def compute(self):
        c_api.asc_sync_wait(c_api.PIPE_MTE2, c_api.PIPE_V, 0)
        asc.adds(ub(0), ub(0), 1.0, count=TILE)
        c_api.asc_sync_notify(c_api.PIPE_V, c_api.PIPE_MTE3, 0)

    def store(self, tile):
        c_api.asc_sync_wait(c_api.PIPE_V, c_api.PIPE_MTE3, 0)
        copy(gm(self.y, tile), ub(0))
        c_api.asc_sync()


def nested_with_skips(x, w, y, tiles):
    stages = Stages(x, y)
    for pair in range(tiles):
        for tile in (2 * pair, 2 * pair + 1):
            if tile >= tiles:
                continue
            stages.load(tile)
            stages.compute()
            stages.store(tile)


def relay(x, w, y, tiles):
    """The first AIV hands each tile to the second through one workspace tile; the AIC reads it too."""
    if asc.ascend_is_aic():
        for _ in range(tiles):
            asc.cross_core_wait_flag(0, 2, Pipe.PIPE_MTE2)
            copy(asc.LocalTensor(asc.float32, asc.TPosition.A1, 0, TILE), gm(w))
            asc.pipe_barrier(Pipe.PIPE_MTE2)
            asc.cross_core_set_flag(1, 2, Pipe.PIPE_MTE2)
        return
    for tile in range(tiles):
        if asc.get_sub_block_idx() == 0:
            copy(ub(0), gm(x, tile))
            asc.set_flag(Event.MTE2_V, 0)
            asc.wait_flag(Event.MTE2_V, 0)
            asc.adds(ub(0), ub(0), 1.0, count=TILE)
            asc.set_flag(Event.V_MTE3, 0)
            asc.wait_flag(Event.V_MTE3, 0)
            copy(gm(w), ub(0))
        asc.cross_core_set_flag(2, 1, Pipe.PIPE_MTE3)
        asc.cross_core_wait_flag(2, 1, Pipe.PIPE_MTE2)
        if asc.get_sub_block_idx() == 1:
            copy(ub(0), gm(w))
            asc.set_flag(Event.MTE2_MTE3, 0)
            asc.wait_flag(Event.MTE2_MTE3, 0)
            copy(gm(y, tile), ub(0))
        asc.cross_core_set_flag(0, 2, Pipe.PIPE_MTE3)
        asc.cross_core_wait_flag(1, 2, Pipe.PIPE_S)


def scalar_handover(x, w, y, tiles):
    word = gm(w)
    if asc.get_block_idx() == 0:
        word.set_value(0, 1.0)
        asc.data_cache_clean_and_invalid(asc.CacheLine.SINGLE_CACHE_LINE, word)
    asc.sync_all()
    if asc.get_block_idx() == 1:
        step = word.get_value(0)
        for tile in range(tiles):
            copy(ub(tile), gm(x, tile))
            asc.pipe_barrier(Pipe.PIPE_ALL)
            asc.adds(ub(tile), ub(tile), step, count=TILE)
            asc.pipe_barrier(Pipe.PIPE_ALL)
            copy(gm(y, tile), ub(tile))
