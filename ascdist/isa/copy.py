"""Copies between memories. Every length, stride and offset here is in bytes; the APIs' units are converted above."""

from collections import deque
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from ascdist.errors import KernelFault
from ascdist.findings import Kind
from ascdist.hardware.memory import DATA_PATHS, KIB, Space
from ascdist.hardware.pipes import Pipe
from ascdist.isa.instruction import Array, Instruction, View, work
from ascdist.record import Use

BLOCK = 32
BYTE = np.dtype(np.uint8)
DESTINATION, SOURCE = 0, 1
"""The operands of every copy."""

_ATOMIC_UFUNCS = {"add": np.add, "max": np.maximum, "min": np.minimum}
_READ_CACHE_LINE = 512
_ALIGNMENTS = {Space.FB: 128}


class Path(NamedTuple):
    source: Space
    destination: Space

    @property
    def listed(self) -> tuple[Space, Space]:
        """Its key in `DATA_PATHS`, which has one name for every UB."""
        source, destination = (Space.UB if space in (Space.UB0, Space.UB1) else space for space in self)
        return source, destination

    @property
    def pipe(self) -> Pipe:
        return DATA_PATHS[self.listed][1]


class Atomic(NamedTuple):
    """What a copy into GM does with the bytes that are there (H56). The tensors' own type plays no part."""

    operation: str
    dtype: np.dtype[Any]

    @property
    def name(self) -> str:
        return f"{self.operation} {self.dtype.name}"

    def combine(self, destination: Array, source: Array) -> None:
        _ATOMIC_UFUNCS[self.operation](destination, source, out=destination)


class Axis(NamedTuple):
    """One loop of a copy."""

    size: int
    destination: int
    source: int


class Piece(NamedTuple):
    """A run of `length` contiguous bytes, moved once for each point of `axes`."""

    length: int
    axes: tuple[Axis, ...] = ()
    destination: int = 0
    source: int = 0
    zeros: bool = False
    """It reads nothing and writes zeros."""


