"""The arithmetic of each element-wise operation, for memory and register operands alike."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from ascdist.errors import KernelFault
from ascdist.findings import Kind
from ascdist.isa.copy import unsigned
from ascdist.isa.instruction import Array
from ascdist.isa.vector.lanes import DType
from ascdist.isa.vector.rounding import Rounding, convert, is_integer, to_whole

Compute = Callable[..., Array]


@dataclass(frozen=True, slots=True, eq=False)
class Formula:
    function: Callable[..., Any]
    """Of the sources, the scalars and, with `accumulates`, the old destination. A ufunc works in the operands' own
    type. Any other function is given wider floats, and its result is rounded once."""
    takes: str = "numbers"
    """`numbers`, `floats`, `integers`, or `bits` for an operation that ignores the type."""
    accumulates: bool = False
    converts: bool = False
    """The destination's type may differ from the sources'."""
    rounding: Rounding = Rounding.NEAREST_EVEN
    widens: bool = True


def _relu(values: Array) -> Array:
    result: Array = np.maximum(values, 0)
    return result


def _divide(dividend: Array, divisor: Array) -> Array:
    if not is_integer(np.result_type(dividend, divisor)):
        return dividend / divisor
    return np.where(divisor == 0, ~np.zeros_like(divisor), (dividend - np.fmod(dividend, divisor)) // divisor)


def _shift_left(values: Array, distance: Array) -> Array:
    result: Array = values << np.asarray(distance).astype(values.dtype)
    return result


def _shift_right(values: Array, distance: Array) -> Array:
    result: Array = values >> np.asarray(distance).astype(values.dtype)
    return result


def _shift_right_rounded(values: Array, distance: Any) -> Array:
    if values.dtype.kind == "u" or not distance:
        return _shift_right(values, distance)
    result: Array = _shift_right(values, distance) + (_shift_right(values, distance - 1) & 1)
    return result


def _high_product(left: Array, right: Array) -> Array:
    product: Array = left.astype(f"{left.dtype.kind}8") * right
    return product >> 32


def _leaky(values: Array, slope: Array) -> Array:
    return np.where(values > 0, values, values * slope)


FORMULAS = {
    "abs": Formula(np.abs),
    "neg": Formula(np.negative),
    "relu": Formula(_relu),
    "exp": Formula(np.exp, "floats"),
    "ln": Formula(np.log, "floats"),
    "log2": Formula(np.log2, "floats"),
    "log10": Formula(np.log10, "floats"),
    "sqrt": Formula(np.sqrt, "floats"),
    "rsqrt": Formula(lambda x: 1 / np.sqrt(x), "floats"),
    "reciprocal": Formula(np.reciprocal),
    "copy": Formula(lambda values: values, widens=False),
    "not": Formula(np.invert, "bits"),
    "and": Formula(np.bitwise_and, "bits"),
    "or": Formula(np.bitwise_or, "bits"),
    "xor": Formula(np.bitwise_xor, "bits"),
    "add": Formula(np.add),
    "sub": Formula(np.subtract),
    "mul": Formula(np.multiply),
    "div": Formula(_divide, widens=False),
    "max": Formula(np.maximum),
    "min": Formula(np.minimum),
    "mul_high": Formula(_high_product, "integers"),
    "shift_left": Formula(_shift_left, "integers", converts=True, widens=False),
    "shift_right": Formula(_shift_right, "integers", converts=True, widens=False),
    "shift_right_rounded": Formula(_shift_right_rounded, "integers"),
    "leaky_relu": Formula(_leaky, "floats"),
    "add_relu": Formula(lambda x, y: _relu(x + y), converts=True),
    "sub_relu": Formula(lambda x, y: _relu(x - y), converts=True),
    "abs_sub": Formula(lambda x, y: np.abs(x - y)),
    "exp_sub": Formula(lambda x, y: np.exp(x - y), "floats", converts=True),
    "mul_cast": Formula(lambda x, y: x * y, "floats", converts=True),
    "muls_cast": Formula(lambda x, y: x * y, "floats", converts=True, rounding=Rounding.NEAREST_AWAY),
    "mul_add_dst": Formula(lambda x, y, old: x * y + old, accumulates=True, converts=True),
    "mul_dst_add": Formula(lambda x, y, old: x * old + y, accumulates=True),
    "mul_dst_add_relu": Formula(lambda x, y, old: _relu(x * old + y), accumulates=True),
    "dequantise": Formula(lambda x, scale: x * np.float64(scale), "integers", converts=True),
    "add_deq_relu": Formula(lambda x, y, scale: _relu((x + y) * np.float64(scale)), "integers", converts=True),
}

COMPARISONS = (np.less, np.greater, np.equal, np.less_equal, np.greater_equal, np.not_equal)
"""In the order of the vendor's `CMPMODE`."""


@cache
def conversion(source: DType, target: DType, rounding: Rounding, saturate: bool | None = None) -> Formula:
    """A cast. From a float type to itself, it rounds to a whole number."""
    if source == target and not is_integer(source):
        return Formula(lambda values: to_whole(values, rounding), widens=False)
    return Formula(lambda values: convert(values, target, rounding, saturate), converts=True, widens=False)


def check_types(name: str, formula: Formula, target: DType, *sources: DType) -> None:
    if not formula.converts and any(source != target for source in sources):
        found = ", ".join(dtype.name for dtype in (target, *sources))
        message = f"`{name}` needs operands of one type, but was given {found}"
        raise KernelFault(Kind.ILLEGAL_USE, message, "Convert one with `cast`, or reinterpret it.")
    for source in sources:
        if formula.takes == ("floats" if is_integer(source) else "integers"):
            message = f"`{name}` works on {formula.takes}, but was given {source.name}"
            raise KernelFault(Kind.ILLEGAL_USE, message, "Convert it with `cast` first.")


@cache
def evaluator(formula: Formula, target: DType) -> Compute:
    """The formula as a function whose result has the destination's type."""
    function = formula.function
    if formula.takes == "bits":
        bits = unsigned(target.itemsize)
        return lambda *operands: function(*(operand.view(bits) for operand in operands)).view(target)
    if isinstance(function, np.ufunc):
        return function
    if not formula.widens:
        return lambda *operands: function(*operands).astype(target, copy=False)

    def compute(*operands: Array) -> Array:
        if is_integer(target) and operands[0].dtype == target:
            result: Array = function(*operands).astype(target, copy=False)
            return result
        return convert(function(*map(_widened, operands)), target, formula.rounding)

    return compute


def _widened(values: Array) -> Array:
    if is_integer(values.dtype):
        return values.astype(np.int64)
    return values.astype(np.float32 if values.dtype.itemsize < 4 else np.float64)
