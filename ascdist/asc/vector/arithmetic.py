"""The element-wise calls. Each takes a count, or a mask with a repeat count and strides."""

from operator import index
from typing import Any

from ascdist.asc.dtypes import DataType
from ascdist.asc.issuing import issue_on
from ascdist.asc.tensor import BaseTensor, LocalTensor
from ascdist.asc.vector.params import (
    BinaryRepeatParams,
    BrcbRepeatParams,
    CopyRepeatParams,
    RepeatParams,
    Strides,
    UnaryRepeatParams,
)
from ascdist.asc.vector.unit import Call, Mask, VectorUnit, layouts_of, named, on_aiv
from ascdist.hardware.memory import Space
from ascdist.isa.instruction import Instruction
from ascdist.isa.vector.elementwise import counting, elementwise
from ascdist.isa.vector.formulas import FORMULAS, Formula
from ascdist.isa.vector.lanes import EVERY_LANE, Layout, Span, builder
from ascdist.isa.vector.rounding import scalar_of
from ascdist.machine.core import current_core

__all__ = [
    "abs", "abs_sub", "add", "add_relu", "add_relu_cast", "adds", "ands", "axpy", "bitwise_and", "bitwise_not",
    "bitwise_or", "copy", "create_vec_index", "div", "divs", "duplicate", "exp", "exp_sub", "fused_mul_add",
    "fused_mul_add_relu", "leaky_relu", "ln", "max", "maxs", "min", "mins", "mul", "mul_add_dst", "mul_cast", "mull",
    "muls", "muls_cast", "neg", "ors", "prelu", "reciprocal", "relu", "rsqrt", "shift_left", "shift_right", "sqrt",
    "sub", "sub_relu", "sub_relu_cast", "subs",
]  # fmt: skip

_UB = Space.UB


def apply(
    unit: VectorUnit,
    name: str,
    formula: Formula,
    span: Span,
    params: RepeatParams | None,
    tensors: tuple[BaseTensor, ...],
    *scalars: Any,
) -> None:
    strides = params.strides if params else None
    instruction = _instruction(name, formula, span, strides, *[tensor.dtype for tensor in tensors])
    unit.issue(instruction, tensors, *scalars)


@builder
def _instruction(name: str, formula: Formula, span: Span, strides: Strides | None, *dtypes: DataType) -> Instruction:
    target, *sources = layouts_of(strides, *dtypes)
    return elementwise(name, formula, span, target, tuple(sources))


def split_scalar(first: Any, second: Any, scalar_index: int) -> tuple[LocalTensor, Any, bool]:
    """The tensor, the scalar, and whether the scalar came first. On 3510 a tensor's first element may be the scalar."""
    swapped = not isinstance(first, BaseTensor) or (isinstance(second, BaseTensor) and scalar_index == 0)
    return (second, first, True) if swapped else (first, second, False)


@builder
def _counted(name: str, formula: Formula, count: int, *dtypes: DataType) -> Instruction:
    """The count form is the one in kernels' inner loops, so its instruction is a single lookup away."""
    return _instruction(name, formula, Span.first(index(count)), None, *dtypes)


def _begins_counted() -> bool:
    """Does to the mask what the count form does, and says whether this core runs vector calls."""
    core = current_core()
    unit = core.local(VectorUnit)
    if unit.is_a2:
        unit.counter, unit.mask = False, EVERY_LANE
    return not core.is_aic


@on_aiv
def apply_form(
    unit: VectorUnit,
    name: str,
    formula: Formula,
    tensors: tuple[BaseTensor, ...],
    count: Mask | None,
    mask: Mask | None,
    repeats: int | None,
    params: RepeatParams | None,
    is_set_mask: bool,
    *scalars: Any,
) -> None:
    span = unit.span(name, count, mask, None if params is None else repeats, is_set_mask)
    apply(unit, name, formula, span, params, tensors, *scalars)


def _unary(name: str, key: str = "") -> Call:
    formula = FORMULAS[key or name]

    def call(
        dst: LocalTensor,
        src: LocalTensor,
        count: Mask | None = None,
        repeat_times: int | None = None,
        repeat_params: UnaryRepeatParams | None = None,
        is_set_mask: bool = True,
        *,
        mask: Mask | None = None,
    ) -> None:
        if repeat_times is not None or not isinstance(count, int) or not dst.space is src.space is _UB:
            apply_form(name, formula, (dst, src), count, mask, repeat_times, repeat_params, is_set_mask)
        elif _begins_counted():
            issue_on(_counted(name, formula, count, dst.dtype, src.dtype), (dst, src))

    return named(call, name)


