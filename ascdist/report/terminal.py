"""The report for a terminal, in the manner of rustc's diagnostics. A clean run is two lines."""

import linecache
import os
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any, TextIO

from ascdist.findings import Finding, Frame, Report, Severity, Site, Verdict
from ascdist.phrases import counted
from ascdist.report import wording
from ascdist.report.excerpts import GAP, diffs, statement, without_comment
from ascdist.source import source_line

ReplayCommand = Callable[[int], str | None]
"""From a finding's index to the command that replays it, if there is one."""

Span = tuple[str, str]
"""Text and the name of its style."""
Line = list[Span]

_STYLES: dict[str, dict[str, Any]] = {
    "strong": {"bold": True},
    "faint": {"dim": True},
    "margin": {"fg": "bright_blue", "bold": True},
    "help": {"fg": "cyan", "bold": True},
    "+": {"fg": "green"},
    "-": {"fg": "red"},
    Severity.ERROR: {"fg": "red", "bold": True},
    Severity.WARNING: {"fg": "yellow", "bold": True},
    Verdict.PROVED: {"fg": "green", "bold": True},
    Verdict.PASSED: {"fg": "cyan", "bold": True},
    Verdict.FAILED: {"fg": "red", "bold": True},
    Verdict.INCOMPLETE: {"fg": "yellow", "bold": True},
}
_UNLIMITED = sys.maxsize
_CAPTION_BESIDE = 110
"""A caption that would end beyond this column goes below its underline."""
_MOST_CALLERS = 4
_MOST_CAPTIONS = 6
_MOST_REASONS = 10


def print_report(report: Report, file: TextIO | None = None, replay_command: ReplayCommand | None = None) -> None:
    """On a terminal, in colour and wrapped to its width; anywhere else, plain and unwrapped."""
    file = file or sys.stdout
    on_terminal = file.isatty()
    width = max(shutil.get_terminal_size().columns, 60) if on_terminal else _UNLIMITED
    coloured = on_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    text = _joined(_report(report, replay_command, width), coloured)
    encoding = file.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=file, flush=True)


def plain_text(report: Report, replay_command: ReplayCommand | None = None) -> str:
    return _joined(_report(report, replay_command, _UNLIMITED), coloured=False)


def finding_text(finding: Finding) -> str:
    return _joined(_Diagnostic(finding, _UNLIMITED).lines(None), coloured=False)


def _joined(lines: Iterable[Line], coloured: bool) -> str:
    paint = _painted if coloured else lambda text, style: text
    return "\n".join("".join(paint(_one_line(text), style) for text, style in line).rstrip() for line in lines)


def _one_line(text: str) -> str:
    return wording.harmless(text).replace("\n", "\\n").expandtabs(4)


def _painted(text: str, style: str) -> str:
    import click

    inked = text.rstrip()
    return click.style(inked, **_STYLES[style]) + text[len(inked) :] if inked and style in _STYLES else text


def _columns(text: str) -> int:
    shown = _one_line(text)
    if shown.isascii():
        return len(shown)
    from rich.cells import cell_len

    return cell_len(shown)


def _paragraph(lead: Line, text: str, width: int, style: str = "", hang: Line | None = None) -> Iterator[Line]:
    """Text after a lead, with its further lines hung below its first."""
    margin = sum(len(part) for part, _ in lead)
    for given in wording.harmless(text).split("\n"):
        rows = textwrap.wrap(given, max(width - margin, 30), break_long_words=False, break_on_hyphens=False)
        for row in rows or [""]:
            yield [*lead, (row, style)]
            lead = hang or [(" " * margin, "")]


def _report(report: Report, replay_command: ReplayCommand | None, width: int) -> Iterator[Line]:
    linecache.checkcache()
    for index, finding in enumerate(report.findings):
        yield from _Diagnostic(finding, width).lines(replay_command(index) if replay_command else None)
        yield []
    # Once a run has failed, what keeps it from a proof is beside the point.
    if report.verdict is not Verdict.FAILED and report.unproved:
        yield from _reasons(report, width)
    for note in wording.run_notes(report):
        yield from _paragraph([("note", "strong"), (": ", "")], note, width)
    yield [(report.verdict, report.verdict), (f": {wording.meaning(report)}", "strong")]
    yield [("  " + ", ".join(wording.totals(report)), "faint")]
    if report.findings:
        yield [(f"  For the rule and an example, run `ascdist explain {report.findings[0].kind}`.", "faint")]


