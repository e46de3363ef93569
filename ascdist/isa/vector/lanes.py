"""Which elements a vector instruction works on, and where they lie in UB.

An instruction runs some repeats. Each covers 256 bytes of its widest operand, in eight blocks of 32 bytes, and an
element's place within a repeat is its lane.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from ascdist import arrays
from ascdist.errors import KernelFault
from ascdist.findings import Kind
from ascdist.hardware.memory import SIZES, Space
from ascdist.isa.copy import BLOCK, BYTE, ceil_div
from ascdist.isa.instruction import Array, View
from ascdist.record import Use

DType = np.dtype[Any]
Flags = NDArray[np.bool_]

BLOCKS = 8
REPEAT = BLOCK * BLOCKS
EVERY_LANE = -1
UINT32 = np.dtype(np.uint32)

_PACKED = frozenset({"int4", "float4_e2m1fn"})
_MOST_ELEMENTS = 4 * max(sizes[Space.UB] for sizes in SIZES.values())

F = TypeVar("F", bound=Callable[..., Any])


def builder(function: F) -> F:
    """Caches what a function builds, up to a bound, since counts can differ on every call."""
    return cast(F, lru_cache(maxsize=4096)(function))


class Span(NamedTuple):
    """The mask register and the repeat count. In counter mode the mask is a total, and `repeats` is ignored."""

    repeats: int
    mask: int
    counter: bool = False
    per_repeat: bool = False
    """The counter mode of `copy`: every repeat covers that many elements, in as many blocks as they need."""

    @classmethod
    def first(cls, count: int) -> "Span":
        return cls(1, count, True)


class Layout(NamedTuple):
    """An operand's element type and its strides in blocks. With no repeat stride, repeats follow without a gap."""

    dtype: DType
    block_stride: int = 1
    repeat_stride: int | None = None
    half: int | None = None
    """It uses only this half of each block."""


@dataclass(frozen=True, slots=True, eq=False)
class Grid:
    """A span, laid out as repeats of lanes."""

    repeats: int
    lanes: int
    active: Flags
    """One row that holds for every repeat, or a row for each."""

    @property
    def total(self) -> int:
        return int(np.count_nonzero(self.each_active))

    @property
    def each_active(self) -> Flags:
        return np.broadcast_to(self.active, (self.repeats, self.lanes))

    def view(self, use: Use, operand: int, layout: Layout) -> View:
        """An array of (repeats, blocks, elements). Two 4-bit elements share a byte."""
        per_item = 2 if is_packed(layout.dtype) else 1
        dtype = BYTE if per_item == 2 else layout.dtype
        items = self.lanes // per_item
        per_block = min(items, BLOCK // dtype.itemsize // (1 if layout.half is None else 2))
        blocks = items // per_block
        repeat_stride = blocks if layout.repeat_stride is None else layout.repeat_stride
        return View(
            Space.UB,
            use,
            operand,
            dtype,
            (self.repeats, blocks, per_block),
            (repeat_stride * BLOCK, layout.block_stride * BLOCK, dtype.itemsize),
            (layout.half or 0) * BLOCK // 2,
            self.active[..., ::per_item].reshape(*self.active.shape[:-1], blocks, per_block),
        )

    def bit_view(self, use: Use, operand: int) -> View:
        """One bit for each lane, repeat after repeat: the bytes that hold an active lane."""
        touched = pack_bits(self.active) != 0
        return View(Space.UB, use, operand, BYTE, (self.repeats, self.lanes // 8), mask=touched)


def grid_of(span: Span, *dtypes: DType) -> Grid:
    lanes = lanes_of(*dtypes)
    if not span.counter:
        return Grid(span.repeats, lanes, flags_of(span.mask, lanes))
    if span.per_repeat:
        per_block = lanes // BLOCKS
        lanes = max(ceil_div(checked_count(span.mask), per_block), 1) * per_block
        return Grid(span.repeats, lanes, np.arange(lanes) < span.mask)
    repeats, tail = divmod(checked_count(span.mask), lanes)
    if not tail:
        return Grid(repeats, lanes, np.ones(lanes, np.bool_))
    return Grid(repeats + 1, lanes, (np.arange((repeats + 1) * lanes) < span.mask).reshape(-1, lanes))


def checked_count(count: int) -> int:
    if not 0 <= count <= _MOST_ELEMENTS:
        raise KernelFault(
            Kind.OUT_OF_BOUNDS,
            f"a vector instruction is asked for {count} elements, which UB cannot hold",
            "Check the count. In counter mode the mask is the number of elements.",
        )
    return count


def lanes_of(*dtypes: DType) -> int:
    return REPEAT * 8 // max(map(width_of, dtypes))


def is_packed(dtype: DType) -> bool:
    return dtype.itemsize == 1 and dtype.name in _PACKED


def width_of(dtype: DType) -> int:
    return 4 if is_packed(dtype) else dtype.itemsize * 8


def flags_of(bits: int, count: int) -> Flags:
    """The low bits of an integer."""
    return unpack_bits(np.frombuffer((bits & ~(-1 << count)).to_bytes(ceil_div(count, 8), "little"), BYTE))[:count]


def unpack_bits(data: Array) -> Flags:
    return np.unpackbits(data, axis=-1, bitorder="little").view(np.bool_)


def pack_bits(flags: Flags) -> Array:
    return np.packbits(flags, axis=-1, bitorder="little")


def unpack_nibbles(data: Array, dtype: DType) -> Array:
    return arrays.unpack_nibbles(data).view(dtype)


def pack_nibbles(values: Array) -> Array:
    return arrays.pack_nibbles(values.view(BYTE) & 15)


def flat(use: Use, operand: int, dtype: DType, *shape: int, alignment: int | None = None) -> View:
    return View(Space.UB, use, operand, dtype, shape, alignment=alignment)


def indexed(use: Use, operand: int, dtype: DType, alignment: int | None = None) -> View:
    return View(Space.UB, use, operand, dtype, (1,), alignment=alignment, indexed=True)


def put(destination: Array, values: Array, view: View) -> None:
    """Writes the elements that a view touches."""
    np.copyto(destination, values.reshape(destination.shape), where=True if view.mask is None else view.mask)
