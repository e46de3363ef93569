"""Reads Python source into statements."""

import ast

from ascdist.advice.statements import Block, Shape

_LAZY = (ast.IfExp, ast.BoolOp, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_SHAPES: dict[type[ast.stmt], Shape] = {
    ast.For: Shape.LOOP,
    ast.While: Shape.LOOP,
    ast.If: Shape.BRANCH,
    ast.Match: Shape.BRANCH,
    ast.Try: Shape.BRANCH,
    ast.With: Shape.SCOPE,
    ast.Return: Shape.RETURN,
    ast.Break: Shape.JUMP,
    ast.Continue: Shape.JUMP,
}


def python_functions(file: str, lines: list[str]) -> list[Block]:
    """The body of each function. Generators are left out: their statements do not run in one go."""
    try:
        tree = ast.parse("".join(lines))
    except SyntaxError:
        return []
    bodies = []
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            body = Block(file)
            if any(isinstance(inner, ast.Yield | ast.YieldFrom) for inner in ast.walk(node)):
                body.add(Shape.OPAQUE, node.lineno, node.end_lineno or node.lineno)
                body.takes_lines = False
            else:
                _fill(body, node.body[ast.get_docstring(node) is not None :], lines)
            bodies.append(body)
    return bodies


def _fill(block: Block, nodes: list[ast.stmt], lines: list[str]) -> None:
    for node in nodes:
        first = min(part.lineno for part in [node, *getattr(node, "decorator_list", ())])
        last = node.end_lineno or first
        heads, arms = _parts(node)
        text = " ".join(map(ast.unparse, heads)) if arms else _code(node, lines)
        statement = block.add(_shape(node), first, last, "while " * isinstance(node, ast.While) + text)
        statement.starts_line = not lines[node.lineno - 1].encode()[: node.col_offset].strip()
        statement.ends_line = lines[last - 1].encode()[node.end_col_offset :].strip()[:1] in (b"", b"#")
        for arm in filter(None, arms):
            _fill(statement.add_arm(), arm, lines)
            statement.arms[-1].takes_lines = statement.arms[-1].statements[0].starts_line


def _code(node: ast.stmt, lines: list[str]) -> str:
    rows = [line.encode() for line in lines[node.lineno - 1 : node.end_lineno]]
    rows[-1] = rows[-1][: node.end_col_offset]
    return b"".join(rows)[node.col_offset :].decode() if len(rows) == 1 else ast.unparse(node)


def _parts(node: ast.stmt) -> tuple[list[ast.AST], list[list[ast.stmt]]]:
    """The expressions that steer a compound statement, and its blocks."""
    match node:
        case ast.If(orelse=[ast.If() as chained]) if chained.col_offset == node.col_offset:
            heads, arms = _parts(chained)
            return [node.test, *heads], [node.body, *arms]
        case ast.If() | ast.While():
            return [node.test], [node.body, node.orelse]
        case ast.For():
            return [ast.Assign([node.target], node.iter, lineno=0)], [node.body, node.orelse]
        case ast.With():
            return [*node.items], [node.body]
        case ast.Match():
            return [node.subject], [case.body for case in node.cases]
        case ast.Try():
            return [], [node.body, *(handler.body for handler in node.handlers), node.orelse, node.finalbody]
    return [], []


def _shape(node: ast.stmt) -> Shape:
    if type(node) in _SHAPES:
        return _SHAPES[type(node)]
    lazy = (part for part in ast.walk(node) if isinstance(part, _LAZY))
    value = getattr(node, "value", None)
    if isinstance(node, ast.Expr) and isinstance(value, ast.Call):
        return Shape.CALL
    may_skip_calls = any(isinstance(inner, ast.Call) for part in lazy for inner in ast.walk(part))
    return Shape.OPAQUE if may_skip_calls else Shape.PLAIN
