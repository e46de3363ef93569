"""The phrases that every format shares, so that a finding reads alike wherever it is shown."""

import os
import re

from ascdist.findings import Finding, Report, Sighting, Site, Verdict
from ascdist.phrases import counted, fold_cores

# C0 and C1 controls, line separators, bidirectional overrides, and what XML or UTF-8 cannot carry.
_HARMFUL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")

_MEANINGS = {
    Verdict.PROVED: "for these inputs, no legal schedule has an error",
    Verdict.PASSED: "no error was found, but some schedules are not covered",
    Verdict.INCOMPLETE: "no error was found, but the run did not finish",
}


def harmless(text: str) -> str:
    """Spells out the characters that could drive a terminal or disguise a line. Newlines and tabs stay."""
    return _HARMFUL.sub(lambda found: ascii(found[0])[1:-1], text)


def short_path(file: str) -> str:
    """Relative to the working directory, if it lies below it."""
    return file.removeprefix(os.path.join(os.getcwd(), ""))


def place(file: str, line: int) -> str:
    return f"{short_path(file)}:{line}" if line else short_path(file)


def actor(site: Site) -> str:
    """Who is at a site, such as `aiv0.1 MTE3 (iteration 2)`."""
    details = [
        f"iteration {site.iteration}" if site.iteration else "",
        f"launch {site.launch}" if site.launch is not None and site.physical else "",
        f"physical {site.physical}" if site.physical else "",
    ]
    detail = ", ".join(filter(None, details))
    return " ".join(filter(None, (site.core, site.pipe, detail and f"({detail})")))


def caption(site: Site) -> str:
    return ": ".join(filter(None, (actor(site), site.label)))


def remarks(finding: Finding) -> list[str]:
    """A finding's notes, then whether this run hit the fault and where else it occurs."""
    parts = list(finding.notes)
    if finding.sighting:
        parts.append(_sighted(finding.sighting))
    elif finding.witness and finding.observed:
        parts.append("this depends on timing, and happened in this run")
    elif finding.witness:
        parts.append("not hit in this run, but possible in another")
    named = [site.core for site in finding.sites if site.core]
    cores = dict.fromkeys(named + finding.cores)
    if len(cores) > max(len(set(named)), 1):
        parts.append(f"{len(cores):,} cores are involved: {fold_cores(cores)}")
    return parts


def _sighted(sighting: Sighting) -> str:
    found = f"found in {counted(sighting.runs, 'run')}"
    if sighting.point:
        point = ", ".join(f"{key}={value}" for key, value in sighting.point.items())
        found += f" at {counted(sighting.points, 'point')}, the smallest being {point}"
    return f"{found}; it really happened in {sighting.observed_runs:,} of those runs"


def fix_title(finding: Finding) -> str:
    return "fix (checked)" if finding.fix_checked else "fix"


def commands(finding: Finding, replay: str | None) -> dict[str, str]:
    """The shell commands that repeat a stress run's finding, and that make a finding really happen."""
    repeat = finding.sighting and finding.sighting.command
    both = {"repeat": None if repeat == replay else repeat, "replay": replay}
    return {title: command for title, command in both.items() if command}


def meaning(report: Report) -> str:
    """What follows the verdict's name."""
    errors = len(report.errors)
    warnings = len(report.findings) - errors
    warned = counted(warnings, "warning") if warnings else ""
    if report.verdict is Verdict.FAILED:
        return ", ".join(filter(None, (counted(errors, "error"), warned)))
    return _MEANINGS[report.verdict] + (warned and f" ({warned})")


def totals(report: Report) -> list[str]:
    """How the run was set up, and how big it was."""
    stats, stress = report.stats, report.stress
    parts: list[object]
    if stress:
        parts = [
            f"{counted(stress.runs, 'run')} at {counted(stress.points, 'point')}",
            stress.failed_runs and f"{stress.failed_runs:,} failed at {counted(stress.failed_points, 'point')}",
            stress.arrive_orders and counted(stress.arrive_orders, "order") + " of arrives",
            counted(stats.instructions, "instruction"),
        ]
    else:
        parts = [
            report.config.get("chip") and f"chip {report.config['chip']}",
            report.seed is not None and f"seed {report.seed}",
            counted(stats.launches, "launch", "launches"),
            counted(stats.instructions, "instruction"),
            stats.arrives and counted(stats.arrives, "arrive"),
            stats.processes > 1 and counted(stats.processes, "process", "processes"),
        ]
    return [str(part) for part in (*parts, f"{stats.seconds:.2f} s") if part]


def run_notes(report: Report) -> list[str]:
    stress = report.stress
    if stress and stress.stopped:
        return [*report.notes, f"Stopped after {stress.runs:,} of {stress.planned_runs:,} runs: {stress.stopped}"]
    return report.notes
