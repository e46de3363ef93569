"""The source lines that a report shows: a site's statement, and a fix as a diff."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from textwrap import indent
from typing import Literal, NamedTuple

from ascdist.findings import Edit
from ascdist.source import source_line

_LONGEST_STATEMENT = 6
_LONGEST_CONTEXT = 3
_STRING = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""


class DiffLine(NamedTuple):
    mark: Literal[" ", "+", "-"]
    line: int | None
    """In the file as it stands; None for a new line."""
    text: str


GAP = DiffLine(" ", None, "...")
"""Stands for the lines between two changes."""


def without_comment(file: str, text: str) -> str:
    opener = "#" if file.endswith(".py") else "//"
    return re.sub(f"({_STRING})|{opener}.*", r"\1", text).rstrip()


def statement(file: str, line: int) -> dict[int, str]:
    """The line and those that close its brackets, by number. Empty if the file cannot be read."""
    lines: dict[int, str] = {}
    depth = 0
    for number in range(line, line + _LONGEST_STATEMENT):
        if not (text := source_line(file, number)):
            break
        lines[number] = text
        code = re.sub(_STRING, "", without_comment(file, text))
        depth += code.count("(") + code.count("[") - code.count(")") - code.count("]")
        if depth <= 0:
            break
    return lines


def new_text(edit: Edit) -> str:
    """What an edit writes, indented like the line that it names unless it brings its own indentation."""
    if edit.action == "delete":
        return ""
    anchor = source_line(edit.file, edit.line)
    margin = anchor[: len(anchor) - len(anchor.lstrip())]
    return edit.text if edit.text[:1].isspace() else indent(edit.text, margin)


def diffs(edits: Iterable[Edit], flush_left: bool = False) -> dict[str, list[DiffLine]]:
    """For each file, the changed lines and the lines that they stand next to, in order."""
    files: dict[str, list[DiffLine]] = {}
    last = 0
    ordered = sorted(edits, key=lambda edit: (edit.file, edit.line))
    for (file, line), at_line in groupby(ordered, key=lambda edit: (edit.file, edit.line)):
        rows = files.setdefault(file, [])
        if rows:
            between = range(last + 1, line)
            # Across a long gap, the first line stays: it is what a new wait above it guards.
            shown = between if len(between) <= _LONGEST_CONTEXT else between[:1]
            rows += [DiffLine(" ", number, source_line(file, number)) for number in shown] + [GAP] * (shown != between)
        rows += _hunk(file, line, list(at_line))
        last = line
    return {file: _flush_left(rows) for file, rows in files.items()} if flush_left else files


def _flush_left(rows: list[DiffLine]) -> list[DiffLine]:
    margin = min((len(row.text) - len(row.text.lstrip()) for row in rows if row.text and row is not GAP), default=0)
    return [row if row is GAP else row._replace(text=row.text[margin:]) for row in rows]


def _hunk(file: str, line: int, edits: list[Edit]) -> Iterator[DiffLine]:
    def added(action: str) -> list[DiffLine]:
        texts = (new_text(edit) for edit in edits if edit.action == action)
        return [DiffLine("+", None, row) for text in texts for row in text.splitlines()]

    removed = any(edit.action in ("replace", "delete") for edit in edits)
    yield from added("insert-before")
    yield DiffLine("-" if removed else " ", line, source_line(file, line))
    yield from added("replace")
    yield from added("insert-after")
