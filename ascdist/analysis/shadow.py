"""Remembers the last accesses to each cell, and reports the pairs that a walk leaves unordered."""

import zlib
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray

from ascdist.analysis.counters import Observations
from ascdist.analysis.feeds import Clock
from ascdist.analysis.lanes import Lane
from ascdist.analysis.regions import LOCAL_START, Regions
from ascdist.analysis.scalars import ScalarWindows
from ascdist.analysis.trace import Core
from ascdist.analysis.walk import Walk
from ascdist.hardware.memory import Space
from ascdist.hardware.pipes import OVERLAP_WINDOW, Arch, Pipe
from ascdist.record import UNIT_EMPTY, Step, Use, keeps_order

Entry = tuple[int, int, int, int, int]
"""An access: its group, its pipe's slot, the instruction that completes it, its instruction, and its index."""
Entries = dict[object, Entry]
_READ, _WRITE, _OTHER = range(3)
_FEW_ENTRIES = 8


class Hazard(Enum):
    RACE = auto()
    EQUAL_WRITES = auto()
    SAME_PIPE = auto()
    SAME_PIPE_TOLERATED = auto()
    UNFENCED_STORE = auto()
    SHARED_LINE = auto()
    STALE_LINE = auto()
    DIRTY_LINE = auto()

    @property
    def is_error(self) -> bool:
        return self not in (Hazard.EQUAL_WRITES, Hazard.SAME_PIPE_TOLERATED, Hazard.UNFENCED_STORE)


@dataclass(slots=True)
class Clash:
    """The first of the unordered pairs between two steps. Its accesses are in the order in which the walk met them."""

    hazard: Hazard
    spans_cores: bool
    earlier: int
    later: int
    cell: int
    seen: Observations
    cores: dict[Core, None]
    count: int = 0
    observed: bool = False


class Memory:
    """What every walk of one epoch shares: the accesses to check, without those that cannot conflict."""

    def __init__(self, regions: Regions, final: NDArray[np.uint8]) -> None:
        self.regions, self.trace, self._final = regions, regions.trace, final
        self.windows = ScalarWindows(self.trace)
        count = len(regions.address)
        is_write = (regions.use != Use.READ.value) & (regions.use != Use.LINE.value)
        writes = regions.per_cell(np.add, np.bincount(regions.region[is_write], minlength=count), 0)
        uses = regions.per_cell(np.add, np.bincount(regions.region, minlength=count), 0)
        self._is_checked = (writes > 0) & (uses > 1)
        has_checked = np.bincount(regions.pair_region[self._is_checked[regions.pair_cell]], minlength=count) > 0
        special = [step.op.pipe is Pipe.S for step in self.trace.steps for _ in step.op.accesses]
        way = np.array([_way(access.use, s) for access, s in zip(regions.accesses, special, strict=True)], np.int32)
        self.plan_of = np.where(has_checked[regions.region], regions.region * 3 + way[regions.kind], -1).astype(
            np.int32
        )
        self.plans = _Plans(self)
        self._checksums: dict[tuple[int, ...], int] = {}

    def checked_cells(self, region: int) -> tuple[int, ...]:
        cells = self.regions.cells_of(region)
        return tuple(cells[self._is_checked[cells]].tolist())

    def wrote_equal_bytes(self, first: int, second: int) -> bool:
        """Either they wrote the same to the same place, or each wrote just what is there in the end (R23)."""
        logs = [self.trace.logged(first), self.trace.logged(second)]
        if logs[0] is None or logs[1] is None or not (logs[0].checksum and logs[1].checksum):
            return False
        places = [self._written_regions(first), self._written_regions(second)]
        if places[0] == places[1]:
            return logs[0].checksum == logs[1].checksum
        return all(log and log.checksum == self._final_checksum(place) for log, place in zip(logs, places, strict=True))

    def were_ready_together(self, first: int, second: int) -> bool:
        spans = []
        for number in (first, second):
            if self.trace.core(number).is_host:
                return True  # Transfers go first whenever nothing orders them.
            opened = self.trace.logged(self.windows.fill.get(number, number))
            closed = self.trace.logged(self.windows.end.get(number, number) if number in self.windows.fill else number)
            if opened is None or closed is None:
                return False
            spans.append((opened.ready, closed.done))
        return spans[0][0] < spans[1][1] and spans[1][0] < spans[0][1]

    def _written_regions(self, number: int) -> tuple[int, ...]:
        regions = self.regions
        return tuple(regions.region.item(i) for i in regions.accesses_of(number) if regions.access(i).use is Use.WRITE)

    def _final_checksum(self, written: tuple[int, ...]) -> int:
        if written not in self._checksums:
            checksum = 0
            for region in written:
                for start, end in self.regions.bytes_of(region).tolist():
                    checksum = zlib.crc32(self._final[start:end].data, checksum) if start < LOCAL_START else 0
            self._checksums[written] = checksum
        return self._checksums[written]


