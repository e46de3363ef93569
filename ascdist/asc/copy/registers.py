"""The calls that set how later copies behave."""

from enum import IntEnum
from typing import Any

from ascdist.asc import dtypes
from ascdist.asc.copy.params import LoopModeParams
from ascdist.asc.copy_rules import Dma, bits_of, illegal, require_arch
from ascdist.asc.dtypes import DataType
from ascdist.asc.enums import TPosition
from ascdist.hardware.memory import Space
from ascdist.hardware.pipes import Arch
from ascdist.isa.copy import Axis, Path
from ascdist.machine.core import current_core

_ATOMIC_TYPES = (dtypes.int8, dtypes.int16, dtypes.int32, dtypes.float16, dtypes.bfloat16, dtypes.float32)


class DataCopyMVType(IntEnum):
    UB_TO_OUT = 0
    OUT_TO_UB = 1


_LOOPED_PATHS = {DataCopyMVType.UB_TO_OUT: Path(Space.UB, Space.GM), DataCopyMVType.OUT_TO_UB: Path(Space.GM, Space.UB)}


def _set_mode(**changes: Any) -> None:
    dma = current_core().local(Dma)
    dma.mode = dma.mode._replace(**changes)


def set_atomic_type(dtype: DataType) -> None:
    if dtype not in _ATOMIC_TYPES:
        raise illegal(f"an atomic copy cannot work on {dtype}", f"Use one of {', '.join(map(str, _ATOMIC_TYPES))}.")
    _set_mode(atomic_type=dtype)


def set_atomic_operation(operation: str) -> None:
    _set_mode(atomic_operation=operation)


def _set_atomic(operation: str, dtype: DataType) -> None:
    set_atomic_type(dtype)
    set_atomic_operation(operation)


def set_atomic_add(dtype: DataType) -> None:
    """Every later copy into GM adds to what is there, until `set_atomic_none` (H56)."""
    _set_atomic("add", dtype)


def set_atomic_max(dtype: DataType) -> None:
    _set_atomic("max", dtype)


def set_atomic_min(dtype: DataType) -> None:
    _set_atomic("min", dtype)


def set_atomic_none() -> None:
    set_atomic_operation("")


disable_dma_atomic = set_atomic_none


def set_pad_value(padding_value: Any, pos: TPosition | None = TPosition.MAX, dtype: DataType | None = None) -> None:
    """As in pyasc, a Python number is a float32 or an int32 unless `dtype` says otherwise."""
    dtype = dtype or (dtypes.float32 if isinstance(padding_value, float) else dtypes.int32)
    current_core().local(Dma).pad_bits = bits_of(padding_value, dtype)


def set_loops(path: Path, params: LoopModeParams | None) -> None:
    mode = current_core().local(Dma).mode
    require_arch("A copy's loop mode", mode.arch, Arch.A5)
    loops = {other: axes for other, axes in mode.loops if other != path}
    if params is not None:
        params = params.checked("set_loop_mode_para")
        loops[path] = (
            Axis(params.loop2_size, params.loop2_dst_stride, params.loop2_src_stride),
            Axis(params.loop1_size, params.loop1_dst_stride, params.loop1_src_stride),
        )
    _set_mode(loops=tuple(loops.items()))


def set_loop_mode_para(loop_params: LoopModeParams, type: DataCopyMVType) -> None:
    set_loops(_LOOPED_PATHS[type], loop_params)


def reset_loop_mode_para(type: DataCopyMVType) -> None:
    set_loops(_LOOPED_PATHS[type], None)
