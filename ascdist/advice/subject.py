"""What a run keeps so that an epoch can be analysed again, for which findings, and the budget for it."""

from copy import deepcopy
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ascdist.analysis.analyser import Analyser, Analysis
from ascdist.findings import Finding, Kind, Severity
from ascdist.record import Epoch

FIXABLE = (
    Kind.DEADLOCK,
    Kind.DOUBLE_SET,
    Kind.LEFTOVER_FLAG,
    Kind.RACE,
    Kind.CACHE_HAZARD,
    Kind.COUNTER_OVERFLOW,
    Kind.SAME_PIPE_HAZARD,
)
"""The fix for an earlier kind often clears a later one."""

_COST_OF_A_START = 1500
_COST_OF_A_CORE = 60
"""What an analysis costs besides its instructions, in instructions."""


class Spent(Exception):
    """The budget does not cover another analysis."""


@dataclass
class Budget:
    """Counts instructions analysed, never time, so that a report is the same on every machine."""

    left: int

    def spend(self, epoch: Epoch) -> None:
        if (cost := cost_of(epoch)) > self.left:
            raise Spent
        self.left -= cost


def is_fixable(finding: Finding) -> bool:
    return finding.severity is Severity.ERROR and finding.kind in FIXABLE


def cost_of(epoch: Epoch) -> int:
    return _COST_OF_A_START + sum(_COST_OF_A_CORE + len(record.program) for record in epoch.cores)


@dataclass
class Subject:
    """An epoch, with all that is needed to analyse it again."""

    epoch: Epoch
    analyser: Analyser
    """As it was before the epoch."""
    analysis: Analysis
    gm: NDArray[np.uint8] = field(default_factory=lambda: np.empty(0, np.uint8))
    """As the epoch left it. Without it, unordered writes of equal bytes may count as a race."""

    def analyse(self, epoch: Epoch, budget: Budget) -> Analysis:
        budget.spend(epoch)
        return deepcopy(self.analyser).analyse(epoch, self.gm)
