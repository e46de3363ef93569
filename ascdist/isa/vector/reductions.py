"""Sums, maxima and minima over pairs, blocks, repeats and whole tensors."""

from enum import IntEnum

import numpy as np

from ascdist.hardware.memory import Space
from ascdist.hardware.pipes import Pipe
from ascdist.isa.copy import BLOCK, unsigned
from ascdist.isa.instruction import Array, Instruction, View, work
from ascdist.isa.vector.lanes import UINT32, DType, Flags, Grid, Layout, Span, builder, flat, grid_of, put
from ascdist.isa.vector.rounding import is_integer, limits
from ascdist.isa.vector.special import register
from ascdist.record import Use


class Reduction(IntEnum):
    """Numbered as the vendor's `ReduceType`."""

    SUM = 0
    MAX = 1
    MIN = 2


class Order(IntEnum):
    """Numbered as the vendor's `ReduceOrder`."""

    VALUE_INDEX = 0
    INDEX_VALUE = 1
    VALUE = 2
    INDEX = 3


def reduce_rows(reduction: Reduction, values: Array, active: Flags) -> tuple[Array, Array]:
    """Along the last axis, the result and the first place at which it stands."""
    values = np.where(active, values, _neutral(reduction, values.dtype))
    if reduction is Reduction.SUM:
        total = tree_sum(values)
        return total, np.zeros(total.shape, np.intp)
    best = (np.max if reduction is Reduction.MAX else np.min)(values, axis=-1, keepdims=True)
    return best[..., 0], np.argmax(active & ((values == best) | (values != values)), axis=-1)


def tree_sum(values: Array) -> Array:
    """Adds neighbours along the last axis, rounding at each level as the hardware does."""
    while (count := values.shape[-1]) > 1:
        sums = values[..., : count - 1 : 2] + values[..., 1::2]
        values = np.concatenate([sums, values[..., -1:]], axis=-1) if count % 2 else sums
    return values[..., 0]


@builder
def reduce_groups(
    name: str, reduction: Reduction, span: Span, source: Layout, pairs: bool, stride: int, fills: bool
) -> Instruction:
    """Reduces each block, or each pair. A group with no active lane is left alone, unless the chip `fills` it."""
    dtype = source.dtype
    grid = grid_of(span, dtype)
    size = 2 if pairs else BLOCK // dtype.itemsize
    shape = grid.repeats, grid.lanes // size
    active = grid.active.reshape(*grid.active.shape[:-1], shape[1], size)
    row = shape[1] * dtype.itemsize
    written = None if fills else active.sum(axis=-1) > 0
    target = View(Space.UB, Use.WRITE, 0, dtype, shape, (stride * row, dtype.itemsize), 0, written, min(row, BLOCK))

    def effect(out: Array, values: Array) -> None:
        put(out, reduce_rows(reduction, values.reshape(*shape, size), active)[0], target)

    return work(name, Pipe.V, (target, grid.view(Use.READ, 1, source)), effect)


@builder
def reduce_repeats(
    name: str, reduction: Reduction, span: Span, dtype: DType, source: Layout, stride: int, order: Order
) -> Instruction:
    """One result for each repeat. A maximum or minimum has a third operand, `Special.EXTREME`."""
    grid = _without_idle_repeats(grid_of(span, source.dtype))
    fields = {Order.VALUE_INDEX: "vi", Order.INDEX_VALUE: "iv", Order.VALUE: "v", Order.INDEX: "i"}[order]
    if reduction is Reduction.SUM:
        fields = "v"
    word = UINT32 if fields == "i" else unsigned(dtype.itemsize)
    row = len(fields) * word.itemsize
    shape, strides = (grid.repeats, len(fields)), (stride * row, word.itemsize)
    views = [View(Space.UB, Use.WRITE, 0, word, shape, strides, alignment=row), grid.view(Use.READ, 1, source)]
    if reduction is not Reduction.SUM:
        views.append(register(Use.WRITE, 2, UINT32, 2))

    def effect(out: Array, values: Array, extreme: Array | None = None) -> None:
        results, places = reduce_rows(reduction, values.reshape(-1, grid.lanes).astype(dtype), grid.active)
        for column, field in enumerate(fields):
            out[:, column] = results.view(word) if field == "v" else places
        if extreme is not None and grid.repeats:
            extreme[:] = _overall(reduction, results, places, grid.lanes)

    return work(name, Pipe.V, tuple(views), effect)


@builder
def accumulate(name: str, span: Span, source: Layout) -> Instruction:
    """Adds the repeats' sums one after another. Its operands are the source and `Special.SUM`."""
    grid = grid_of(span, source.dtype)

    def effect(values: Array, total: Array) -> None:
        sums, _ = reduce_rows(Reduction.SUM, values.reshape(-1, grid.lanes), grid.active)
        total[0] = np.add.accumulate(sums, dtype=source.dtype)[-1]

    return work(name, Pipe.V, (grid.view(Use.READ, 0, source), register(Use.WRITE, 1, source.dtype, 1)), effect)


@builder
def reduce_all(
    name: str, reduction: Reduction, span: Span, source: Layout, with_index: bool, scratch: int
) -> Instruction:
    """Its operands are the destination, the source, `scratch` elements of work space, and a special register."""
    dtype = source.dtype
    grid = grid_of(span, dtype)
    word = unsigned(dtype.itemsize)
    step = grid.lanes if source.repeat_stride is None else source.repeat_stride * BLOCK // dtype.itemsize
    views = (
        flat(Use.WRITE, 0, word, 1 + with_index, alignment=dtype.itemsize),
        grid.view(Use.READ, 1, source),
        flat(Use.WRITE, 2, word, scratch),
        register(Use.WRITE, 3, UINT32, 2),
    )

    def effect(out: Array, values: Array, work_space: Array, extreme: Array) -> None:
        results, places = reduce_rows(reduction, values.reshape(-1, grid.lanes), grid.active)
        outcome = _overall(reduction, results, places, step)
        columns = [results.view(word)] if reduction is Reduction.SUM else [results.view(word), places.astype(word)]
        work_space[:] = np.resize(np.stack(columns, axis=1), scratch)
        extreme[:] = outcome
        out[:] = outcome[: len(out)]

    return work(name, Pipe.V, views, effect)


def _overall(reduction: Reduction, results: Array, places: Array, step: int) -> Array:
    """The bits of the result over all repeats, and its index."""
    result, repeat = reduce_rows(reduction, results, np.ones(len(results), np.bool_))
    return np.array([result.view(unsigned(result.dtype.itemsize)), repeat * step + places[repeat]], np.uint64)


def _without_idle_repeats(grid: Grid) -> Grid:
    return grid if grid.active.any() else Grid(0, grid.lanes, np.zeros(grid.lanes, np.bool_))


def _neutral(reduction: Reduction, dtype: DType) -> Array:
    if reduction is Reduction.SUM:
        return np.zeros((), dtype)
    low, high = (limits(dtype).min, limits(dtype).max) if is_integer(dtype) else (-np.inf, np.inf)
    return np.array(low if reduction is Reduction.MAX else high, dtype)