def _binary(name: str, key: str = "") -> Call:
    formula = FORMULAS[key or name]

    def call(
        dst: LocalTensor,
        src0: LocalTensor,
        src1: LocalTensor,
        count: Mask | None = None,
        repeat_times: int | None = None,
        repeat_params: BinaryRepeatParams | None = None,
        is_set_mask: bool = True,
        *,
        mask: Mask | None = None,
    ) -> None:
        if repeat_times is not None or not isinstance(count, int) or not dst.space is src0.space is src1.space is _UB:
            apply_form(name, formula, (dst, src0, src1), count, mask, repeat_times, repeat_params, is_set_mask)
        elif _begins_counted():
            issue_on(_counted(name, formula, count, dst.dtype, src0.dtype, src1.dtype), (dst, src0, src1))

    return named(call, name)


@on_aiv
def _general_with_scalar(
    unit: VectorUnit,
    name: str,
    formula: Formula,
    dst: LocalTensor,
    operands: tuple[LocalTensor, Any, bool],
    count: Mask | None,
    mask: Mask | None,
    repeats: int | None,
    params: RepeatParams | None,
    is_set_mask: bool,
) -> None:
    src, scalar, swapped = operands
    if params is None and unit.is_a2 and (not is_set_mask or repeats is False):
        span = unit.masked(name, None, 1, is_set_mask=False)
    else:
        span = unit.span(name, count, mask, None if params is None else repeats, is_set_mask)
    target, source = unit.layouts(params, dst, src)
    if isinstance(scalar, BaseTensor):
        instruction = elementwise(name, formula, span, target, (source,), scalar.dtype.numpy, swapped)
        unit.issue(instruction, (dst, src, scalar))
    else:
        instruction = elementwise(name, formula, span, target, (source,), None, swapped)
        unit.issue(instruction, (dst, src), scalar_of(scalar, source.dtype))


def _with_scalar(name: str, key: str = "") -> Call:
    formula = FORMULAS[key or name]

    def call(
        dst: LocalTensor,
        src: Any,
        scalar: Any,
        count: Mask | None = None,
        repeat_times: int | None = None,
        repeat_params: UnaryRepeatParams | None = None,
        is_set_mask: bool = True,
        *,
        mask: Mask | None = None,
        scalar_index: int = 1,
    ) -> None:
        is_plain = is_set_mask and type(src) is LocalTensor and not isinstance(scalar, BaseTensor)
        if repeat_times is not None or not isinstance(count, int) or not is_plain or not dst.space is src.space is _UB:
            operands = split_scalar(src, scalar, scalar_index)
            _general_with_scalar(name, formula, dst, operands, count, mask, repeat_times, repeat_params, is_set_mask)
        elif _begins_counted():
            issue_on(
                _counted(name, formula, count, dst.dtype, src.dtype), (dst, src), (scalar_of(scalar, src.dtype.numpy),)
            )

    return named(call, name)


abs = _unary("abs")
bitwise_not = _unary("bitwise_not", "not")
exp = _unary("exp")
ln = _unary("ln")
neg = _unary("neg")
reciprocal = _unary("reciprocal")
relu = _unary("relu")
rsqrt = _unary("rsqrt")
sqrt = _unary("sqrt")

abs_sub = _binary("abs_sub")
add = _binary("add")
add_relu = _binary("add_relu")
add_relu_cast = _binary("add_relu_cast", "add_relu")
bitwise_and = _binary("bitwise_and", "and")
bitwise_or = _binary("bitwise_or", "or")
div = _binary("div")
exp_sub = _binary("exp_sub")
fused_mul_add = _binary("fused_mul_add", "mul_dst_add")
fused_mul_add_relu = _binary("fused_mul_add_relu", "mul_dst_add_relu")
max = _binary("max")
min = _binary("min")
mul = _binary("mul")
mul_add_dst = _binary("mul_add_dst")
mul_cast = _binary("mul_cast")
prelu = _binary("prelu", "leaky_relu")
sub = _binary("sub")
sub_relu = _binary("sub_relu")
sub_relu_cast = _binary("sub_relu_cast", "sub_relu")

