"""What ascdist reads from the user's source: file names in rules, names of buffers, and loops that may poll."""

import ast
import linecache
import os
import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from ascdist.findings import Frame

_DECLARATION = re.compile(r"\s*(?:(?:[^=(]*[\s>*&])?([\w.]+)\s*=(?!=)|[\w:]+<[^=(]*>\s+(\w+)\s*[({])")
_CALL_STATEMENT = re.compile(r"\s*[\w.:]+(<[^()]*>)?\(")
_INNERMOST_BRACKETS = re.compile(r"\[[^][]*\]|(?<=\w)\((?=[^()]*,)[^()]*\)")
_PLAIN_ARGUMENT = re.compile(r"\s*([A-Za-z_][\w.]*(?:\(\w*\))?)\0*\s*")
_C_NOISE = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""", re.DOTALL)
_C_DIRECTIVE = re.compile(r"^[ \t]*#(?:.*\\\n)*.*", re.MULTILINE)
_C_PREFIX = r"(?:[\s;]|case\b[^;{]*?(?<!:):(?!:)|\w+:(?!:)|_Pragma\([^)]*\))*+"
_C_STATEMENT = re.compile(_C_PREFIX + r"(?:(if|while|for)\b(?:\s*constexpr)?\s*(?=\()|(do|else)\b|(?=.))")
_ATOMIC_STATEMENT = re.compile(r"\s*(?:\(void\)\s*|_ = )?[\w.:]*atomic\w*(<[^()]*>)?\(", re.IGNORECASE)
_NAME = re.compile(r"[A-Za-z_][\w.]*")
_CALL = re.compile(r"(\w+)\s*(?:<[\w:, *]*>)?\(")
_LOAD = re.compile(r"\w\s*\[|(?:^|[^\w\s)\]*])\s*\*(?!\*)")
_ASSIGNMENT = re.compile(r"([\w.]+)(?::\s*[\w.]+)?\s*([-+*/|&^:]|//|<<|>>)?=(?!=)")
_INCREMENT = re.compile(r"([\w.]+)(?:\+\+|--)|(?:\+\+|--)([\w.]+)")
_CONNECTIVE = re.compile(r"&&|\|\||\band\b|\bor\b")
_LAZY_SEARCH = re.compile(r"\b(any|all|next)\((?!\[).* for |\biter\(.*,|\b(take|drop)while\(", re.DOTALL)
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


def source_lines(file: str) -> list[str]:
    """Empty if the file cannot be read. linecache alone gives up on a file with one comment in GBK."""
    if not linecache.getlines(file):
        with suppress(OSError), open(file, encoding="utf-8-sig", errors="replace") as stream:
            status = os.fstat(stream.fileno())
            lines = [line.removesuffix("\n") + "\n" for line in stream]
            linecache.cache[file] = status.st_size, status.st_mtime, lines, file
    return linecache.getlines(file)


def source_line(file: str, line: int) -> str:
    """Without its line break. Empty if there is no such line."""
    lines = source_lines(file)
    return lines[line - 1].rstrip() if 1 <= line <= len(lines) else ""


def is_same_file(written: str, path: str) -> bool:
    """Whether a rule's `file`, which may be only the end of a path, names this one."""
    return path == written or path.endswith("/" + written.removeprefix("./"))


def assigned_name(frame: Frame) -> str:
    """The variable that a line declares or assigns, if it plainly has one."""
    found = _DECLARATION.match(source_line(frame.file, frame.line))
    return (found[1] or found[2]) if found else ""


def argument_name(frame: Frame, position: int) -> str:
    """What the call that a statement consists of names as one of its arguments, without any offset."""
    text = "".join(source_lines(frame.file)[frame.line - 1 : frame.line + 5])
    if not (call := _CALL_STATEMENT.match(text)):
        return ""
    arguments = text[call.end() : _end_of_statement(text, call.end() - 1) - 1]
    while (flat := _INNERMOST_BRACKETS.sub("\0", arguments)) != arguments:
        arguments = flat
    found = _PLAIN_ARGUMENT.fullmatch("".join(arguments.split(",")[position : position + 1]))
    return found[1] if found else ""


