"""The cube's registers, and the calls that set them. Each instruction takes their values when it is issued."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from operator import index
from typing import Any, NamedTuple

from ascdist.asc import dtypes
from ascdist.asc.copy_rules import bits_of, illegal
from ascdist.asc.cube.params import LoadDataRepeatParam
from ascdist.asc.cube.unit_flag import UnitFlags
from ascdist.asc.dtypes import DataType
from ascdist.asc.enums import FmatrixMode
from ascdist.asc.tensor import BaseTensor
from ascdist.hardware.memory import Space
from ascdist.machine.core import Core, current_core


class HF32Mode(IntEnum):
    DISABLE = 0
    ENABLE = 1


class HF32TransMode(IntEnum):
    NEAREST_EVEN = 0
    NEAREST_ZERO = 1


class FeatureMap(NamedTuple):
    height: int = 0
    width: int = 0
    padding: tuple[int, ...] = (0, 0, 0, 0)
    """Left, right, top, bottom."""


@dataclass(slots=True)
class Registers:
    core: Core
    left_map: FeatureMap = FeatureMap()  # noqa: RUF009
    right_map: FeatureMap = FeatureMap()  # noqa: RUF009
    padding_bits: int = 0
    repeat: LoadDataRepeatParam = LoadDataRepeatParam()  # noqa: RUF009
    boundary: int = 0
    hf32: bool = False
    hf32_ties_to_zero: bool = False
    matrices: tuple[int, int, int] = (1, 0, 0)
    """Fixpipe's ND matrices: their number, and the source's and the destination's stride."""
    row_stride: int = 1
    """Fixpipe's step through L0C's rows, into DN."""
    factor: int = 0
    factors_address: int = 0
    """In the fixpipe buffer."""


def registers() -> Registers:
    return current_core().local(Registers)


def set_fmatrix(l1_h: int, l1_w: int, pad_list: Sequence[int], fmatrix_mode: FmatrixMode) -> None:
    if len(pad_list) != len(FeatureMap().padding):
        raise illegal(f"a feature map's `pad_list` has four entries, not {len(pad_list)}")
    feature_map = FeatureMap(index(l1_h), index(l1_w), tuple(map(index, pad_list)))
    if fmatrix_mode == FmatrixMode.FMATRIX_LEFT:
        registers().left_map = feature_map
    else:
        registers().right_map = feature_map


def set_load_data_padding_value(pad_value: Any, dtype: DataType = dtypes.int32) -> None:
    registers().padding_bits = bits_of(pad_value, dtype)


def set_load_data_repeat(param: LoadDataRepeatParam) -> None:
    registers().repeat = param.checked("set_load_data_repeat")


set_load_data_repeat_with_stride = set_load_data_repeat


def set_load_data_boundary(boundary: int) -> None:
    registers().boundary = index(boundary)


def set_hf32_mode(hf32_mode: bool | HF32Mode) -> None:
    registers().hf32 = bool(hf32_mode)


def set_hf32_trans_mode(trans_mode: bool | HF32TransMode) -> None:
    registers().hf32_ties_to_zero = bool(trans_mode)


def set_mm_layout_transform(mm_layout_mode: bool) -> None:
    """The order in which Mmad goes through its fractals changes only speed."""


def set_fixpipe_nz2nd_flag(nd_num: int, src_nd_stride: int, dst_nd_stride: int) -> None:
    registers().matrices = nd_num, src_nd_stride, dst_nd_stride


def set_fix_pipe_pre_quant_flag(config: int) -> None:
    registers().factor = index(config)


set_fixpipe_pre_quant_flag = set_fix_pipe_pre_quant_flag


def set_fix_pipe_config(quant_pre: BaseTensor | None, is_unit_flag: bool = False) -> None:
    """Says where the factors for each column are. With `is_unit_flag`, it also clears every unit flag."""
    core = current_core()
    if not core.is_aic:
        return
    if quant_pre is not None and quant_pre.space is not Space.FB and not is_unit_flag:
        raise illegal(f"`set_fix_pipe_config` takes a tensor in C2PIPE2GM, not one in {quant_pre.space.name}")
    registers().factors_address = quant_pre.address if quant_pre is not None else 0
    if is_unit_flag:
        core.local(UnitFlags).clear()
