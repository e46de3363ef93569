"""Analyses an epoch again with a change made."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ascdist.advice.applying import applied
from ascdist.advice.calls import Unfit
from ascdist.advice.changes import Change
from ascdist.advice.program import Path, Program, Run
from ascdist.advice.subject import Budget, Subject
from ascdist.analysis.analyser import Analysis
from ascdist.analysis.trace import Core, Numbers, Trace
from ascdist.analysis.wiring import Wiring
from ascdist.findings import Finding, Kind, Site
from ascdist.record import Epoch


def key_of(finding: Finding) -> object:
    """A hang keeps its key when other pipes are, or are no longer, stuck behind it."""
    if finding.kind in (Kind.DEADLOCK, Kind.LIVELOCK) and finding.sites:
        site = finding.sites[0]
        return finding.kind, site.file, site.line, tuple(site.stack)
    return finding.identity


@dataclass(eq=False)
class Trial:
    """The epoch after a change, and what the analysis says of it."""

    program: Program
    change: Change
    epoch: Epoch
    origins: list[Numbers]
    analysis: Analysis

    @classmethod
    def unchanged(cls, program: Program, analysis: Analysis) -> "Trial":
        return cls(program, Change(), *applied(program, Change()), analysis)

    @classmethod
    def of(cls, change: Change, program: Program, subject: Subject, budget: Budget) -> "Trial":
        epoch, origins = applied(program, change)
        return cls(program, change, epoch, origins, subject.analyse(epoch, budget))

    @cached_property
    def findings(self) -> dict[object, Finding]:
        return {key_of(finding): finding for finding in reversed(self.analysis.findings)}

    @property
    def hangs(self) -> bool:
        return any(finding.kind is Kind.DEADLOCK for finding in self.analysis.findings)

    @property
    def faults(self) -> int:
        """How many findings stand between it and a proof."""
        return sum(finding.kind.limits_proof for finding in self.analysis.findings)

    def new_since(self, earlier: Analysis) -> list[Finding]:
        known = set(map(key_of, earlier.findings))
        return [finding for finding in self.analysis.findings if key_of(finding) not in known]

    def covers_as_much_as(self, earlier: Analysis) -> bool:
        known = {(reason.reason, reason.file, reason.line) for reason in earlier.unproved}
        return all((reason.reason, reason.file, reason.line) in known for reason in self.analysis.unproved)

    @cached_property
    def runs_backwards(self) -> bool:
        """Whether an in-core wait is issued before its set. That can be free of races, in an order nobody meant."""
        pairs = map(self.wiring.sets_and_waits, self.wiring.events)
        return any((waits[: len(sets)] < sets[: len(waits)]).any() for sets, waits in pairs)

    @cached_property
    def wiring(self) -> Wiring:
        return Wiring(Trace(self.epoch))

    @cached_property
    def _places(self) -> dict[int, int]:
        return {id(record): place for place, record in enumerate(self.epoch.cores)}

    def run_of(self, core: Core) -> Run:
        if core.is_host:
            raise Unfit
        return self.program.runs[self._places[id(core.record)]]

    def number_of(self, site: Site) -> int:
        """The instruction at a site of one of this trial's findings."""
        cores = self.wiring.trace.cores_of.get(site.launch or 0, ())
        core = next((core for core in cores if core.name == site.core), None)
        if core is None or site.index is None:
            raise Unfit
        return core.first + site.index

    def origin(self, number: int) -> tuple[Run, int]:
        """The core and index that an instruction had in the run; -1 if the change added it."""
        core = self.wiring.trace.core(number)
        return self.run_of(core), self.origins[self._places[id(core.record)]].item(number - core.first)

    def path(self, number: int) -> Path:
        run, index = self.origin(number)
        return run.path(index) if index >= 0 else ()

    def paths(self, numbers: Numbers) -> list[Path]:
        """The distinct paths of some instructions, in the order in which they first occur."""
        _, firsts = np.unique(self.wiring.trace.code[numbers], return_index=True)
        return [path for path in dict.fromkeys(map(self.path, numbers[np.sort(firsts)].tolist())) if path]
