"""The one shape that every instruction has.

An instruction holds no addresses and no scalar values, so builders cache them and a loop reuses one object. Its
effect sees memory only through its views, and its footprint is derived from those views: the two cannot disagree.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ascdist.arrays import distinct
from ascdist.hardware.memory import ALIGNMENTS, Space
from ascdist.hardware.pipes import Pipe
from ascdist.record import Access, Action, Op, Use

Array = NDArray[Any]
Effect = Callable[..., Any]
"""Called with one array for each view, then the scalars that the instruction was issued with."""


@dataclass(frozen=True, slots=True, eq=False)
class View:
    """A strided array at `offset` bytes from the address numbered `operand`."""

    space: Space
    use: Use
    operand: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None = None
    """In bytes; None is row-major with no gaps."""
    offset: int = 0
    mask: NDArray[np.bool_] | None = None
    """Over the trailing axes: the elements that are touched. The effect must leave the others alone."""
    alignment: int | None = None
    """Of the operand's address; None is the space's own (H2)."""
    atomic: str = ""
    """With `Use.ATOMIC`, what it does, such as `add float32`."""
    indexed: bool = False
    """The data decides which elements are touched. The array is flat and reaches the end of the buffer, whatever
    `shape` says, and the effect returns {position of the view: indices of the elements that it touched}."""

    @property
    def required_alignment(self) -> int:
        return ALIGNMENTS[self.space] if self.alignment is None else self.alignment

    def access(self) -> Access:
        if self.indexed:
            return Access(self.space, self.use, self.operand, (), (), self.atomic)
        size = self.dtype.itemsize
        axes = list(zip(self.shape, self.strides or row_major(self.shape, size), strict=True))
        if self.mask is None or self.mask.all():
            repeats = sorted((axis for axis in axes if axis[0] != 1 and axis[1]), key=lambda axis: -abs(axis[1]))
            while repeats and repeats[-1][1] == size:
                size *= repeats.pop()[0]
            runs: tuple[tuple[int, int], ...] = ((self.offset, size),)
        else:
            split = len(axes) - self.mask.ndim
            starts: Array = np.argwhere(self.mask) @ [stride for _, stride in axes[split:]] + self.offset
            runs = tuple((start, length) for start, length in runs_of(starts, size).tolist())
            repeats = [axis for axis in axes[:split] if axis[0] != 1 and axis[1]]
        return Access(self.space, self.use, self.operand, runs, tuple(repeats), self.atomic)

    @property
    def is_empty(self) -> bool:
        return not self.indexed and (0 in self.shape or (self.mask is not None and not self.mask.any()))


@dataclass(frozen=True, slots=True, eq=False)
class Instruction:
    op: Op
    views: tuple[View, ...] = ()
    effect: Effect | None = None
    reach: tuple[int, ...] = ()
    """For each operand, one past the last byte that is touched from its address."""


def work(
    name: str,
    pipe: Pipe,
    views: tuple[View, ...],
    effect: Effect,
    *,
    in_order: bool = False,
    cached: bool = False,
    opaque: bool = False,
) -> Instruction:
    """An instruction that reads and writes memory. On S it runs at issue, and `issue` returns what its effect does."""
    touched = [view.access() for view in views if not view.is_empty]
    operands = 1 + max((view.operand for view in views), default=-1)
    reach = tuple(max((a.extent[1] for a in touched if a.operand == n), default=0) for n in range(operands))
    op = Op(name, Action.WORK, pipe, tuple(touched), operands, in_order=in_order, cached=cached, opaque=opaque)
    return Instruction(op, views, effect, reach)


def row_major(shape: tuple[int, ...], itemsize: int) -> tuple[int, ...]:
    strides = [itemsize]
    for count in reversed(shape[1:]):
        strides.append(strides[-1] * count)
    return tuple(reversed(strides[: len(shape)]))


def runs_of(starts: NDArray[np.integer[Any]], size: int) -> NDArray[np.int64]:
    """Joins elements of one size into rows of (offset, length)."""
    ordered = distinct(starts).astype(np.int64)
    if not len(ordered):
        return np.empty((0, 2), np.int64)
    breaks = np.flatnonzero(np.diff(ordered) > size)
    first, last = ordered[np.r_[0, breaks + 1]], ordered[np.r_[breaks, -1]]
    return np.stack([first, last + size - first], axis=1)
