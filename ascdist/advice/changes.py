"""A change in its two forms: as edits of the source, and as what those edits do to the record."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from ascdist.advice.program import Passes, Run
from ascdist.advice.statements import Block, Gap, Shape, Statement
from ascdist.analysis.trace import Numbers
from ascdist.findings import Edit
from ascdist.record import Op
from ascdist.source import source_line, source_lines

_HAS_EFFECT = re.compile(r"^\s*#|\bwhile\b|:=|\b(?!range|len|if|for|constexpr|\w*(?:is_ai.|[gG]et_?[bBsS]\w+))\w+\s*\(")
SIDE_EFFECT = re.compile(r"\+\+|--|:=|[-+^*/%|&]=")


class Addition(NamedTuple):
    run: Run
    gap: Gap
    passes: Passes
    op: Op


class Rewrite(NamedTuple):
    run: Run
    indices: Numbers
    op: Op | None
    """None removes them."""


@dataclass(frozen=True, eq=False)
class Change:
    sentence: str = ""
    inserted: tuple[tuple[Gap, tuple[str, ...]], ...] = ()
    replaced: tuple[tuple[Statement, str | None], ...] = ()
    """None deletes the statement."""
    additions: tuple[Addition, ...] = ()
    rewrites: tuple[Rewrite, ...] = ()
    batched: frozenset[int] = frozenset()
    """The launches that get batch mode."""
    is_blunt: bool = False
    """It stalls far more than it has to, so it is a last resort."""

    def __add__(self, other: "Change") -> "Change":
        return Change(
            f"{self.sentence} {other.sentence}".strip(),
            self.inserted + other.inserted,
            self.replaced + other.replaced,
            self.additions + other.additions,
            self.rewrites + other.rewrites,
            self.batched | other.batched,
            self.is_blunt or other.is_blunt,
        )

    def saying(self, sentence: str) -> "Change":
        return replace(self, sentence=sentence[:1].upper() + sentence[1:])

    @property
    def identity(self) -> object:
        return self.inserted, self.replaced, self.batched

    @property
    def is_coherent(self) -> bool:
        """No statement is changed twice, and no line goes into one that is deleted."""
        gone = [inner for statement, _ in self.replaced for inner in statement.walk()]
        return len(set(gone)) == len(gone) and not any(gap.block.owner in gone for gap, _ in self.inserted)

    def edits(self, beside: "Change | None" = None) -> list[Edit]:
        """They stay valid code if the change `beside` is made as well."""
        replaced = _without_empty_blocks(self, beside or Change())
        inserted: dict[Gap, list[str]] = {}
        # Lines that follow one line go in from the innermost block outwards.
        for gap, lines in sorted(self.inserted, key=lambda entry: -_depth(entry[0].block)):
            inserted[gap] = _joined(inserted.get(gap, []), list(lines))
        for gap in [gap for gap in inserted if gap.previous and replaced.get(gap.previous, "") is None]:
            replaced[gap.block.statements[gap.at - 1]] = "\n".join(inserted.pop(gap))
        edits = [_insertion(gap, lines) for gap, lines in inserted.items()]
        edits += [edit for statement, text in replaced.items() for edit in _replacement(statement, text)]
        return sorted(edits, key=lambda edit: (edit.file, edit.line))


def _joined(lines: list[str], more: list[str]) -> list[str]:
    """Lines under one condition share it."""
    heads = [line for line in lines if not line.startswith((" ", "}"))]
    if heads and heads[-1] == more[0] and more[0].startswith("if "):
        return lines[: -1 if lines[-1] == "}" else None] + more[1:]
    return lines + more


def _depth(block: Block) -> int:
    return 1 + _depth(block.owner.block) if block.owner else 0


def _indented(lines: list[str], like: Statement) -> str:
    rows = source_lines(like.block.file)[like.first - 1 :]
    row = next(row for row in rows if not row.lstrip().startswith("#"))
    margin = row[: len(row) - len(row.lstrip())]
    return "\n".join(margin + (line.replace("    ", "\t") if "\t" in margin else line) for line in lines)


def _insertion(gap: Gap, lines: list[str]) -> Edit:
    if gap.previous:
        return Edit("insert-after", gap.block.file, gap.previous.last, _indented(lines, gap.previous))
    first = gap.block.statements[0]
    return Edit("insert-before", gap.block.file, first.first, _indented(lines, first))


def _replacement(statement: Statement, text: str | None) -> Iterator[Edit]:
    file, first = statement.block.file, statement.first
    if text is not None:
        _, found, comment = source_line(file, first).partition(statement.text)
        ending = comment if found and not statement.arms else ""
        yield Edit("replace", file, first, _indented(text.splitlines(), statement) + ending)
    yield from (Edit("delete", file, line) for line in range(first + (text is not None), statement.last + 1))


def _without_empty_blocks(change: Change, beside: Change) -> dict[Statement, str | None]:
    """A branch or loop that is left with nothing goes too, or else keeps an empty statement."""
    replaced = dict(change.replaced)
    also_gone = {statement for statement, text in _without_own(beside).items() if text is None}
    filled = {gap.block for gap, _ in change.inserted}
    pending = [statement for statement, text in replaced.items() if text is None]
    while pending:
        statement = pending.pop()
        block, owner = statement.block, statement.block.owner
        members = [member for member in block.statements if member.shape is not Shape.END]
        own = [member for member in members if replaced.get(member, "") is None]
        if block in filled or not own or not also_gone.union(own).issuperset(members):
            continue
        if (
            owner
            and own == members
            and is_only_control(owner)
            and all(g.block is not block for g, _ in beside.inserted)
        ):
            for member in members:
                del replaced[member]
            replaced[owner] = None
            pending.append(owner)
        elif block.file.endswith(".py") or not block.takes_lines:
            replaced[statement] = "pass" if block.file.endswith(".py") else "{}"
    return replaced


def _without_own(change: Change) -> dict[Statement, str | None]:
    return _without_empty_blocks(change, Change()) if change.replaced else {}


def is_only_control(statement: Statement) -> bool:
    """Whether a branch or loop does nothing but decide how often its one block runs."""
    head = statement.text
    has_effect = _HAS_EFFECT.search(head) or (statement.shape is not Shape.LOOP and SIDE_EFFECT.search(head))
    return len(statement.arms) == 1 and statement.is_alone and not has_effect
