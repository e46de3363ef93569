"""The unit flag: one bit for each 512 bytes of L0C, which Mmad raises and Fixpipe lowers (H45).

The two take turns on each bit, and each pipe's flips happen in program order. So which flip an instruction waits for
is known from the counts alone, and the wait is an acquire of that flip's ticket.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache

from ascdist.asc.copy_rules import illegal
from ascdist.asc.lifetime import at_kernel_end
from ascdist.findings import Kind
from ascdist.hardware.pipes import Pipe
from ascdist.isa import sync
from ascdist.isa.copy import ceil_div
from ascdist.machine.core import Core, current_core
from ascdist.record import UNIT_EMPTY, UNIT_FULL

_UNIT = 512
_KEEP, _FLIP = 2, 3
_LIBRARY = "unit flag"

Runs = tuple[tuple[int, int], ...]


@cache
def _units(address: int, runs: Runs) -> tuple[int, ...]:
    spans = (range((address + start) // _UNIT, ceil_div(address + start + length, _UNIT)) for start, length in runs)
    return tuple(sorted({unit for span in spans for unit in span}))


class _Side:
    def __init__(self, pipe: Pipe, channel: int, lead: int) -> None:
        self.pipe, self.channel = pipe, channel
        self.lead = lead
        """How many more flips of a bit the other side must have made than this one."""
        self.tickets: defaultdict[int, list[int]] = defaultdict(list)
        """For each unit, the ticket of each of its flips."""
        self.released = self.acquired = 0
        self.expected: dict[int, int] = {}
        """Flips that are waited for but not yet issued: for each unit, how many this side is to have made."""


class UnitFlags:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._mmad, self._fixpipe = _Side(Pipe.M, UNIT_FULL, 0), _Side(Pipe.FIX, UNIT_EMPTY, 1)
        at_kernel_end(core, self._check_lowered)

    @contextmanager
    def around(self, pipe: Pipe, setting: int, address: int, runs: Runs) -> Iterator[None]:
        """Goes around an instruction on M or FIX that covers these (offset, length) runs of L0C."""
        if setting not in (_KEEP, _FLIP):
            raise illegal(f"the unit flag is 0, {_KEEP} or {_FLIP}, not {setting}")
        own, other = (self._mmad, self._fixpipe) if pipe is Pipe.M else (self._fixpipe, self._mmad)
        units = _units(address, runs)
        self._wait(own, other, units)
        yield
        if setting == _FLIP:
            self._flip(own, units)

    def clear(self) -> None:
        if raised := self._raised():
            self._flip(self._fixpipe, raised)

    def _raised(self) -> list[int]:
        return [unit for unit, flips in self._mmad.tickets.items() if len(flips) > len(self._fixpipe.tickets[unit])]

    def _check_lowered(self) -> None:
        if raised := self._raised():
            self._core.warn(
                Kind.LEFTOVER_FLAG,
                f"the kernel ends with unit flags raised over {len(raised) * _UNIT} bytes of L0C, "
                f"from byte {min(raised) * _UNIT}, where the next kernel's Mmad would wait",
                "Carry out all that Mmad wrote, with the last Fixpipe's unit flag set to 3.",
            )

    def _wait(self, own: _Side, other: _Side, units: Iterable[int]) -> None:
        ticket = 0
        for unit in units:
            needed, flips = len(own.tickets[unit]) + own.lead, other.tickets[unit]
            if needed > len(flips):
                other.expected[unit] = needed
                ticket = other.released + 1
            elif needed and flips[needed - 1] > ticket:
                ticket = flips[needed - 1]
        if ticket > own.acquired:
            own.acquired = ticket
            self._core.issue(sync.acquire(own.pipe, other.channel, _LIBRARY), (), (ticket,))

    def _flip(self, side: _Side, units: Iterable[int]) -> None:
        side.released += 1
        for unit in units:
            side.tickets[unit].append(side.released)
        self._core.issue(sync.release(side.pipe, side.channel, _LIBRARY), (), (side.released,))
        if any(len(side.tickets[unit]) < flips for unit, flips in side.expected.items()):
            self._core.unproved("an earlier instruction waits for unit flags that this one only partly flips")
        side.expected.clear()


def unit_flag(pipe: Pipe, setting: int | None, address: int, runs: Callable[[], Runs]) -> AbstractContextManager[None]:
    return current_core().local(UnitFlags).around(pipe, setting, address, runs()) if setting else nullcontext()
