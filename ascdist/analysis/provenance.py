"""Where values come from: bytes that nothing wrote, and bytes whose value timing decides."""

from collections.abc import Iterator
from copy import copy

import numpy as np
from numpy.typing import NDArray

from ascdist.analysis import intervals
from ascdist.analysis.regions import LOCAL_START, Regions
from ascdist.analysis.sites import describe_bytes, names_of, reason_at, site_of, warning
from ascdist.analysis.trace import NEVER, Numbers
from ascdist.arrays import distinct
from ascdist.findings import Finding, Kind, Reason
from ascdist.hardware.memory import Space
from ascdist.hardware.pipes import Pipe
from ascdist.record import SLOT_BITS, Action, Buffer, Transfer, Use

ORDER_OF_ATOMICS = "the scalar unit reads a value that depends on the order of atomics"

_SURE, _UNWRITTEN, _UNORDERED = range(3)
_SOURCES = {
    _UNWRITTEN: "the scalar unit reads a value that comes from unwritten memory",
    _UNORDERED: ORDER_OF_ATOMICS,
}
_READS = (Use.READ, Use.UPDATE, Use.ATOMIC)
_WRITES = (Use.WRITE, Use.UPDATE, Use.ATOMIC)


class History:
    """What earlier epochs left in GM."""

    def __init__(self) -> None:
        self.unwritten = intervals.EMPTY
        self.unsure = {_UNWRITTEN: intervals.EMPTY, _UNORDERED: intervals.EMPTY}
        self._with_data: set[int] = set()

    @property
    def marked(self) -> list[Numbers]:
        return [self.unwritten, *self.unsure.values()]

    def copy(self) -> "History":
        other = copy(self)
        other._with_data = set(self._with_data)
        return other

    def fingerprint(self) -> object:
        return [spans.tobytes() for spans in self.marked], sorted(self._with_data)

    def allocated(self, buffer: Buffer, initialised: bool) -> None:
        slot = buffer.start >> SLOT_BITS
        self._overwrite(buffer.start, max(buffer.start + buffer.size, (slot + 1) << SLOT_BITS))
        self._with_data.discard(slot)
        if not initialised and buffer.size:
            self.unwritten = np.concatenate([self.unwritten, [[buffer.start, buffer.start + buffer.size]]])

    def keep_only(self, allocations: list[Buffer]) -> None:
        def live(spans: Numbers) -> Numbers:
            if not len(spans):
                return spans
            slots = [range(b.start >> SLOT_BITS, ((b.start + b.size) >> SLOT_BITS) + 1) for b in allocations]
            return spans[np.isin(spans[:, 0] >> SLOT_BITS, [slot for each in slots for slot in each])]

        if any(map(len, self.marked)):
            self.unwritten = live(self.unwritten)
            self.unsure = {source: live(spans) for source, spans in self.unsure.items()}

    def uploaded(self, transfer: Transfer) -> None:
        if transfer.written:
            start, size = transfer.written
            self._overwrite(start, start + size)
            if not transfer.blank:
                self._with_data.add(start >> SLOT_BITS)

    def held_data(self, address: int) -> bool:
        return address >> SLOT_BITS in self._with_data

    def _overwrite(self, start: int, end: int) -> None:
        self.unwritten = intervals.without(self.unwritten, start, end)
        self.unsure = {source: intervals.without(spans, start, end) for source, spans in self.unsure.items()}


