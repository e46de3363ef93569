"""Instructions that move elements between lanes. They take element sizes, since the type plays no part."""

from typing import Any

import numpy as np

from ascdist.errors import KernelFault
from ascdist.findings import Kind
from ascdist.hardware.memory import Space
from ascdist.hardware.pipes import Pipe
from ascdist.isa.copy import BLOCK, BYTE, ceil_div, unsigned
from ascdist.isa.instruction import Array, Instruction, View, work
from ascdist.isa.vector.lanes import (
    BLOCKS,
    EVERY_LANE,
    UINT32,
    Grid,
    Layout,
    Span,
    builder,
    checked_count,
    flat,
    grid_of,
    indexed,
    put,
    unpack_bits,
)
from ascdist.isa.vector.special import register
from ascdist.record import Use

LIST_LENGTH = 16
"""The blocks in each address list of `trans_data_to_5hd`."""
PATTERNS = {1: (2, 0), 2: (2, 1), 3: (4, 0), 4: (4, 1), 5: (4, 2), 6: (4, 3), 7: (1, 0)}
"""The built-in patterns of `gather_mask`, as (period, phase)."""

Touched = dict[int, Array]


@builder
def broadcast_blocks(name: str, repeats: int, target: Layout) -> Instruction:
    """Each element of the source fills one block."""

    def effect(out: Array, values: Array) -> None:
        out[...] = values

    view = grid_of(Span(repeats, EVERY_LANE), target.dtype).view(Use.WRITE, 0, target)
    return work(name, Pipe.V, (view, flat(Use.READ, 1, target.dtype, repeats, BLOCKS, 1)), effect)


@builder
def move_by_offsets(name: str, span: Span, layout: Layout, scatters: bool) -> Instruction:
    """Gathers or scatters. Its operands are the destination, the source and byte offsets; its scalar is their base."""
    grid = grid_of(span, layout.dtype)
    ordered, scattered = (1, 0) if scatters else (0, 1)
    uses = Use.WRITE, Use.READ
    views = {
        ordered: grid.view(uses[ordered], ordered, layout),
        scattered: indexed(uses[scattered], scattered, layout.dtype),
        2: grid.view(Use.READ, 2, Layout(UINT32)),
    }
    active = grid.each_active.reshape(views[ordered].shape)

    def effect(out: Array, values: Array, offsets: Array, base: int) -> Touched:
        places = in_units(name, offsets.reshape(active.shape)[active] + np.uint32(base), layout.dtype.itemsize)
        if scatters:
            out[places] = values[active]
        else:
            out[active] = values[places]
        return {scattered: places}

    return work(name, Pipe.V, (views[0], views[1], views[2]), effect)


@builder
def gather_blocks(name: str, repeats: int, block_stride: int, repeat_stride: int) -> Instruction:
    """Its operands are the destination, the source, and a byte offset for each block."""
    target = grid_of(Span(repeats, EVERY_LANE), BYTE).view(Use.WRITE, 0, Layout(BYTE, block_stride, repeat_stride))

    def effect(out: Array, values: Array, offsets: Array) -> Touched:
        places = in_units(name, offsets, BLOCK) * BLOCK + np.arange(BLOCK)
        out[...] = values[places]
        return {1: places.reshape(-1)}

    views = target, indexed(Use.READ, 1, BYTE), flat(Use.READ, 2, UINT32, repeats, BLOCKS, 1)
    return work(name, Pipe.V, views, effect)


