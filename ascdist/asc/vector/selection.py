"""Comparing and selecting."""

from typing import Any

from ascdist.asc.enums import CMPMODE, SelMode
from ascdist.asc.tensor import BaseTensor, LocalTensor
from ascdist.asc.vector.arithmetic import split_scalar
from ascdist.asc.vector.params import BinaryRepeatParams, RepeatParams, UnaryRepeatParams
from ascdist.asc.vector.unit import Mask, VectorUnit, at, bits_of, on_aiv, require_one_type
from ascdist.findings import Kind
from ascdist.hardware.memory import KIB
from ascdist.hardware.pipes import Pipe
from ascdist.isa.copy import BLOCK
from ascdist.isa.vector import selection, special
from ascdist.isa.vector.elementwise import elementwise
from ascdist.isa.vector.formulas import FORMULAS
from ascdist.isa.vector.lanes import EVERY_LANE, Layout, Span, lanes_of
from ascdist.isa.vector.rounding import scalar_of
from ascdist.isa.vector.selection import Bits
from ascdist.isa.vector.special import REGISTER_BYTES, Special

__all__ = ["compare", "compare_scalar", "get_cmp_mask", "select", "set_cmp_mask"]

_LIBRARY_SCRATCH = 184 * KIB


def compare(*args: Any, **kwargs: Any) -> None:
    """With no `dst`, the result of one repeat goes to the compare mask."""
    tensors = sum(isinstance(value, BaseTensor) for value in (*args, *kwargs.values()))
    (compare_to_memory if tensors == 3 else compare_to_register)(*args, **kwargs)


@on_aiv
def compare_to_memory(
    unit: VectorUnit,
    dst: LocalTensor,
    src0: LocalTensor,
    src1: LocalTensor,
    cmp_mode: CMPMODE,
    count: Mask | None = None,
    repeat_times: int | None = None,
    repeat_params: BinaryRepeatParams | None = None,
    is_set_mask: bool = True,
    *,
    mask: Mask | None = None,
) -> None:
    require_one_type("compare", src0, src1)
    span = _compared(unit, "compare", src0, count, mask, repeat_times, is_set_mask)
    sources = unit.layouts(repeat_params, dst, src0, src1)[1:]
    unit.issue(selection.compare("compare", cmp_mode, span, sources), (dst, src0, src1))


@on_aiv
def compare_to_register(
    unit: VectorUnit,
    src0: LocalTensor,
    src1: LocalTensor,
    cmp_mode: CMPMODE,
    mask: Mask,
    repeat_params: BinaryRepeatParams,
    is_set_mask: bool = True,
) -> None:
    require_one_type("compare", src0, src1)
    span = unit.masked("compare", mask, 1, is_set_mask)
    if span.counter:
        span = Span.first(min(span.mask, lanes_of(src0.dtype.numpy)))
    sources = unit.layouts(repeat_params, src0, src0, src1)[1:]
    instruction = selection.compare("compare", cmp_mode, span, sources, to_register=True)
    unit.issue(instruction, (src0, src1, unit.register(Special.COMPARE_MASK, written=True)))
    if not unit.is_a2:
        # 3510 has no such register, so the scalar unit waits for the bits and keeps them.
        unit.order(Pipe.V, Pipe.S, "compare")


@on_aiv
def compare_scalar(
    unit: VectorUnit,
    dst: LocalTensor,
    src0: Any,
    src1_scalar: Any,
    cmp_mode: CMPMODE,
    count: Mask | None = None,
    repeat_times: int | None = None,
    repeat_params: UnaryRepeatParams | None = None,
    is_set_mask: bool = True,
    *,
    mask: Mask | None = None,
    scalar_index: int = 1,
) -> None:
    name = "compare_scalar"
    src, scalar, swapped = split_scalar(src0, src1_scalar, scalar_index)
    span = _compared(unit, name, src, count, mask, repeat_times, is_set_mask)
    sources, dtype = unit.layouts(repeat_params, dst, src)[1:], src.dtype.numpy
    if isinstance(scalar, BaseTensor):
        unit.issue(selection.compare(name, cmp_mode, span, sources, dtype, swapped), (dst, src, scalar))
    else:
        unit.issue(
            selection.compare(name, cmp_mode, span, sources, None, swapped), (dst, src), scalar_of(scalar, dtype)
        )


def _compared(
    unit: VectorUnit,
    name: str,
    src: LocalTensor,
    count: Any,
    mask: Mask | None,
    repeats: int | None,
    is_set_mask: bool,
) -> Span:
    """On 2201 a comparison into memory ignores the mask, and covers whole repeats only."""
    if not unit.is_a2 or (repeats is None and count is None):
        return unit.span(name, count, mask, repeats, is_set_mask)
    if repeats is not None:
        return Span(unit.narrowed(name, repeats), EVERY_LANE)
    repeats, rest = divmod(count, lanes_of(src.dtype.numpy))
    if rest:
        message = f"`{name}` covers whole repeats of 256 bytes, so the last {rest} of {count} elements are left out"
        unit.core.warn(Kind.ADVICE, message, "Round the count up to 256 bytes.")
    return Span.first(count - rest)


