"""What a run gives back to Python."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypedDict

from ascdist.findings import Finding, Reason, Report, Stats, Verdict
from ascdist.hardware.pipes import core_name
from ascdist.host.ledger import Ledger
from ascdist.isa.instruction import Array
from ascdist.timeline import Timeline


class ArriveEvent(TypedDict):
    core: str
    mode: int
    flag: int


@dataclass(repr=False)
class Result:
    report: Report
    tensors: dict[str, Array]
    ledger: Ledger

    @property
    def verdict(self) -> Verdict:
        return self.report.verdict

    @property
    def findings(self) -> list[Finding]:
        return self.report.findings

    @property
    def errors(self) -> list[Finding]:
        return self.report.errors

    @property
    def unproved(self) -> list[Reason]:
        return self.report.unproved

    @property
    def seed(self) -> int | None:
        return self.report.seed

    @property
    def stats(self) -> Stats:
        return self.report.stats

    @cached_property
    def events(self) -> list[ArriveEvent]:
        """Each arrive, in the order in which the scheduler applied it."""
        return [
            {"core": core_name(arrival.block, arrival.role), "mode": arrival.mode, "flag": arrival.flag}
            for arrival in self.ledger.arrivals
        ]

    @cached_property
    def timeline(self) -> Timeline:
        """Empty unless the run kept its record."""
        from ascdist.analysis.layout import lay_out

        return lay_out(self.ledger.epochs, self.ledger.dropped_epochs)

    def check(self) -> "Result":
        """Raises `AssertionError`, with the readable report, unless the verdict is `proved` or `passed`."""
        __tracebackhide__ = True
        if self.verdict.exit_status:
            raise AssertionError(f"the verdict is {self.verdict}\n{self}")
        return self

    def __str__(self) -> str:
        from ascdist.report.terminal import plain_text

        return plain_text(self.report)

    def __repr__(self) -> str:
        return f"<Result {self.verdict} {[str(finding.kind) for finding in self.findings]}>"