@builder
def compress(
    name: str, repeats: int, count: int, source: Layout, pattern: int | None, pattern_stride: int
) -> Instruction:
    """Keeps some of the `count` elements of each repeat, and packs them together.

    Its operands are the destination, the source, with no built-in `pattern` the bits, and `Special.KEPT`.
    """
    dtype = source.dtype
    grid = grid_of(Span(repeats, count, counter=True, per_repeat=True), dtype)
    if pattern is not None:
        period, phase = PATTERNS[pattern]
        grid = Grid(repeats, grid.lanes, grid.active & (np.arange(grid.lanes) % period == phase))
    active = grid.active
    views = [
        indexed(Use.WRITE, 0, dtype) if pattern is None else flat(Use.WRITE, 0, dtype, grid.total),
        grid.view(Use.READ, 1, source),
    ]
    if pattern is None:
        views.append(View(Space.UB, Use.READ, 2, BYTE, (repeats, ceil_div(count, 8)), (pattern_stride * BLOCK, 1)))
    views.append(register(Use.WRITE, len(views), np.dtype(np.uint64), 1))

    def effect(out: Array, values: Array, *rest: Array) -> Touched:
        rows = values.reshape(repeats, len(active))[:, :count]
        kept = rows[unpack_bits(rest[0])[:, :count]] if pattern is None else rows[:, active[:count]].reshape(-1)
        places = np.arange(len(kept))
        out[places] = kept
        rest[-1][0] = len(kept)
        return {0: places}

    return work(name, Pipe.V, tuple(views), effect)


@builder
def transpose(name: str, size: int, batches: int, rows: int, columns: int, scratch: int = 0) -> Instruction:
    """Its operands are the destination, the source and `scratch` bytes of work space."""

    def effect(out: Array, values: Array, *_work_space: Array) -> None:
        out[...] = values.transpose(0, 2, 1)

    dtype = unsigned(size)
    views = flat(Use.WRITE, 0, dtype, batches, columns, rows), flat(Use.READ, 1, dtype, batches, rows, columns)
    return work(name, Pipe.V, (*views, flat(Use.WRITE, 2, BYTE, scratch)) if scratch else views, effect)


@builder
def transpose_lists(
    name: str, size: int, repeats: int, strides: tuple[int, int], halves: tuple[int, int]
) -> Instruction:
    """Its operands are 16 destination blocks and 16 source blocks; `strides` and `halves` are in that order too."""
    dtype = unsigned(size)
    views = []
    for side, use in enumerate((Use.WRITE, Use.READ)):
        # With a single repeat, the hardware applies the stride before it starts.
        offset = (strides[side] * BLOCK if repeats == 1 else 0) + (halves[side] * BLOCK // 2 if size == 1 else 0)
        shape = repeats, BLOCK // max(size, 2)
        for block in range(LIST_LENGTH):
            operand = side * LIST_LENGTH + block
            views.append(View(Space.UB, use, operand, dtype, shape, (strides[side] * BLOCK, size), offset))

    def effect(*blocks: Array) -> None:
        turned = np.stack(blocks[LIST_LENGTH:], axis=2).reshape(repeats, LIST_LENGTH, BLOCK // max(size, 2))
        for block in range(LIST_LENGTH):
            blocks[block][...] = turned[:, block]

    return work(name, Pipe.V, tuple(views), effect)


def interleaved(first: Array, second: Array) -> list[Array]:
    return np.split(np.stack([first, second], axis=1).reshape(-1), 2)


def deinterleaved(*sources: Array) -> list[Array]:
    joined = np.concatenate(sources)
    return [joined[::2], joined[1::2]]


@builder
def shuffle(name: str, function: Any, size: int, count: int, sources: int) -> Instruction:
    """Its operands are two destinations, which share the elements of the sources evenly, then the sources."""
    dtype = unsigned(size)
    views = [flat(Use.WRITE, n, dtype, checked_count(count) * sources // 2) for n in range(2)]
    views += [flat(Use.READ, 2 + n, dtype, count) for n in range(sources)]

    def effect(first: Array, second: Array, *values: Array) -> None:
        results = function(*values)
        put(first, results[0], views[0])
        put(second, results[1], views[1])

    return work(name, Pipe.V, tuple(views), effect)


def in_units(name: str, offsets: Array, unit: int) -> Array:
    if (stray := offsets[offsets % unit != 0]).size:
        message = f"`{name}` uses the offset {stray[0]}, which is not a multiple of {unit}"
        raise KernelFault(Kind.MISALIGNED, message, "Offsets count bytes, not elements.")
    return offsets.astype(np.int64) // unit
