"""What pyasc's compiler reads from the source of a kernel that uses `Matmul`: its loops, and its kernel type."""

import ast
import linecache
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import lru_cache
from types import CodeType, ModuleType
from typing import Any

from ascdist.errors import CoreStop

CUBE_ONLY = ContextVar("CUBE_ONLY", default=False)
"""The running kernel's `matmul_cube_only` option."""


class KernelReturns(CoreStop):
    """The `return` inside `register_matmul`, on a core that has no part in the rest of the kernel."""


def rewrite_loops(function: Callable[..., Any]) -> None:
    """In pyasc, `with matmul.iterate() as count:` is a loop. This makes it a `for` over the same lines."""
    code: CodeType | None = getattr(function, "__code__", None)
    if code is None or "iterate" not in _names(code):
        return
    source = "".join(linecache.getlines(code.co_filename, function.__globals__))
    for twin in _nested(_compiled(source, code.co_filename)):
        if (twin.co_firstlineno, twin.co_name, twin.co_freevars) == (
            code.co_firstlineno,
            code.co_name,
            code.co_freevars,
        ):
            function.__code__ = twin


def registers_matmul(kernel: Callable[..., Any]) -> bool:
    """Whether the kernel names `register_matmul`, itself or through the `jit` functions and classes that it names."""
    pending: list[Any] = [kernel]
    seen: set[int] = set()
    while pending:
        member = pending.pop()
        if id(member) in seen:
            continue
        seen.add(id(member))
        if isinstance(member, type):
            pending += filter(_is_jit, vars(member).values())
        elif hasattr(function := getattr(member, "fn", member), "__code__"):
            names = _names(function.__code__)
            if "register_matmul" in names:
                return True
            named = [function.__globals__[name] for name in names if name in function.__globals__]
            named += [vars(module).get(name) for module in named if isinstance(module, ModuleType) for name in names]
            pending += (value for value in named if _is_jit(value) or isinstance(value, type))
    return False


def _is_jit(value: object) -> bool:
    return "fn" in getattr(value, "__dict__", ())


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _names(code: CodeType) -> set[str]:
    return {name for inner in _nested(code) for name in inner.co_names}


@lru_cache(maxsize=16)
def _compiled(source: str, path: str) -> CodeType:
    tree = ast.fix_missing_locations(_Loops().visit(ast.parse(source)))
    code: CodeType = compile(tree, path, "exec", dont_inherit=True)
    return code


class _Loops(ast.NodeTransformer):
    def visit_With(self, node: ast.With) -> ast.AST:
        self.generic_visit(node)
        match node.items:
            case [ast.withitem(ast.Call(ast.Attribute(attr="iterate")) as call, count)]:
                return ast.copy_location(ast.For(count or ast.Name("_", ast.Store()), call, node.body, []), node)
        return node
