"""`ascdist stress`."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import Any

from ascdist.findings import Verdict
from ascdist.phrases import counted
from ascdist.result import Result
from ascdist.stress.campaign import Campaign, Plan
from launcher import INTERRUPTED
from launcher.invocation import Invocation
from launcher.launching import run_once
from launcher.outputs import Outputs
from launcher.progress import on_terminal, ticking

_CTRL_C = "interrupted"


def stress(options: dict[str, Any]) -> int:
    invocation, outputs = Invocation.of(options), Outputs(options)
    plan = Plan(**{field.name: options[field.name] for field in fields(Plan)})
    with outputs.kept_clear(), ticking("checking the points"):
        campaign = Campaign(invocation.document(), plan)
    first = campaign.points[0].config
    outputs.check(first, invocation.target)
    with _stopping_on_ctrl_c(campaign), _progress_bar(campaign) as redraw:
        result = campaign.run(on_tick=redraw)
    report, interrupted = result.report, campaign.stopped == _CTRL_C
    report.workdir = os.getcwd() if first.program else ""
    if not first.hosts:
        invocation = replace(invocation, dask=None)  # One run needs no cluster.
    for finding in report.findings:
        if sighting := finding.sighting:
            sighting.command = invocation.launch_command(finding, sighting.seed, sighting.point)
    example: Result = result
    # A run that never ended, or that crashed its worker, is not one to make again here.
    if outputs.needs_a_run and report.verdict is not Verdict.INCOMPLETE:
        try:
            example = run_once(result.config_of(report.findings[0]) if report.findings else first, outputs)
        except KeyboardInterrupt:
            interrupted = True
    if options["needless_sync"] and not interrupted:
        from ascdist.stress.needless import review_sync

        try:
            review_sync(result, campaign.points, lambda swept: run_once(swept, outputs, keep_record=True))
        except KeyboardInterrupt:
            interrupted = True
    status = outputs.deliver(report, example)
    return INTERRUPTED if interrupted else status


@contextmanager
def _stopping_on_ctrl_c(campaign: Campaign) -> Iterator[None]:
    previous = signal.signal(signal.SIGINT, lambda *_: campaign.stop(_CTRL_C))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


@contextmanager
def _progress_bar(campaign: Campaign) -> Iterator[Callable[[], None]]:
    """Gives the function that redraws it. It has no thread of its own, so the workers can be forks."""
    if not on_terminal():
        yield lambda: None
        return
    from rich import progress
    from rich.console import Console

    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), "runs", progress.TimeRemainingColumn())
    bar = progress.Progress(
        *columns,
        "{task.description}",
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    task = bar.add_task("", total=campaign.planned_runs)

    def redraw() -> None:
        tally = campaign.tally
        found = f"{counted(len(tally.seen), 'finding')}, {counted(len(tally.orders), 'arrive order')}"
        bar.update(task, completed=tally.runs, description=found, refresh=True)

    with bar:
        yield redraw
