"""What ascdist reads from the user's source: file names in rules, names of buffers, and loops that may poll."""

import ast
import linecache
import re
from functools import lru_cache

from ascdist.findings import Frame

_DECLARATION = re.compile(r"\s*(?:(?:[^=(]*[\s>*&])?([\w.]+)\s*=(?!=)|[\w:]+<[^=(]*>\s+(\w+)\s*[({])")
_CALL_STATEMENT = re.compile(r"\s*[\w.:]+(<[^()]*>)?\(")
_INNERMOST_BRACKETS = re.compile(r"\[[^][]*\]|(?<=\w)\((?=[^()]*,)[^()]*\)")
_PLAIN_ARGUMENT = re.compile(r"\s*([A-Za-z_][\w.]*(?:\(\w*\))?)\0*\s*")
_C_NOISE = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""", re.DOTALL)
_C_LOOP = re.compile(r"\b(while|for)\s*\(|\bdo\b")
_C_EXIT = re.compile(r"\b(break|return|goto)\b")
_C_CALL_OR_LOAD = re.compile(r"\w\s*[(\[]|->|(?:^|[^\w\s)\]])\s*\*|>\s*\(")
_C_ASSIGNMENT = re.compile(r"(\w+)\s*[-+|&]?=(?!=)([^;]*)")


def is_same_file(written: str, path: str) -> bool:
    """Whether a rule's `file`, which may be only the end of a path, names this one."""
    return path == written or path.endswith("/" + written.removeprefix("./"))


def assigned_name(frame: Frame) -> str:
    """The variable that a line declares or assigns, if it plainly has one."""
    found = _DECLARATION.match(linecache.getline(frame.file, frame.line))
    return (found[1] or found[2]) if found else ""


def argument_name(frame: Frame, position: int) -> str:
    """What the call that a statement consists of names as one of its arguments, without any offset."""
    text = "".join(linecache.getlines(frame.file)[frame.line - 1 : frame.line + 5])
    if not (call := _CALL_STATEMENT.match(text)):
        return ""
    arguments = text[call.end() : _end_of_statement(text, call.end() - 1) - 1]
    while (flat := _INNERMOST_BRACKETS.sub("\0", arguments)) != arguments:
        arguments = flat
    found = _PLAIN_ARGUMENT.fullmatch("".join(arguments.split(",")[position : position + 1]))
    return found[1] if found else ""


def conditional_loops(stack: tuple[Frame, ...]) -> set[tuple[str, int]]:
    """The loops around a call that a value from memory could end, each as (file, first line).

    A poll that succeeds at its first try looks like any other read, so only the source can tell them apart.
    """
    loops = set()
    for frame in stack:
        text = "".join(linecache.getlines(frame.file))
        spans = _loop_spans(text, frame.file.endswith(".py") or frame.file.startswith("<")) if text else ((0, 1 << 30),)
        loops |= {(frame.file, first) for first, last in spans if first <= frame.line <= last}
    return loops


@lru_cache(maxsize=256)
def _loop_spans(text: str, is_python: bool) -> tuple[tuple[int, int], ...]:
    return _python_loops(text) if is_python else _c_loops(text)


def _python_loops(text: str) -> tuple[tuple[int, int], ...]:
    try:
        tree = ast.parse(text)
    except SyntaxError:
        return ()
    loops = (node for node in ast.walk(tree) if isinstance(node, ast.While | ast.For) and _can_end_on_a_value(node))
    return tuple((loop.lineno, loop.end_lineno or loop.lineno) for loop in loops)


def _can_end_on_a_value(loop: ast.While | ast.For) -> bool:
    inside = list(ast.walk(loop))
    if any(isinstance(node, ast.Break | ast.Return) for node in inside):
        return True
    if isinstance(loop, ast.For):
        return False
    test = list(ast.walk(loop.test))
    if any(isinstance(node, ast.Call | ast.Subscript) for node in test):
        return True
    # A name that only counts trips (`i += 1`) does not carry a value from memory.
    counters = {id(node.target) for node in inside if isinstance(node, ast.AugAssign) and _is_plain(node.value)}
    stored = (node for node in inside if isinstance(getattr(node, "ctx", None), ast.Store) and id(node) not in counters)
    names = {ast.unparse(node) for node in test if isinstance(node, ast.Name | ast.Attribute)}
    guarded = any(isinstance(node, ast.If) for node in inside)
    return guarded or any(ast.unparse(node) in names for node in stored)


def _is_plain(value: ast.expr) -> bool:
    return isinstance(value, ast.Constant)


def without_c_noise(text: str) -> str:
    """Blanks comments and literals, and keeps every other character in its place."""
    return _C_NOISE.sub(lambda noise: re.sub(r"[^\n]", " ", noise[0]), text)


def _c_loops(text: str) -> tuple[tuple[int, int], ...]:
    code = without_c_noise(text)
    spans = []
    for loop in _C_LOOP.finditer(code):
        if loop[1]:
            head_end = _end_of_statement(code, loop.end() - 1)
            end = _end_of_statement(code, head_end)
            test, body = code[loop.end() : head_end - 1], code[head_end:end]
            if loop[1] == "for":
                test = test.split(";")[1] if test.count(";") == 2 else ""
        else:
            body_end = _end_of_statement(code, loop.end())
            end = _end_of_statement(code, body_end, until=";")
            test, body = code[body_end:end].replace("while", ""), code[loop.end() : body_end]
        assigned = {name for name, value in _C_ASSIGNMENT.findall(body) if not value.strip().isdigit() or "if" in body}
        if _C_EXIT.search(body) or _C_CALL_OR_LOAD.search(test) or assigned & set(re.findall(r"\w+", test)):
            spans.append((code.count("\n", 0, loop.start()) + 1, code.count("\n", 0, end) + 1))
    return tuple(spans)


def _end_of_statement(code: str, start: int, until: str = "") -> int:
    """One past the end of the bracketed group, block or simple statement that begins at `start`."""
    enders = until or (")" if code[start : start + 1] == "(" else ";}")
    depth = 0
    for token in re.compile(r"[(){};]").finditer(code, start):
        depth += (token[0] in "({") - (token[0] in ")}")
        if depth <= 0 and token[0] in enders:
            return token.end()
    return len(code)
