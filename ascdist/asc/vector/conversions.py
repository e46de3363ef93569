"""Casts and quantisation."""

from functools import cache
from typing import Any

import numpy as np

from ascdist.asc.dtypes import float16, int16, int32, uint64
from ascdist.asc.enums import RoundMode
from ascdist.asc.tensor import LocalTensor
from ascdist.asc.vector.arithmetic import apply, apply_form
from ascdist.asc.vector.params import (
    BinaryRepeatParams,
    UnaryRepeatParams,
    VdeqInfo,
)
from ascdist.asc.vector.unit import Mask, VectorUnit, on_aiv
from ascdist.errors import KernelFault, Unsupported
from ascdist.findings import Kind
from ascdist.hardware.pipes import Pipe
from ascdist.isa.factors import factor_of
from ascdist.isa.vector.elementwise import DEQ_WORDS, quantise
from ascdist.isa.vector.formulas import FORMULAS, conversion
from ascdist.isa.vector.rounding import Rounding

__all__ = ["add_deq_relu", "cast", "cast_deq", "set_deq_scale", "truncate"]


@cache
def rounding_of(mode: int) -> Rounding:
    if mode > RoundMode.CAST_ODD:
        raise Unsupported("uses the rounding mode `CAST_HYBRID`, which is not modelled")
    return Rounding(mode) if mode > RoundMode.CAST_NONE else Rounding.NEAREST_EVEN


@on_aiv
def cast(
    unit: VectorUnit,
    dst: LocalTensor,
    src: LocalTensor,
    round_mode: RoundMode,
    count: Mask | None = None,
    repeat_times: int | None = None,
    repeat_params: UnaryRepeatParams | None = None,
    is_set_mask: bool = True,
    *,
    mask: Mask | None = None,
) -> None:
    """From int32 to float16 it also multiplies by the scale of `set_deq_scale`."""
    span = unit.span("cast", count, mask, repeat_times, is_set_mask)
    if src.dtype is int32 and dst.dtype is float16:
        apply(unit, "cast", FORMULAS["dequantise"], span, repeat_params, (dst, src), _deq_scale(unit, "cast"))
    else:
        formula = conversion(src.dtype.numpy, dst.dtype.numpy, rounding_of(round_mode))
        apply(unit, "cast", formula, span, repeat_params, (dst, src))


def truncate(dst: LocalTensor, src: LocalTensor, count: int, round_mode: RoundMode) -> None:
    """Rounds to whole numbers of the same type."""
    formula = conversion(src.dtype.numpy, src.dtype.numpy, rounding_of(round_mode))
    apply_form("truncate", formula, (dst, src), count, None, None, None, True)


@on_aiv
def add_deq_relu(
    unit: VectorUnit,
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
    name = "add_deq_relu"
    scale = _deq_scale(unit, name)
    apply_form(name, FORMULAS[name], (dst, src0, src1), count, mask, repeat_times, repeat_params, is_set_mask, scale)


@on_aiv
def cast_deq(
    unit: VectorUnit,
    dst: LocalTensor,
    src: LocalTensor,
    count: Mask | None = None,
    repeat_times: Any = None,
    repeat_params: Any = None,
    is_set_mask: bool = True,
    is_vec_deq: bool = True,
    half_block: bool = True,
    *,
    mask: Mask | None = None,
) -> None:
    """Bytes go to one half of each block: the upper addresses with `half_block`."""
    name = "cast_deq"
    if isinstance(repeat_times, bool):
        is_vec_deq, half_block = repeat_times, half_block if repeat_params is None else repeat_params
        repeat_times = repeat_params = None
    span = unit.span(name, count, mask, repeat_times, is_set_mask)
    if src.dtype is not int16:
        apply(unit, name, FORMULAS["dequantise"], span, repeat_params, (dst, src), _deq_scale(unit, name))
        return
    target, source = unit.layouts(repeat_params, dst, src)
    instruction = quantise(name, span, target._replace(half=int(half_block)), source, is_vec_deq)
    if is_vec_deq:
        unit.issue(instruction, (dst, src, _deq_scale(unit, name, LocalTensor)))
    else:
        unit.issue(instruction, (dst, src), _deq_scale(unit, name, np.uint64))


@on_aiv
def set_deq_scale(
    unit: VectorUnit,
    scale: Any = None,
    offset: Any = None,
    sign_mode: bool = False,
    *,
    vdeq: LocalTensor | None = None,
    vdeq_info: VdeqInfo | None = None,
) -> None:
    """Takes a scale; a scale, an offset and a sign mode; or a tensor and the `VdeqInfo` to fill it with."""
    if isinstance(scale, LocalTensor):
        vdeq, vdeq_info = scale, vdeq_info or offset
    if vdeq is not None and vdeq_info is not None:
        unit.deq_scale = words = vdeq.reinterpret_cast(uint64)
        for n in range(DEQ_WORDS):
            words.set_value(n, factor_of(vdeq_info.scale[n], vdeq_info.offset[n], vdeq_info.sign_mode[n]))
        unit.order(Pipe.S, Pipe.V, "set_deq_scale")
    else:
        unit.deq_scale = np.float16(scale) if offset is None else np.uint64(factor_of(scale, offset, sign_mode))


def _deq_scale(unit: VectorUnit, name: str, form: type = np.float16) -> Any:
    if not isinstance(unit.deq_scale, form):
        forms: dict[type, str] = {np.float16: "scale", np.uint64: "scale, offset, sign_mode", LocalTensor: "vdeq, info"}
        message = f"`{name}` uses a scale that this core has not set"
        raise KernelFault(Kind.ILLEGAL_USE, message, f"Call `set_deq_scale({forms[form]})` first.")
    return unit.deq_scale
