"""pyasc's compile-time helpers. Kernels here are interpreted, so a constant is an ordinary value."""

import builtins
from collections.abc import Iterator, Sequence
from types import GenericAlias
from typing import Any, NamedTuple

from ascdist.asc.dtypes import DataType
from ascdist.asc.numbers import number, run_time, run_time_range
from ascdist.hardware.memory import ALIGNMENTS, SIZES, Space
from ascdist.machine.core import current_core

__all__ = [
    "DEFAULT_C0_SIZE", "ONE_BLK_SIZE", "TOTAL_L0C_SIZE", "TOTAL_L1_SIZE", "Array", "ConstExpr", "array", "ceildiv",
    "number", "property", "range", "static_assert", "static_range",
]  # fmt: skip

range, static_range = run_time_range, builtins.range


class ConstExpr:
    """As an annotation it marks a compile-time argument. `ConstExpr(value)` is the value itself."""

    __class_getitem__ = classmethod(GenericAlias)  # type: ignore[var-annotated]

    def __new__(cls, value: Any) -> Any:
        return value

    @staticmethod
    def unwrap(obj: Any) -> Any:
        return obj


class Property(NamedTuple):
    space: Space
    is_capacity: bool


DEFAULT_C0_SIZE = ONE_BLK_SIZE = Property(Space.UB, is_capacity=False)
TOTAL_L1_SIZE = Property(Space.L1, is_capacity=True)
TOTAL_L0C_SIZE = Property(Space.L0C, is_capacity=True)


def property(prop: Property) -> Any:
    return run_time((SIZES[current_core().arch] if prop.is_capacity else ALIGNMENTS)[prop.space])


def ceildiv(x: int, y: int) -> int:
    return (x + y - 1) // y


def static_assert(test: bool, message: str | None = None) -> None:
    if not test:
        raise AssertionError(message or "a static assertion failed")


class Array:
    """A fixed number of scalars on the kernel's stack."""

    def __init__(self, dtype: DataType, values: Sequence[Any]) -> None:
        self.dtype, self.length = dtype, len(values)
        self._values = [dtype.convert(value) for value in values]

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[Any]:
        return map(run_time, self._values)

    def __getitem__(self, index: int) -> Any:
        return run_time(self._values[self._checked(index)])

    def __setitem__(self, index: int, value: Any) -> None:
        self._values[self._checked(index)] = self.dtype.convert(value)

    def _checked(self, index: int) -> int:
        if not 0 <= index < self.length:
            raise IndexError(f"index {index} is outside an array of {self.length}")
        return index


def array(dtype: DataType, length_or_values: int | Sequence[Any], fill_value: Any = None) -> Array:
    if isinstance(length_or_values, int):
        return Array(dtype, [fill_value or 0] * int(length_or_values))
    return Array(dtype, length_or_values)
