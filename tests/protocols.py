"""Small kernels, with their configs, for the tests of the commands, replay, stress and the plugin."""

import sys

from ascdist import asc
from tests.support import TILE, forward, gm

MTE3, S = asc.PipeID.PIPE_MTE3, asc.PipeID.PIPE_S


def config_of(kernel, args=None, **keys):
    launch = {"kernel": f"{__file__}:{kernel}", "type": "mix(1,2)", "args": args or {}}
    return {"chip": "a2", "engine": "inline", "streams": {"main": [launch]}} | keys


def relay_config(synced=True, **keys):
    tensors = {"x": {"shape": [TILE], "init": 3}, "shared": {"shape": [TILE]}, "y": {"shape": [TILE]}}
    args = {"x": "x", "shared": "shared", "y": "y", "synced": synced}
    return config_of("relay", args, tensors=tensors, **keys)


def credits_config(**keys):
    return config_of("credits", {"tiles": "$tiles"}, **{"params": {"tiles": 1}} | keys)


def relay(x, shared, y, synced):
    """y = x, by way of both AIVs. Without the barrier, the second races with the first."""
    if asc.ascend_is_aic():
        return
    if asc.get_sub_block_idx() == 0:
        forward(gm(shared), gm(x))
    if synced:
        asc.cross_core_set_flag(0, 1, MTE3)
        asc.cross_core_wait_flag(0, 1, S)
    if asc.get_sub_block_idx() == 1:
        forward(gm(y), gm(shared))


def credits(tiles):
    """The AIVs never give more than four credits, so a fifth tile hangs."""
    if asc.ascend_is_aic():
        for _ in range(tiles):
            asc.cross_core_wait_flag(0, 2, S)
    else:
        for _ in range(min(tiles, 4)):
            asc.cross_core_set_flag(0, 2, MTE3)


def nothing():
    pass


def spins():
    while asc.ascend_is_aic():
        pass


def exits():
    if asc.ascend_is_aic():
        sys.exit(0)


def floods():
    while asc.ascend_is_aic():
        print("chatter " * 100)


def hoards():
    if asc.ascend_is_aic():
        bytearray(1 << 46)
