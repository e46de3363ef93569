"""The vendor's high-level math calls, each as one instruction with a correctly rounded result."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ascdist.hardware.memory import Space
from ascdist.hardware.pipes import Pipe
from ascdist.isa.copy import BYTE
from ascdist.isa.instruction import Array, Instruction, View, work
from ascdist.isa.vector.formulas import FORMULAS, Formula
from ascdist.isa.vector.lanes import DType, builder, flat
from ascdist.isa.vector.rounding import is_integer
from ascdist.record import Use


def _each(function: Callable[[float], float]) -> Callable[[Array], Array]:
    return np.vectorize(function, otypes=[np.float64])


def _log_gamma(value: float) -> float:
    return math.inf if value <= 0 and value % 1 == 0 else math.lgamma(value)


def _sigmoid(values: Array) -> Array:
    result: Array = 1 / (1 + np.exp(-values))
    return result


def _power(base: Array, exponent: Array) -> Array:
    if not is_integer(base.dtype):
        return base**exponent
    return np.where((exponent < 0) & (np.abs(base) != 1), 0, base ** np.abs(exponent))


_IN_NUMPY = "acos acosh asin asinh atan atanh ceil cos cosh floor sin sinh tan tanh trunc"

UNARY = {name: Formula(getattr(np, name), "floats") for name in _IN_NUMPY.split()} | {
    "erf": Formula(_each(math.erf), "floats"),
    "erfc": Formula(_each(math.erfc), "floats"),
    "faster_gelu": Formula(lambda x: x * _sigmoid(1.702 * x), "floats"),
    "frac": Formula(lambda x: x - np.trunc(x), "floats"),
    "gelu": Formula(lambda x: x * _sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3)), "floats"),
    "lgamma": Formula(_each(_log_gamma), "floats"),
    "log": FORMULAS["ln"],
    "log2": FORMULAS["log2"],
    "log10": FORMULAS["log10"],
    "round": Formula(np.rint, "floats"),
    "sigmoid": Formula(_sigmoid, "floats"),
    "sign": Formula(np.sign),
    "silu": Formula(lambda x: x * _sigmoid(x), "floats"),
}
BINARY = {
    "clamp_max": FORMULAS["min"],
    "clamp_min": FORMULAS["max"],
    "fmod": Formula(np.fmod),
    "power": Formula(_power),
    "swish": Formula(lambda x, beta: x * _sigmoid(beta * x), "floats"),
    "xor": FORMULAS["xor"],
}
REDUCTIONS = ("sum", "mean", "max", "min", "prod", "any", "all")


@builder
def with_work_space(instruction: Instruction, size: int) -> Instruction:
    """Adds a last operand: bytes that the library is free to overwrite."""
    count, effect = len(instruction.views), instruction.effect
    assert effect is not None

    def without_work_space(*operands: Any) -> Any:
        return effect(*operands[:count], *operands[count + 1 :])

    views = *instruction.views, flat(Use.WRITE, instruction.op.operands, BYTE, size)
    return work(instruction.op.name, Pipe.V, views, without_work_space)


@builder
def broadcast(name: str, dtype: DType, target: tuple[int, ...], source: tuple[int, ...]) -> Instruction:
    return work(name, Pipe.V, (flat(Use.WRITE, 0, dtype, *target), flat(Use.READ, 1, dtype, *source)), np.copyto)


@builder
def reduce_axis(name: str, reduction: str, dtype: DType, shape: tuple[int, int], pitch: int, axis: int) -> Instruction:
    """Reduces one axis of a matrix whose rows lie `pitch` elements apart."""

    def effect(out: Array, values: Array) -> None:
        out[...] = getattr(np, reduction)(values if is_integer(dtype) else values.astype(np.float64), axis=axis)

    source = View(Space.UB, Use.READ, 1, dtype, shape, (pitch * dtype.itemsize, dtype.itemsize))
    return work(name, Pipe.V, (flat(Use.WRITE, 0, dtype, shape[1 - axis]), source), effect)


@builder
def dequantise(dtype: DType, scale: DType, shape: tuple[int, int], pitches: tuple[int, int], width: int) -> Instruction:
    """Scales the columns of an int32 matrix in float32. `width` columns of the result count as written."""

    def effect(out: Array, values: Array, scales: Array) -> None:
        out[:, : shape[1]] = values.astype(np.float32) * scales.astype(np.float32)

    source = np.dtype(np.int32)
    views = (
        View(Space.UB, Use.WRITE, 0, dtype, (shape[0], width), (pitches[0] * dtype.itemsize, dtype.itemsize)),
        View(Space.UB, Use.READ, 1, source, shape, (pitches[1] * source.itemsize, source.itemsize)),
        flat(Use.READ, 2, scale, shape[1]),
    )
    return work("dequant", Pipe.V, views, effect)
