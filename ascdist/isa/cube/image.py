"""The 3D load: unfolds a feature map into a matrix, a row for each place of the filter, and loads a part of it."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from ascdist.hardware.memory import Space
from ascdist.hardware.pipes import Pipe
from ascdist.isa.copy import BLOCK, BYTE, DESTINATION, SOURCE, ceil_div, unsigned
from ascdist.isa.cube import FRACTAL, ROWS
from ascdist.isa.instruction import Array, Instruction, View, work
from ascdist.record import Use


class Sweep(NamedTuple):
    """The filter's movement along the height or the width."""

    size: int
    before: int
    after: int
    taps: int
    stride: int
    dilation: int

    @property
    def places(self) -> int:
        return (self.size + self.before + self.after - (self.taps - 1) * self.dilation - 1) // max(self.stride, 1) + 1

    def coordinate(self, place: Array, tap: Array) -> Array:
        coordinate: Array = place * self.stride + tap * self.dilation - self.before
        return coordinate


class Selection(NamedTuple):
    """Rows or columns of the unfolded matrix."""

    start: int
    size: int
    repeats: int = 1
    stride: int = 0

    def indices(self, step: int = 1) -> Array:
        starts = self.start + self.stride * np.arange(self.repeats)
        return (starts[:, None] + np.arange(0, self.size, step)).ravel()


class Unfolding(NamedTuple):
    """The feature map is C1 x H x W x C0. Channels that do not fill a last block lie packed after the others."""

    bits: int
    channels: int
    height: Sweep
    width: Sweep
    rows: Selection
    columns: Selection
    wrap: tuple[int, int] | None = None
    """The map's own address, and the boundary at which it goes on from the start of L1. Issue it with source 0."""


class Placement(NamedTuple):
    """Where the fractals of the loaded matrix go. The strides count fractals."""

    space: Space
    transposed: bool
    row_stride: int
    column_stride: int


@cache
def unfold(name: str, unfolding: Unfolding, placement: Placement) -> Instruction:
    """Issue it with (destination, source) and one scalar, the padding's bits."""
    per_block = 8 * BLOCK // unfolding.bits
    grain = math.gcd(per_block, unfolding.channels)
    grain_bytes = grain * unfolding.bits // 8
    offsets, inside = _sources(unfolding, grain)
    if unfolding.wrap:
        offsets = (offsets + unfolding.wrap[0]) % unfolding.wrap[1]
    first = int(offsets[inside].min()) if inside.any() else 0
    indices = np.where(inside, (offsets - first) // grain_bytes, 0)
    used = np.zeros(indices.max() + 1, bool)
    used[indices[inside]] = True

    # Transposing needs whole elements. Otherwise bytes will do, which lets 4-bit elements through.
    element = unsigned(unfolding.bits // 8) if unfolding.bits >= 8 else BYTE
    outside = None if inside.all() else np.repeat(~inside, grain_bytes // element.itemsize, axis=1)
    size = (indices.shape[0], indices.shape[1] * grain_bytes // element.itemsize)
    rows, columns = size[::-1] if placement.transposed else size
    width = BLOCK // element.itemsize
    shape = (ceil_div(rows, ROWS), ROWS, ceil_div(columns, width), width)
    strides = (placement.row_stride * FRACTAL, BLOCK, placement.column_stride * FRACTAL, element.itemsize)

    def effect(destination: Array, source: Array, bits: int) -> None:
        matrix = source.take(indices).view(element)
        if outside is not None:
            matrix[outside] = bits & np.iinfo(element).max
        whole = np.zeros((shape[0] * ROWS, shape[2] * width), element)
        whole[:rows, :columns] = matrix.T if placement.transposed else matrix
        destination[...] = whole.reshape(shape)

    views = (
        View(placement.space, Use.WRITE, DESTINATION, element, shape, strides),
        View(Space.L1, Use.READ, SOURCE, np.dtype((np.void, grain_bytes)), used.shape, offset=first, mask=used),
    )
    return work(name, Pipe.MTE1, views, effect)


def _sources(unfolding: Unfolding, grain: int) -> tuple[Array, Array]:
    """For each row and each `grain` columns: their byte offset in the map, and whether they are in it at all."""
    height, width = unfolding.height, unfolding.width
    per_block = 8 * BLOCK // unfolding.bits
    taps = height.taps * width.taps
    rows, columns = unfolding.rows.indices()[:, None], unfolding.columns.indices(grain)
    plane, within = np.divmod(columns, taps * per_block)
    channels = np.clip(unfolding.channels - plane * per_block, 1, per_block)
    tap, channel = np.divmod(within, channels)
    y = height.coordinate(rows // max(width.places, 1), tap // width.taps)
    x = width.coordinate(rows % max(width.places, 1), tap % width.taps)
    inside = (y >= 0) & (y < height.size) & (x >= 0) & (x < width.size)
    inside &= (rows < height.places * width.places) & (columns < taps * unfolding.channels)
    elements = plane * height.size * width.size * per_block + (y * width.size + x) * channels + channel
    return elements * unfolding.bits // 8, inside
