"""Copies that rearrange: to and from fractals, slices, and single elements in several dimensions."""

from collections.abc import Iterator
from itertools import accumulate
from operator import index, mul
from typing import NamedTuple

from msgspec.structs import astuple

from ascdist.asc.copy.params import (
    MOST_BURST_BYTES,
    MOST_GM_STRIDE,
    Dn2NzParams,
    Nd2NzParams,
    NdDmaConfig,
    NdDmaLoopInfo,
    Nz2NdParamsFull,
    SliceInfo,
)
from ascdist.asc.copy_rules import NOTHING, UINT32, Plan, Route, illegal, require_arch
from ascdist.hardware.memory import Space
from ascdist.hardware.pipes import Arch
from ascdist.isa import copy
from ascdist.isa.copy import BLOCK, Axis, Piece, round_up
from ascdist.isa.cube import ROWS

_SMALL_C0 = 4
_MOST_DIMENSIONS = 5
_WIDE_ND2NZ = {
    "d_value": (0, MOST_BURST_BYTES),
    "src_nd_matrix_stride": (0, MOST_GM_STRIDE),
    "src_d_value": (0, MOST_GM_STRIDE),
    "dst_nz_matrix_stride": (0, UINT32),
}


class Fractalising(NamedTuple):
    params: Nd2NzParams | Dn2NzParams
    small_c0: bool = False
    """Rows of at most four elements are packed end to end."""


def to_fractals(route: Route, form: Fractalising) -> Plan:
    by_column = isinstance(form.params, Dn2NzParams)
    if by_column or form.small_c0:
        require_arch(f"`{route.name}` from DN or with a small C0", route.arch, Arch.A5)
    route.require_path("into fractals", (Space.GM, Space.L1), (Space.GM, Space.UB), (Space.UB, Space.UB))
    limits = _WIDE_ND2NZ if route.arch is Arch.A5 else {}
    params, size = Nd2NzParams(*astuple(form.params)).checked(route.name, **limits), route.size
    if not (params.nd_num and params.n_value and params.d_value):
        return NOTHING
    row, column = (size, params.src_d_value * size) if by_column else (params.src_d_value * size, size)
    matrices = Axis(params.nd_num, params.dst_nz_matrix_stride * size, params.src_nd_matrix_stride * size)
    columns = Axis(params.d_value, params.dst_nz_c0_stride * BLOCK, column)
    if not form.small_c0:
        pieces = copy.into_blocks(size, (matrices, Axis(params.n_value, params.dst_nz_n_stride * BLOCK, row)), columns)
    elif params.d_value > _SMALL_C0:
        raise illegal(f"`{route.name}` with a small C0 takes at most {_SMALL_C0} columns, not {params.d_value}")
    else:
        block = _SMALL_C0 * size
        pieces = copy.into_blocks(size, (matrices, Axis(params.n_value, block, row)), columns, block)
        end = params.n_value * block
        if end % BLOCK:
            pieces += (Piece(round_up(end, BLOCK) - end, (matrices,), end, zeros=True),)
    return Plan(copy.transfer(route.name, route.path, pieces))


def from_fractals(route: Route, params: Nz2NdParamsFull) -> Plan:
    """Its fractals are 16 elements wide, whatever the type."""
    route.require_path("out of fractals", (Space.UB, Space.GM))
    params, size = params.checked(route.name), route.size
    if not (params.nd_num and params.n_value and params.d_value):
        return NOTHING
    width = ROWS * size
    outer = (
        Axis(params.nd_num, params.dst_nd_matrix_stride * size, params.src_nd_matrix_stride * ROWS * width),
        Axis(params.n_value, params.dst_d_stride * size, width),
    )
    whole, rest = divmod(params.d_value, ROWS)
    columns = Axis(whole, width, params.src_n_stride * width)
    pieces = [Piece(width, (*outer, columns))] if whole else []
    if rest:
        pieces.append(Piece(rest * size, outer, whole * columns.destination, whole * columns.source))
    return Plan(copy.transfer(route.name, route.path, tuple(pieces), route.atomic))


def sliced(route: Route, slices: tuple[tuple[SliceInfo, ...], tuple[SliceInfo, ...]]) -> Plan:
    route.require_path("in slices", (Space.GM, Space.UB), (Space.UB, Space.GM))
    length = index(slices[1][0].burst_len) * BLOCK
    if not length:
        return NOTHING
    destination, source = (list(_dimensions(route, side, length // route.size)) for side in slices)
    axes = []
    for number, ((taken, _, source_step), (room, _, step)) in enumerate(zip(source, destination, strict=True)):
        if number and taken != room:
            raise illegal(f"`{route.name}` takes {taken} slices of dimension {number} and is to store {room}")
        axes.append(Axis(taken, step, source_step))
    starts = (sum(start for _, start, _ in side) for side in (destination, source))
    piece = Piece(length, tuple(reversed(axes)), next(starts), next(starts))
    return Plan(copy.transfer(route.name, route.path, (piece,), route.atomic))


def _dimensions(route: Route, slices: tuple[SliceInfo, ...], burst: int) -> Iterator[tuple[int, int, int]]:
    """For each dimension: how many slices, the offset of the first in bytes, and the bytes from one to the next."""
    slices = tuple(info.checked(route.name) for info in slices)
    pitches = accumulate((info.shape_value for info in slices), mul, initial=route.size)
    for number, (info, pitch) in enumerate(zip(slices, pitches, strict=False)):
        if info.end_index < info.start_index:
            raise illegal(f"`{route.name}` is given a slice from {info.start_index} to {info.end_index}")
        step = (1 if number else burst) + info.stride
        yield (info.end_index - info.start_index + 1 + info.stride) // step, info.start_index * pitch, step * pitch


def multidimensional(route: Route, form: tuple[NdDmaLoopInfo, NdDmaConfig]) -> Plan:
    info, config = form
    require_arch(f"`{route.name}` with `NdDmaParams`", route.arch, Arch.A5)
    route.require_path("with `NdDmaParams`", (Space.GM, Space.UB))
    rank, size = len(info.loop_size), route.size
    if not 1 <= rank <= _MOST_DIMENSIONS:
        raise illegal(f"`{route.name}` takes 1 to {_MOST_DIMENSIONS} dimensions, not {rank}")
    if 0 in info.loop_size:
        return NOTHING
    lefts, rights = (
        map(index, (sizes or (0,) * rank) if everywhere == config.UNSET_PAD else (everywhere,) * rank)
        for sizes, everywhere in ((info.loop_lp_size, config.loop_lp_size), (info.loop_rp_size, config.loop_rp_size))
    )
    axes = [
        Axis(index(count), index(destination) * size, index(source) * size)
        for count, destination, source in zip(info.loop_size, info.loop_dst_stride, info.loop_src_stride, strict=True)
    ]
    borders = tuple(zip(lefts, rights, strict=True))
    return Plan(copy.bordered(route.name, size, tuple(axes[::-1]), borders[::-1], config.is_nearest_value_mode))