def discards_result(frame: Frame) -> bool:
    """Whether this line calls an atomic as a statement of its own."""
    before = source_line(frame.file, frame.line - 1)
    is_call = _ATOMIC_STATEMENT.match(source_line(frame.file, frame.line))
    return bool(is_call) and not before.endswith(("=", "(", ","))


class Loop(NamedTuple):
    """A loop that a value from memory could end."""

    file: str
    spans: tuple[tuple[int, int], ...]
    """Its first and last line, and those of the statements that make its first try before it begins."""
    only_reads: bool
    """It calls nothing that could discard a line of the scalar cache."""


def conditional_loops(stack: tuple[Frame, ...]) -> set[Loop]:
    """The loops around a call that a value from memory could end.

    A poll that succeeds at its first try looks like any other read, so only the source can tell them apart.
    """
    return {
        loop
        for frame in stack
        for loop in _loops_in(frame.file, "".join(source_lines(frame.file)))
        if any(first <= frame.line <= last for first, last in loop.spans)
    }


class _Statement(NamedTuple):
    """A statement of either language."""

    kind: str
    """`loop`, `if`, or empty."""
    text: str
    """The test of a loop or an `if`; otherwise all that comes before its body."""
    lines: tuple[int, int]
    body: tuple["_Statement", ...] = ()
    step: str = ""
    """What a loop does on each trip, even after `continue`."""

    def walk(self) -> Iterator["_Statement"]:
        yield self
        for inner in self.body:
            yield from inner.walk()


@lru_cache(maxsize=256)
def _loops_in(file: str, text: str) -> tuple[Loop, ...]:
    if not text:
        return (Loop(file, ((0, 1 << 30),), only_reads=False),)
    statements = _parse_python(text) if file.endswith(".py") or file.startswith("<") else _parse_c(text)
    loops = []
    for parent in _Statement("", "", (0, 0), statements).walk():
        for position, statement in enumerate(parent.body):
            if _LAZY_SEARCH.search(statement.text):
                loops.append(Loop(file, (statement.lines,), only_reads=False))
            elif statement.kind == "loop" and _can_end_on_a_value(statement):
                before = parent.body[max(position - _PRIMING_STATEMENTS, 0) : position]
                calls = {call for inner in statement.walk() for call in _calls(f"{inner.text};{inner.step}")}
                loops.append(Loop(file, (statement.lines, *_priming(statement, before)), calls <= _SCALAR_READS))
    return tuple(loops)


def _can_end_on_a_value(loop: _Statement) -> bool:
    """It cannot if each way out compares a count of its trips with something that it leaves alone."""
    if loop.text in ("0", "false"):
        return False
    counters, carried = _changed_names(loop)

    def is_counted(test: str) -> bool:
        terms = [set(_NAME.findall(term)) for term in _CONNECTIVE.split(test)]
        return not _loads(test) and all(names & counters and not names & carried for names in terms)

    def leaves(statement: _Statement, words: str, guarded: bool) -> bool:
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


def _can_skip(loop: _Statement) -> bool:
    return any(statement.text == "continue" for statement in loop.walk())


def _changed_names(loop: _Statement) -> tuple[set[str], set[str]]:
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


def _priming(loop: _Statement, before: tuple[_Statement, ...]) -> Iterator[tuple[int, int]]:
    """The statements before a loop that it repeats, or that load a name which it tests and loads again."""
    inside = [statement.text for statement in loop.walk()]
    tests = " ".join(statement.text for statement in loop.walk() if statement.kind)
    reloaded = " ".join(_changed_names(loop)[1] & set(_NAME.findall(tests)))
    return (s.lines for s in before if not s.body and (s.text in inside or _carries(s, reloaded)))