class _Plans(dict[int, tuple[int, tuple[int, ...]]]):
    def __init__(self, memory: Memory) -> None:
        super().__init__({-1: (_READ, ())})
        self._memory = memory

    def __missing__(self, plan: int) -> tuple[int, tuple[int, ...]]:
        region, way = divmod(plan, 3)
        self[plan] = way, self._memory.checked_cells(region)
        return self[plan]


def _way(use: Use, on_scalar: bool) -> int:
    return _OTHER if on_scalar or use is Use.ATOMIC else _READ if use is Use.READ else _WRITE


class Shadow:
    """An entry is dropped once a later write stands for it, or once it has made an error."""

    def __init__(self, memory: Memory, polls: frozenset[Step]) -> None:
        self.clashes: dict[object, Clash] = {}
        self.errors = 0
        self.contended: dict[int, str] = {}
        """Cells that atomics of one kind update in no fixed order."""
        self.contending: set[int] = set()
        """The scalar atomics among them."""
        self._memory, self._polls = memory, polls
        self._trace, self._regions = memory.trace, memory.regions
        self._first = memory.regions.first_access.data
        self._plan_of, self._plans = memory.plan_of.data, memory.plans
        self._writes: dict[int, Entries] = {}
        self._reads: dict[int, Entries] = {}
        self._atomics: dict[int, dict[str, Entries]] = {}
        self._fill_clocks: dict[int, Clock] = {}
        self._by_steps: dict[tuple[Hazard, bool, int, int], Clash] = {}

    def begin(self, walk: Walk) -> None:
        self._walk, self._group = walk, walk.group.number
        self._fill_clocks.clear()

    def visit(self, lane: Lane, _state: None, number: int) -> bool:
        group, slot, clock = self._group, lane.slot, lane.clock
        all_writes, all_reads = self._writes, self._reads
        key = lane.key
        for index in range(self._first[number], self._first[number + 1]):
            way, cells = self._plans[self._plan_of[index]]
            entry = group, slot, number, number, index
            if way == _OTHER:
                self._visit_other(lane, entry, cells)
                continue
            for cell in cells:
                if writes := all_writes.get(cell):
                    for old in writes.values():
                        if old[0] != group or clock.item(old[1]) <= old[2]:
                            self._check(writes, lane, clock, entry, cell, way == _WRITE)
                            break
                    else:
                        if way == _WRITE:
                            writes.clear()
                if cell in self._atomics:
                    self._check_atomics(lane, clock, entry, cell, way == _WRITE)
                if way == _READ:
                    if (reads := all_reads.get(cell)) is None:
                        all_reads[cell] = {key: entry}
                    else:
                        reads[key] = entry
                    continue
                if reads := all_reads.get(cell):
                    for old in reads.values():
                        if old[0] != group or clock.item(old[1]) <= old[2]:
                            self._check(reads, lane, clock, entry, cell, True)
                            break
                    reads.clear()
                if writes is None:
                    all_writes[cell] = {key: entry}
                else:
                    writes[key] = entry
        if lane is lane.scalar and self._memory.windows.fill.get(number) == number:
            self._fill_clocks[number] = clock
        return True

    def _visit_other(self, lane: Lane, entry: Entry, cells: tuple[int, ...]) -> None:
        """Atomics, and scalar accesses, which last from a line's fill to a store's completion."""
        group, slot, _, number, index = entry
        windows, access = self._memory.windows, self._regions.access(index)
        if access.use is Use.LINE and number in windows.repeated:
            return
        entry = group, slot, windows.end.get(number, number), number, index
        replaces = access.use in (Use.WRITE, Use.UPDATE)
        clock = lane.clock if replaces else self._fill_clocks.get(windows.fill.get(number, -1), lane.clock)
        key = (lane.key, access.use, number in windows.fill)
        for cell in cells:
            self._check(self._writes.get(cell, {}), lane, clock, entry, cell, replaces)
            if cell in self._atomics:
                self._check_atomics(lane, clock, entry, cell, replaces)
            if access.use in (Use.READ, Use.LINE):
                self._reads.setdefault(cell, {})[key] = entry
                continue
            self._check(self._reads.get(cell, {}), lane, clock, entry, cell, replaces)
            if replaces:
                self._writes.setdefault(cell, {})[key] = entry
            else:
                self._atomics.setdefault(cell, {}).setdefault(access.atomic, {})[key] = entry

    def _check_atomics(self, lane: Lane, clock: Clock, entry: Entry, cell: int, replaces: bool) -> None:
        own = self._regions.access(entry[4]).atomic
        for name, entries in self._atomics[cell].items():
            if name != own:
                self._check(entries, lane, clock, entry, cell, replaces)
            elif self.contended.get(cell) != name or lane.pipe is Pipe.S:
                self._compact(entries)
                for old in entries.values():
                    if not self._is_ordered(old, lane, clock, entry[3]):
                        self.contended[cell] = name
                        self.contending.update(n for n in (old[3], entry[3]) if self._trace.pipe[n] == Pipe.S.value)
                        break

    def _check(self, entries: Entries, lane: Lane, clock: Clock, entry: Entry, cell: int, replaces: bool) -> None:
        if not entries:
            return
        self._compact(entries)
        for key, old in list(entries.items()):
            if self._is_ordered(old, lane, clock, entry[3]):
                drop = replaces and (old[2] == old[3] or old[:2] != entry[:2] or old[2] <= entry[2])
            elif hazard := self._hazard(old, lane, entry):
                self._note(hazard, old, entry, cell)
                drop = replaces and hazard.is_error
            else:
                drop = False
            if drop:
                del entries[key]

    def _compact(self, entries: Entries) -> None:
        """Seen from this group, all that another did on one stream is ordered, or not, as its last access is."""
        if len(entries) > _FEW_ENTRIES:
            for key, old in list(entries.items()):
                if old[0] != self._group and type(key) is not str:
                    stream = self._trace.core(old[3]).host.stream
                    entries[stream] = max(entries.pop(key), entries.get(stream, old), key=lambda kept: kept[3])

    def _is_ordered(self, old: Entry, lane: Lane, clock: Clock, number: int) -> bool:
        group, slot, end, earlier, index = old
        trace = self._trace
        if group == self._group:
            if clock.item(slot) > end or earlier == number:
                return True
            if slot == lane.slot:
                if lane.pipe is Pipe.S:
                    fills = self._memory.windows.fill
                    return (
                        (earlier in fills) == (number in fills)
                        or (number not in fills and end < number)
                        or (earlier not in fills and earlier < fills[number])
                    )
                return trace.position.item(number) - trace.position.item(earlier) > OVERLAP_WINDOW or keeps_order(
                    trace.epoch.arch, lane.core.launch.auto_sync, trace.step(earlier), trace.step(number)
                )
            if self._regions.access(index).space is Space.L0C and trace.step(earlier).op.pipe is Pipe.FIX:
                handed_back = self._walk.group.slots.get((trace.core(earlier), UNIT_EMPTY))
                if handed_back is not None and clock.item(handed_back) > end:
                    return True
            if self._polls:
                polled = self._walk.group.slots.get((trace.core(earlier), trace.step(earlier)))
                if polled is not None and clock.item(polled) > end:
                    return True
        return lane.core.is_ordered_with(trace.core(earlier))

    def _hazard(self, old: Entry, lane: Lane, entry: Entry) -> Hazard | None:
        trace, fills = self._trace, self._memory.windows.fill
        earlier, later = old[3], entry[3]
        uses = self._regions.access(old[4]).use, self._regions.access(entry[4]).use
        same_group = old[0] == self._group
        same_lane = same_group and old[1] == lane.slot
        other_core = trace.core(earlier) is not lane.core
        if self._polls and other_core and (trace.step(earlier) in self._polls or trace.step(later) in self._polls):
            return None
        if Use.LINE in uses or (earlier in fills and later in fills and Use.READ not in uses):
            return Hazard.SHARED_LINE
        if same_lane and lane.pipe is not Pipe.S:
            tolerated = lane.pipe in (Pipe.MTE1, Pipe.FIX) or (lane.pipe is Pipe.M and trace.epoch.arch is Arch.A5)
            return Hazard.SAME_PIPE_TOLERATED if tolerated else Hazard.SAME_PIPE
        if same_lane or (same_group and lane.clock.item(old[1]) > earlier):
            if old[2] == earlier or (old[2] < later if same_lane else lane.clock.item(old[1]) > old[2]):
                return Hazard.STALE_LINE if uses[1] is Use.READ else Hazard.SHARED_LINE
            return Hazard.DIRTY_LINE if earlier in fills else Hazard.UNFENCED_STORE
        if self._is_polled(old) or self._is_polled(entry):
            return None  # Such as a counter to which the poller itself has just added.
        if other_core and uses == (Use.WRITE, Use.WRITE) and self._memory.wrote_equal_bytes(earlier, later):
            return Hazard.EQUAL_WRITES
        return Hazard.RACE

    def _is_polled(self, entry: Entry) -> bool:
        is_poll = bool(self._polls) and self._trace.step(entry[3]) in self._polls
        return is_poll and self._regions.access(entry[4]).space is Space.GM

    def _note(self, hazard: Hazard, old: Entry, entry: Entry, cell: int) -> None:
        trace = self._trace
        spans_cores = trace.core_of.item(old[3]) != trace.core_of.item(entry[3])
        codes = hazard, spans_cores, trace.code.item(old[3]), trace.code.item(entry[3])
        if (clash := self._by_steps.get(codes)) is None:
            fresh = Clash(hazard, spans_cores, old[4], entry[4], cell, self._walk.seen, {})
            places = frozenset(trace.steps[code].stack for code in codes[2:])
            clash = self._by_steps[codes] = self.clashes.setdefault((hazard, spans_cores, places), fresh)
        self.errors += hazard.is_error
        clash.count += 1
        clash.cores[trace.core(old[3])] = clash.cores[trace.core(entry[3])] = None
        clash.observed = clash.observed or self._memory.were_ready_together(old[3], entry[3])