class Provenance:
    """Follows values along one legal order. Where there is no race, every order gives the same answer."""

    def __init__(self, regions: Regions, order: NDArray[np.int32], history: History) -> None:
        self._regions, self._trace, self._order, self._history = regions, regions.trace, order, history
        rank = np.full(self._trace.size, NEVER, np.int32)
        rank[order] = np.arange(len(order))
        self._rank = rank[regions.instruction]
        self._is_gm = regions.per_cell(np.maximum, regions.address, 0) < LOCAL_START
        is_register = np.array([access.space is Space.REG for access in regions.accesses], np.bool_)[regions.kind]
        self._is_read = _is_among(regions.use, _READS)
        self._fresh = np.zeros(regions.cell_count, np.bool_)
        self._fresh[regions.pair_cell] = ~self._is_gm[regions.pair_cell]
        self._fresh[regions.pair_cell[np.isin(regions.pair_region, regions.region[is_register])]] = False
        self._fresh[regions.cells_of(regions.marked_regions[0])] = True
        self._first_write = regions.per_cell(np.minimum, self._earliest(_is_among(regions.use, _WRITES)), NEVER)
        early = self._fresh[regions.pair_cell]
        self._written_by = np.full(len(regions.address), -1, np.int64)
        """For each region, the rank up to which some of it is unwritten."""
        np.maximum.at(self._written_by, regions.pair_region[early], self._first_write[regions.pair_cell[early]])
        too_early = self._is_read & (self._rank <= self._written_by[regions.region]) & (self._rank != NEVER)
        self._unwritten_reads = np.flatnonzero(too_early)

    def unwritten_reads(self) -> Iterator[Finding]:
        regions, trace = self._regions, self._trace
        reads = self._without_padding(self._unwritten_reads)
        numbers = regions.instruction[reads]
        codes = trace.code[numbers]
        for code, first, count in zip(*np.unique(codes, return_index=True, return_counts=True), strict=True):
            index, number = reads[first], int(numbers[first])
            if trace.core(number).is_host:
                continue
            cells = regions.cells_of(regions.region.item(index))
            unwritten = cells[self._fresh[cells] & (self._first_write[cells] >= self._rank[index])]
            place = describe_bytes(regions, *regions.span_of(unwritten), [index])
            finding = warning(
                Kind.UNINITIALISED_READ,
                f"`{trace.step(number).op.name}` reads {place} before anything has written there",
                "Write or clear these bytes first. A device leaves in them whatever ran before.",
                [site_of(trace, number, f"reads {place}")],
            )
            finding.cores = names_of(trace.cores[core] for core in distinct(trace.core_of[numbers[codes == code]]))
            finding.count = int(count)
            yield finding

    def _without_padding(self, reads: Numbers) -> Numbers:
        """The cube moves whole fractals, padding included, so there only a read with nothing written is suspect."""
        regions = self._regions
        if not len(reads):
            return reads
        on_cube = np.array([access.space not in (Space.GM, Space.UB) for access in regions.accesses])[
            regions.kind[reads]
        ]
        first_written = np.full(len(regions.address), NEVER)
        np.minimum.at(first_written, regions.pair_region, self._first_write[regions.pair_cell])
        kept: Numbers = reads[~on_cube | (self._rank[reads] <= first_written[regions.region[reads]])]
        return kept

    def unsure_reads(self, contended: dict[int, str]) -> list[Reason]:
        """Reads by S of values that timing decides. It also brings the history up to the end of the epoch."""
        regions, history = self._regions, self._history
        history.unwritten = regions.bytes_in(self._fresh & self._is_gm & (self._first_write == NEVER))
        if not (len(self._unwritten_reads) or contended or any(map(len, history.unsure.values()))):
            return []
        state = np.where(self._fresh, _UNWRITTEN, _SURE).astype(np.uint8)
        for source, region in zip(history.unsure, regions.marked_regions[1:], strict=True):
            state[regions.cells_of(region)] = source
        reasons = self._follow(state.data, contended)
        is_written = self._is_gm & ~(self._fresh & (self._first_write == NEVER))
        history.unsure = {source: regions.bytes_in(is_written & (state == source)) for source in history.unsure}
        return reasons

    def _follow(self, state: memoryview, contended: dict[int, str]) -> list[Reason]:
        regions, trace = self._regions, self._trace
        steers = [step.op.pipe is Pipe.S or not all(access.runs for access in step.op.accesses) for step in trace.steps]
        is_work = [step.op.action is Action.WORK for step in trace.steps]
        first, region_of, use_of = regions.first_access.data, regions.region.data, regions.use.data
        is_read, code_of = self._is_read.data, trace.code.data
        cells_of: dict[int, list[int]] = {}
        reasons: dict[tuple[int, int], Reason] = {}
        has_accesses = np.diff(regions.first_access).astype(np.bool_)
        for number in self._order[has_accesses[self._order]].data:
            source, written = _SURE, []
            for index in range(first[number], first[number + 1]):
                region, use = region_of[index], use_of[index]
                cells = cells_of.get(region) or cells_of.setdefault(region, regions.cells_of(region).tolist())
                if use == Use.ATOMIC and is_work[code_of[number]] and any(cell in contended for cell in cells):
                    source = _UNORDERED
                elif is_read[index]:
                    source = max(source, max(map(state.__getitem__, cells), default=_SURE))
                if use in _WRITES:
                    written += cells
            for cell in written:
                state[cell] = source if is_work[code_of[number]] else _SURE
            if source and steers[code_of[number]] and (code_of[number], source) not in reasons:
                reasons[code_of[number], source] = reason_at(trace, number, _SOURCES[source])
        return list(reasons.values())

    def _earliest(self, chosen: NDArray[np.bool_]) -> Numbers:
        earliest = np.full(len(self._regions.address), NEVER, np.int32)
        np.minimum.at(earliest, self._regions.region[chosen], self._rank[chosen])
        return earliest.astype(np.int64)


def _is_among(uses: NDArray[np.int8], wanted: tuple[Use, ...]) -> NDArray[np.bool_]:
    return np.array([use in wanted for use in Use])[uses]
