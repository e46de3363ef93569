"""The reductions."""

from operator import index
from typing import Any

import numpy as np

from ascdist.asc.dtypes import DataType
from ascdist.asc.enums import ReduceOrder
from ascdist.asc.tensor import LocalTensor
from ascdist.asc.vector.unit import Call, Mask, VectorUnit, named, on_aiv, require_one_type
from ascdist.hardware.pipes import Pipe
from ascdist.isa.copy import BLOCK, ceil_div, round_up
from ascdist.isa.vector import reductions, special
from ascdist.isa.vector.lanes import DType, Layout, Span, checked_count, lanes_of
from ascdist.isa.vector.reductions import Order, Reduction
from ascdist.isa.vector.special import Special

__all__ = [
    "block_reduce_max", "block_reduce_min", "block_reduce_sum", "get_acc_val", "get_reduce_max_min_count",
    "pair_reduce_sum", "reduce_max", "reduce_min", "reduce_sum", "repeat_reduce_sum", "whole_reduce_max",
    "whole_reduce_min", "whole_reduce_sum",
]  # fmt: skip

_SUMMED_IN_REGISTERS = 4
"""On 3510 a counted sum of up to this many repeats needs no work space."""


def reduce_groups(
    unit: VectorUnit,
    name: str,
    reduction: Reduction,
    pairs: bool,
    span: Span,
    tensors: tuple[LocalTensor, LocalTensor],
    strides: tuple[int, int, int],
) -> None:
    """`strides` are the destination's repeat stride, then the source's block and repeat strides."""
    require_one_type(name, *tensors)
    source = Layout(tensors[1].dtype.numpy, *strides[1:])
    unit.issue(reductions.reduce_groups(name, reduction, span, source, pairs, strides[0], not unit.is_a2), tensors)


def reduce_repeats(
    unit: VectorUnit,
    name: str,
    reduction: Reduction,
    order: int,
    span: Span,
    tensors: tuple[LocalTensor, LocalTensor],
    strides: tuple[int, int, int],
) -> None:
    dst, src = tensors
    source = Layout(src.dtype.numpy, *strides[1:])
    instruction = reductions.reduce_repeats(name, reduction, span, dst.dtype.numpy, source, strides[0], Order(order))
    if reduction is Reduction.SUM:
        unit.issue(instruction, tensors)
    else:
        require_one_type(name, *tensors)
        unit.issue(instruction, (dst, src, unit.register(Special.EXTREME, written=True)))


def _block_reduce(reduction: Reduction) -> Call:
    name = f"block_reduce_{reduction.name.lower()}"

    def call(
        unit: VectorUnit,
        dst: LocalTensor,
        src: LocalTensor,
        repeat: int,
        mask: Mask,
        dst_rep_stride: int,
        src_blk_stride: int,
        src_rep_stride: int,
        is_set_mask: bool = True,
    ) -> None:
        span = unit.span(name, None, mask, repeat, is_set_mask)
        reduce_groups(unit, name, reduction, False, span, (dst, src), (dst_rep_stride, src_blk_stride, src_rep_stride))

    return on_aiv(named(call, name))


def _whole_reduce(reduction: Reduction) -> Call:
    name = f"whole_reduce_{reduction.name.lower()}"

    def call(
        unit: VectorUnit,
        dst: LocalTensor,
        src: LocalTensor,
        mask: Mask,
        repeat_time: int,
        dst_rep_stride: int,
        src_blk_stride: int,
        src_rep_stride: int,
        order: ReduceOrder = ReduceOrder.ORDER_VALUE_INDEX,
        is_set_mask: bool = True,
    ) -> None:
        span = unit.span(name, None, mask, repeat_time, is_set_mask)
        reduce_repeats(unit, name, reduction, order, span, (dst, src), (dst_rep_stride, src_blk_stride, src_rep_stride))

    return on_aiv(named(call, name))


def _reduce(reduction: Reduction) -> Call:
    name = f"reduce_{reduction.name.lower()}"

    def call(
        unit: VectorUnit,
        dst: LocalTensor,
        src: LocalTensor,
        shared_tmp_buffer: LocalTensor,
        count: Any = None,
        repeat_time: int | None = None,
        src_rep_stride: int | None = None,
        cal_index: bool = False,
        is_set_mask: bool = True,
        *,
        mask: Mask | None = None,
    ) -> None:
        require_one_type(name, dst, src)
        source = Layout(src.dtype.numpy, 1, src_rep_stride)
        if src_rep_stride is not None and repeat_time is not None:
            span = unit.masked(name, count if mask is None else mask, checked_count(repeat_time))
        elif is_set_mask or not unit.is_a2:
            span, cal_index = unit.span(name, count, mask, None), cal_index or bool(repeat_time)
        else:
            span = unit.masked(name, None, 1, is_set_mask=False)
        if not span.repeats or not span.mask:
            return
        if unit.is_a2 and reduction is Reduction.SUM and src_rep_stride is None:
            _sum_through_scalar_unit(unit, name, span, source, dst, src)
        else:
            _reduce_all(unit, name, reduction, span, source, (dst, src, shared_tmp_buffer), bool(cal_index))
            if reduction is Reduction.SUM and src_rep_stride is None and src.dtype.is_float():
                # On 3510 the scalar unit waits for the sum, to keep it for `get_acc_val`.
                unit.order(Pipe.V, Pipe.S, name)

    return on_aiv(named(call, name))


