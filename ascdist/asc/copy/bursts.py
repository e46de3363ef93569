"""Copies of equally spaced bursts: by count, strided, and padded."""

from operator import index
from typing import NamedTuple

from ascdist.asc import dtypes
from ascdist.asc.copy.params import MOST_GM_STRIDE, DataCopyExtParams, DataCopyParams
from ascdist.asc.copy_rules import NOTHING, UINT16, Plan, Route, illegal, require_arch
from ascdist.errors import Unsupported
from ascdist.hardware.kernel_types import KernelType
from ascdist.hardware.memory import Space
from ascdist.hardware.pipes import Arch
from ascdist.isa import copy
from ascdist.isa.copy import BLOCK, Axis, Piece, round_up

_COPY_PATHS = (
    (Space.GM, Space.UB),
    (Space.UB, Space.GM),
    (Space.UB, Space.UB),
    (Space.UB, Space.L1),
    (Space.GM, Space.L1),
    (Space.L1, Space.GM),
    (Space.L1, Space.UB),
    (Space.L1, Space.BT),
    (Space.L1, Space.FB),
)


class Bursts(NamedTuple):
    """In bytes, with pitches from start to start."""

    number: int
    length: int
    destination_pitch: int = 0
    source_pitch: int = 0

    @property
    def axis(self) -> Axis:
        return Axis(self.number, self.destination_pitch, self.source_pitch)


class Padding(NamedTuple):
    """In elements."""

    left: int = 0
    right: int = 0
    constant: bool = False
    """The call asks for the padding register's value."""
    compact: bool = False


def unit_of(route: Route) -> int:
    """The bytes in one unit of a burst's length, and of the gap at its destination."""
    if route.path.destination is Space.FB:
        return 4 * BLOCK
    return 2 * BLOCK if route.path.destination is Space.BT and route.arch is Arch.A2 else BLOCK


def counted(route: Route, count: int) -> Plan:
    return rounded(_directly(route), count)


def rounded(route: Route, count: int) -> Plan:
    if (count := index(count)) < 0:
        raise illegal(f"`{route.name}` is given a count of {count}")
    asked, unit = count * route.source_type.bitwidth // 8, unit_of(route)
    plan = exact(route, Bursts(1, asked - asked % unit))
    if asked % unit:
        message = f"`{route.name}` rounds {asked} bytes down to {asked - asked % unit}, a multiple of {unit} (H60)"
        return plan._replace(advice=(message, "Round the count up, or use `data_copy_pad` to move the tail as well."))
    return plan


def strided(route: Route, params: DataCopyParams) -> Plan:
    return gapped(_directly(route), params)


def gapped(route: Route, params: DataCopyParams) -> Plan:
    params, unit = params.checked(route.name), unit_of(route)
    length = params.block_len * unit
    stored = length * 2 if _widens(route) else length
    pitches = stored + params.dst_stride * unit, length + params.src_stride * BLOCK
    return exact(route, Bursts(params.block_count, length, *pitches))


def exact(route: Route, bursts: Bursts) -> Plan:
    """Moves the bursts' bytes and no others."""
    route.require_path("in bursts", *_COPY_PATHS)
    if not bursts.number or not bursts.length:
        return NOTHING
    if _widens(route):
        types = route.source_type.numpy, route.destination_type.numpy
        return Plan(copy.converted(route.name, route.path, *types, bursts.length, bursts.axis))
    unit = route.atomic.dtype.itemsize if route.atomic else 1
    if route.bits and bursts.length % unit:
        raise illegal(f"`{route.name}` moves {bursts.length} bytes under an atomic of {unit}-byte elements")
    piece = Piece(bursts.length, (*route.loops, bursts.axis))
    return Plan(copy.transfer(route.name, route.path, (piece,), route.atomic))


def unaligned(route: Route, form: tuple[DataCopyParams | DataCopyExtParams, Padding]) -> Plan:
    """`data_copy_pad`: the gap in GM is in bytes, and the one in local memory in blocks (H59, H60)."""
    params, padding = form
    inward = route.path.source is Space.GM
    paths = [(Space.GM, Space.UB), (Space.UB, Space.GM)]
    limits = {}
    if route.arch is Arch.A5:
        paths.append((Space.GM, Space.L1))
        if isinstance(params, DataCopyExtParams):
            far, near = ("src_stride", "dst_stride") if inward else ("dst_stride", "src_stride")
            limits = {far: (-index(params.block_len) if inward else 0, MOST_GM_STRIDE), near: (0, UINT16)}
    route.require_path(f"on architecture {route.arch.value}", *paths)
    params = params.checked(route.name, **limits)
    count, length = params.block_count, params.block_len
    if padding.compact:
        require_arch(f"`{route.name}`'s compact mode", route.arch, Arch.A5)
        local_pitch = length
    else:
        border = (index(padding.left) + index(padding.right)) * route.size
        local_pitch = round_up(length + border, BLOCK) + (params.dst_stride if inward else params.src_stride) * BLOCK
    if inward:
        return padded(route, (Bursts(count, length, local_pitch, length + params.src_stride), padding))
    _check_length(route, length)
    return exact(route, Bursts(count, length, length + params.dst_stride, local_pitch))


def padded(route: Route, form: tuple[Bursts, Padding]) -> Plan:
    """Moves bursts out of GM and fills each one's last block. Issue it with the padding register's bits."""
    bursts, padding = form
    size, axes = route.size, (*route.loops, bursts.axis)
    left, right = (0, 0) if padding.compact else (index(padding.left) * size, index(padding.right) * size)
    if not 0 <= left <= BLOCK or not 0 <= right <= BLOCK:
        raise illegal(f"`{route.name}` pads by {left} and {right} bytes, and each side may have at most {BLOCK}")
    if not bursts.number or not bursts.length:
        return NOTHING
    _check_length(route, bursts.length)
    constant = bool(left or right) or (padding.constant and route.arch is Arch.A5)
    if padding.compact:
        return Plan(copy.packed(route.name, route.path, size, bursts.length, axes, constant))
    return Plan(copy.padded(route.name, route.path, size, bursts.length, axes, left, right, constant))


def _check_length(route: Route, length: int) -> None:
    if length % route.size:
        raise illegal(
            f"`{route.name}` is given block_len = {length} bytes, which is not a whole number of {route.source_type}",
            "Multiply the element count by the element's size.",
        )


def _widens(route: Route) -> bool:
    """A 16-bit bias becomes float32 in the bias table."""
    narrow = (dtypes.float16, dtypes.bfloat16) if route.arch is Arch.A5 else (dtypes.float16,)
    types = route.source_type in narrow and route.destination_type is dtypes.float32
    return types and route.path.destination is Space.BT


def _directly(route: Route) -> Route:
    """The paths that `data_copy` leaves to other means."""
    if route.path.listed == (Space.L1, Space.UB):
        raise illegal(f"`{route.name}` cannot move data from L1 to UB", "Use `data_copy_l1_to_ub`.")
    if route.path == (Space.UB, Space.L1) and route.mode.kernel_type is KernelType.MIX_1_1:
        raise Unsupported(f"uses `{route.name}` from UB to L1 under mix(1,1), a detour through GM that is not modelled")
    return route
