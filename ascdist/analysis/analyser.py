"""Runs every check on an epoch, and carries what GM holds over to the next."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ascdist.analysis.balance import imbalances, library_conflicts
from ascdist.analysis.hangs import Hang, stops_of
from ascdist.analysis.links import link_reads, software_sync
from ascdist.analysis.provenance import ORDER_OF_ATOMICS, History, Provenance
from ascdist.analysis.races import RaceReporter
from ascdist.analysis.regions import Regions
from ascdist.analysis.schedules import Schedules
from ascdist.analysis.shadow import Memory
from ascdist.analysis.starvation import Starvation, surplus_blocks
from ascdist.analysis.trace import Trace
from ascdist.analysis.wiring import Wiring
from ascdist.findings import Finding, Reason, Severity
from ascdist.hardware.pipes import Pipe
from ascdist.record import Buffer, Epoch, HostStep, Step, Transfer, Use

_LARGEST_UNFINISHED = 2_000_000
"""A run that a limit stopped is analysed only if it is smaller than this, so that its report comes promptly."""
_LARGEST_REMEMBERED_BYTES = 20_000
_RECENT_KEPT = 16
_STEERED = "A racy value may have steered the run, so more faults may lie beyond."


@dataclass
class Analysis:
    findings: list[Finding] = field(default_factory=list)
    unproved: list[Reason] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, results: Iterable[Finding | Reason]) -> None:
        for result in results:
            if isinstance(result, Finding):
                self.findings.append(result)
            else:
                self.unproved.append(result)


_recent: dict[bytes, tuple[bytes, History]] = {}


def forget_recent() -> None:
    _recent.clear()


class Analyser:
    def __init__(self) -> None:
        self._history = History()

    def allocated(self, buffer: Buffer, initialised: bool) -> None:
        self._history.allocated(buffer, initialised)

    def analyse(self, epoch: Epoch, gm: NDArray[np.uint8]) -> Analysis:
        """`gm` is memory as the epoch left it; only the test for equal writes reads it."""
        self._history.keep_only(epoch.allocations)
        if not (host := self._after_uploads(epoch.host)):
            return Analysis()
        key = _fingerprint(epoch, host, self._history)
        if known := _recent.get(key):
            self._history = known[1].copy()
            return msgspec.msgpack.decode(known[0], type=Analysis)
        analysis, used_timing = self._analyse(Trace(epoch, host), gm)
        if key and not used_timing:
            if len(_recent) >= _RECENT_KEPT:
                forget_recent()
            _recent[key] = msgspec.msgpack.encode(analysis), self._history.copy()
        return analysis

    def _analyse(self, trace: Trace, gm: NDArray[np.uint8]) -> tuple[Analysis, bool]:
        """Also says whether anything in the result rests on this run's own timing."""
        analysis, epoch = Analysis(), trace.epoch
        is_stopped = any(core.record.incomplete for core in trace.cores)
        if not trace.size or (is_stopped and trace.size > _LARGEST_UNFINISHED):
            return analysis, False
        wiring, links = Wiring(trace), software_sync(trace)
        regions = Regions(trace, self._history.marked)
        memory = Memory(regions, gm)
        schedules = Schedules(wiring, links, memory, frozenset())
        polls = schedules.possible_polls()
        if (tickets := schedules.possible_tickets() - polls) or polls:
            link_reads(links, regions, memory.windows, polls, (Use.WRITE, Use.UPDATE, Use.ATOMIC))
            link_reads(links, regions, memory.windows, tickets, (Use.ATOMIC,))
            schedules = Schedules(wiring, links, memory, polls)

        starvation = Starvation(wiring, links)
        if epoch.hung and not is_stopped and not any(_has_faulted(core.record.findings) for core in trace.cores):
            analysis.add(_explain_hang(wiring, schedules, starvation))
        analysis.add(schedules.hangs)
        analysis.add(starvation.check())
        analysis.add(map(RaceReporter(memory, self._history.held_data).finding, schedules.clashes()))
        analysis.add(schedules.flags)
        analysis.add(imbalances(wiring))
        analysis.add(library_conflicts(trace))
        analysis.add(surplus_blocks(trace))
        provenance = Provenance(regions, schedules.order, self._history)
        analysis.add(provenance.unwritten_reads())
        analysis.add(_uncovered(trace, polls, tickets))
        analysis.add(schedules.unproved)
        analysis.add(provenance.unsure_reads(schedules.shadow.contended))
        if schedules.shadow.errors and any(_reads_on_scalar(step) for step in trace.steps):
            analysis.notes.append(_STEERED)
        return analysis, trace.has_read_log

    def _after_uploads(self, host: list[HostStep]) -> list[HostStep]:
        """Leaves out the leading copies between host and device that all else follows: they race with nothing."""
        firsts = list({step.stream: step for step in reversed(host)}.values())
        for done, step in enumerate(host):
            transfer = step.work
            if not isinstance(transfer, Transfer) or (transfer.read and transfer.written):
                return host[done:]
            if any(other.stream != step.stream and not other.follows(step) for other in firsts):
                return host[done:]
            self._history.uploaded(transfer)
        return []


def _fingerprint(epoch: Epoch, host: list[HostStep], history: History) -> bytes:
    """All that a small epoch's analysis reads, but for the log. Chaos issues the same instructions again and again."""
    if sum(len(core.packed_program) for core in epoch.cores) > _LARGEST_REMEMBERED_BYTES:
        return b""
    cores = [replace(core, packed_log=b"", matched=[], output="") for core in epoch.cores]
    return msgspec.msgpack.encode((replace(epoch, host=host, cores=cores), history.fingerprint()))


def _explain_hang(wiring: Wiring, schedules: Schedules, starvation: Starvation) -> list[Finding]:
    hang = Hang(wiring, stops_of(wiring.trace.cores))
    findings = hang.findings()
    for finding in findings:
        finding.observed, finding.witness = True, schedules.hang_witness
    if hang.is_starved:
        starvation.explain(findings[0])
    return findings


def _uncovered(trace: Trace, polls: frozenset[Step], tickets: frozenset[Step]) -> Iterable[Reason]:
    for step in trace.steps:
        if step in polls:
            text = "this loop polls memory, so timing decides what it reads"
        elif step in tickets:
            text = ORDER_OF_ATOMICS
        elif step.op.opaque:
            text = f"the values that `{step.op.name}` writes are not modelled"
        else:
            continue
        yield Reason(text, step.frame.file, step.frame.line)


def _has_faulted(findings: list[Finding]) -> bool:
    return any(finding.severity is Severity.ERROR for finding in findings)


def _reads_on_scalar(step: Step) -> bool:
    return step.op.pipe is Pipe.S and any(access.use is not Use.WRITE for access in step.op.accesses)