def _carries(statement: _Statement, test: str) -> bool:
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


def _parse_python(text: str) -> tuple[_Statement, ...]:
    def convert(node: ast.AST) -> _Statement:
        inner = [n for n in ast.iter_child_nodes(node) if isinstance(n, ast.stmt | ast.ExceptHandler | ast.match_case)]
        body, lines = tuple(map(convert, inner)), (getattr(node, "lineno", 0), getattr(node, "end_lineno", 0))
        if isinstance(node, ast.While | ast.If):
            return _Statement("if" if isinstance(node, ast.If) else "loop", ast.unparse(node.test), lines, body)
        if not isinstance(node, ast.For):
            return _Statement("", "" if body else ast.unparse(node), lines, body)
        source, target = ast.unparse(node.iter), ast.unparse(node.target)
        counter = target if "range(" in source and " for " not in source else "trips"
        return _Statement("loop", source if _LAZY_SEARCH.search(source) else counter, lines, body, f"{counter} += 1")

    try:
        return convert(ast.parse(text)).body
    except SyntaxError:
        return ()


def without_c_noise(text: str) -> str:
    """Blanks comments and literals, and keeps every other character in its place."""
    return _C_NOISE.sub(_blanked, text)


def _blanked(found: re.Match[str]) -> str:
    return re.sub(r"[^\n]", " ", found[0])


def _parse_c(text: str) -> tuple[_Statement, ...]:
    code = _C_DIRECTIVE.sub(_blanked, without_c_noise(text))
    breaks = [found.start() for found in re.finditer("\n", code)]

    def between(start: int, end: int) -> str:
        return " ".join(code[start:end].replace("->", ".").split()).rstrip("; ")

    def block(start: int, end: int) -> tuple[_Statement, ...]:
        statements = []
        while (found := _C_STATEMENT.match(code, start, end)) and found.end() < end:
            statement, start = parse(found, end)
            statements.append(statement)
        return tuple(statements)

    def branch(start: int, limit: int) -> tuple[tuple[_Statement, ...], int]:
        found = _C_STATEMENT.match(code, start, limit)
        if not found or ";" in found[0]:
            return (), _end_of_statement(code, start)
        statement, end = parse(found, limit)
        return (statement,) if statement.kind or statement.text else statement.body, end

    def parse(found: re.Match[str], limit: int) -> tuple[_Statement, int]:
        word, start, step = found[1] or found[2], found.end(), ""
        if found[1]:
            end = _end_of_statement(code, start)
            test = between(start + 1, end - 1) if word != "for" else code[start + 1 : end - 1].replace("->", ".")
            body, end = branch(end, limit)
            if word == "for":
                test, step = test.split(";")[1:] if test.count(";") == 2 else ("trips", "trips++")
        elif word:
            body, tail = branch(start, limit)
            end = _end_of_statement(code, tail, until=";") if word == "do" else tail
            test = between(tail, end).removeprefix("while").strip()[1:-1]
        else:
            end = _end_of_statement(code, start, until=";}")
            brace = code.find("{", start, end)
            body = block(brace + 1, _end_of_statement(code, brace) - 1) if brace >= 0 else ()
            test = between(start, brace if brace >= 0 else end)
        kind = "" if not word else "if" if word in ("if", "else") else "loop"
        lines = bisect_left(breaks, start) + 1, bisect_left(breaks, end - 1) + 1
        return _Statement(kind, test, lines, body, step), end

    return block(0, len(code))


def _end_of_statement(code: str, start: int, until: str = "") -> int:
    """One past the end of the bracketed group, block or simple statement that begins at `start`."""
    enders = until or (")" if code[start : start + 1] == "(" else ";}")
    depth = 0
    for token in re.compile(r"[(){};]").finditer(code, start):
        depth += (token[0] in "({") - (token[0] in ")}")
        if depth <= 0 and token[0] in enders:
            return token.end()
    return len(code)
