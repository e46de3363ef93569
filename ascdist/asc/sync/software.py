"""Sync through 32-byte slots in GM, which needs no scheduler (H57, H58). An AIC skips all of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from operator import index

from ascdist.asc import dtypes
from ascdist.asc.issuing import check_declared_size, issue_on, require_buffer
from ascdist.asc.system import block_index
from ascdist.asc.tensor import GlobalTensor, LocalTensor
from ascdist.hardware.memory import SLOT_BYTES, Space
from ascdist.hardware.pipes import Pipe
from ascdist.isa import sync
from ascdist.isa.instruction import Array, Instruction, View, work
from ascdist.machine.core import Core, current_core
from ascdist.record import Use

__all__ = ["ib_set", "ib_wait", "init_determine_compute_workspace", "notify_next_block", "wait_pre_block"]

_WORD = dtypes.int32


class _Slots:
    """The workspaces of one call."""

    def __init__(self, core: Core, library: str, gm: GlobalTensor, ub: LocalTensor) -> None:
        if (getattr(gm, "space", None), getattr(ub, "space", None)) != (Space.GM, Space.UB):
            raise TypeError(f"`{library}` takes a GlobalTensor and then a LocalTensor in UB as its workspaces")
        require_buffer(library, gm)
        self._core, self._library, self._gm, self._ub = core, library, gm, ub

    def peek(self, slot: int) -> int:
        address = self._address(slot)
        return int.from_bytes(self._core.memory.arena.bytes[address : address + _WORD.sizeof()], "little", signed=True)

    def post(self, slot: int, value: int) -> None:
        self._core.issue(sync.slot_post(self._library), (self._address(slot), value))
        check_declared_size(self._core, self._library, self._gm, (slot + 1) * SLOT_BYTES)

    def wait(self, slot: int, value: int, participants: int = 0) -> None:
        self._core.issue(sync.slot_wait(participants, self._library), (self._address(slot), value))

    def use_scratch(self, slots: int, value: int) -> None:
        """The real call polls by copying slots into UB, so what the kernel kept there is lost."""
        issue_on(_fill_scratch(self._library, slots), (self._ub,), (value,))

    def _address(self, slot: int) -> int:
        return self._gm.address + slot * SLOT_BYTES


@contextmanager
def _between_drains(core: Core, library: str, gm: GlobalTensor, ub: LocalTensor) -> Iterator[_Slots]:
    slots = _Slots(core, library, gm, ub)
    core.issue(sync.barrier(Pipe.ALL, library))
    yield slots
    core.issue(sync.barrier(Pipe.ALL, library))


@cache
def _fill_scratch(library: str, slots: int) -> Instruction:
    def fill(scratch: Array, value: int) -> None:
        scratch[:] = 0
        scratch[:, 0] = value

    return work(library, Pipe.S, (View(Space.UB, Use.WRITE, 0, _WORD.numpy, (slots, SLOT_BYTES // 4)),), fill)


def soft_sync_all(gm_workspace: GlobalTensor, ub_workspace: LocalTensor, used_cores: int, is_aiv_only: bool) -> None:
    core = current_core()
    if core.is_aic:
        return
    own = core.block if is_aiv_only else block_index(core)
    everyone = core.launch.blocks * (1 if is_aiv_only else len(core.launch.kernel_type.aivs))
    participants = index(used_cores) or everyone
    if participants < 0:
        raise ValueError(f"`used_cores` is {participants}; it counts the cores that take part, and 0 means all")
    slots = _Slots(core, "SyncAll", gm_workspace, ub_workspace)
    core.issue(sync.barrier(Pipe.ALL, "SyncAll"))
    turn = slots.peek(own) + 1
    slots.post(own, turn)
    slots.wait(0, turn, participants)
    slots.use_scratch(participants, turn)


def ib_set(
    gm_workspace: GlobalTensor, ub_workspace: LocalTensor, block_idx: int, event_id: int, is_aiv_only: bool = True
) -> None:
    _flip("IBSet", 1, gm_workspace, ub_workspace, block_idx, event_id, is_aiv_only)


def ib_wait(
    gm_workspace: GlobalTensor, ub_workspace: LocalTensor, block_idx: int, event_id: int, is_aiv_only: bool = True
) -> None:
    _flip("IBWait", 0, gm_workspace, ub_workspace, block_idx, event_id, is_aiv_only)


def _flip(library: str, to: int, gm: GlobalTensor, ub: LocalTensor, block: int, event: int, is_aiv_only: bool) -> None:
    core = current_core()
    if core.is_aic:
        return
    slot = core.launch.blocks * (1 if is_aiv_only else 2) * index(event) + index(block)
    with _between_drains(core, library, gm, ub) as slots:
        slots.wait(slot, 1 - to)
        slots.use_scratch(1, to)
        slots.post(slot, to)


def init_determine_compute_workspace(gm_workspace: GlobalTensor, ub_workspace: LocalTensor) -> None:
    core = current_core()
    if core.is_aic:
        return
    with _between_drains(core, "InitDetermineComputeWorkspace", gm_workspace, ub_workspace) as slots:
        if block_index(core) == 0:
            # The others are polling already, which matters only in a slot that does not hold 0.
            for slot in filter(slots.peek, range(core.launch.blocks)):
                slots.post(slot, 0)
        _turn_counter(core, ub_workspace).set_value(0, 1)


def wait_pre_block(gm_workspace: GlobalTensor, ub_workspace: LocalTensor) -> None:
    """Blocks take turns in order. The first waits for the last to end the turn before."""
    core = current_core()
    if core.is_aic:
        return
    with _between_drains(core, "WaitPreBlock", gm_workspace, ub_workspace) as slots:
        turn = index(_turn_counter(core, ub_workspace).get_value(0))
        if own := block_index(core):
            slots.wait(own - 1, turn)
        else:
            slots.wait(0, 0)
        slots.use_scratch(core.launch.blocks, 0)


def notify_next_block(gm_workspace: GlobalTensor, ub_workspace: LocalTensor) -> None:
    core = current_core()
    if core.is_aic:
        return
    with _between_drains(core, "NotifyNextBlock", gm_workspace, ub_workspace) as slots:
        counter, own = _turn_counter(core, ub_workspace), block_index(core)
        turn = index(counter.get_value(0))
        if own + 1 == core.launch.blocks:
            for slot in reversed(range(own)):  # Slot 0 goes last, since it lets the first block begin again.
                slots.post(slot, 0)
        else:
            slots.post(own, turn)
        counter.set_value(0, turn + 1)


def _turn_counter(core: Core, ub_workspace: LocalTensor) -> LocalTensor:
    """The vendor's calls keep it in UB, after one slot for each block."""
    return ub_workspace.reinterpret_cast(_WORD)[core.launch.blocks * SLOT_BYTES // _WORD.sizeof()]
