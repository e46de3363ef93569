"""Gathers what each part of a run found, and gives the verdict."""

import gc
import sys
from collections.abc import Iterable
from copy import deepcopy
from functools import cached_property
from typing import TYPE_CHECKING

import msgspec

from ascdist.advice.subject import Subject, is_fixable
from ascdist.analysis.analyser import Analyser
from ascdist.config.schema import Allowance, Config
from ascdist.findings import Finding, Frame, Kind, Reason, Report, Severity, Site, Stats, Verdict
from ascdist.isa.instruction import Array
from ascdist.machine.messages import Arrival, Outcome
from ascdist.matching import selects_place
from ascdist.record import Buffer, Epoch, Launch

if TYPE_CHECKING:
    from ascdist.advice.fixes import Fixer

_KEPT_INSTRUCTIONS = 2_000_000
_KEPT_EPOCHS = 200
_LARGE_EPOCH = 200_000
_CUT_SHORT = "The run was cut short, so more faults may lie beyond."


class Ledger:
    def __init__(self, config: Config, keep_record: bool = False, check_fixes: bool = True) -> None:
        self.config = config
        self.stats = Stats()
        self.arrivals: list[Arrival] = []
        self.physical_cores: set[int] = set()
        self.subjects: list[Subject] = []
        """With `keep_record`, the first epochs, and the one that ended the run."""
        self.dropped_epochs = False
        self._keep_record = keep_record
        # The kernel is not to blame for an injected fault, so no change to it is offered.
        self._check_fixes = check_fixes and not config.faults
        self._analyser = Analyser()
        self._findings: dict[object, Finding] = {}
        self._unproved: dict[tuple[str, str, int], Reason] = {}
        self._incomplete: list[Reason] = []
        self._notes: dict[str, None] = {}
        self._matched: set[int] = set()
        self._has_unknown_values = False

    def add(self, finding: Finding) -> None:
        if finding.kind is Kind.WRONG_RESULT and self._has_unknown_values:
            self.note(f"Values are not checked, since a declared call wrote unknown ones: {finding.message}")
            return
        if any(_allows(allowance, finding) for allowance in self.config.allow):
            finding.severity = Severity.WARNING
        first = self._findings.setdefault(finding.identity, finding)
        if first is not finding:
            first.count += finding.count
            first.observed |= finding.observed
            first.cores = list(dict.fromkeys(first.cores + finding.cores))

    def unproved(self, reasons: Iterable[Reason]) -> None:
        for reason in reasons:
            self._unproved.setdefault((reason.reason, reason.file, reason.line), reason)

    def incomplete(self, reason: Reason) -> None:
        if all((known.file, known.line) != (reason.file, reason.line) for known in self._incomplete):
            self._incomplete.append(reason)

    def note(self, text: str) -> None:
        self._notes[text] = None

    def allocated(self, buffer: Buffer, initialised: bool) -> None:
        self._analyser.allocated(buffer, initialised)

    def executed(self, launches: list[Launch], outcome: Outcome) -> None:
        self.stats.launches += len(launches)
        self.stats.arrives += len(outcome.arrivals)
        self.arrivals += outcome.arrivals
        self._matched.update(outcome.matched)
        if outcome.lost:
            self.incomplete(outcome.lost)
        if not outcome.finished:
            self.note(_CUT_SHORT)
        for record in outcome.records:
            self.stats.instructions += len(record.program) - record.unissued
            self.physical_cores.add(record.physical)
            self._matched.update(record.matched)
            self._has_unknown_values |= any(step.op.opaque for step in record.steps)
            sys.stdout.write(record.output)
            for finding in record.findings:
                self.add(finding)
            self.unproved(record.unproved)
            if record.incomplete:
                self.incomplete(record.incomplete)

    def analyse(self, epoch: Epoch, memory: Array) -> None:
        before = deepcopy(self._analyser) if epoch.cores and (self._check_fixes or self._keep_record) else None
        analysis = self._analyser.analyse(epoch, memory)
        if sum(len(core.program) for core in epoch.cores) > _LARGE_EPOCH:
            gc.collect()  # Its large arrays hang on a few cycles, too few to set the collector off.
        for finding in analysis.findings:
            self.add(finding)
        errors = [f for f in analysis.findings if is_fixable(f) and self._findings[f.identity] is f]
        if before and errors and self._check_fixes:
            self._fixer.fix(Subject(epoch, before, analysis, memory), errors)
        self.unproved(analysis.unproved)
        for note in analysis.notes:
            self.note(note)
        if before and self._keep_record:
            has_room = self.stats.instructions <= _KEPT_INSTRUCTIONS and len(self.subjects) < _KEPT_EPOCHS
            if has_room or not self.subjects or epoch.hung:
                self.subjects.append(Subject(epoch, before, analysis))
            else:
                self.dropped_epochs = True

    @property
    def epochs(self) -> list[Epoch]:
        return [subject.epoch for subject in self.subjects]

    @cached_property
    def _fixer(self) -> "Fixer":
        from ascdist.advice.fixes import Fixer

        return Fixer()

    @property
    def unmatched_delays(self) -> list[int]:
        return [number for number in range(len(self.config.delays)) if number not in self._matched]

    def report(self) -> Report:
        findings = sorted(self._findings.values(), key=lambda finding: finding.severity is not Severity.ERROR)
        unproved = self._incomplete + list(self._unproved.values())
        unproved += [
            Reason(f"a {finding.kind} warning marks behaviour that the model cannot vouch for", *_place(finding))
            for finding in findings
            if finding.severity is Severity.WARNING and finding.kind.limits_proof
        ]
        if self.config.faults:
            unproved.append(Reason("faults were injected, so this was not a legal schedule"))
        if not self.stats.launches and not unproved:
            unproved.append(Reason("no kernel was launched"))
        if any(finding.severity is Severity.ERROR for finding in findings):
            verdict = Verdict.FAILED
        elif self._incomplete or _CUT_SHORT in self._notes:
            verdict = Verdict.INCOMPLETE
        else:
            verdict = Verdict.PASSED if unproved else Verdict.PROVED
        notes = [*self._rule_notes(), *self._notes]
        return Report(
            verdict=verdict, unproved=unproved, seed=self.config.seed, findings=findings, notes=notes, stats=self.stats
        )

    def _rule_notes(self) -> Iterable[str]:
        delays = len(self.config.delays)
        for number, rule in enumerate((*self.config.delays, *self.config.faults)):
            name = f"delays[{number}]" if number < delays else f"faults[{number - delays}]"
            text = ", ".join(f"{key}: {value}" for key, value in msgspec.to_builtins(rule).items())
            if number not in self._matched:
                yield f"{name} matched nothing{' that is known' if self._incomplete else ''}: {{{text}}}"
            elif number >= delays:
                yield f"{name} was injected, which is not a legal schedule: {{{text}}}"


def _place(finding: Finding) -> tuple[str, int]:
    return (finding.sites[0].file, finding.sites[0].line) if finding.sites else ("", 0)


def _allows(allowance: Allowance, finding: Finding) -> bool:
    places: list[Frame | Site] = [*finding.sites, *(frame for site in finding.sites for frame in site.stack)]
    return allowance.kind is finding.kind and selects_place(allowance.file, allowance.line, places)
