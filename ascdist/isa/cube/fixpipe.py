"""Fixpipe: carries results out of L0C, with a change of layout, ReLU and quantisation on the way."""

from collections.abc import Callable, Iterator
from enum import Enum
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ascdist.hardware.memory import Space
from ascdist.hardware.pipes import Pipe
from ascdist.isa.copy import BLOCK, Atomic, Axis, assign, ceil_div, read, round_up, written
from ascdist.isa.cube import L0C_FRACTAL, L0C_ROW, ROWS
from ascdist.isa.cube.quantisation import Conversion
from ascdist.isa.instruction import Array, Instruction, View, work
from ascdist.record import Use

_FACTORS = 2
"""The operand that holds a quantisation factor for each column."""
_FACTOR = np.dtype(np.uint64)
_RESULT_BYTES = 4


class Layout(Enum):
    NZ = "NZ"
    NZ_SPLIT = "NZ in fractals of 16 x 8"
    ND = "ND"
    DN = "DN"


class Halving(Enum):
    """How a result is shared between the two AIVs (H6)."""

    NONE = 0
    ROWS = 1
    COLUMNS = 2


class Output(NamedTuple):
    """One Fixpipe. Strides are in bytes."""

    space: Space
    layout: Layout
    m: int
    n: int
    source_stride: int
    """From one column of fractals to the next."""
    destination_stride: int
    """From one column of fractals (NZ), row (ND) or column (DN) to the next."""
    conversion: Conversion
    matrices: Axis = Axis(1, 0, 0)
    source_row_stride: int = L0C_ROW
    halving: Halving = Halving.NONE


def source_runs(m: int, n: int, source_stride: int, matrices: Axis) -> tuple[tuple[int, int], ...]:
    """The (offset, length) of each run of whole L0C fractals that a Fixpipe goes through."""
    return tuple(
        (matrix * matrices.source + column * source_stride, ceil_div(m, ROWS) * L0C_FRACTAL)
        for matrix in range(matrices.size)
        for column in range(ceil_div(n, ROWS))
    )


class _Share(NamedTuple):
    """The part of the result that goes to one memory."""

    space: Space
    rows: range
    columns: range


@cache
def fixpipe(name: str, output: Output, factors: Space | None, atomic: Atomic | None, in_order: bool) -> Instruction:
    """Issue it with (destination, source), and one scalar: the quantisation factor.

    With `factors`, a third address in that space holds a factor for each column instead.
    """
    conversion = output.conversion
    views: list[View] = []
    spans: list[tuple[slice, tuple[int, ...]]] = []
    for share in _shares(output):
        for column, axes, destination, source in _pieces(output, share):
            views += (
                written(share.space, conversion.destination, axes, destination, atomic.name if atomic else ""),
                read(Space.L0C, conversion.source, axes, source),
            )
            shape = tuple(axis.size for axis in axes[2:])
            spans.append((slice(column, column + int(np.prod(shape))), shape))
    if factors is not None:
        views.append(View(factors, Use.READ, _FACTORS, _FACTOR, (spans[-1][0].stop,)))
    store = _storing(atomic)

    def effect(*operands: Any) -> None:
        for position, (columns, shape) in enumerate(spans):
            factor = np.uint64(operands[-1]) if factors is None else operands[-2][columns].reshape(shape)
            store(operands[2 * position], conversion.apply(operands[2 * position + 1], factor))

    return work(name, Pipe.FIX, tuple(views), effect, in_order=in_order)


def _storing(atomic: Atomic | None) -> Callable[[Array, Array], None]:
    if atomic is None:
        return assign
    return lambda destination, values: atomic.combine(
        destination.view(atomic.dtype), values.astype(destination.dtype).view(atomic.dtype)
    )


def _shares(output: Output) -> list[_Share]:
    m, n = output.m, output.n
    if output.layout in (Layout.NZ, Layout.NZ_SPLIT):
        n = round_up(n, ROWS if output.layout is Layout.NZ else ROWS // 2)
    match output.halving:
        case Halving.ROWS:
            return [_Share(Space.UB0, range(m // 2), range(n)), _Share(Space.UB1, range(m // 2, m), range(n))]
        case Halving.COLUMNS:
            return [_Share(Space.UB0, range(m), range(n // 2)), _Share(Space.UB1, range(m), range(n // 2, n))]
        case Halving.NONE:
            return [_Share(output.space, range(m), range(n))]


def _pieces(output: Output, share: _Share) -> Iterator[tuple[int, tuple[Axis, ...], int, int]]:
    """Splits the columns into runs that strides can describe: (first column, axes, destination, source)."""
    size, layout = output.conversion.destination.itemsize, output.layout
    # The columns of a destination fractal: 8-bit results merge two of L0C's, and a channel split halves one.
    fractal = {Layout.NZ: max(ROWS, BLOCK // size), Layout.NZ_SPLIT: ROWS // 2}.get(layout, ROWS)
    group, width = max(fractal, ROWS), min(fractal, ROWS)

    def source_of(column: int) -> int:
        return column // ROWS * output.source_stride + column % ROWS * _RESULT_BYTES

    def destination_of(column: int) -> int:
        if layout is Layout.ND:
            return column * size
        if layout is Layout.DN:
            return column * output.destination_stride
        return column // fractal * output.destination_stride + column % fractal * size

    column = share.columns.start
    while (left := share.columns.stop - column) > 0:
        whole = column % group == 0 and left >= group
        counts = (left // group, group // width, width) if whole else (1, 1, min(left, width - column % width))
        # An odd last column of 8-bit fractals is not merged, so its rows are half as long.
        row = {Layout.ND: output.destination_stride, Layout.DN: size}.get(layout, (fractal if whole else width) * size)
        axes = (
            output.matrices,
            Axis(len(share.rows), row, output.source_row_stride),
            *(
                Axis(n, destination_of(step), source_of(step))
                for n, step in zip(counts, (group, width, 1), strict=True)
            ),
        )
        source = source_of(column) + share.rows.start * output.source_row_stride
        yield column, axes, destination_of(column - share.columns.start), source
        column += int(np.prod(counts))
