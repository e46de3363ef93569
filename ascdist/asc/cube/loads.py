"""Loads into L0A and L0B, and fills."""

from functools import cache
from typing import Any, NamedTuple

from msgspec.structs import replace

from ascdist.asc.copy_rules import (
    NOTHING,
    Dma,
    Mode,
    Plan,
    Route,
    advised,
    bits_of,
    compiled_out,
    illegal,
    move,
    require_arch,
)
from ascdist.asc.cube.params import (
    InitConstValueParams,
    IsResetLoad3dConfig,
    LoadData2DParams,
    LoadData2DParamsV2,
    LoadData2dTransposeParams,
    LoadData2dTransposeParamsV2,
    LoadData3DParamsV1,
    LoadData3DParamsV2,
    LoadData3DParamsV2Pro,
    LoadDataRepeatParam,
)
from ascdist.asc.cube.registers import FeatureMap, registers, set_fmatrix, set_load_data_padding_value
from ascdist.asc.enums import FmatrixMode
from ascdist.asc.issuing import issue_on
from ascdist.asc.tensor import BaseTensor
from ascdist.hardware.memory import Space
from ascdist.hardware.pipes import Arch, Role
from ascdist.isa import copy
from ascdist.isa.copy import BLOCK, Axis, ceil_div, round_up
from ascdist.isa.cube import FRACTAL, ROWS, image, loads
from ascdist.machine.core import current_core

FROM_L1 = ((Space.L1, Space.L0A), (Space.L1, Space.L0B))
_FROM_GM = ((Space.GM, Space.L1), (Space.GM, Space.L0A), (Space.GM, Space.L0B))
_LARGE_FILTER = 256
_SET_BOTH, _SET_NEITHER = IsResetLoad3dConfig(), IsResetLoad3dConfig(False, False)
_SIGNED_STRIDE = (-(1 << 31), (1 << 31) - 1)


def load_data(dst: BaseTensor, src: BaseTensor, params: Any, config: IsResetLoad3dConfig = _SET_BOTH) -> None:
    match params:
        case LoadData2DParams():
            move("load_data", _row_of_fractals, dst, src, params)
        case LoadData2DParamsV2():
            move("load_data", _grid_of_fractals, dst, src, params)
        case LoadData3DParamsV2():
            _load_image("load_data", dst, src, params, config, own_stride=False)
        case LoadData3DParamsV2Pro():
            _load_image("load_data", dst, src, params.unpacked(), _SET_NEITHER, own_stride=False)
        case LoadData3DParamsV1():
            raise illegal("neither 2201 nor 3510 has the load of `LoadData3DParamsV1`", "Use `LoadData3DParamsV2`.")
        case _:
            raise TypeError(f"`load_data` takes one of the `LoadData` parameter objects, not {params!r}")


def load_data_with_stride(
    dst: BaseTensor, src: BaseTensor, params: LoadData3DParamsV2, config: IsResetLoad3dConfig = _SET_BOTH
) -> None:
    """The 950's 3D load, with the result's stride from `set_load_data_repeat_with_stride`."""
    require_arch("`load_data_with_stride`", current_core().arch, Arch.A5)
    _load_image("load_data_with_stride", dst, src, params, config, own_stride=True)


def load_data_with_transpose(
    dst: BaseTensor, src: BaseTensor, params: LoadData2dTransposeParams | LoadData2dTransposeParamsV2
) -> None:
    move("load_data_with_transpose", _row_of_squares, dst, src, params)