def _reasons(report: Report, width: int) -> Iterator[Line]:
    shown = {(site.file, site.line) for finding in report.findings for site in finding.sites[:1]}
    for rank, reason in enumerate(report.unproved[:_MOST_REASONS]):
        title = "stopped" if rank == 0 and report.verdict is Verdict.INCOMPLETE else "not proved"
        yield from _paragraph([(title, report.verdict), (": ", "strong")], reason.reason, width, "strong")
        margin = _Margin([reason.line], width)
        if reason.file and (reason.file, reason.line) in shown:
            yield margin.heading("-->", wording.place(reason.file, reason.line))
        elif reason.file or reason.core:
            yield from margin.sites([Site(file=reason.file, line=reason.line, core=reason.core)], report.verdict)
        yield []
    if (more := len(report.unproved) - _MOST_REASONS) > 0:
        yield [(f"... and {counted(more, 'more reason')}; --json lists them all", "")]


class _Margin:
    """Draws source lines beside one column of line numbers."""

    def __init__(self, numbers: Iterable[int], width: int) -> None:
        # A statement may run on for a few lines, into one more digit.
        self.blank = " " * max(len(str(max(numbers, default=0) + 5)), 2)
        self.width = width

    def bar(self, number: int | None = None) -> Span:
        return f"{number or '':>{len(self.blank)}} | ", "margin"

    def heading(self, arrow: str, text: str) -> Line:
        return [(f"{self.blank}{arrow} ", "margin"), (text, "")]

    def remark(self, title: str, text: str, style: str = "strong", wrapped: bool = True) -> Iterator[Line]:
        lead = [(f"{self.blank} = ", "margin"), (title, style), (": ", "")]
        return _paragraph(lead, text, self.width if wrapped else _UNLIMITED)

    def sites(self, sites: list[Site], style: str) -> Iterator[Line]:
        """Sites that follow each other at one place share its source line. The first is the primary one."""
        groups = groupby(sites, key=lambda site: (site.file, site.line, site.stack))
        for rank, ((file, line, stack), group) in enumerate(groups):
            captions = list(dict.fromkeys(filter(None, map(wording.caption, group))))
            if len(captions) > _MOST_CAPTIONS:
                captions[_MOST_CAPTIONS - 1 :] = [f"... and {len(captions) - _MOST_CAPTIONS + 1} more"]
            if file:
                yield self.heading(":::" if rank else "-->", wording.place(file, line))
            mark, ink = ("-", "margin") if rank else ("^", style)
            yield from self._underlined(file, line, captions, mark, ink)
            yield from self._callers(stack)

    def _underlined(self, file: str, line: int, captions: list[str], mark: str, style: str) -> Iterator[Line]:
        start = end = 0
        if source := statement(file, line):
            start = min(_columns(text) - _columns(text.lstrip()) for text in source.values())
            end = max(_columns(without_comment(file, text)) for text in source.values())
            yield [self.bar()]
            yield from ([self.bar(number), (text, "")] for number, text in source.items())
            underline = [self.bar(), (" " * start + mark * (end - start), style)]
            if len(captions) == 1 and len(self.blank) + end + len(captions[0]) + 4 <= min(self.width, _CAPTION_BESIDE):
                yield [*underline, (" " + captions[0], style)]
                return
            yield underline
        lead = [self.bar(), (" " * start, "")]
        for caption in captions:
            yield from _paragraph(lead, caption, self.width, style, hang=[*lead, ("  ", "")])

    def _callers(self, stack: list[Frame]) -> Iterator[Line]:
        for frame in stack[:_MOST_CALLERS]:
            called = f"called from {wording.place(frame.file, frame.line)}"
            text = source_line(frame.file, frame.line).strip()
            yield [self.bar(), (called + (text and ": "), "faint"), (text, "")]
        if len(stack) > _MOST_CALLERS:
            yield [self.bar(), (f"... and {counted(len(stack) - _MOST_CALLERS, 'more caller')}", "faint")]
        yield [self.bar()]


class _Diagnostic(_Margin):
    def __init__(self, finding: Finding, width: int) -> None:
        super().__init__([site.line for site in finding.sites] + [edit.line for edit in finding.edits], width)
        self.finding = finding

    def lines(self, replay: str | None) -> Iterator[Line]:
        finding = self.finding
        title = [(f"{finding.severity}[{finding.kind}]", finding.severity), (": ", "strong")]
        yield from _paragraph(title, finding.message, self.width, "strong")
        yield from self.sites(finding.sites, finding.severity)
        for note in wording.remarks(finding):
            yield from self.remark("note", note)
        if finding.fix or finding.edits:
            yield from self.remark(wording.fix_title(finding), finding.fix or "make this change", "help")
        yield from self._diff()
        for name, command in wording.commands(finding, replay).items():
            yield from self.remark(name, command, "help", wrapped=False)

    def _diff(self) -> Iterator[Line]:
        for file, rows in diffs(self.finding.edits).items():
            yield self.heading(":::", wording.short_path(file))
            yield [self.bar()]
            for row in rows:
                mark, line, text = row
                if row is GAP:
                    yield [(text, "margin")]
                elif mark == " ":
                    yield [self.bar(line), (text, "")]
                else:
                    yield [(f"{line or '':>{len(self.blank)}} ", "margin"), (f"{mark} {text}", mark)]
            yield [self.bar()]
