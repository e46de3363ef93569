"""Reviews a kernel's sync over every point of a sweep."""

from collections.abc import Callable
from itertools import chain

from ascdist.advice.needless import Review
from ascdist.advice.subject import Subject
from ascdist.config.schema import Config
from ascdist.findings import Verdict
from ascdist.phrases import counted
from ascdist.result import Result
from ascdist.stress.grid import Point, label


def review_sync(result: Result, points: list[Point], run: Callable[[Config], Result]) -> None:
    """Adds the advice to a result, or a note on why there is none. Its own record counts, and `run` must keep each."""
    report = result.report
    if report.verdict is not Verdict.PROVED:
        report.notes.append("Needless sync was not looked for: only a kernel that is proved can be reviewed.")
        return
    subjects: list[Subject] = []
    for settings, each in chain([({}, result)], ((point.settings, run(point.config)) for point in points)):
        if each.verdict is not Verdict.PROVED or each.ledger.dropped_epochs:
            why = "is too long to keep" if each.verdict is Verdict.PROVED else f"gives `{each.verdict}`"
            where = f" at {label(settings)}" if settings else ""
            report.notes.append(f"Needless sync was not looked for: the run{where} {why}.")
            return
        subjects += each.ledger.subjects
    tried = f"{counted(len(points), 'point')} of the sweep" if points and points[0].settings else "no sweep"
    review = Review(subjects, f"this holds for the inputs tried ({tried}); other shapes, data or chips may need it")
    report.findings += review.findings
    if not review.is_complete:
        report.notes.append("The review of sync reached its limit, so more may be needless. Sweep smaller shapes.")
    elif not review.findings:
        report.notes.append(f"No needless sync was found for the inputs tried ({tried}).")
