"""Which of a file's loops a value from memory could end, and so may poll."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ascdist.outline import LAZY_SEARCH, Statement, statements_in

_NAME = re.compile(r"[A-Za-z_][\w.]*")
_CALL = re.compile(r"(\w+)\s*(?:<[\w:, *]*>)?\(")
_LOAD = re.compile(r"\w\s*\[|(?:^|[^\w\s)\]*])\s*\*(?!\*)")
_ASSIGNMENT = re.compile(r"([\w.]+)(?::\s*[\w.]+)?\s*([-+*/|&^:]|//|<<|>>)?=(?!=)")
_INCREMENT = re.compile(r"([\w.]+)(?:\+\+|--)|(?:\+\+|--)([\w.]+)")
_CONNECTIVE = re.compile(r"&&|\|\||\band\b|\bor\b")
_ARITHMETIC = {
    "min",
    "max",
    "len",
    "int",
    "float",
    "range",
    "static_range",
    "static_cast",
    "sizeof",
    "and",
    "or",
    "not",
}
_SCALAR_READS = {"get_value", "GetValue"}
_PRIMING_STATEMENTS = 6


class Loop(NamedTuple):
    """A loop that a value from memory could end."""

    file: str
    spans: tuple[tuple[int, int], ...]
    """Its first and last line, and those of the statements that make its first try before it begins."""
    only_reads: bool
    """It calls nothing that could discard a line of the scalar cache."""


@lru_cache(maxsize=256)
def loops_in(file: str, text: str) -> tuple[Loop, ...]:
    if not text:
        return (Loop(file, ((0, 1 << 30),), only_reads=False),)
    loops = []
    for parent in Statement("", "", (0, 0), statements_in(file, text)).walk():
        for position, statement in enumerate(parent.body):
            if LAZY_SEARCH.search(statement.text):
                loops.append(Loop(file, (statement.lines,), only_reads=False))
            elif statement.kind == "loop" and _can_end_on_a_value(statement):
                before = parent.body[max(position - _PRIMING_STATEMENTS, 0) : position]
                calls = {call for inner in statement.walk() for call in _calls(f"{inner.text};{inner.step}")}
                loops.append(Loop(file, (statement.lines, *_priming(statement, before)), calls <= _SCALAR_READS))
    return tuple(loops)


def _can_end_on_a_value(loop: Statement) -> bool:
    """It cannot if each way out compares a count of its trips with something that it leaves alone."""
    if loop.text in ("0", "false"):
        return False
    counters, carried = _changed_names(loop)

    def is_counted(test: str) -> bool:
        terms = [set(_NAME.findall(term)) for term in _CONNECTIVE.split(test)]
        return not _loads(test) and all(names & counters and not names & carried for names in terms)

    def leaves(statement: Statement, words: str, guarded: bool) -> bool:
        if statement.kind == "loop":
            words, guarded = "return|goto", guarded or _can_end_on_a_value(statement)
        elif statement.body:
            guarded = guarded or not is_counted(statement.text)
        else:
            return guarded and bool(re.match(rf"({words})\b", statement.text))
        return any(leaves(inner, words, guarded) for inner in statement.body)

    retries = (s for s in loop.walk() if s.kind == "if" and any(_carries(inner, s.text) for inner in s.body))
    exits = (leaves(statement, "break|return|goto", _can_skip(loop)) for statement in loop.body)
    return not is_counted(loop.text) or any(exits) or any(retries)


def _can_skip(loop: Statement) -> bool:
    return any(statement.text == "continue" for statement in loop.walk())


def _changed_names(loop: Statement) -> tuple[set[str], set[str]]:
    """The names that a loop assigns: those that only count its trips, and those that may carry a value from memory."""
    can_skip = _can_skip(loop)
    always = [loop.step, *(s.text for s in loop.body if not s.body and not can_skip)]
    sometimes = [s.text for top in loop.body if top.body or can_skip for s in top.walk()]
    carried = {name for text in sometimes for name, _ in _assignments(text)}
    assignments = [assignment for text in (loop.text, *always) for assignment in _assignments(text)]
    for _ in assignments:
        carried |= {name for name, value in assignments if _loads(value) or carried & set(_NAME.findall(value))}
    stepped = {name for name, value in assignments if name in _NAME.findall(value)}
    derived = {name for name, value in assignments if stepped & set(_NAME.findall(value))}
    return derived - carried, carried


def _priming(loop: Statement, before: tuple[Statement, ...]) -> Iterator[tuple[int, int]]:
    """The statements before a loop that it repeats, or that load a name which it tests and loads again."""
    inside = [statement.text for statement in loop.walk()]
    tests = " ".join(statement.text for statement in loop.walk() if statement.kind)
    reloaded = " ".join(_changed_names(loop)[1] & set(_NAME.findall(tests)))
    return (s.lines for s in before if not s.body and (s.text in inside or _carries(s, reloaded)))


def _carries(statement: Statement, test: str) -> bool:
    """Whether it loads a name that the test has."""
    return any(_loads(value) and name in _NAME.findall(test) for name, value in _assignments(statement.text))


def _assignments(text: str) -> Iterator[tuple[str, str]]:
    for found in _ASSIGNMENT.finditer(text):
        yield found[1], text[found.end() :] + (f" + {found[1]}" if found[2] else "")
    for names in _INCREMENT.findall(text):
        yield max(names), max(names)


def _calls(text: str) -> set[str]:
    return set(_CALL.findall(text)) - _ARITHMETIC


def _loads(text: str) -> bool:
    return bool(_calls(text) or _LOAD.search(text))
