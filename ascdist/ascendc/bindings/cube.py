"""The cube calls whose C++ arguments need converting, most of them the C API's."""

from enum import IntEnum
from functools import cache
from typing import Any

from msgspec.structs import astuple

from ascdist import asc
from ascdist.asc.cube import products, side_buffers
from ascdist.asc.cube.registers import registers
from ascdist.asc.cube.results import store_result
from ascdist.ascendc.bindings.copies import fields
from ascdist.ascendc.bindings.pointers import local_tensor
from ascdist.errors import Unsupported
from ascdist.hardware.memory import Space
from ascdist.hardware.pipes import Arch
from ascdist.machine.core import current_core

multiply = products.multiply

_FACTORS_UNIT = 128


class QuantCode(IntEnum):
    """The instruction's own encoding, which the C API takes as a number. pyasc numbers the modes differently."""

    NoQuant, F322F16, VQF322HIF8_PRE, QF322HIF8_PRE, VQF322HIF8_PRE_HYBRID, QF322HIF8_PRE_HYBRID = range(6)
    VREQ8, REQ8, VDEQF16, DEQF16, VQF322FP8_PRE, QF322FP8_PRE, VQF322F32_PRE, QF322F32_PRE, F322BF16 = range(8, 17)
    VREQ4, REQ4, VQF322B8_PRE, QF322B8_PRE, VQF322S4_PRE, QF322S4_PRE, VDEQS16, DEQS16 = range(21, 29)
    VQF322F16_PRE, QF322F16_PRE, VQF322BF16_PRE, QF322BF16_PRE, VQS322BF16_PRE, QS322BF16_PRE = range(31, 37)


@cache
def quant_mode(code: int) -> asc.QuantModes:
    name = next((member.name for member in QuantCode if member == code), str(code))
    if name not in asc.QuantModes.__members__:
        raise Unsupported(f"uses the quantisation mode `{name}`, which is not modelled")
    return asc.QuantModes[name]


def fixpipe_params(quant_pre: int, matrices: dict[str, int] | int, **others: Any) -> asc.FixpipeParamsArch3510:
    """For NZ, C++ has a placeholder where the matrices' strides would be."""
    strides: dict[str, Any] = matrices if isinstance(matrices, dict) else {}
    return asc.FixpipeParamsArch3510(quant_pre=quant_mode(quant_pre), **(others | strides))


def load_image(dst: asc.BaseTensor, src: asc.BaseTensor, params: asc.LoadData3DParamsV2) -> None:
    load = asc.load_data_with_stride if current_core().arch is Arch.A5 else asc.load_data
    load(dst, src, params, asc.IsResetLoad3dConfig(False, False))


def load_scales(space: str, address: int, src: asc.BaseTensor, params: asc.LoadData2DMxParams) -> None:
    side_buffers.load_scales(local_tensor(Space[space], address * side_buffers.SCALE_RATIO, asc.uint8), src, params)


def store(
    name: str,
    dst: asc.BaseTensor,
    src: asc.BaseTensor,
    n: int,
    m: int,
    dst_stride: int,
    src_stride: int,
    unit_flag: int,
    quant_pre: int,
    relu_pre: int,
    split: bool,
    nz2nd: bool,
    nz2dn: bool = False,
    dual: int = 0,
    sub_block: int = 0,
    **unmodelled: int,
) -> None:
    for option, value in (unmodelled | {"relu_pre": relu_pre * (relu_pre > 1)}).items():
        if value:
            raise Unsupported(f"uses `{name}` with {option} = {value}, which is not modelled")
    state = registers()
    params = asc.FixpipeParamsV220(
        n, m, src_stride, dst_stride, quant_mode(quant_pre), 0, *state.matrices, bool(relu_pre), unit_flag, split
    )
    if state.core.arch is Arch.A5:
        params = asc.FixpipeParamsArch3510(*astuple(params), dual, sub_block, state.row_stride)  # type: ignore[call-arg]
    layout = asc.CO2Layout.COLUMN_MAJOR if nz2dn else asc.CO2Layout.ROW_MAJOR if nz2nd else asc.CO2Layout.NZ
    store_result(name, dst, src, params, layout)


def set_row_stride(word: int) -> None:
    registers().row_stride = fields(word, 48, 16)[1]


def set_factors(place: int, clears_unit_flags: bool) -> None:
    asc.set_fix_pipe_config(local_tensor(Space.FB, place * _FACTORS_UNIT, asc.uint64), clears_unit_flags)


def set_feature_map(word: int, side: asc.FmatrixMode) -> None:
    width, height, *padding = fields(word, 16, 16, 8, 8, 8, 8)
    asc.set_fmatrix(height, width, padding, side)


def set_repeat(word: int) -> None:
    stride, times, mode, destination_stride = fields(word, 16, 8, 8, 16)
    asc.set_load_data_repeat(asc.LoadDataRepeatParam(times, stride, mode, destination_stride))
