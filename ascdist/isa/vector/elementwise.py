"""Instructions whose result in each lane depends on that lane alone."""

from typing import Any

import numpy as np

from ascdist.errors import KernelFault
from ascdist.findings import Kind
from ascdist.hardware.pipes import Pipe
from ascdist.isa.copy import BLOCK, BYTE
from ascdist.isa.factors import OFFSET_LIMIT, is_signed, offset_in, scale_in
from ascdist.isa.instruction import Array, Effect, Instruction, View, work
from ascdist.isa.vector.formulas import Compute, Formula, check_types, evaluator
from ascdist.isa.vector.lanes import (
    DType,
    Grid,
    Layout,
    Span,
    builder,
    flat,
    grid_of,
    is_packed,
    pack_nibbles,
    put,
    unpack_nibbles,
    width_of,
)
from ascdist.isa.vector.rounding import convert, is_integer
from ascdist.record import Use

DEQ_WORDS = 16


@builder
def elementwise(
    name: str,
    formula: Formula,
    span: Span,
    target: Layout,
    sources: tuple[Layout, ...],
    element: DType | None = None,
    swapped: bool = False,
) -> Instruction:
    """Its operands are the destination, the sources, and the one `element` that may stand for a scalar.

    With `swapped`, the formula is given the scalar first.
    """
    check_types(name, formula, target.dtype, *(source.dtype for source in sources))
    grid = grid_of(span, target.dtype, *(source.dtype for source in sources))
    layouts = (target, *sources)
    uses = [Use.UPDATE if formula.accumulates else Use.WRITE] + [Use.READ] * len(sources)
    compute = evaluator(formula, target.dtype)
    if swapped:
        compute = _with_swapped_operands(compute)
    if any(is_packed(layout.dtype) for layout in layouts):
        compute = _on_nibbles(name, compute, grid, target.dtype, sources[0].dtype)
    if _is_contiguous(grid, layouts):
        views = [_contiguous(use, n, layouts[n].dtype, grid.total) for n, use in enumerate(uses)]
        effect = _whole_effect(compute, formula.accumulates)
    else:
        views = [grid.view(use, n, layouts[n]) for n, use in enumerate(uses)]
        effect = _strided_effect(compute, formula.accumulates, views)
    if element is not None:
        views.append(flat(Use.READ, len(views), element, 1, alignment=element.itemsize))
    return work(name, Pipe.V, tuple(views), effect)


@builder
def counting(name: str, span: Span, target: Layout) -> Instruction:
    """Numbers the lanes, upwards from its scalar."""
    grid = grid_of(span, target.dtype)
    view = grid.view(Use.WRITE, 0, target)
    steps = np.arange(grid.repeats * grid.lanes, dtype=np.int64 if is_integer(target.dtype) else np.float32)

    def effect(out: Array, first: Any) -> None:
        put(out, (steps + first.astype(steps.dtype)).astype(target.dtype), view)

    return work(name, Pipe.V, (view,), effect)


@builder
def quantise(name: str, span: Span, target: Layout, source: Layout, from_memory: bool) -> Instruction:
    """int16 to bytes. The words of `factor_of` are a third operand, one for each place in a block, or one scalar."""
    grid = grid_of(span, source.dtype)
    views = [grid.view(Use.WRITE, 0, target._replace(dtype=BYTE)), grid.view(Use.READ, 1, source)]
    if from_memory:
        views.append(flat(Use.READ, 2, np.dtype(np.uint64), DEQ_WORDS))

    def effect(out: Array, values: Array, words: Array) -> None:
        scaled = np.clip(np.rint(values * scale_in(words)), -OFFSET_LIMIT, OFFSET_LIMIT - 1) + offset_in(words)
        signed = convert(scaled, np.dtype(np.int8)).view(BYTE)
        put(out, np.where(is_signed(words), signed, convert(scaled, BYTE)), views[0])

    return work(name, Pipe.V, tuple(views), effect)


def _is_contiguous(grid: Grid, layouts: tuple[Layout, ...]) -> bool:
    def is_dense(layout: Layout) -> bool:
        follows = grid.repeats == 1 or layout.repeat_stride in (None, grid.lanes * width_of(layout.dtype) // 8 // BLOCK)
        return layout.block_stride == 1 and follows

    return all(map(is_dense, layouts)) and bool(grid.each_active.reshape(-1)[: grid.total].all())


def _contiguous(use: Use, operand: int, dtype: DType, count: int) -> View:
    return flat(use, operand, BYTE, count // 2) if is_packed(dtype) else flat(use, operand, dtype, count)


def _with_swapped_operands(compute: Compute) -> Compute:
    return lambda first, second: compute(second, first)


def _on_nibbles(name: str, compute: Compute, grid: Grid, target: DType, source: DType) -> Compute:
    if not np.array_equal(grid.active[..., ::2], grid.active[..., 1::2]):
        message = f"`{name}` covers only one of two 4-bit elements that share a byte"
        raise KernelFault(Kind.ILLEGAL_USE, message, "Use an even count or mask.")
    if is_packed(source):
        return lambda data: compute(unpack_nibbles(data, source))
    return lambda values: pack_nibbles(compute(values))


def _whole_effect(compute: Compute, accumulates: bool) -> Effect:
    if isinstance(compute, np.ufunc):
        return lambda out, *operands: compute(*operands, out=out)

    def effect(out: Array, *operands: Any) -> None:
        out[...] = compute(*operands, out) if accumulates else compute(*operands)

    return effect


def _strided_effect(compute: Compute, accumulates: bool, views: list[View]) -> Effect:
    target, count = views[0], len(views) - 1
    assert target.mask is not None
    assert target.strides is not None
    masks = np.broadcast_to(target.mask, target.shape)
    repeats, stride = target.shape[0], target.strides[0]
    revisits = repeats > 1 and not stride

    def run(rows: Any, out: Array, operands: tuple[Any, ...]) -> None:
        out = out[rows]
        arrays = [array[rows].reshape(len(out), -1) for array in operands[:count]]
        old = (out.reshape(len(out), -1),) if accumulates else ()
        values = compute(*arrays, *operands[count:], *old)
        np.copyto(out, values.reshape(out.shape) if values.ndim > 1 else values, where=masks[rows])

    def feeds_back(out: Array, source: Array) -> bool:
        return (revisits or source.strides[0] != stride) and np.may_share_memory(out, source)

    def effect(out: Array, *operands: Any) -> None:
        # A repeat may read what an earlier one wrote, as when a stride of 0 accumulates.
        if (revisits and accumulates) or any(feeds_back(out, source) for source in operands[:count]):
            for repeat in range(repeats):
                run(slice(repeat, repeat + 1), out, operands)
        elif repeats:
            run(slice(None), out, operands)

    return effect