def ceil_div(size: int, unit: int) -> int:
    return -(-size // unit)


def round_up(size: int, unit: int) -> int:
    return ceil_div(size, unit) * unit


def unsigned(size: int) -> np.dtype[Any]:
    return np.dtype(f"u{size}")


def written(space: Space, dtype: np.dtype[Any], axes: Iterable[Axis], offset: int = 0, atomic: str = "") -> View:
    shape, strides, _ = zip(*axes, strict=True)
    use = Use.ATOMIC if atomic else Use.WRITE
    return View(space, use, DESTINATION, dtype, shape, strides, offset, alignment=_ALIGNMENTS.get(space), atomic=atomic)


def read(space: Space, dtype: np.dtype[Any], axes: Iterable[Axis], offset: int = 0) -> View:
    shape, _, strides = zip(*axes, strict=True)
    return View(space, Use.READ, SOURCE, dtype, shape, strides, offset)


def contiguous(length: int, dtype: np.dtype[Any]) -> Axis:
    return Axis(length // dtype.itemsize, dtype.itemsize, dtype.itemsize)


def assign(destination: Array, source: Any) -> None:
    destination[...] = source


def _each_piece(move: Callable[[Array, Array], None], moved: int, *arrays: Array) -> None:
    for position in range(0, 2 * moved, 2):
        move(arrays[position], arrays[position + 1])
    for blank in arrays[2 * moved :]:
        blank[...] = np.zeros((), blank.dtype)


@cache
def transfer(
    name: str, path: Path, pieces: tuple[Piece, ...], atomic: Atomic | None = None, pipe: Pipe | None = None
) -> Instruction:
    """Moves bytes unchanged, on the path's own pipe unless given one. Issue it with (destination, source)."""
    pairs: list[View] = []
    blanks: list[View] = []
    for piece in pieces:
        axes = tuple(axis for axis in piece.axes if axis.size != 1)
        if atomic or not axes:
            dtype = atomic.dtype if atomic else BYTE
            axes = (*axes, contiguous(piece.length, dtype))
        else:
            # NumPy moves a whole run fastest as one element.
            dtype = unsigned(piece.length) if piece.length in (1, 2, 4, 8) else np.dtype((np.void, piece.length))
        target = written(path.destination, dtype, axes, piece.destination, atomic.name if atomic else "")
        if piece.zeros:
            blanks.append(target)
        else:
            pairs += target, read(path.source, dtype, axes, piece.source)
    move = atomic.combine if atomic else assign
    effect = move if len(pieces) == 1 else partial(_each_piece, move, len(pairs) // 2)
    return work(name, pipe or path.pipe, (*pairs, *blanks), effect)


@cache
def padded(
    name: str, path: Path, size: int, length: int, axes: tuple[Axis, ...], left: int, right: int, constant: bool
) -> Instruction:
    """Moves runs of `size`-byte elements and pads each to whole blocks (H59).

    Issue it with one scalar, the padding's bits. Unless `constant`, a run is padded with its own first element.
    """
    dtype = unsigned(size)
    data = slice(left // size, (left + length) // size)

    def effect(destination: Array, source: Array, bits: int) -> None:
        destination[...] = bits & np.iinfo(dtype).max if constant else source[..., :1]
        destination[..., data] = source

    views = (
        written(path.destination, dtype, (*axes, contiguous(round_up(left + length + right, BLOCK), dtype))),
        read(path.source, dtype, (*axes, contiguous(length, dtype))),
    )
    return work(name, path.pipe, views, effect)


@cache
def packed(name: str, path: Path, size: int, length: int, axes: tuple[Axis, ...], constant: bool) -> Instruction:
    """As `padded`, but the runs of the last axis lie end to end and only the last of them is padded (H60)."""
    dtype = unsigned(size)
    *loops, runs = axes
    data = runs.size * length

    def effect(destination: Array, source: Array, bits: int) -> None:
        destination[...] = bits & np.iinfo(dtype).max if constant else source[..., -1, :1]
        destination[..., : data // size] = source.reshape(*source.shape[:-2], -1)

    views = (
        written(path.destination, dtype, (*loops, contiguous(round_up(data, BLOCK), dtype))),
        read(path.source, dtype, (*axes, contiguous(length, dtype))),
    )
    return work(name, path.pipe, views, effect)


def into_blocks(size: int, outer: tuple[Axis, ...], columns: Axis, block: int = BLOCK) -> tuple[Piece, ...]:
    """Cuts rows of `size`-byte elements into blocks, as ND to NZ does, and fills the last block up with zeros.

    In `columns`, the destination's stride is from block to block and the source's from element to element.
    """
    per_block = block // size
    whole, rest = divmod(columns.size, per_block)

    def blocks(first: int, count: int, width: int) -> Piece:
        axes = (*outer, Axis(count, columns.destination, per_block * columns.source))
        offsets = first * columns.destination, first * per_block * columns.source
        if columns.source == size:
            return Piece(width * size, axes, *offsets)
        return Piece(size, (*axes, Axis(width, size, columns.source)), *offsets)

    pieces = [blocks(0, whole, per_block)] if whole else []
    if rest:
        blank = Piece(block - rest * size, outer, whole * columns.destination + rest * size, zeros=True)
        pieces += blocks(whole, 1, rest), blank
    return tuple(pieces)


class ReadCache:
    """What multidimensional copies have read since their cache was last discarded. It does not follow writes to GM."""

    CAPACITY = 32 * KIB

    def __init__(self) -> None:
        self._reads: deque[tuple[Array, Array]] = deque()
        self._held = 0

    def read(self, name: str, source: Array) -> None:
        for memory, held in self._reads:
            if np.may_share_memory(memory, source) and (memory != held).any() and np.shares_memory(memory, source):
                message = f"`{name}` reads GM through a cache that holds an older copy of those bytes"
                raise KernelFault(Kind.CACHE_HAZARD, message, "Call `nd_dma_dci` before the copy.")
        self._reads.append((source, source.copy()))
        self._held += max(source.nbytes, _READ_CACHE_LINE)
        while self._held > self.CAPACITY and len(self._reads) > 1:
            self._held -= max(self._reads.popleft()[0].nbytes, _READ_CACHE_LINE)


@cache
def bordered(
    name: str, size: int, axes: tuple[Axis, ...], borders: tuple[tuple[int, int], ...], nearest: bool
) -> Instruction:
    """A GM to UB copy of single elements, with a border on each axis. Issue it with the border's bits and the cache."""
    dtype = unsigned(size)
    grown = (axis._replace(size=axis.size + sum(border)) for axis, border in zip(axes, borders, strict=True))

    def effect(destination: Array, source: Array, bits: int, read_cache: ReadCache) -> None:
        read_cache.read(name, source)
        if nearest:
            destination[...] = np.pad(source, borders, "edge")
        else:
            destination[...] = np.pad(source, borders, constant_values=dtype.type(bits))

    return work(name, Pipe.MTE2, (written(Space.UB, dtype, grown), read(Space.GM, dtype, axes)), effect)


@cache
def converted(
    name: str, path: Path, source: np.dtype[Any], destination: np.dtype[Any], length: int, runs: Axis
) -> Instruction:
    """Moves runs of `length` source bytes and converts their elements, as a 16-bit bias is on its way in."""
    axes = (runs, Axis(length // source.itemsize, destination.itemsize, source.itemsize))
    return work(
        name, path.pipe, (written(path.destination, destination, axes), read(path.source, source, axes)), assign
    )


@cache
def fill(name: str, space: Space, size: int, count: int, length: int, pitch: int) -> Instruction:
    """Sets runs in L1, L0A or L0B to one element of `size` bytes. Issue it with one scalar, that element's bits."""
    dtype = unsigned(size)
    view = written(space, dtype, (Axis(count, pitch, 0), contiguous(length, dtype)))
    return work(name, Pipe.MTE2 if space is Space.L1 else Pipe.MTE1, (view,), assign)
