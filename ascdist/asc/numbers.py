"""Run-time numbers. pyasc compiles a kernel, so there `/`, `//` and `%` on integers truncate as in C."""

import builtins
import math
import operator
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any

from ascdist.asc.dtypes import DataType

C_ARITHMETIC = ContextVar("C_ARITHMETIC", default=False)
"""On for a kernel that a pyasc script launched. Other kernels are plain Python."""


class _RunTime:
    """The methods of pyasc's run-time values."""

    __slots__ = ()

    def cast(self, dtype: DataType) -> Any:
        return number(self, dtype)

    def logical_and(self, other: object) -> bool:
        return bool(self and other)

    def logical_or(self, other: object) -> bool:
        return bool(self or other)


class CInt(_RunTime, int):
    __slots__ = ()

    def ceildiv(self, other: int) -> "CInt":
        return CInt(-(-int(self) // int(other)))


class CFloat(_RunTime, float):
    __slots__ = ()


def run_time(value: Any) -> Any:
    """A number that the kernel gets from the chip or from its arguments."""
    return _as_c(value) if C_ARITHMETIC.get() else value


def number(value: Any, dtype: DataType) -> Any:
    return _as_c(dtype.convert(value))


def run_time_range(*bounds: int) -> Iterable[int]:
    counted = builtins.range(*bounds)
    return map(CInt, counted) if C_ARITHMETIC.get() else counted


def _as_c(value: Any) -> Any:
    return CInt(value) if type(value) is int else CFloat(value) if type(value) is float else value


def _divide(left: Any, right: Any) -> Any:
    if isinstance(left, float) or isinstance(right, float):
        return left / right if right else left * math.copysign(math.inf, right)
    quotient = abs(left) // abs(right)
    return quotient if (left < 0) == (right < 0) else -quotient


def _remainder(left: Any, right: Any) -> Any:
    if isinstance(left, float) or isinstance(right, float):
        return math.fmod(left, right)
    return left - right * _divide(left, right)


def _plain(value: Any) -> Any:
    return int(value) if isinstance(value, int) else float(value)


def _add_operator(name: str, apply: Callable[[Any, Any], Any]) -> None:
    def forward(self: Any, other: Any) -> Any:
        return _as_c(apply(_plain(self), _plain(other))) if isinstance(other, int | float) else NotImplemented

    def reflected(self: Any, other: Any) -> Any:
        return _as_c(apply(_plain(other), _plain(self))) if isinstance(other, int | float) else NotImplemented

    setattr(_RunTime, f"__{name}__", forward)
    setattr(_RunTime, f"__r{name}__", reflected)


def _add_unary_operator(name: str) -> None:
    apply = getattr(operator, name)
    setattr(_RunTime, f"__{name}__", lambda self: _as_c(apply(_plain(self))))


for _name in ("add", "sub", "mul", "lshift", "rshift", "and", "or", "xor"):
    _add_operator(_name, getattr(operator, f"__{_name}__"))
for _name, _apply in (("truediv", _divide), ("floordiv", _divide), ("mod", _remainder)):
    _add_operator(_name, _apply)
for _name in ("neg", "pos", "invert"):
    _add_unary_operator(_name)
