"""`asc.jit`. Nothing is compiled: it keeps a kernel's options, and adds the launch syntax."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import update_wrapper
from types import MethodType
from typing import Any, NamedTuple

from ascdist.asc.numbers import C_ARITHMETIC, run_time_range
from ascdist.asc.runtime.config import KernelType
from ascdist.asc.runtime.matmul_source import rewrite_loops
from ascdist.asc.runtime.session import current_session

__all__ = ["CodegenOptions", "CompileOptions", "LaunchOptions", "jit"]


@dataclass
class CompileOptions:
    """`kernel_type`, `auto_sync`, `insert_sync` and `matmul_cube_only` affect a run; the rest change nothing."""

    debug: bool = False
    strip_loc: bool = False
    verify_sync: bool = False
    print_ir_before_all: bool = False
    run_passes: bool = True
    kernel_type: KernelType | str | None = None
    opt_level: int | None = 3
    auto_sync: bool | None = True
    auto_sync_log: str | None = ""
    bisheng_options: tuple[str, ...] | None = None
    always_compile: bool = False
    matmul_cube_only: bool = False
    insert_sync: bool | None = None


@dataclass(frozen=True)
class CodegenOptions:
    capture_exceptions: bool = True
    ir_multithreading: bool = True


class LaunchOptions(NamedTuple):
    core_num: int = 0
    stream: Any = None


OPTION_NAMES = tuple(field.name for options in (CompileOptions, CodegenOptions) for field in fields(options))


class JitFunction:
    def __init__(self, fn: Callable[..., Any], options: dict[str, Any]) -> None:
        if unknown := options.keys() - {*OPTION_NAMES, *LaunchOptions._fields}:
            raise TypeError(f"`jit` has no option `{min(unknown)}`; it has {', '.join(OPTION_NAMES)}")
        rewrite_loops(fn)
        update_wrapper(self, fn)
        self.fn, self.options = fn, options

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        return self.fn(*args, **keywords)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self.fn, instance)

    def __getitem__(self, where: int | tuple[Any, ...]) -> Callable[..., None]:
        """`kernel[blocks](...)` or `kernel[blocks, stream](...)`."""
        options = LaunchOptions(*where) if isinstance(where, tuple) else LaunchOptions(where)
        return lambda *args, **keywords: current_session().launch(self, options, args, keywords)

    def __reduce__(self) -> tuple[Any, ...]:
        """A core gets the bare function, so that calling a helper costs nothing extra."""
        return _on_core, (self.fn,)


def _on_core(fn: Callable[..., Any]) -> Callable[..., Any]:
    if C_ARITHMETIC.get() and hasattr(fn, "__globals__"):
        # pyasc makes the counter of a built-in `range` a run-time integer. These globals are the block's own copy.
        fn.__globals__.setdefault("range", run_time_range)
    return fn


def jit(fn: Callable[..., Any] | None = None, **options: Any) -> Any:
    return JitFunction(fn, options) if fn else lambda decorated: JitFunction(decorated, options)