def _sum_through_scalar_unit(
    unit: VectorUnit, name: str, span: Span, source: Layout, dst: LocalTensor, src: LocalTensor
) -> None:
    total, size = unit.register(Special.SUM, written=True), source.dtype.itemsize
    unit.issue(reductions.accumulate(name, span, source), (src, total))
    unit.order(Pipe.V, Pipe.S, name)
    unit.issue(special.save(name, Pipe.S, size, size), (dst, total))
    _hand_on(unit, name)


def _reduce_all(
    unit: VectorUnit,
    name: str,
    reduction: Reduction,
    span: Span,
    source: Layout,
    tensors: tuple[LocalTensor, ...],
    with_index: bool,
) -> None:
    lanes = lanes_of(source.dtype)
    repeats = ceil_div(span.mask, lanes) if span.counter else span.repeats
    if reduction is Reduction.SUM:
        in_registers = not unit.is_a2 and repeats <= (_SUMMED_IN_REGISTERS if span.counter else 1)
        scratch, ends_on_vector_unit = 0 if in_registers else repeats, repeats > lanes
    else:
        # The vendor's library reduces the tail of a counted call apart, in the same work space.
        whole = max(span.mask // lanes, 1) if span.counter else repeats
        ends_on_vector_unit = with_index and repeats == 1
        scratch = _extreme_scratch(whole, source.dtype, with_index) if unit.is_a2 and not ends_on_vector_unit else 0
    instruction = reductions.reduce_all(name, reduction, span, source, with_index, scratch)
    result = unit.register(Special.SUM if reduction is Reduction.SUM else Special.EXTREME, written=True)
    unit.issue(instruction, (*tensors, result))
    if unit.is_a2 and not ends_on_vector_unit:
        unit.order(Pipe.V, Pipe.S, name)
        _hand_on(unit, name)


def _extreme_scratch(repeats: int, dtype: DType, with_index: bool) -> int:
    """Each round leaves a value and an index for each of its repeats. To trace an index, every round is kept."""
    start, results = 0, 2 * repeats
    while with_index and results > 2:
        start, results = round_up(start + results, BLOCK // dtype.itemsize), 2 * ceil_div(results, lanes_of(dtype))
    return start + results


def _hand_on(unit: VectorUnit, name: str) -> None:
    """On 2201 the library finishes on the scalar unit, and orders that before later vector work and copies out."""
    unit.order(Pipe.S, Pipe.V, name)
    unit.order(Pipe.S, Pipe.MTE3, name)


block_reduce_sum, block_reduce_max, block_reduce_min = map(_block_reduce, Reduction)
reduce_sum, reduce_max, reduce_min = map(_reduce, Reduction)
whole_reduce_max, whole_reduce_min = map(_whole_reduce, (Reduction.MAX, Reduction.MIN))


@on_aiv
def whole_reduce_sum(
    unit: VectorUnit,
    dst: LocalTensor,
    src: LocalTensor,
    mask: Mask,
    repeat_time: int,
    dst_rep_stride: int,
    src_blk_stride: int,
    src_rep_stride: int,
    is_set_mask: bool = True,
) -> None:
    name, strides = "whole_reduce_sum", (dst_rep_stride, src_blk_stride, src_rep_stride)
    span = unit.span(name, None, mask, repeat_time, is_set_mask)
    reduce_repeats(unit, name, Reduction.SUM, Order.VALUE, span, (dst, src), strides)


def repeat_reduce_sum(
    dst: LocalTensor,
    src: LocalTensor,
    repeat_time: int,
    mask: int,
    dst_blk_stride: int,
    src_blk_stride: int,
    dst_rep_stride: int,
    src_rep_stride: int,
    is_set_mask: bool = True,
) -> None:
    """`dst_blk_stride` has no effect."""
    whole_reduce_sum(dst, src, mask, repeat_time, dst_rep_stride, src_blk_stride, src_rep_stride, is_set_mask)


@on_aiv
def pair_reduce_sum(
    unit: VectorUnit,
    dst: LocalTensor,
    src: LocalTensor,
    repeat_time: int,
    mask: Mask,
    dst_rep_stride: int,
    src_blk_stride: int,
    src_rep_stride: int,
    is_set_mask: bool = True,
) -> None:
    name, strides = "pair_reduce_sum", (dst_rep_stride, src_blk_stride, src_rep_stride)
    span = unit.span(name, None, mask, repeat_time, is_set_mask)
    reduce_groups(unit, name, Reduction.SUM, True, span, (dst, src), strides)


@on_aiv
def get_acc_val(unit: VectorUnit, dtype: DataType) -> Any:
    """The result of the last `reduce_sum` that took a count."""
    return np.frombuffer(unit.read("get_acc_val", Special.SUM, dtype.sizeof()), dtype.numpy)[0].item()


@on_aiv
def get_reduce_max_min_count(unit: VectorUnit, dtype: DataType) -> tuple[Any, int]:
    """The value and the index that the last reduction to a maximum or minimum found, over all of its repeats."""
    data = unit.read("get_reduce_max_min_count", Special.EXTREME, 8)
    return np.frombuffer(data, dtype.numpy)[0].item(), index(np.frombuffer(data, np.uint32)[1])
