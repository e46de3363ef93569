"""A rough reading of Python and C++ as nested statements, enough to see loops and their tests."""

import ast
import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

_C_NOISE = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""", re.DOTALL)
_C_DIRECTIVE = re.compile(r"^[ \t]*#(?:.*\\\n)*.*", re.MULTILINE)
_C_PREFIX = r"(?:[\s;]|case\b[^;{]*?(?<!:):(?!:)|\w+:(?!:)|_Pragma\([^)]*\))*+"
_C_STATEMENT = re.compile(_C_PREFIX + r"(?:(if|while|for)\b(?:\s*constexpr)?\s*(?=\()|(do|else)\b|(?=.))")
LAZY_SEARCH = re.compile(r"\b(any|all|next)\((?!\[).* for |\biter\(.*,|\b(take|drop)while\(", re.DOTALL)


class Statement(NamedTuple):
    """A statement of either language."""

    kind: str
    """`loop`, `if`, or empty."""
    text: str
    """The test of a loop or an `if`; otherwise all that comes before its body."""
    lines: tuple[int, int]
    body: tuple["Statement", ...] = ()
    step: str = ""
    """What a loop does on each trip, even after `continue`."""

    def walk(self) -> Iterator["Statement"]:
        yield self
        for inner in self.body:
            yield from inner.walk()


def statements_in(file: str, text: str) -> tuple[Statement, ...]:
    return _parse_python(text) if file.endswith(".py") or file.startswith("<") else _parse_c(text)


def _parse_python(text: str) -> tuple[Statement, ...]:
    def convert(node: ast.AST) -> Statement:
        inner = [n for n in ast.iter_child_nodes(node) if isinstance(n, ast.stmt | ast.ExceptHandler | ast.match_case)]
        body, lines = tuple(map(convert, inner)), (getattr(node, "lineno", 0), getattr(node, "end_lineno", 0))
        if isinstance(node, ast.While | ast.If):
            return Statement("if" if isinstance(node, ast.If) else "loop", ast.unparse(node.test), lines, body)
        if not isinstance(node, ast.For):
            return Statement("", "" if body else ast.unparse(node), lines, body)
        source, target = ast.unparse(node.iter), ast.unparse(node.target)
        counter = target if "range(" in source and " for " not in source else "trips"
        return Statement("loop", source if LAZY_SEARCH.search(source) else counter, lines, body, f"{counter} += 1")

    try:
        return convert(ast.parse(text)).body
    except SyntaxError:
        return ()


def without_c_noise(text: str) -> str:
    """Blanks comments and literals, and keeps every other character in its place."""
    return _C_NOISE.sub(_blanked, text)


def _blanked(found: re.Match[str]) -> str:
    return re.sub(r"[^\n]", " ", found[0])


def _parse_c(text: str) -> tuple[Statement, ...]:
    code = _C_DIRECTIVE.sub(_blanked, without_c_noise(text))
    breaks = [found.start() for found in re.finditer("\n", code)]

    def between(start: int, end: int) -> str:
        return " ".join(code[start:end].replace("->", ".").split()).rstrip("; ")

    def block(start: int, end: int) -> tuple[Statement, ...]:
        statements = []
        while (found := _C_STATEMENT.match(code, start, end)) and found.end() < end:
            statement, start = parse(found, end)
            statements.append(statement)
        return tuple(statements)

    def branch(start: int, limit: int) -> tuple[tuple[Statement, ...], int]:
        found = _C_STATEMENT.match(code, start, limit)
        if not found or ";" in found[0]:
            return (), end_of_statement(code, start)
        statement, end = parse(found, limit)
        return (statement,) if statement.kind or statement.text else statement.body, end

    def parse(found: re.Match[str], limit: int) -> tuple[Statement, int]:
        word, start, step = found[1] or found[2], found.end(), ""
        if found[1]:
            end = end_of_statement(code, start)
            test = between(start + 1, end - 1) if word != "for" else code[start + 1 : end - 1].replace("->", ".")
            body, end = branch(end, limit)
            if word == "for":
                test, step = test.split(";")[1:] if test.count(";") == 2 else ("trips", "trips++")
        elif word:
            body, tail = branch(start, limit)
            end = end_of_statement(code, tail, until=";") if word == "do" else tail
            test = between(tail, end).removeprefix("while").strip()[1:-1]
        else:
            end = end_of_statement(code, start, until=";}")
            brace = code.find("{", start, end)
            body = block(brace + 1, end_of_statement(code, brace) - 1) if brace >= 0 else ()
            test = between(start, brace if brace >= 0 else end)
        kind = "" if not word else "if" if word in ("if", "else") else "loop"
        lines = bisect_left(breaks, start) + 1, bisect_left(breaks, end - 1) + 1
        return Statement(kind, test, lines, body, step), end

    return block(0, len(code))


def end_of_statement(code: str, start: int, until: str = "") -> int:
    """One past the end of the bracketed group, block or simple statement that begins at `start`."""
    enders = until or (")" if code[start : start + 1] == "(" else ";}")
    depth = 0
    for token in re.compile(r"[(){};]").finditer(code, start):
        depth += (token[0] in "({") - (token[0] in ")}")
        if depth <= 0 and token[0] in enders:
            return token.end()
    return len(code)
