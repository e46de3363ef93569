"""Mmad: C = A x B, on top of nothing, of C or of a bias row."""

from collections.abc import Iterator
from enum import Enum
from functools import cache
from typing import NamedTuple

import numpy as np

from ascdist.arrays import unpack_nibbles
from ascdist.hardware.memory import Space
from ascdist.hardware.pipes import Arch, Pipe
from ascdist.isa.copy import BLOCK, BYTE, ceil_div, round_up, unsigned
from ascdist.isa.cube import FRACTAL, L0C_FRACTAL, L0C_ROW, ROWS
from ascdist.isa.cube.formats import BITS, decode
from ascdist.isa.instruction import Array, Instruction, View, work
from ascdist.record import Use

ORDERED_FRACTALS = 10
"""An Mmad of this many result fractals waits for the one before it by itself (H42)."""

SCALED_STEP = 64
"""One block of scales serves this many elements along K, in 16 rows: two scales for each row."""

_C, _A, _B = range(3)
_HF32_MANTISSA = {Arch.A2: 11, Arch.A5: 10}
_INT32 = np.iinfo(np.int32)


class Start(Enum):
    """What the product is added to."""

    ZERO = "zero"
    RESULT = "result"
    BIAS_ROW = "bias row"
    OTHER_RESULT = "other result"


class Variant(Enum):
    DENSE = "dense"
    SCALED = "scaled"
    """Each 32 elements along K share a power of two."""
    SPARSE = "sparse"
    """B keeps two of each four elements along K."""


class Hf32(Enum):
    """How float32 inputs lose their low bits."""

    OFF = "off"
    TIES_TO_EVEN = "even"
    TIES_TO_ZERO = "zero"


class Product(NamedTuple):
    arch: Arch
    variant: Variant
    left: str
    right: str
    m: int
    n: int
    k: int
    start: Start
    vector: bool = False
    """A is one row of contiguous elements, not fractals."""
    k_aligned: bool = False
    """The rows of a float32 A are padded to 16 elements, not 8."""
    hf32: Hf32 = Hf32.OFF


def result_runs(m: int, n: int) -> tuple[tuple[int, int], ...]:
    """The (offset, length) of the L0C fractals that an Mmad goes through."""
    return ((0, ceil_div(m, ROWS) * ceil_div(n, ROWS) * L0C_FRACTAL),)


