"""Where the elements of a matrix lie in memory."""

from typing import NamedTuple

import numpy as np

from ascdist.asc.dtypes import DataType
from ascdist.hardware.memory import Space
from ascdist.isa.copy import ceil_div, round_up, unsigned
from ascdist.isa.cube import formats
from ascdist.isa.instruction import Array, View
from ascdist.record import Use


class Matrix(NamedTuple):
    """Rows of contiguous elements (ND), or columns of fractals in each of which the rows follow one another (NZ)."""

    dtype: DataType
    rows: int
    columns: int
    pitch: int
    """Elements from one row to the next, or from one column of fractals to the next."""
    fractal: int = 0
    """Columns in a fractal; 0 for ND."""
    unit: int = 1
    """An ND row is moved in multiples of this many elements."""

    def bytes_of(self, elements: int) -> int:
        return elements * self.dtype.bitwidth // 8

    def window(self, rows: range, columns: range) -> tuple[int, "Matrix"]:
        """A part of it, with the byte offset of that part."""
        if self.fractal:
            start = columns.start // self.fractal * self.pitch + rows.start * self.fractal
        else:
            start = rows.start * self.pitch + columns.start
        return self.bytes_of(start), self._replace(rows=len(rows), columns=len(columns))

    def view(self, space: Space, use: Use = Use.READ, atomic: str = "") -> View:
        """Its codes by row, fractal and column, with the padding that is moved along."""
        code = unsigned(ceil_div(self.dtype.bitwidth, 8))
        width = self.fractal or round_up(self.columns, self.unit)
        shape = self.rows, ceil_div(self.columns, width), ceil_div(width * self.dtype.bitwidth, 8 * code.itemsize)
        strides = self.bytes_of(self.fractal or self.pitch), self.bytes_of(self.pitch), code.itemsize
        return View(space, use, 0, code, shape, strides, atomic=atomic)

    @property
    def reach(self) -> int:
        """One past the last byte that is moved."""
        return self.view(Space.GM).access().extent[1]

    def within(self, data: Array, offset: int) -> Array:
        """Its codes in an array of bytes."""
        view = self.view(Space.GM)
        return np.ndarray(view.shape, view.dtype, data, offset, view.strides)

    def decode(self, codes: Array) -> Array:
        """Types that the cube multiplies become float32 or float64; the others stay as they are."""
        name = self.dtype.name
        values = formats.decode(name, codes) if name in formats.BITS else codes.copy().view(self.dtype.numpy)
        return values.reshape(self.rows, -1)[:, : self.columns]

    def encode(self, values: Array) -> Array:
        """The codes of these values, with zeros for padding."""
        view = self.view(Space.GM)
        padded = np.zeros((self.rows, view.shape[1] * view.shape[2]), self.dtype.numpy)
        padded[:, : self.columns] = values[..., : self.columns]
        return padded.view(view.dtype).reshape(view.shape)


def flat(dtype: DataType, count: int) -> Matrix:
    return Matrix(dtype, 1, count, count)
