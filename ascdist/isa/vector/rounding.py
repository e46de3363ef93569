"""Conversion between element types, in every rounding mode."""

from collections.abc import Callable
from enum import IntEnum
from functools import cache
from typing import Any

import numpy as np

from ascdist.isa.instruction import Array
from ascdist.isa.vector.lanes import DType


class Rounding(IntEnum):
    """Numbered as the vendor's `RoundMode`."""

    NEAREST_EVEN = 1
    FLOOR = 2
    CEIL = 3
    NEAREST_AWAY = 4
    TRUNCATE = 5
    ODD = 6


def _nearest_away(values: Array) -> Array:
    whole = np.trunc(values)
    return np.where(np.abs(values - whole) >= 0.5, whole + np.sign(values), whole)


def _odd(values: Array) -> Array:
    whole = np.trunc(values)
    return np.where((whole != values) & (whole % 2 == 0), whole + np.sign(values), whole)


_TO_WHOLE: dict[Rounding, Callable[[Array], Array]] = {
    Rounding.NEAREST_EVEN: np.rint,
    Rounding.FLOOR: np.floor,
    Rounding.CEIL: np.ceil,
    Rounding.NEAREST_AWAY: _nearest_away,
    Rounding.TRUNCATE: np.trunc,
    Rounding.ODD: _odd,
}


@cache
def is_integer(dtype: DType) -> bool:
    return "int" in dtype.name


@cache
def limits(dtype: DType) -> Any:
    """`iinfo` or `finfo`, also for the types that NumPy lacks."""
    if dtype.type.__module__ == "numpy":
        return np.iinfo(dtype) if is_integer(dtype) else np.finfo(dtype)
    import ml_dtypes

    info: Any = ml_dtypes.iinfo if is_integer(dtype) else ml_dtypes.finfo
    return info(dtype)


def to_whole(values: Array, rounding: Rounding) -> Array:
    """Floats, rounded to whole numbers of the same type."""
    return _TO_WHOLE[rounding](_exact(values)).astype(values.dtype)


def convert(
    values: Array, dtype: DType, rounding: Rounding = Rounding.NEAREST_EVEN, saturate: bool | None = None
) -> Array:
    """Unless `saturate` says otherwise, integers stop at their limits and floats overflow to infinity."""
    if is_integer(dtype):
        return _to_integer(values, dtype, rounding, saturate is not False)
    rounds_once = dtype.kind == "f" or (values.dtype.itemsize <= 4 and not is_integer(values.dtype))
    if rounding is Rounding.NEAREST_EVEN and not saturate and rounds_once:
        return values.astype(dtype)
    return _to_float(_exact(values), dtype, rounding, bool(saturate))


def scalar_of(value: Any, dtype: DType) -> Any:
    """A scalar operand, converted as C converts it."""
    try:
        return dtype.type(value)
    except OverflowError:
        return np.uint64(int(value) % (1 << 64)).astype(dtype)


def _exact(values: Array) -> Array:
    return values.astype(np.longdouble if values.dtype.itemsize == 8 and is_integer(values.dtype) else np.float64)


def _to_integer(values: Array, dtype: DType, rounding: Rounding, saturate: bool) -> Array:
    if is_integer(values.dtype) and not saturate:
        return values.astype(dtype)
    whole = _TO_WHOLE[rounding](_exact(values))
    whole = np.where(np.isnan(whole), 0, whole).astype(np.longdouble if dtype.itemsize == 8 else whole.dtype)
    low, high = whole.dtype.type(limits(dtype).min), whole.dtype.type(limits(dtype).max)
    clipped: Array = np.clip(whole, low, high)
    if not saturate:
        clipped = np.where(np.isinf(whole), clipped, (whole - low) % (high - low + 1) + low)
    return clipped.astype(np.uint64 if dtype == np.uint64 else np.int64).astype(dtype)


def _to_float(exact: Array, dtype: DType, rounding: Rounding, saturate: bool) -> Array:
    info = limits(dtype)
    last_place = np.maximum(np.frexp(exact)[1] - 1, info.minexp) - info.nmant
    rounded = np.ldexp(_TO_WHOLE[rounding](np.ldexp(exact, -last_place)), last_place)
    largest = float(info.max)
    if saturate:
        return np.where(np.isnan(rounded), 0, np.clip(rounded, -largest, largest)).astype(np.float64).astype(dtype)
    # A directed rounding never carries a finite value to the infinity that lies against its direction.
    low = -largest if rounding in (Rounding.CEIL, Rounding.TRUNCATE, Rounding.ODD) else -np.inf
    high = largest if rounding in (Rounding.FLOOR, Rounding.TRUNCATE, Rounding.ODD) else np.inf
    return np.where(np.isfinite(exact), np.clip(rounded, low, high), exact).astype(np.float64).astype(dtype)