@cache
def mmad(name: str, product: Product) -> Instruction:
    """Issue it with (C, A, B), then the scales of A and B or the indices of B, then the bias if it has one."""
    start, k, integer = product.start, product.k, product.left.startswith("int")
    dtype = np.dtype(np.int32 if integer else np.float32)
    row_fractals, column_fractals = ceil_div(product.m, ROWS), ceil_div(product.n, ROWS)
    shape = (row_fractals, 1 if product.vector else ROWS, column_fractals, ROWS)
    strides = (L0C_FRACTAL, L0C_ROW, row_fractals * L0C_FRACTAL, dtype.itemsize)
    kept = ceil_div(k, 2) if product.variant is Variant.SPARSE else k
    views = [
        View(Space.L0C, Use.UPDATE if start is Start.RESULT else Use.WRITE, _C, dtype, shape, strides),
        _left(product),
        _operand(Space.L0B, _B, product.right, column_fractals, kept, FRACTAL, column_fractals * FRACTAL),
        *_side_buffers(product),
    ]
    sides = len(views) - _B - 1
    if start is Start.BIAS_ROW:
        valid = (np.arange(column_fractals * ROWS) < product.n).reshape(shape[2:])
        views.append(View(Space.BT, Use.READ, len(views), dtype, shape[2:], mask=valid))
    elif start is Start.OTHER_RESULT:
        views.append(View(Space.L0C, Use.READ, len(views), dtype, shape, strides))

    def matrix(element: str, codes: Array) -> Array:
        values = decode(element, codes).reshape(codes.shape[0] * codes.shape[1], -1)
        return values if product.hf32 is Hf32.OFF else to_hf32(values, product)

    def effect(c: Array, a: Array, b: Array, *others: Array) -> None:
        left, right = matrix(product.left, a), matrix(product.right, b)
        if product.variant is Variant.SCALED:
            left, right = _scaled(left, others[0]), _scaled(right, others[1])
        elif product.variant is Variant.SPARSE:
            right = spread(right, others[0])
        total = (left[:, :k] @ right[:, :k].T).reshape(shape)
        if start is not Start.ZERO:
            total += c if start is Start.RESULT else others[sides]
        c[...] = total.clip(_INT32.min, _INT32.max) if integer else total

    ordered = (product.m // ROWS) * (product.n // ROWS) >= ORDERED_FRACTALS
    return work(name, Pipe.M, tuple(views), effect, in_order=ordered)


def _operand(space: Space, operand: int, element: str, count: int, k: int, row_stride: int, k_stride: int) -> View:
    """`count` fractals of rows by `k` elements, as a matrix. B is seen transposed, which is how it is stored."""
    code = unsigned(ceil_div(BITS[element], 8))
    shape = (count, ROWS, ceil_div(k * BITS[element], 8 * BLOCK), BLOCK // code.itemsize)
    return View(space, Use.READ, operand, code, shape, (row_stride, BLOCK, k_stride, code.itemsize))


def _left(product: Product) -> View:
    bits, rows = BITS[product.left], ceil_div(product.m, ROWS)
    if product.vector:
        code = unsigned(ceil_div(bits, 8))
        return View(Space.L0A, Use.READ, _A, code, (1, 1, ceil_div(product.k * bits, 8 * code.itemsize)))
    if product.arch is Arch.A5:
        return _operand(Space.L0A, _A, product.left, rows, product.k, FRACTAL, rows * FRACTAL)
    width = round_up(product.k, ROWS) if product.k_aligned else product.k
    return _operand(Space.L0A, _A, product.left, rows, product.k, ceil_div(width * bits, 8 * BLOCK) * FRACTAL, FRACTAL)


def _side_buffers(product: Product) -> Iterator[View]:
    rows, columns = ceil_div(product.m, ROWS), ceil_div(product.n, ROWS)
    if product.variant is Variant.SCALED:
        steps = product.k // SCALED_STEP
        for operand, count in enumerate((rows, columns), _B + 1):
            if product.vector and operand == _B + 1:
                yield View(Space.REG, Use.READ, operand, BYTE, (1, 1, steps, 2))
            else:
                yield View(Space.REG, Use.READ, operand, BYTE, (count, ROWS, steps, 2), (steps * BLOCK, 2, BLOCK, 1))
    elif product.variant is Variant.SPARSE:
        row = BLOCK // 4
        shape = (columns, ROWS, ceil_div(product.k, 2 * BLOCK), row)
        yield View(Space.REG, Use.READ, _B + 1, BYTE, shape, (ROWS * row, row, columns * ROWS * row, 1))


def _scaled(values: Array, codes: Array) -> Array:
    scales = decode("float8_e8m0fnu", codes).reshape(len(values), -1, 1)
    scaled: Array = values.reshape(*scales.shape[:2], -1) * scales
    return scaled.reshape(values.shape)


def spread(kept: Array, codes: Array) -> Array:
    """Of each four places, the first index counts from the first and the second from the second."""
    pairs = unpack_nibbles(codes).reshape(len(kept), -1, 1)
    places = np.arange(4)
    whole: Array = (places == pairs & 3) * kept[:, ::2, None] + (places == (pairs >> 2) + 1) * kept[:, 1::2, None]
    return whole.reshape(len(kept), -1)


def to_hf32(values: Array, product: Product) -> Array:
    dropped = np.finfo(np.float32).nmant - _HF32_MANTISSA[product.arch]
    bits = values.view(np.uint32)
    tie = bits >> dropped & 1 if product.hf32 is Hf32.TIES_TO_EVEN else 0
    rounded = (bits + ((1 << dropped - 1) - 1) + tie) >> dropped << dropped
    return np.where(np.isfinite(values), rounded.view(np.float32), values)
