"""What any number of runs found. Tallies merge to the same result in any order and any grouping."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import NamedTuple

import msgspec

from ascdist.findings import Finding, Reason, Verdict
from ascdist.result import Result


class Run(NamedTuple):
    point: int
    """Its place in the grid, where smaller points come first."""
    seed: int


class Seen(NamedTuple):
    """One bug: its best example, and how often it was met."""

    finding: Finding
    run: Run
    position: int
    """The finding's place in that run's report, where root causes lead."""
    runs: int
    observed_runs: int
    points: frozenset[int]

    @property
    def rank(self) -> tuple[int, bool, int]:
        return self.run.point, not self.finding.observed, self.run.seed

    def joined(self, other: "Seen") -> "Seen":
        return min(self, other, key=lambda seen: seen.rank)._replace(
            runs=self.runs + other.runs,
            observed_runs=self.observed_runs + other.observed_runs,
            points=self.points | other.points,
        )


class Shortfall(NamedTuple):
    """Why a run was not proved or did not finish. Of two, the one that sorts first is kept."""

    finished: bool
    run: Run
    position: int
    reason: Reason


@dataclass
class Tally:
    verdicts: Counter[Verdict] = field(default_factory=Counter)
    points: set[int] = field(default_factory=set)
    failed_points: set[int] = field(default_factory=set)
    orders: set[bytes] = field(default_factory=set)
    """A digest of each point with each order in which its arrives were applied."""
    seen: dict[object, Seen] = field(default_factory=dict)
    shortfalls: dict[object, Shortfall] = field(default_factory=dict)
    notes: Counter[str] = field(default_factory=Counter)
    totals: Counter[str] = field(default_factory=Counter)
    """Launches, instructions, arrives and microseconds."""
    processes: int = 0

    @property
    def runs(self) -> int:
        return self.verdicts.total()

    def absorb(self, other: "Tally") -> None:
        self.verdicts.update(other.verdicts)
        self.points |= other.points
        self.failed_points |= other.failed_points
        self.orders |= other.orders
        for identity, seen in other.seen.items():
            self.seen[identity] = self.seen[identity].joined(seen) if identity in self.seen else seen
        for key, shortfall in other.shortfalls.items():
            self.shortfalls[key] = min(self.shortfalls.get(key, shortfall), shortfall, key=lambda s: s[:3])
        self.notes.update(other.notes)
        self.totals.update(other.totals)
        self.processes = max(self.processes, other.processes)


def merge(tallies: Iterable[Tally]) -> Tally:
    """Changes none of them."""
    total = Tally()
    for tally in tallies:
        total.absorb(tally)
    return total


def tally_of(run: Run, result: Result) -> Tally:
    stats, arrivals = result.stats, result.ledger.arrivals
    finished = result.verdict is not Verdict.INCOMPLETE
    return Tally(
        verdicts=Counter([result.verdict]),
        points={run.point},
        failed_points={run.point} if result.verdict is Verdict.FAILED else set(),
        orders={blake2b(msgspec.msgpack.encode((run.point, arrivals)), digest_size=8).digest()} if arrivals else set(),
        seen={
            finding.identity: Seen(finding, run, position, 1, int(finding.observed), frozenset([run.point]))
            for position, finding in enumerate(result.findings)
        },
        shortfalls={
            (reason.file, reason.line or reason.reason): Shortfall(finished, run, position, reason)
            for position, reason in reversed(list(enumerate(result.unproved)))
        },
        notes=Counter(result.report.notes),
        totals=Counter(
            launches=stats.launches,
            instructions=stats.instructions,
            arrives=stats.arrives,
            microseconds=round(stats.seconds * 1e6),
        ),
        processes=stats.processes,
    )


def tally_of_refusal(run: Run, why: str) -> Tally:
    """A run that could not be made."""
    shortfalls: dict[object, Shortfall] = {why: Shortfall(False, run, 0, Reason(why))}
    return Tally(verdicts=Counter([Verdict.INCOMPLETE]), points={run.point}, shortfalls=shortfalls)
