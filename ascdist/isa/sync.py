"""The raw sync instructions. What each API drops, truncates or rewrites is decided above, in `ascdist.asc`."""

from functools import cache

import numpy as np

from ascdist.hardware.memory import SLOT_BYTES, Space
from ascdist.hardware.pipes import Pipe
from ascdist.isa.instruction import Instruction, View
from ascdist.record import Action, Op, Use

_WORD = np.dtype(np.int32)


@cache
def set_event(source: Pipe, destination: Pipe, event_id: int, library: str = "") -> Instruction:
    return Instruction(Op("set_flag", Action.SET, source, flag=event_id, peer=destination, library=library))


@cache
def wait_event(source: Pipe, destination: Pipe, event_id: int, library: str = "") -> Instruction:
    return Instruction(Op("wait_flag", Action.WAIT, destination, flag=event_id, peer=source, library=library))


@cache
def barrier(pipe: Pipe, library: str = "") -> Instruction:
    if pipe is Pipe.ALL:
        return Instruction(Op("pipe_barrier", Action.DRAIN, Pipe.S, library=library))
    return Instruction(Op("pipe_barrier", Action.BARRIER, pipe, library=library))


@cache
def arrive(mode: int, pipe: Pipe, flag: int, library: str = "") -> Instruction:
    """A cross-core set of an ID that is already truncated."""
    return Instruction(Op("cross_core_set_flag", Action.ARRIVE, pipe, flag=flag, mode=mode, library=library))


@cache
def cross_wait(mode: int, pipe: Pipe, flag: int, library: str = "") -> Instruction:
    """A cross-core wait. `pipe` is the one that it really holds (H22); `mode` only selects the bank."""
    return Instruction(Op("cross_core_wait_flag", Action.CROSS_WAIT, pipe, flag=flag, mode=mode, library=library))


@cache
def dropped(instruction: Instruction, cause: str) -> Instruction:
    """Stands for a set or wait that does nothing, so that a hang can point at it. `cause` completes "was dropped"."""
    op = instruction.op
    return Instruction(Op(op.name, Action.DROPPED, Pipe.S, flag=op.flag, peer=op.pipe, mode=op.mode, library=cause))


@cache
def release(pipe: Pipe, channel: int, library: str = "") -> Instruction:
    """Issue it with one scalar, its ticket: the releases of a channel count from 1 in program order."""
    return Instruction(Op("unlock", Action.RELEASE, pipe, flag=channel, library=library))


@cache
def acquire(pipe: Pipe, channel: int, library: str = "") -> Instruction:
    """Issue it with one scalar: the ticket of the release to wait for, or 0 for none."""
    return Instruction(Op("lock", Action.ACQUIRE, pipe, flag=channel, library=library))


@cache
def clean_cache(one_line: bool) -> Instruction:
    """With `one_line`, issue it with a GM address in that line."""
    return Instruction(Op("data_cache_clean_and_invalid", Action.CLEAN, Pipe.S, operands=int(one_line)))


@cache
def slot_post(library: str) -> Instruction:
    """Issue it with (address, value): stores the value in that 32-byte slot."""
    return _on_slots("slot_post", Action.SLOT_POST, 1, 0, library)


@cache
def slot_wait(participants: int, library: str) -> Instruction:
    """Issue it with (address, value). With no participants it polls one slot until it equals the value (H57);
    otherwise that many slots until they sum to participants x value (H58)."""
    return _on_slots("slot_wait", Action.SLOT_WAIT, max(participants, 1), participants, library)


def _on_slots(name: str, action: Action, slots: int, participants: int, library: str) -> Instruction:
    view = View(Space.GM, Use.ATOMIC, 0, _WORD, (slots, SLOT_BYTES // _WORD.itemsize), atomic="software sync")
    return Instruction(Op(name, action, Pipe.S, (view.access(),), 2, flag=participants, library=library), (view,))
