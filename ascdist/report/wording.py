"""The phrases that every format shares, so that a finding reads alike wherever it is shown."""

import os
import re
from collections.abc import Iterable
from itertools import groupby

from ascdist.findings import Finding, Report, Site, Stats, Verdict

# C0 and C1 controls, line separators, bidirectional overrides, and what XML or UTF-8 cannot carry.
_HARMFUL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_CORE = re.compile(r"(aic|aiv)(\d+)(?:\.([01]))?")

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


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def fold_cores(names: Iterable[str]) -> str:
    """`aiv0.0 to aiv31.1` is every AIV between the two; `aiv0.1, aiv1.1, ..., aiv31.1` is one of each block."""
    matches = {name: _CORE.fullmatch(name) for name in names}
    cores = sorted((match[1], int(match[2]), int(match[3] or 0), name) for name, match in matches.items() if match)
    parts = []
    for _, group in groupby(cores, key=lambda core: core[0]):
        members = list(group)
        width = len({sub_block for _, _, sub_block, _ in members})
        ranks = [(block * width + sub_block % width, name) for _, block, sub_block, name in members]
        for _, run in groupby(enumerate(ranks), key=lambda entry: entry[1][0] - entry[0]):
            run_names = [name for _, (_, name) in run]
            if len(run_names) < 4:
                parts += run_names
            elif width == 1 and "." in run_names[0]:
                parts += [*run_names[:2], "...", run_names[-1]]
            else:
                parts.append(f"{run_names[0]} to {run_names[-1]}")
    return ", ".join(parts + [name for name, match in matches.items() if not match])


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
    if finding.observed:
        parts = ["happened in this run"]
    else:
        parts = ["did not happen in this run, but another legal schedule has it"] if finding.witness else []
    if len(finding.cores) > 1:
        parts.append(f"found on {len(finding.cores):,} cores: {fold_cores(finding.cores)}")
    return list(filter(None, (*finding.notes, "; ".join(parts))))


def fix_title(finding: Finding) -> str:
    return "fix (checked)" if finding.fix_checked else "fix"


def meaning(report: Report) -> str:
    """What follows the verdict's name."""
    errors = len(report.errors)
    warnings = len(report.findings) - errors
    warned = counted(warnings, "warning") if warnings else ""
    if report.verdict is Verdict.FAILED:
        return ", ".join(filter(None, (counted(errors, "error"), warned)))
    return _MEANINGS[report.verdict] + (warned and f" ({warned})")


def totals(stats: Stats) -> list[str]:
    return [
        counted(stats.launches, "launch", "launches"),
        counted(stats.instructions, "instruction"),
        counted(stats.arrives, "arrive"),
        counted(stats.processes, "process", "processes") if stats.processes else "inline",
        f"{stats.seconds:.2f} s",
    ]


def setting(report: Report) -> list[str]:
    """The chip and the seed, where the run had them."""
    chip = report.config.get("chip")
    return [f"chip {chip}"] * (chip is not None) + [f"seed {report.seed}"] * (report.seed is not None)
