"""Inside one vector function, loads and stores of the same bytes need `LocalMemBar` between them (H42)."""

from collections import defaultdict
from typing import NamedTuple

from ascdist.asc.vector.reg.enums import MemType
from ascdist.isa.vector.lanes import REPEAT
from ascdist.isa.vector.registers.values import Value

_MEMBERS = {
    MemType.VEC_ALL: (MemType.VEC_STORE, MemType.VEC_LOAD),
    MemType.SCALAR_ALL: (MemType.SCALAR_STORE, MemType.SCALAR_LOAD),
}
_STORES = (MemType.VEC_STORE, MemType.SCALAR_STORE)
_SCALARS = _MEMBERS[MemType.SCALAR_ALL]


class Touch(NamedTuple):
    kind: MemType
    address: int
    bytes: int
    """A bit for each byte from the address."""
    register: int
    """Tells the kernel's register variables apart. The hardware orders accesses through the same one."""
    values: tuple[Value, ...]
    """What it loads, or what it stores."""
    line: int

    def overlaps(self, other: "Touch") -> bool:
        low, high = (self, other) if self.address <= other.address else (other, self)
        return bool(low.bytes >> high.address - low.address & high.bytes)


class Ordering:
    def __init__(self) -> None:
        self._touches: defaultdict[tuple[MemType, int], dict[object, tuple[int, Touch]]] = defaultdict(dict)
        """By kind and 256-byte row of UB, each with the time at which it was made."""
        self._fences: dict[tuple[MemType, MemType], int] = {}
        self._seen: set[MemType] = set()
        self._time = 0

    def fence(self, source: MemType, destination: MemType) -> None:
        for earlier in _MEMBERS.get(source, (source,)):
            for later in _MEMBERS.get(destination, (destination,)):
                self._fences[earlier, later] = self._time

    def add(self, touch: Touch) -> Touch | None:
        """Returns an earlier access that nothing orders with this one."""
        self._time += 1
        self._seen.add(touch.kind)
        rows = range(touch.address // REPEAT, (touch.address + touch.bytes.bit_length() - 1) // REPEAT + 1)
        conflict = None
        for kind in self._seen:
            if (kind in _STORES or touch.kind in _STORES) and not (kind in _SCALARS and touch.kind in _SCALARS):
                fenced = self._fences.get((kind, touch.kind), 0)
                for row in rows:
                    for time, earlier in self._touches.get((kind, row), {}).values():
                        if time > fenced and earlier.overlaps(touch) and not self._is_ordered(earlier, time, touch):
                            conflict = earlier
        for row in rows:
            self._touches[touch.kind, row][touch.address, touch.bytes, touch.register] = self._time, touch
        return conflict

    def _is_ordered(self, earlier: Touch, time: int, later: Touch) -> bool:
        if earlier.register and earlier.register == later.register:
            return True
        if earlier.kind is MemType.SCALAR_LOAD:
            # The function waits for the value, which was read before it went on.
            return True
        if earlier.kind in _STORES:
            return self._is_fenced_through_load(earlier.kind, time, later)
        return _depends_on(later.values, earlier.values[0])

    def _is_fenced_through_load(self, kind: MemType, time: int, later: Touch) -> bool:
        """A store waits for the loads that it depends on, and so for the stores that those were fenced from."""
        is_fenced = self._fences.get((kind, MemType.VEC_LOAD), 0) >= time
        return is_fenced and later.kind is MemType.VEC_STORE and not all(value.is_constant for value in later.values)


def _depends_on(values: tuple[Value, ...], origin: Value) -> bool:
    pending, seen = list(values), set()
    while pending:
        value = pending.pop()
        if value is origin:
            return True
        if value.number > origin.number and value.number not in seen:
            seen.add(value.number)
            pending += value.inputs
    return False
