"""An AIC that serves its AIVs: how the service starts and ends, and how a request reaches it (H32).

The real AIC polls for requests, in no fixed order between its AIVs. Here each AIV does the work that it asks for on two
lanes of its own, which stand for the AIC's MTE2 and FIX, so the record holds no polling and no choice.
"""

from ascdist.asc.adv.steps import LIBRARY, Steps
from ascdist.asc.enums import HardEvent
from ascdist.asc.sync.handover import EventPool
from ascdist.hardware.flags import AIV1_OFFSET
from ascdist.hardware.pipes import Arch, Pipe
from ascdist.isa import sync
from ascdist.machine.core import Core

START_FLAG = 15
BOTH_AIVS_FLAG = 9
_QUIT_FLAG = 1
"""One of the reserved IDs. It carries the end of the stores to the AIC, which on the chip does them itself."""


class Service:
    """One core's side of it. `shared_flags` are reply IDs that the objects really use."""

    def __init__(self, core: Core, objects: int, by_ssbuf: bool, shared_flags: frozenset[int] = frozenset()) -> None:
        self.core, self.by_ssbuf = core, by_ssbuf
        self.steps, self._events = core.local(Steps), core.local(EventPool)
        self._mode = 4 if by_ssbuf else 2
        self._reserved = [flag for flag in range(objects + 2 if by_ssbuf else 2 * objects) if flag not in shared_flags]
        self._aivs_start = core.arch is Arch.A5 and not by_ssbuf
        self._posted_id: int | None = None
        self._is_open = False

    def serve(self) -> None:
        """All that the AIC does. Each reserved ID is used once, so that a kernel which also uses it is reported."""
        for flag in self._reserved:
            self._set(Pipe.FIX, flag)
        if self._aivs_start:
            self._wait(Pipe.S, START_FLAG)
        self._set(Pipe.S, START_FLAG)
        self._wait(Pipe.S, START_FLAG)
        self._wait(Pipe.FIX, _QUIT_FLAG)

    def open(self) -> None:
        self._is_open = True
        if not self.by_ssbuf:
            self._posted_id = self._events.take(HardEvent.MTE3_S)
            self._events.set(HardEvent.MTE3_S, self._posted_id, LIBRARY)
        if self._aivs_start:
            self._set(Pipe.MTE3, START_FLAG)
        # 2201's AIC sets this flag on entering the kernel, so there it is only the served work that waits.
        self._wait(Pipe.S if self.by_ssbuf else Pipe.AIC_MTE2, START_FLAG)
        for flag in self._reserved:
            self._wait(Pipe.AIC_FIX, flag)

    def post(self) -> None:
        """A request goes through GM behind all earlier work on MTE3, or through the SSBuffer at once."""
        if self._posted_id is not None:
            self._events.wait(HardEvent.MTE3_S, self._posted_id, LIBRARY)
            self.core.issue(sync.barrier(Pipe.MTE3, LIBRARY))
            self.steps.order(Pipe.MTE3, Pipe.AIC_MTE2)
            self._events.set(HardEvent.MTE3_S, self._posted_id, LIBRARY)

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            if self._posted_id is not None:
                self._events.wait(HardEvent.MTE3_S, self._posted_id, LIBRARY)
            self._set(Pipe.S, START_FLAG)
            self._set(Pipe.AIC_FIX, _QUIT_FLAG)

    def _set(self, pipe: Pipe, flag: int) -> None:
        for offset in self._offsets:
            self.core.issue(sync.arrive(self._mode, pipe, flag + offset, LIBRARY))

    def _wait(self, pipe: Pipe, flag: int) -> None:
        for offset in self._offsets:
            self.core.issue(sync.cross_wait(self._mode, pipe, flag + offset, LIBRARY))

    @property
    def _offsets(self) -> tuple[int, ...]:
        return (0, AIV1_OFFSET) if self.by_ssbuf and self.core.is_aic else (0,)
