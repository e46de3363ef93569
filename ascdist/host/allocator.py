"""GM allocations, each in its own slots of the arena."""

from ascdist.errors import InputError
from ascdist.hardware.memory import Space
from ascdist.machine.arena import ARENA_BYTES, GM_START, Arena
from ascdist.record import SLOT_BITS, Buffer

_SLOT = 1 << SLOT_BITS


class Allocator:
    def __init__(self, arena: Arena) -> None:
        self.live: dict[int, Buffer] = {}
        self._arena = arena
        self._next = GM_START
        self._free: dict[int, list[int]] = {}

    def allocate(self, size: int, name: str) -> int:
        span = _span(size)
        # Fresh slots go first, so that a stale pointer is caught for as long as possible.
        if self._next + span <= ARENA_BYTES:
            start, self._next = self._next, self._next + span
        elif self._free.get(span):
            start = self._free[span].pop(0)
        else:
            raise InputError(f"no room in GM for `{name}` ({size:,} bytes) beside {len(self.live):,} allocations")
        self.live[start] = Buffer(name, Space.GM, start, size)
        return start

    def free(self, start: int) -> None:
        span = _span(self.live.pop(start).size)
        self._arena.zero(start, span)
        self._free.setdefault(span, []).append(start)

    def free_all(self) -> None:
        self._arena.zero(GM_START, self._next - GM_START)
        self.live.clear()


def _span(size: int) -> int:
    """Whole slots, with at least half of one left as a gap."""
    return ((size + _SLOT // 2) // _SLOT + 1) * _SLOT