@on_aiv
def get_cmp_mask(unit: VectorUnit, dst: LocalTensor) -> None:
    unit.issue(special.save("get_cmp_mask", Pipe.V, REGISTER_BYTES), (dst, unit.register(Special.COMPARE_MASK)))


@on_aiv
def set_cmp_mask(unit: VectorUnit, src: LocalTensor) -> None:
    unit.issue(special.restore("set_cmp_mask"), (src, unit.register(Special.COMPARE_MASK, written=True)))


def select(*args: Any, **kwargs: Any) -> None:
    """The forms with three tensors and no mask take the mask, and one operand, from registers."""
    values = (*args, *kwargs.values())
    if len(values) == 5:
        select_or_register(*args, **kwargs)
    elif len(values) == 6 and any(isinstance(value, BinaryRepeatParams) for value in values):
        select_by_register(*args, **kwargs)
    else:
        select_by_tensor(*args, **kwargs)


@on_aiv
def select_by_tensor(
    unit: VectorUnit,
    dst: LocalTensor,
    sel_mask: LocalTensor,
    src0: Any,
    src1: Any,
    sel_mode: SelMode,
    count: Mask | None = None,
    repeat_times: int | None = None,
    repeat_params: RepeatParams | None = None,
    is_set_mask: bool = True,
    *,
    mask: Mask | None = None,
    scalar_index: int = 1,
) -> None:
    span = unit.span("select", count, mask, repeat_times, is_set_mask or unit.is_a2)
    if unit.is_a2 and sel_mode != SelMode.VSEL_CMPMASK_SPR:
        _overwrite_scratch(unit, dst)
    unit.barrier("select")
    has_two = isinstance(src0, BaseTensor) and isinstance(src1, BaseTensor)
    if has_two and sel_mode != SelMode.VSEL_TENSOR_SCALAR_MODE:
        require_one_type("select", dst, src0, src1)
        target, *sources = unit.layouts(repeat_params, dst, src0, src1)
        bits = Bits.FIRST_REPEAT if sel_mode == SelMode.VSEL_CMPMASK_SPR else Bits.EACH_REPEAT
        unit.issue(selection.select("select", span, target, tuple(sources), bits), (dst, src0, src1, sel_mask))
        if repeat_times is None:
            unit.barrier("select")
        return
    src, scalar, swapped = split_scalar(src0, src1, scalar_index)
    require_one_type("select", dst, src)
    layouts = unit.layouts(repeat_params, dst, *[src] * (1 + swapped))
    other = "element" if has_two else ""
    instruction = selection.select("select", span, layouts[0], layouts[-1:], Bits.EACH_REPEAT, other, swapped)
    if has_two:
        unit.issue(instruction, (dst, src, sel_mask, scalar))
    else:
        unit.issue(instruction, (dst, src, sel_mask), scalar_of(scalar, dst.dtype.numpy))


def _overwrite_scratch(unit: VectorUnit, dst: LocalTensor) -> None:
    """On 2201 the library fills the compare mask by way of its own part of UB (H2)."""
    instruction = elementwise("select", FORMULAS["copy"], Span.first(BLOCK), Layout(bits_of(dst)), ())
    unit.issue(instruction, (at(_LIBRARY_SCRATCH),), scalar_of(0, bits_of(dst)))


@on_aiv
def select_by_register(
    unit: VectorUnit,
    dst: LocalTensor,
    src0: LocalTensor,
    src1: LocalTensor,
    repeat_times: int,
    repeat_params: BinaryRepeatParams,
    sel_mode: SelMode,
) -> None:
    """The compare mask holds the bits or, in tensor-tensor mode, their address."""
    require_one_type("select", dst, src0, src1)
    span = unit.span("select", None, None, repeat_times, is_set_mask=False)
    target, *sources = unit.layouts(repeat_params, dst, src0, src1)
    bits, start = (Bits.REGISTER, ()) if sel_mode == SelMode.VSEL_CMPMASK_SPR else (Bits.POINTED_TO, (at(0),))
    instruction = selection.select("select", span, target, tuple(sources), bits)
    unit.issue(instruction, (dst, src0, src1, *start, unit.register(Special.COMPARE_MASK)))


@on_aiv
def select_or_register(
    unit: VectorUnit,
    dst: LocalTensor,
    sel_mask: LocalTensor,
    src0: LocalTensor,
    repeat_times: int,
    repeat_params: BinaryRepeatParams,
) -> None:
    """The compare mask holds the scalar."""
    require_one_type("select", dst, src0)
    span = unit.span("select", None, None, repeat_times, is_set_mask=False)
    target, source = unit.layouts(repeat_params, dst, src0)
    instruction = selection.select("select", span, target, (source,), Bits.EACH_REPEAT, "register")
    unit.issue(instruction, (dst, src0, sel_mask, unit.register(Special.COMPARE_MASK)))
