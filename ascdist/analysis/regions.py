"""Cuts memory into cells, so that checking an access costs the same whatever its size and strides.

A region is a distinct set of bytes that some instruction touches. A cell is all the bytes that lie in exactly the
same regions. Two accesses overlap exactly when their regions share a cell, and most regions are a single cell.
"""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from ascdist.analysis import intervals
from ascdist.analysis.trace import Core, Numbers, Trace
from ascdist.arrays import distinct, expand, starts_of
from ascdist.hardware.memory import Space, owner_of
from ascdist.hardware.pipes import Role
from ascdist.record import SLOT_BITS, Access, Use

LOCAL_START = 1 << 40
"""Each block's local memories get addresses of their own, above GM's."""
LOCAL_BITS = 20
_OWNERS = np.array([[owner_of(space, role) for space in Space] for role in Role])

_pattern_of = lru_cache(maxsize=512)(intervals.of_access)


class Regions:
    """Its arrays have one entry for each access that matters, in the order of their instructions."""

    def __init__(self, trace: Trace, marked: Sequence[Numbers]) -> None:
        """Each of `marked` is a set of GM bytes whose cells the caller wants to know."""
        self.trace = trace
        self.accesses = [access for step in trace.steps for access in step.op.accesses]
        counts = np.array([len(step.op.accesses) for step in trace.steps], np.int64)
        work = np.flatnonzero(counts.astype(np.bool_)[trace.code])
        codes = trace.code[work]
        owner, kind = expand(starts_of(counts)[codes], counts[codes])
        self.instruction, self.kind = work[owner].astype(np.int32), kind.astype(np.int32)
        """`kind` indexes `accesses`."""
        del work, codes, owner, kind
        self.use = np.array([access.use for access in self.accesses], np.int8)[self.kind]
        address = self._addresses()
        matters = self._matters(address, marked)
        self.instruction, self.kind, self.use = self.instruction[matters], self.kind[matters], self.use[matters]
        self._patterns: list[Numbers] = []
        self._find_regions(address[matters], self._find_patterns(), marked)
        self._find_cells()
        self.first_access = starts_of(np.bincount(self.instruction, minlength=trace.size)).astype(np.int32)

    def access(self, index: int) -> Access:
        return self.accesses[self.kind.item(index)]

    def accesses_of(self, instruction: int) -> range:
        return range(self.first_access.item(instruction), self.first_access.item(instruction + 1))

    def cells_of(self, region: int) -> Numbers:
        return self.pair_cell[self.first_pair.item(region) : self.first_pair.item(region + 1)]

    def touches(self, cell: int, accesses: slice) -> NDArray[np.bool_]:
        return np.isin(self.region[accesses], self.pair_region[self.pair_cell == cell])

    def bytes_of(self, region: int) -> Numbers:
        spans: Numbers = self._patterns[self._pattern.item(region)] + self.address.item(region)
        return spans

    def bytes_in(self, cells: NDArray[np.bool_]) -> Numbers:
        """The bytes of the marked cells."""
        segments = np.flatnonzero(cells[self._segment_cell])
        return intervals.joined(self._points[segments], self._points[segments + 1])

    def span_of(self, cells: Numbers) -> tuple[int, int]:
        """From the first byte of some cells to their last."""
        low, high = self._cell_spans
        return int(low[cells].min()), int(high[cells].max())

    def per_cell(self, reduce: np.ufunc, per_region: NDArray[np.integer], start: int) -> Numbers:
        values = np.full(self.cell_count, start, np.int64)
        reduce.at(values, self.pair_cell, per_region[self.pair_region])
        return values

    def local_owner(self, address: int) -> tuple[Core, Space, int]:
        """For a local address: a core of its block, the owner if it ran, with the space and the offset."""
        domain, offset = divmod(address - LOCAL_START, 1 << LOCAL_BITS)
        domain, space = divmod(domain, len(Space))
        first, role = divmod(domain, len(Role))
        core = self.trace.cores[first]
        return core.block.get(Role(role), core), Space(space), offset

    @cached_property
    def _cell_spans(self) -> tuple[Numbers, Numbers]:
        low, high = np.full(self.cell_count, np.iinfo(np.int64).max), np.zeros(self.cell_count, np.int64)
        np.minimum.at(low, self._segment_cell, self._points[:-1])
        np.maximum.at(high, self._segment_cell, self._points[1:])
        return low, high

    def _addresses(self) -> Numbers:
        trace = self.trace
        owners = _OWNERS[[core.record.role for core in trace.cores]]
        blocks = np.array([next(iter(core.block.values())).number for core in trace.cores], np.int64)
        bases = LOCAL_START + (
            ((blocks[:, None] * len(Role) + owners[..., 0]) * len(Space) + owners[..., 1]) << LOCAL_BITS
        )
        bases[:, Space.GM] = 0
        operand = np.array([access.operand for access in self.accesses], np.int8)[self.kind]
        space = np.array([access.space for access in self.accesses], np.int8)[self.kind]
        address: Numbers = trace.operands[trace.operand_at[self.instruction] + operand]
        address += bases[trace.core_of[self.instruction], space]
        return address

    def _matters(self, address: Numbers, marked: Sequence[Numbers]) -> NDArray[np.bool_]:
        """Reads of an allocation that nothing writes, such as a kernel's input, can neither race nor mislead."""
        local = LOCAL_START >> SLOT_BITS
        allocation_at = np.arange(local + 1)
        for buffer in self.trace.epoch.allocations:
            first = buffer.start >> SLOT_BITS
            allocation_at[first : ((buffer.start + buffer.size) >> SLOT_BITS) + 1] = first
        allocation = allocation_at[np.minimum(address >> SLOT_BITS, local)]
        is_changing = np.zeros(local + 1, np.bool_)
        is_changing[allocation[self.use != Use.READ.value]] = is_changing[local] = True
        for spans in marked:
            is_changing[allocation_at[spans[:, 0] >> SLOT_BITS]] = True
        matters: NDArray[np.bool_] = is_changing[allocation]
        return matters

    def _find_patterns(self) -> Numbers:
        numbers: dict[object, int] = {}
        of_kind = [numbers.setdefault((access.runs, access.repeats), len(numbers)) for access in self.accesses]
        self._patterns = [intervals.EMPTY] * len(numbers)
        for access, number in zip(self.accesses, of_kind, strict=True):
            self._patterns[number] = _pattern_of(access)
        pattern: Numbers = np.array(of_kind, np.int64)[self.kind]
        first_kind = starts_of(np.array([len(step.op.accesses) for step in self.trace.steps]))
        for core in self.trace.cores:
            for index, footprints in core.record.footprints.items():
                number = core.first + index
                for entry in range(*np.searchsorted(self.instruction, np.array([number, number + 1], np.int32))):
                    if packed := footprints.get(self.kind[entry] - first_kind[self.trace.code[number]]):
                        pattern[entry] = numbers.setdefault(packed, len(numbers))
                        if len(numbers) > len(self._patterns):
                            self._patterns.append(
                                intervals.of_runs(np.frombuffer(packed, np.int64), np.zeros(1, np.int64))
                            )
        return pattern

    def _find_regions(self, address: Numbers, pattern: Numbers, marked: Sequence[Numbers]) -> None:
        addresses = distinct(address)
        keys = np.searchsorted(addresses, address) * len(self._patterns) + pattern
        regions = distinct(keys)
        self.region = np.searchsorted(regions, keys).astype(np.int32)
        places, patterns = np.divmod(regions, max(len(self._patterns), 1))
        self.marked_regions = range(len(regions), len(regions) + len(marked))
        self.address = np.concatenate([addresses[places], np.zeros(len(marked), np.int64)])
        """Of each region's operand."""
        self._pattern = np.concatenate([patterns, len(self._patterns) + np.arange(len(marked))])
        self._patterns += marked

    def _find_cells(self) -> None:
        sizes = np.array([len(pattern) for pattern in self._patterns], np.int64)
        region, row = expand(starts_of(sizes)[self._pattern], sizes[self._pattern])
        spans = np.concatenate(self._patterns)[row] + self.address[region, None]
        self._points = distinct(spans)
        first, end = np.searchsorted(self._points, spans).T
        # Segments lie in the same regions when the sums of those regions' random 64-bit keys are equal.
        keys = _scrambled(region)
        changes = np.zeros(len(self._points), np.uint64)
        np.add.at(changes, first, keys)
        np.subtract.at(changes, end, keys)
        signatures, self._segment_cell = np.unique(changes.cumsum()[:-1], return_inverse=True)
        self.cell_count = len(signatures)
        span, segment = expand(first, end - first)
        pairs = distinct(region[span] * self.cell_count + self._segment_cell[segment])
        self.pair_region, self.pair_cell = np.divmod(pairs, max(self.cell_count, 1))
        self.first_pair = starts_of(np.bincount(self.pair_region, minlength=len(self.address)))


def _scrambled(numbers: Numbers) -> NDArray[np.uint64]:
    """The SplitMix64 finaliser: keys that look random and are the same in every run."""
    keys: NDArray[np.uint64] = (numbers.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys = (keys ^ (keys >> np.uint64(shift))) * np.uint64(factor)
    return keys ^ (keys >> np.uint64(31))
