"""The notation in which headers forward to Python.

    inline void SetMaskNorm() => asc.set_mask_norm();            a function whose body is one Python expression
    offset = PY(asc.f(tensor, mode=`config.mode`)).As<int>();    the same anywhere in C++
    struct Pair { int a, b; PY_VALUE(asc.Pair(a, b)); };         what a class becomes when it is passed

In the expression, `asc`, `c_api`, `bindings`, `core`, `host` and called built-ins are Python's. Any other name is a C++
variable, `self` is `*this`, `dtype[T]` is a C++ type, `array[:n]` is a list, and backticks hold any C++ expression.
"""

import ast
import builtins
import re

RAW = "RAW "
"""Starts the expression of a call that the compiler's inserted sync does not see (H44)."""

_ROOTS = {"asc", "c_api", "bindings", "core", "host"}
_FORM = re.compile(r"//[^\n]*|=>\s*(?P<body>[^;]+);|\b(?P<macro>PY|PY_VALUE)\(")
_VOID_HEAD = re.compile(r"\bvoid\s+(\w+|operator\s*\S+)\s*$")
_STATEMENT_START = re.compile(r"([;{})]|\belse)\s*(//[^\n]*\s*)*$")
_ESCAPE = re.compile(r"`([^`]*)`|\bdtype\[([^]]*)\]")


def expand(header: str, raw: bool) -> str:
    pieces, copied = [], 0
    while form := _FORM.search(header, copied):
        pieces.append(header[copied : form.start()])
        before = header[max(form.start() - 4000, 0) : form.start()]
        if form["body"]:
            end = form.end()
            call = f"::ascdist::Call({_arguments(form['body'], raw)})"
            new = f"{{ {call}.Send(); }}" if _returns_nothing(before) else f"{{ return {call}; }}"
        elif form["macro"]:
            end = _past_bracket(header, form.end() - 1, +1)
            expression = header[form.end() : end - 1]
            if form["macro"] == "PY_VALUE":
                new = f"void ascdist_put(::ascdist::Call& call) const {{ call.Expression({_arguments(expression)}); }}"
            else:
                is_statement = header[end] == ";" and _STATEMENT_START.search(before[-200:])
                new = f"::ascdist::Call({_arguments(expression, raw)})" + (".Send()" if is_statement else "")
        else:
            end, new = form.end(), form[0]
        pieces.append(new + "\n" * header.count("\n", form.start(), end))
        copied = end
    return "".join([*pieces, header[copied:]])


def _past_bracket(text: str, bracket: int, step: int) -> int:
    depth, position = 0, bracket
    while depth := depth + (text[position] == "(") - (text[position] == ")"):
        position += step
    return position + step


def _returns_nothing(declaration: str) -> bool:
    head = declaration[: _past_bracket(declaration, declaration.rindex(")"), -1) + 1]
    return bool(_VOID_HEAD.search(head[-200:]))


def _arguments(expression: str, raw: bool = False) -> str:
    """The C++ arguments of a call: the expression with numbered gaps, then what fills them."""
    gaps = _Gaps()
    source = _ESCAPE.sub(lambda escape: gaps.name(escape[1] or f"::ascdist::Type<{escape[2]}>{{}}"), expression)
    try:
        tree = ast.parse(f"({source})", mode="eval")
    except SyntaxError as error:
        raise ValueError(f"not a Python expression: {expression}") from error
    text = ast.unparse(gaps.visit(tree)).replace(_Gaps.PREFIX, "$").replace("\\", "\\\\").replace('"', '\\"')
    return ", ".join([f'"{RAW * raw}{text}"', *gaps.fillers])


class _Gaps(ast.NodeTransformer):
    PREFIX = "ascdist_gap_"

    def __init__(self) -> None:
        self.fillers: list[str] = []

    def name(self, filler: str) -> str:
        if filler not in self.fillers:
            self.fillers.append(filler)
        return f"{self.PREFIX}{self.fillers.index(filler)}"

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id in _ROOTS or node.id.startswith(self.PREFIX):
            return node
        return ast.Name(self.name("*this" if node.id == "self" else node.id))

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if isinstance(node.func, ast.Name) and hasattr(builtins, node.func.id):
            return ast.Call(node.func, [*map(self.visit, node.args)], [*map(self.visit, node.keywords)])
        return self.generic_visit(node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        if isinstance(node.value, ast.Name) and isinstance(node.slice, ast.Slice) and node.slice.upper:
            return ast.Name(
                self.name(f"::ascdist::Elements{{{node.value.id}, uint64_t({ast.unparse(node.slice.upper)})}}")
            )
        return self.generic_visit(node)
