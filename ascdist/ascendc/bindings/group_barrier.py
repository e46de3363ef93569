"""`GroupBarrier`: some AIVs arrive, and others wait for all of them. An AIC skips it.

The vendor's calls add into counters in GM by DMA, and poll them. Here each core has a slot of its own in the same
workspace, so that the order can be analysed; the price is that an arrival holds S until its core's MTE3 is done.
"""

from ascdist import asc
from ascdist.asc.sync.handover import EventPool
from ascdist.errors import KernelFault
from ascdist.findings import Kind
from ascdist.isa import sync
from ascdist.machine.core import current_core

_LIBRARY = "GroupBarrier"
_BYTES_FOR_A_CORE = 512
_ARRIVED, _WAITED = 0, 64


class GroupBarrier:
    def __init__(self, workspace: asc.GlobalTensor, arriving: int, waiting: int) -> None:
        self._core, self._start = current_core(), workspace.address
        self._sizes = {_ARRIVED: arriving, _WAITED: waiting}
        self._turns = {_ARRIVED: 0, _WAITED: 0}

    def arrive(self, index: int) -> None:
        if not self._core.is_aic:
            self._await_all(_WAITED, self._turns[_ARRIVED])
            self._core.unproved("`GroupBarrier` is modelled with more order than the chip gives")
            events, event = self._core.local(EventPool), asc.HardEvent.MTE3_S
            events.set(event, events.fetch(event), _LIBRARY)
            events.wait(event, events.fetch(event), _LIBRARY)
            self._post(_ARRIVED, index)

    def wait(self, index: int) -> None:
        if not self._core.is_aic:
            self._await_all(_ARRIVED, self._turns[_WAITED] + 1)
            self._post(_WAITED, index)

    def get_workspace_len(self) -> int:
        return max(self._sizes.values()) * _BYTES_FOR_A_CORE

    def _slot(self, side: int, index: int) -> int:
        return self._start + index * _BYTES_FOR_A_CORE + side

    def _await_all(self, side: int, turn: int) -> None:
        for index in range(self._sizes[side] if turn else 0):
            self._core.issue(sync.slot_wait(0, _LIBRARY), (self._slot(side, index), turn))

    def _post(self, side: int, index: int) -> None:
        if index >= self._sizes[side]:
            raise KernelFault(
                Kind.ILLEGAL_USE, f"index {index} is outside a `GroupBarrier` group of {self._sizes[side]}"
            )
        self._turns[side] += 1
        self._core.issue(sync.slot_post(_LIBRARY), (self._slot(side, index), self._turns[side]))
        asc.set_atomic_none()
