"""Turns the tally of a stress run into an ordinary report."""

from dataclasses import dataclass, field

from msgspec import structs

from ascdist.config.schema import Config
from ascdist.config.storing import stored_config, stored_value
from ascdist.findings import Finding, Reason, Report, Severity, Sighting, Stats, StressFigures, Verdict
from ascdist.host.ledger import Ledger
from ascdist.phrases import counted
from ascdist.result import Result
from ascdist.stress.grid import Point, label
from ascdist.stress.tally import Run, Seen, Tally


@dataclass(repr=False)
class StressResult(Result):
    """Has no tensors or events of its own; `ascdist.replay` gives those of one finding."""

    configs: dict[tuple[object, ...], Config] = field(default_factory=dict)

    def config_of(self, finding: Finding) -> Config:
        """The config and seed of the run that the finding is taken from."""
        return self.configs[finding.identity]


def summarise(
    tally: Tally, points: list[Point], planned_runs: int, stopped: str, seconds: float, lost: str = ""
) -> StressResult:
    """`stopped` says why fewer runs were made than planned, and `lost` what broke, if that was the cause."""
    figures = StressFigures(
        points=len(points),
        planned_runs=planned_runs,
        runs=tally.runs,
        failed_runs=tally.verdicts[Verdict.FAILED],
        failed_points=len(tally.failed_points),
        arrive_orders=len(tally.orders),
        stopped=stopped if tally.runs < planned_runs else "",
    )
    bugs = sorted(
        tally.seen.values(), key=lambda s: (s.finding.severity is not Severity.ERROR, s.run.point, s.position, s.run)
    )
    configs = {s.finding.identity: structs.replace(points[s.run.point].config, seed=s.run.seed) for s in bugs}
    unproved = [
        structs.replace(shortfall.reason, reason=shortfall.reason.reason + _where(shortfall.run, points))
        for shortfall in sorted(tally.shortfalls.values(), key=lambda shortfall: shortfall[:3])
    ]
    if missed := len(points) - len(tally.points):
        unproved.insert(0, Reason(f"{missed:,} of {counted(len(points), 'point')} never ran: {stopped}"))
    elif lost:
        unproved.insert(0, Reason(lost))
    notes = [f"{note} (in {runs:,} of {counted(tally.runs, 'run')})" for note, runs in sorted(tally.notes.items())]
    totals = {name: tally.totals[name] for name in ("launches", "instructions", "arrives")}
    report = Report(
        verdict=_verdict(tally, is_cut_short=bool(missed or lost)),
        unproved=unproved,
        config=_swept_config(points[0]),
        findings=[_finding(seen, points, configs[seen.finding.identity]) for seen in bugs],
        notes=notes,
        stats=Stats(processes=tally.processes, seconds=round(seconds, 4), **totals),
        stress=figures,
    )
    return StressResult(report, {}, Ledger(points[0].config), configs)


def _verdict(tally: Tally, is_cut_short: bool) -> Verdict:
    if tally.failed_points:
        return Verdict.FAILED
    if is_cut_short or tally.verdicts[Verdict.INCOMPLETE]:
        return Verdict.INCOMPLETE
    return Verdict.PASSED if tally.verdicts[Verdict.PASSED] else Verdict.PROVED


def _where(run: Run, points: list[Point]) -> str:
    return f" (first at {', '.join(filter(None, (label(points[run.point].settings), f'seed {run.seed}')))})"


def _finding(seen: Seen, points: list[Point], config: Config) -> Finding:
    sighting = Sighting(
        point=stored_value(points[seen.run.point].settings),
        seed=seen.run.seed,
        config=stored_config(config),
        runs=seen.runs,
        observed_runs=seen.observed_runs,
        points=len(seen.points),
    )
    return structs.replace(seen.finding, sighting=sighting)


def _swept_config(first: Point) -> dict[str, object]:
    stored = {key: value for key, value in stored_config(first.config).items() if key not in (*first.settings, "seed")}
    sweep = {key: first.config.sweep[key] for key in first.settings}
    return stored | {"sweep": stored_value(sweep)} if sweep else stored