def _row_of_fractals(route: Route, params: LoadData2DParams) -> Plan:
    route.require_path("in fractals", *FROM_L1, *_FROM_GM)
    params = params.checked(route.name)
    local = route.path.source is Space.L1
    if not params.repeat_times:
        return NOTHING
    transposed = local and params.if_transpose
    if transposed and route.bits != ROWS:
        fix = "Use `load_data_with_transpose`, or `LoadData2DParamsV2` on the 950."
        raise illegal(f"`{route.name}` transposes only 16-bit elements, not {route.source_type}", fix)
    start, pitch = params.start_index, params.dst_gap + 1
    if local and route.arch is Arch.A5:
        # The 950 has only the V2 load, of which the vendor's header takes one row of fractals.
        start *= params.src_stride
        pitch = 1 if transposed and route.path.destination is Space.L0A else pitch
    backwards = params.addr_mode and route.path.destination is Space.L1
    grid = (Axis(params.repeat_times, pitch, -params.src_stride if backwards else params.src_stride),)
    if transposed:
        return Plan(loads.squares(route.name, route.path, route.bits, grid, start, Axis(1, 0, 0)))
    return Plan(loads.fractals(route.name, route.path, grid, start))


def _grid_of_fractals(route: Route, params: LoadData2DParamsV2) -> Plan:
    require_arch("`LoadData2DParamsV2`", route.arch, Arch.A5)
    route.require_path("in fractals", *FROM_L1, *_FROM_GM)
    params = params.checked(route.name, src_stride=_SIGNED_STRIDE)
    rows, columns, source, destination = params.m_step, params.k_step, params.src_stride, params.dst_stride
    if not rows or not columns:
        return NOTHING
    start = params.k_start_position * abs(source) + params.m_start_position
    if not params.if_transpose or route.path.source is Space.GM:
        grid = Axis(columns, destination, source), Axis(rows, 1, 1)
        return Plan(loads.fractals(route.name, route.path, grid, start))
    parts = loads.fractals_in_square(route.bits)
    if route.bits > ROWS:
        field, steps, square = "k_step", columns, Axis(parts, destination, source)
        grid = Axis(columns // parts, 1, parts * source), Axis(rows, parts * destination, 1)
    else:
        field, steps, square = "m_step", rows, Axis(parts, 1, 1)
        grid = Axis(columns, parts, source), Axis(rows // parts, destination, parts)
    if steps % parts:
        raise illegal(f"to transpose {route.source_type}, `{route.name}` needs {field} to be a multiple of {parts}")
    return Plan(loads.squares(route.name, route.path, route.bits, grid, start, square))


def _row_of_squares(route: Route, params: LoadData2dTransposeParams | LoadData2dTransposeParamsV2) -> Plan:
    route.require_path(f"on architecture {route.arch.value}", *(FROM_L1[1:] if route.arch is Arch.A5 else FROM_L1))
    params, parts = params.checked(route.name), loads.fractals_in_square(route.bits)
    if isinstance(params, LoadData2dTransposeParamsV2):
        require_arch("`LoadData2dTransposeParamsV2`", route.arch, Arch.A5)
        unit, source_part = 1, params.src_frac_gap + 1
    else:
        unit, source_part = parts, 1
    if not params.repeat_times:
        return NOTHING
    step = params.src_stride * unit
    grid = (Axis(params.repeat_times, params.dst_gap + 1, -step if params.addr_mode else step),)
    square = Axis(parts, params.dst_frac_gap + 1, source_part)
    return Plan(loads.squares(route.name, route.path, route.bits, grid, params.start_index * unit, square))


class _ImageLoad(NamedTuple):
    params: LoadData3DParamsV2
    feature_map: FeatureMap
    repeat: LoadDataRepeatParam
    own_stride: bool
    wrap: tuple[int, int] | None


def _load_image(
    name: str,
    dst: BaseTensor,
    src: BaseTensor,
    params: LoadData3DParamsV2,
    config: IsResetLoad3dConfig,
    own_stride: bool,
) -> None:
    if config.is_set_f_matrix:
        set_fmatrix(params.l1_h, params.l1_w, params.pad_list, FmatrixMode.FMATRIX_LEFT)
    if config.is_set_padding:
        set_load_data_padding_value(params.pad_value, dst.dtype)
    state = registers()
    feature_map = state.right_map if params.f_matrix_ctrl else state.left_map
    wrap = None
    if state.boundary and state.core.arch is Arch.A2:
        wrap, src = (src.address, state.boundary), src.at(src.position, 0, src.dtype)
    load = _ImageLoad(replace(params, pad_list=(), pad_value=0), feature_map, state.repeat, own_stride, wrap)
    move(name, _unfolded, dst, src, load, (state.padding_bits,))


def _unfolded(route: Route, load: _ImageLoad) -> Plan:
    route.require_path("from a feature map", *FROM_L1)
    params, repeat, (height, width, (left, right, top, bottom)) = load.params.checked(route.name), load.repeat, load[1]
    taps_down = params.filter_h + _LARGE_FILTER * bool(params.filter_size_h)
    taps_across = params.filter_w + _LARGE_FILTER * bool(params.filter_size_w)
    sizes = height, width, params.channel_size, params.m_extension, params.k_extension, repeat.repeat_time
    if not all((*sizes, taps_down, taps_across)):
        return NOTHING
    per_block = 8 * BLOCK // route.bits
    rows = image.Selection(params.m_start_pt, params.m_extension)
    columns = image.Selection(params.k_start_pt, params.k_extension)
    if params.k_start_pt % per_block:
        raise illegal(f"`{route.name}` is given k_start_pt = {params.k_start_pt}, not a multiple of {per_block}")
    if repeat.repeat_mode:
        columns = columns._replace(repeats=repeat.repeat_time, stride=repeat.repeat_stride * per_block)
    else:
        rows = rows._replace(repeats=repeat.repeat_time, stride=repeat.repeat_stride * ROWS)
    unfolding = image.Unfolding(
        route.bits,
        params.channel_size,
        image.Sweep(height, top, bottom, taps_down, params.stride_h, params.dilation_filter_h),
        image.Sweep(width, left, right, taps_across, params.stride_w, params.dilation_filter_w),
        rows,
        columns,
        load.wrap,
    )
    return Plan(image.unfold(route.name, unfolding, _placement(route, load, unfolding)))


def _placement(route: Route, load: _ImageLoad, unfolding: image.Unfolding) -> image.Placement:
    """L0B holds its matrix transposed, in columns of fractals. So does L0A on the 950, but not transposed."""
    space, params = route.path.destination, load.params
    transposed = bool(params.en_transpose) or space is Space.L0B
    if transposed and route.bits < (8 if route.arch is Arch.A5 else 16):
        raise illegal(f"on architecture {route.arch.value}, the 3D load cannot transpose {route.source_type}")
    rows, columns = (side.size * side.repeats for side in (unfolding.rows, unfolding.columns))
    if route.arch is Arch.A5:
        implied = ceil_div(params.k_extension if params.en_transpose else params.m_extension, ROWS)
        return image.Placement(space, transposed, 1, load.repeat.dst_stride if load.own_stride else implied)
    if space is Space.L0B:
        return image.Placement(space, transposed, 1, ceil_div(columns, ROWS))
    width = round_up(rows, ROWS) if transposed else columns
    return image.Placement(space, transposed, ceil_div(width * route.bits, 8 * BLOCK), 1)


def fill(dst: BaseTensor, init_const_value_params: InitConstValueParams) -> None:
    """Sets blocks of L1, L0A or L0B to one value."""
    mode, params = current_core().local(Dma).mode, init_const_value_params
    if instruction := advised(_filling(mode, dst.space, dst.dtype.sizeof(), replace(params, init_value=0))):
        issue_on(instruction, (dst,), (bits_of(params.init_value, dst.dtype),))


init_const_value = fill


@cache
def _filling(mode: Mode, space: Space, size: int, params: InitConstValueParams) -> Plan:
    if space not in ((Space.L1,) if mode.arch is Arch.A5 else (Space.L1, Space.L0A, Space.L0B)):
        raise illegal(f"on architecture {mode.arch.value}, `fill` cannot write {space.name}")
    if mode.role is not Role.AIC:
        return compiled_out("fill", Role.AIC.kind, mode)
    params, unit = params.checked("fill"), BLOCK if space is Space.L1 else FRACTAL
    if not params.repeat_times or not params.block_num:
        return NOTHING
    length = params.block_num * unit
    return Plan(copy.fill("fill", space, size, params.repeat_times, length, length + params.dst_gap * unit))
