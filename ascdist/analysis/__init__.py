"""Pure functions from what the cores issued to findings about every schedule."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ascdist.findings import Finding, Kind, Reason, Severity
from ascdist.record import Buffer, Epoch


@dataclass
class Analysis:
    findings: list[Finding] = field(default_factory=list)
    unproved: list[Reason] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Analyser:
    def allocated(self, buffer: Buffer, initialised: bool) -> None:
        pass

    def analyse(self, epoch: Epoch, memory: NDArray[np.uint8]) -> Analysis:
        analysis = Analysis(unproved=[Reason("only this run's schedule was checked")])
        if epoch.hung and not any(core.findings or core.incomplete for core in epoch.cores):
            analysis.findings.append(Finding(kind=Kind.DEADLOCK, severity=Severity.ERROR, message="the run hangs"))
        return analysis
