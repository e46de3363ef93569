"""Loads of whole fractals, as they are or transposed."""

from functools import cache

import numpy as np

from ascdist.arrays import pack_nibbles, unpack_nibbles
from ascdist.isa.copy import BLOCK, BYTE, Axis, Path, Piece, contiguous, read, transfer, written
from ascdist.isa.cube import FRACTAL, ROWS
from ascdist.isa.instruction import Array, Instruction, work


def fractals_in_square(bits: int) -> int:
    """How many fractals are transposed as one square: narrow elements stack them, and 32-bit ones lie side by side."""
    return max(16 // bits, bits // 16)


def _in_bytes(axis: Axis) -> Axis:
    return Axis(axis.size, axis.destination * FRACTAL, axis.source * FRACTAL)


def fractals(name: str, path: Path, grid: tuple[Axis, ...], start: int) -> Instruction:
    """`grid` and `start` count fractals."""
    return transfer(name, path, (Piece(FRACTAL, tuple(map(_in_bytes, grid)), source=start * FRACTAL),))


@cache
def squares(name: str, path: Path, bits: int, grid: tuple[Axis, ...], start: int, parts: Axis) -> Instruction:
    """Transposes a square at each point of `grid`. `parts` steps through a square's fractals; all count fractals."""
    outer, parts, offset = tuple(map(_in_bytes, grid)), _in_bytes(parts), start * FRACTAL
    if bits == 4:
        axes = (*outer, parts, contiguous(FRACTAL, BYTE))
        views = written(path.destination, BYTE, axes), read(path.source, BYTE, axes, offset)
        return work(name, path.pipe, views, _transpose_nibbles)
    size = bits // 8
    if bits == 32:
        half = ROWS // 2
        rows = Axis(2, parts.destination, half * BLOCK), Axis(half, size, BLOCK)
        columns = Axis(2, half * BLOCK, parts.source), Axis(half, BLOCK, size)
    else:
        rows = Axis(parts.size, ROWS * size, parts.source), Axis(ROWS, size, BLOCK)
        columns = Axis(parts.size, parts.destination, ROWS * size), Axis(ROWS, BLOCK, size)
    return transfer(name, path, (Piece(size, (*outer, *rows, *columns), source=offset),))


def _transpose_nibbles(destination: Array, source: Array) -> None:
    side = 2 * BLOCK
    elements = unpack_nibbles(source).reshape(-1, side, side)
    destination[...] = pack_nibbles(np.swapaxes(elements, 1, 2)).reshape(destination.shape)
