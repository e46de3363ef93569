"""Inside one vector function, loads and stores of the same bytes need `LocalMemBar` between them (H42)."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import product
from typing import NamedTuple

from ascdist.asc.vector.reg.enums import MemType
from ascdist.isa.vector.lanes import REPEAT
from ascdist.isa.vector.registers.values import Value
from ascdist.machine.callsites import CallSite

_SCALARS = (MemType.SCALAR_STORE, MemType.SCALAR_LOAD)
_STORES = (MemType.VEC_STORE, MemType.SCALAR_STORE)
_MEMBERS = {MemType.VEC_ALL: (MemType.VEC_STORE, MemType.VEC_LOAD), MemType.SCALAR_ALL: _SCALARS}


class Fence(NamedTuple):
    source: MemType
    destination: MemType
    values: int
    """How many values the function had made by then."""


class Touch(NamedTuple):
    site: CallSite
    kind: MemType
    address: int
    bytes: int
    """A bit for each byte from the address."""
    register: int = 0
    """Tells the kernel's register variables apart. The hardware orders accesses through the same one."""
    values: tuple[Value, ...] = ()
    """What it loads, or what it stores."""

    def overlaps(self, other: "Touch") -> bool:
        low, high = (self, other) if self.address <= other.address else (other, self)
        return bool(low.bytes >> high.address - low.address & high.bytes)

    @property
    def rows(self) -> range:
        return range(self.address // REPEAT, (self.address + self.bytes.bit_length() - 1) // REPEAT + 1)


def hazards(events: Iterable[Fence | Touch]) -> Iterator[tuple[Touch, Touch]]:
    """The pairs that nothing orders, the earlier first."""
    touches: dict[MemType, defaultdict[int, dict[object, tuple[int, Touch]]]] = {}
    fences: dict[tuple[MemType, MemType], tuple[int, int]] = {}
    for now, event in enumerate(events, 1):
        if isinstance(event, Fence):
            for pair in product(*(_MEMBERS.get(kind, (kind,)) for kind in (event.source, event.destination))):
                fences[pair[0], pair[1]] = now, event.values
            continue
        for kind, rows in touches.items():
            if _can_conflict(kind, event.kind):
                fenced = fences.get((kind, event.kind), (0, 0))[0]
                before_loads, first_load = fences.get((kind, MemType.VEC_LOAD), (0, 0))
                for time, earlier in (entry for row in event.rows if row in rows for entry in rows[row].values()):
                    fenced_load = first_load if time < before_loads else None
                    if time > fenced and earlier.overlaps(event) and not _is_ordered(earlier, event, fenced_load):
                        yield earlier, event
        rows = touches.setdefault(event.kind, defaultdict(dict))
        for row in event.rows:
            rows[row][event.address, event.bytes, event.register] = now, event


def _can_conflict(earlier: MemType, later: MemType) -> bool:
    """Scalar accesses keep their order, and the function goes on only once it has read a scalar."""
    if earlier is MemType.SCALAR_LOAD or (earlier in _SCALARS and later in _SCALARS):
        return False
    return earlier in _STORES or later in _STORES


def _is_ordered(earlier: Touch, later: Touch, first_fenced_load: int | None) -> bool:
    """A store waits for the loads that it depends on, and so for whatever those were fenced from."""
    if earlier.register and earlier.register == later.register:
        return True
    if later.kind not in _STORES:
        return False
    if earlier.kind is MemType.VEC_LOAD:
        return _depends_on(later.values, earlier.values[0].number, lambda value: value is earlier.values[0])
    return first_fenced_load is not None and _depends_on(later.values, first_fenced_load, lambda v: not v.operation)


def _depends_on(values: Iterable[Value], lowest: int, is_origin: Callable[[Value], bool]) -> bool:
    pending, seen = list(values), set()
    while pending:
        value = pending.pop()
        if value.number >= lowest and value.number not in seen:
            if is_origin(value):
                return True
            seen.add(value.number)
            pending += value.inputs
    return False
