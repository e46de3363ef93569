"""Findings for unordered accesses, each with the holds that make it happen."""

from collections.abc import Callable

import numpy as np

from ascdist.analysis.shadow import Clash, Hazard, Memory
from ascdist.analysis.sites import describe_bytes, names_of, site_of
from ascdist.analysis.trace import NEVER
from ascdist.analysis.witnesses import bring_about, with_both_seated
from ascdist.findings import Delay, Finding, Kind, Severity
from ascdist.hardware.pipes import SERVED_PIPES
from ascdist.record import USE_VERBS, Use

_CLEAN = "`DataCacheCleanAndInvalid`"
# kind, message, fix
_TEXTS = {
    Hazard.EQUAL_WRITES: (
        Kind.RACE,
        "{a} and {b} both write {bytes} in no forced order; they wrote the same values (R23)",
        "Let one core write these bytes.",
    ),
    Hazard.SAME_PIPE: (
        Kind.SAME_PIPE_HAZARD,
        "two {pipe} instructions on {core} can overlap, and both use {bytes} ({dependence})",
        "Put a barrier on {pipe} between them.",
    ),
    Hazard.UNFENCED_STORE: (
        Kind.RACE,
        "a scalar store to {bytes} on {core} has no event from S before {pipe} uses it (H53)",
        "Set and wait for S_{pipe} between them.",
    ),
    Hazard.SHARED_LINE: (
        Kind.CACHE_HAZARD,
        "{a} and {b} both write to one 64-byte cache line ({bytes}); a write-back can undo the other's write (H55)",
        f"Give each writer its own 64-byte line, or order them and call {_CLEAN} before and after the store.",
    ),
    Hazard.STALE_LINE: (
        Kind.CACHE_HAZARD,
        "{b} can read an old copy of {bytes} from its scalar cache (H54)",
        f"Call {_CLEAN} on the line after the wait and before the read.",
    ),
    Hazard.DIRTY_LINE: (
        Kind.CACHE_HAZARD,
        "the store of {a} to {bytes} can still be in its scalar cache when {b} uses them (H54)",
        f"Call {_CLEAN} on the line after the store and before the signal.",
    ),
}
_TEXTS[Hazard.SAME_PIPE_TOLERATED] = _TEXTS[Hazard.SAME_PIPE]
_RACE = "{a} and {b} use {bytes} in no forced order ({dependence})"


class RaceReporter:
    def __init__(self, memory: Memory, held_data: Callable[[int], bool]) -> None:
        """`held_data` says whether a GM address had anything but zeros before this epoch's launches."""
        self._memory, self._held_data = memory, held_data
        self._regions, self._trace = memory.regions, memory.trace

    def finding(self, clash: Clash) -> Finding:
        regions, trace = self._regions, self._trace
        first, second = self._intended_order(clash)
        numbers = regions.instruction.item(first), regions.instruction.item(second)
        shared = np.intersect1d(
            regions.cells_of(regions.region.item(first)),
            regions.cells_of(regions.region.item(second)),
            assume_unique=True,
        )
        place = describe_bytes(regions, *regions.span_of(shared), (first, second))
        uses = [regions.access(index).use for index in (first, second)]
        sites = [site_of(trace, n, f"{USE_VERBS[use]} {place}") for n, use in zip(numbers, uses, strict=True)]
        a, b = (f"{site.core} {site.pipe}".strip() for site in sites)
        words = {"a": a, "b": b, "bytes": place, "core": sites[1].core, "pipe": sites[1].pipe}
        words["dependence"] = " after ".join("read" if use is Use.READ else "write" for use in reversed(uses))
        kind, message, fix = _TEXTS.get(clash.hazard) or (Kind.RACE, _RACE, self._race_fix(*numbers))
        return Finding(
            kind=kind,
            severity=Severity.ERROR if clash.hazard.is_error else Severity.WARNING,
            observed=clash.observed,
            message=message.format_map(words),
            fix=fix if clash.hazard is Hazard.RACE else fix.format_map(words),
            sites=sites,
            witness=self._witness(clash, *numbers),
            cores=names_of(clash.cores),
            count=clash.count,
        )

    def _intended_order(self, clash: Clash) -> tuple[int, int]:
        """The order that the author most likely meant. The witness forces the other."""
        regions, trace = self._regions, self._trace
        pair = clash.earlier, clash.later
        cores = [trace.core(regions.instruction.item(index)) for index in pair]
        if clash.hazard is not Hazard.RACE:
            return pair
        if cores[0].launch is not cores[1].launch or cores[0] is cores[1] or cores[0].is_host:
            return min(pair), max(pair)
        reads = [regions.access(index).use is Use.READ for index in pair]
        if reads[0] == reads[1]:
            return pair
        read, write = pair if reads[0] else pair[::-1]
        return (read, write) if self._overwrites_data(clash, write) else (write, read)

    def _overwrites_data(self, clash: Clash, write: int) -> bool:
        """Whether the bytes already held something for the read, so that this write is the one that comes early."""
        regions = self._regions
        if regions.access(write).use is Use.ATOMIC:
            return False
        if self._held_data(regions.span_of(np.array([clash.cell]))[0]):
            return True
        core = self._trace.core(regions.instruction.item(write))
        own = slice(regions.first_access.item(core.first), write)
        on_cell = regions.touches(clash.cell, own)
        return bool((on_cell & (regions.use[own] != Use.READ.value)).any())

    def _witness(self, clash: Clash, first: int, second: int) -> list[Delay]:
        cores = self._trace.core(second), self._trace.core(first)
        if not clash.hazard.is_error or any(core.is_host for core in cores):
            return []
        holds = bring_about(clash.seen, self._held(clash.hazard, first, second))
        return with_both_seated(self._trace, (second, first), holds)

    def _held(self, hazard: Hazard, first: int, second: int) -> dict[int, str]:
        if hazard is Hazard.SAME_PIPE:
            return {first: "complete"}
        if hazard is Hazard.STALE_LINE:
            return {first: "instruction"}
        if hazard is Hazard.RACE:
            return dict.fromkeys((second, first), "instruction")
        # A store reaches GM with its write-back, which must come last to do harm.
        ends = self._memory.windows.end
        effects = [ends.get(number, number) for number in sorted((second, first), key=ends.__contains__)]
        return {number: "instruction" for number in effects[hazard is Hazard.DIRTY_LINE :] if number != NEVER}

    def _race_fix(self, first: int, second: int) -> str:
        one, other = self._trace.core(first), self._trace.core(second)
        source, destination = (self._trace.step(number).op.pipe.name for number in (first, second))
        if one.is_host or other.is_host:
            return "Synchronise the stream before the copy, or put the copy on the kernel's stream."
        if one.launch is not other.launch:
            return "Put both launches on one stream, or make the second stream wait for an event of the first."
        if self._trace.step(first).op.pipe in SERVED_PIPES:
            then = "" if one is other else f", and only then signal {other.name}"
            return f"Wait for the Matmul call first (its synchronous form, or `WaitIterateAll`){then}."
        if self._trace.step(second).op.pipe in SERVED_PIPES:
            return f"Make the scalar unit of {other.name} wait for {source} of {one.name} before the Matmul call."
        if one is other:
            return f"Set {source}_{destination} after the first and wait for it before the second."
        return (
            f"Set a cross-core flag on {source} of {one.name} after the first, and wait for it on "
            f"{destination} of {other.name} before the second."
        )
