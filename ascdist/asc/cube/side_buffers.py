"""Loads that also fill a buffer beside L0A or L0B: the 950's block scales, and 2201's indices of sparse weights.

No tensor can name these buffers. An address in one is a fixed fraction of its operand's, and they are kept in REG.
"""

from ascdist.asc import dtypes
from ascdist.asc.copy_rules import NOTHING, Plan, Route, move, require_arch
from ascdist.asc.cube.loads import FROM_L1, load_data
from ascdist.asc.cube.params import LoadData2DMxParams, LoadData2DParams, LoadData2DParamsV2
from ascdist.asc.tensor import BaseTensor
from ascdist.hardware.memory import SIZES, Space
from ascdist.hardware.pipes import Arch, Pipe
from ascdist.isa import copy
from ascdist.isa.copy import BLOCK, Axis, Path, Piece
from ascdist.isa.cube import FRACTAL

SCALE_RATIO, INDEX_RATIO = 16, 4
"""Bytes of operand to each byte of its side buffer."""


def beside(operand: BaseTensor, ratio: int) -> BaseTensor:
    start = SIZES[Arch.A5][Space.L0A] // ratio if operand.space is Space.L0B else 0
    return operand.at(operand.position, start + operand.address // ratio, dtypes.uint8)


def load_data_mx(
    dst: BaseTensor, src: BaseTensor, src_mx: BaseTensor, params: LoadData2DParamsV2, mx_params: LoadData2DMxParams
) -> None:
    """Loads an operand of `mmad_mx`, and its scale for each 32 elements along K."""
    load_data(dst, src, params)
    load_scales(dst, src_mx, mx_params)


def load_scales(operand: BaseTensor, scales: BaseTensor, params: LoadData2DMxParams) -> None:
    move("load_data_mx", _scales, beside(operand, SCALE_RATIO), scales, params)


def load_data_with_sparse(
    dst: BaseTensor, src: BaseTensor, idx: BaseTensor, load_data_params: LoadData2DParams
) -> None:
    """Loads the kept half of the weights for `mmad_with_sparse`, and two bits for each that say where it stood."""
    params = LoadData2DParams(load_data_params.start_index, load_data_params.repeat_times, src_stride=1)
    move("load_data_with_sparse", _indices, beside(dst, INDEX_RATIO), idx, params)
    load_data(dst, src, params)


def _to_side(route: Route, piece: Piece) -> Plan:
    return Plan(copy.transfer(route.name, Path(Space.L1, Space.REG), (piece,), pipe=Pipe.MTE1))


def _scales(route: Route, params: LoadData2DMxParams) -> Plan:
    require_arch(f"`{route.name}`", route.arch, Arch.A5)
    route.require_path("with scales", *FROM_L1)
    params = params.checked(route.name)
    if not params.x_step or not params.y_step:
        return NOTHING
    rows = Axis(params.x_step, params.dst_stride * BLOCK, params.src_stride * BLOCK)
    start = params.x_start_position * rows.source + params.y_start_position * BLOCK
    return _to_side(route, Piece(params.y_step * BLOCK, (rows,), source=start))


def _indices(route: Route, params: LoadData2DParams) -> Plan:
    require_arch(f"`{route.name}`", route.arch, Arch.A2)
    route.require_path("with indices", (Space.L1, Space.L0B))
    params, size = params.checked(route.name), FRACTAL // INDEX_RATIO
    if not params.repeat_times:
        return NOTHING
    return _to_side(route, Piece(params.repeat_times * size, source=params.start_index * size))