adds = _with_scalar("adds", "add")
ands = _with_scalar("ands", "and")
axpy = _with_scalar("axpy", "mul_add_dst")
divs = _with_scalar("divs", "div")
leaky_relu = _with_scalar("leaky_relu")
maxs = _with_scalar("maxs", "max")
mins = _with_scalar("mins", "min")
muls = _with_scalar("muls", "mul")
muls_cast = _with_scalar("muls_cast")
ors = _with_scalar("ors", "or")
subs = _with_scalar("subs", "sub")

_SHIFTS = {
    key: (_with_scalar(key.removesuffix("_rounded"), key), _binary(key.removesuffix("_rounded"), key))
    for key in ("shift_left", "shift_right", "shift_right_rounded")
}


def shift_left(dst: LocalTensor, src: LocalTensor, scalar: Any, *args: Any, **kwargs: Any) -> None:
    """`scalar` may be a tensor, with a distance for each element."""
    _SHIFTS["shift_left"][isinstance(scalar, BaseTensor)](dst, src, scalar, *args, **kwargs)


def shift_right(
    dst: LocalTensor, src: LocalTensor, scalar: Any, *args: Any, round_en: bool = False, **kwargs: Any
) -> None:
    """`scalar` may be a tensor, with a distance for each element."""
    calls = _SHIFTS["shift_right_rounded" if round_en else "shift_right"]
    calls[isinstance(scalar, BaseTensor)](dst, src, scalar, *args, **kwargs)


def mull(dst0: LocalTensor, dst1: LocalTensor, src0: LocalTensor, src1: LocalTensor, count: int) -> None:
    """The low and the high half of each product."""
    apply_form("mull", FORMULAS["mul_high"], (dst1, src0, src1), count, None, None, None, True)
    apply_form("mull", FORMULAS["mul"], (dst0, src0, src1), count, None, None, None, True)


@on_aiv
def copy(
    unit: VectorUnit,
    dst: LocalTensor,
    src: LocalTensor,
    count: Mask | None = None,
    repeat_time: int | None = None,
    repeat_params: CopyRepeatParams | None = None,
    is_set_mask: bool = True,
    *,
    mask: Mask | None = None,
) -> None:
    span = unit.span("copy", count, mask, repeat_time, is_set_mask)
    if span.counter and repeat_time is not None:
        span = Span(unit.narrowed("copy", repeat_time), span.mask, counter=True, per_repeat=True)
    apply(unit, "copy", FORMULAS["copy"], span, repeat_params, (dst, src))


def duplicate(
    dst: LocalTensor,
    scalar: Any,
    count: Mask | None = None,
    repeat_times: int | None = None,
    dst_block_stride: int = 1,
    dst_repeat_stride: int = 8,
    is_set_mask: bool = True,
    *,
    mask: Mask | None = None,
) -> None:
    """On 3510 `scalar` may be a tensor, whose first element is used."""
    formula, dtype = FORMULAS["copy"], dst.dtype.numpy
    if repeat_times is None and isinstance(count, int) and dst.space is _UB and not isinstance(scalar, BaseTensor):
        if _begins_counted():
            issue_on(_counted("duplicate", formula, count, dst.dtype), (dst,), (scalar_of(scalar, dtype),))
    elif not (core := current_core()).is_aic:
        unit = core.local(VectorUnit)
        span = unit.span("duplicate", count, mask, repeat_times, is_set_mask)
        target = Layout(dtype, dst_block_stride, dst_repeat_stride)
        if isinstance(scalar, BaseTensor):
            unit.issue(elementwise("duplicate", formula, span, target, (), dtype), (dst, scalar))
        else:
            unit.issue(elementwise("duplicate", formula, span, target, ()), (dst,), scalar_of(scalar, dtype))


@on_aiv
def create_vec_index(
    unit: VectorUnit,
    dst: LocalTensor,
    first_value: Any,
    count: Mask | None = None,
    repeat_times: int | None = None,
    dst_blk_stride: int = 1,
    dst_rep_stride: int = 8,
    *,
    mask: Mask | None = None,
) -> None:
    span = unit.span("create_vec_index", count, mask, repeat_times)
    (target,) = unit.layouts(BrcbRepeatParams(dst_blk_stride, dst_rep_stride), dst)
    unit.issue(counting("create_vec_index", span, target), (dst,), scalar_of(first_value, target.dtype))
