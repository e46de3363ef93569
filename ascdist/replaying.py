"""Runs again under a finding's witness, so that the fault really happens."""

import os
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass
from typing import Any

from msgspec import structs

from ascdist.config.document import Document, read_file
from ascdist.config.loading import build_config
from ascdist.config.schema import Config
from ascdist.errors import InputError
from ascdist.findings import Finding, Kind, Reason, Report, Verdict
from ascdist.result import Result
from ascdist.runner import execute

_SURVIVABLE = (Kind.RACE, Kind.SAME_PIPE_HAZARD, Kind.CACHE_HAZARD, Kind.LEFTOVER_FLAG, Kind.WRONG_RESULT)
"""Errors after which the cores still run to their end."""
_REPORT_BYTES = 256 << 20


@dataclass(frozen=True)
class Replay:
    report: Report
    finding: Finding
    config: Config
    """With the witness as its delays."""

    @property
    def workdir(self) -> str:
        return self.report.workdir if os.path.isdir(self.report.workdir) else os.getcwd()

    def judge(self, result: Result) -> Result:
        """Says whether the fault happened. A witness that no longer fits the kernel makes the run `incomplete`."""
        seen = {finding.identity for finding in result.findings if finding.observed}
        if self.finding.identity in seen:
            return result
        fatal = {finding.identity for finding in self.report.errors if finding.kind not in _SURVIVABLE}
        unmatched = result.ledger.unmatched_delays if self.finding.witness else []
        if seen & fatal:
            result.report.notes.append(f"An earlier fault ended the run before this {self.finding.kind} could happen.")
        elif unmatched:
            rules = ", ".join(f"delays[{number}]" for number in unmatched)
            stale = (
                f"the witness no longer matches the kernel ({rules} matched nothing); launch it again for a new report"
            )
            result.report.unproved.insert(0, Reason(stale))
            result.report.verdict = Verdict.INCOMPLETE
        elif all(finding.kind is not self.finding.kind for finding in result.findings):
            result.report.notes.append(f"The {self.finding.kind} that was replayed is no longer found.")
        return result


def replay(source: Result | Report | str | os.PathLike[str], finding: int | None = None, **overrides: Any) -> Result:
    """Replays a result, a report or a `--json` file. `finding` counts from 0; the default is the first error.

    Keywords override the config's keys, as in `run`.
    """
    plan = plan_replay(source, finding, lambda document: document.overridden(overrides))
    with chdir(plan.workdir):
        return plan.judge(execute(plan.config))


def plan_replay(
    source: Result | Report | str | os.PathLike[str], index: int | None, override: Callable[[Document], Document]
) -> Replay:
    name = "" if isinstance(source, Result | Report) else os.fspath(source)
    report = source.report if isinstance(source, Result) else source if isinstance(source, Report) else _read(name)
    finding = _chosen(report, index)
    if isinstance(source, Result):
        from ascdist.stress.summary import StressResult

        ran = source.config_of(finding) if isinstance(source, StressResult) else source.ledger.config
        document = Document.of(ran)
    else:
        document = Document(finding.sighting.config if finding.sighting else report.config, os.getcwd(), {(): name})
    # With no witness, any timing that mattered (a wrong result under a delay) is the run's own.
    if finding.witness:
        document = document.overridden({"delays": None, "seed": None})
    config = build_config(override(document))
    if finding.witness:
        config = structs.replace(config, delays=(*finding.witness, *config.delays))
    return Replay(report, finding, config)


def _read(file: str) -> Report:
    from ascdist.report.json import parse

    content = read_file(file, _REPORT_BYTES, "a report")
    try:
        return parse(content)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def _chosen(report: Report, index: int | None) -> Finding:
    if not report.findings:
        raise InputError(f"there is nothing to replay: the verdict is {report.verdict}, with no finding")
    if index is None:
        return (report.errors or report.findings)[0]
    if not 0 <= index < len(report.findings):
        raise InputError(f"there is no finding {index}: the report has {len(report.findings)}, counted from 0")
    return report.findings[index]
