"""What every copy and cube call shares: the core's DMA state, which core runs a call, and its parameters' ranges."""

import math
from collections.abc import Callable, Mapping
from enum import Enum
from functools import cache
from operator import index
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ascdist.asc import dtypes
from ascdist.asc.dtypes import DataType
from ascdist.asc.enums import TPosition
from ascdist.asc.issuing import issue_on, path_pipe
from ascdist.asc.tensor import BaseTensor, space_of
from ascdist.errors import KernelFault, Unsupported
from ascdist.findings import Kind
from ascdist.hardware.kernel_types import KernelType
from ascdist.hardware.memory import DATA_PATHS, Space, owner_of
from ascdist.hardware.pipes import Arch, Role
from ascdist.isa.copy import Atomic, Axis, Path, ReadCache, unsigned
from ascdist.isa.instruction import Instruction
from ascdist.machine.core import Core, current_core

UINT8, UINT16, UINT32 = 0xFF, 0xFFFF, 0xFFFF_FFFF
MOST_BURSTS = 4095


def illegal(message: str, fix: str = "") -> KernelFault:
    return KernelFault(Kind.ILLEGAL_USE, message, fix)


def require_arch(name: str, arch: Arch, needed: Arch) -> None:
    if arch is not needed:
        raise illegal(f"{name} exists on architecture {needed.value}, not on {arch.value}")


def bits_of(value: Any, dtype: DataType) -> int:
    """The bit pattern of a value in an element type."""
    if value == 0 and math.copysign(1, value) > 0:
        return 0
    element = np.asarray(value).astype(dtype.numpy)
    return int(element.view(unsigned(element.itemsize)))


class Params(Struct, frozen=True):
    """A call's parameters. They are frozen, as in pyasc, and so can key the cache of instructions."""

    LIMITS: ClassVar[Mapping[str, int]] = {}
    """The largest value of each count, length and stride. None of them may be negative."""

    def checked(self, name: str, **limits: tuple[int, int]) -> Self:
        """The same with plain integers, each within its range. `limits` gives other (lowest, highest) ranges."""
        fields = {}
        for field, (lowest, highest) in ({key: (0, most) for key, most in self.LIMITS.items()} | limits).items():
            value = fields[field] = index(getattr(self, field))
            if not lowest <= value <= highest:
                raise illegal(
                    f"`{name}` is given {field} = {value}, outside {lowest} to {highest}",
                    "Check this parameter's unit, or split the call into several.",
                )
        return replace(self, **fields)


class Mode(NamedTuple):
    """Everything about a core that decides which instruction a copy is."""

    arch: Arch
    role: Role
    kernel_type: KernelType
    atomic_operation: str = ""
    atomic_type: DataType = dtypes.float32
    loops: tuple[tuple[Path, tuple[Axis, ...]], ...] = ()
    """The outer loops that the 950 puts around every copy on a path."""


class Dma:
    """The registers that apply to later copies."""

    __slots__ = ("mode", "pad_bits", "read_cache")

    def __init__(self, core: Core) -> None:
        self.mode = Mode(core.arch, core.role, core.launch.kernel_type)
        self.pad_bits = 0
        self.read_cache = ReadCache()


class Route(NamedTuple):
    """A call that this core does run."""

    name: str
    path: Path
    source_type: DataType
    destination_type: DataType
    mode: Mode

    @property
    def arch(self) -> Arch:
        return self.mode.arch

    @property
    def bits(self) -> int:
        """Of one element, for a call that converts nothing."""
        if self.source_type.bitwidth != self.destination_type.bitwidth:
            raise illegal(
                f"`{self.name}` is given a source of {self.source_type} and a destination of {self.destination_type}",
                "It converts nothing: use `reinterpret_cast` to move the bytes, or `cast` to convert the values.",
            )
        return self.source_type.bitwidth

    @property
    def size(self) -> int:
        """Of one element in bytes. Strided copies count 4-bit elements in pairs."""
        return max(self.bits // 8, 1)

    @property
    def atomic(self) -> Atomic | None:
        if self.mode.atomic_operation and self.path.destination is Space.GM:
            return Atomic(self.mode.atomic_operation, self.mode.atomic_type.numpy)
        return None

    @property
    def loops(self) -> tuple[Axis, ...]:
        return dict(self.mode.loops).get(self.path, ())

    def require_path(self, form: str, *paths: tuple[Space, Space]) -> None:
        if self.path.listed not in paths:
            source, destination = self.path.listed
            raise illegal(f"`{self.name}` {form} cannot move data from {source.name} to {destination.name}")


class Plan(NamedTuple):
    instruction: Instruction | None
    """None where the call does nothing."""
    advice: tuple[str, str] | None = None
    """A message and its fix."""


NOTHING = Plan(None)
Builder = Callable[[Route, Any], Plan]


class Peer(Enum):
    """Which AIV's UB an AIC means (H6)."""

    FIRST = Space.UB0
    SECOND = Space.UB1


def move(
    name: str,
    build: Builder,
    dst: BaseTensor,
    src: BaseTensor,
    params: Any,
    scalars: tuple[Any, ...] = (),
    peer: Peer | None = None,
) -> None:
    """Issues what `build(route, params)` plans. It is asked once for each distinct call."""
    mode = current_core().local(Dma).mode
    plan = planned(name, build, mode, dst.position, src.position, dst.dtype, src.dtype, params, peer)
    if instruction := advised(plan) if plan.advice else plan.instruction:
        issue_on(instruction, (dst, src), scalars)


def advised(plan: Plan) -> Instruction | None:
    if plan.advice:
        current_core().warn(Kind.ADVICE, *plan.advice)
    return plan.instruction


@cache
def planned(
    name: str,
    build: Builder,
    mode: Mode,
    destination: TPosition,
    source: TPosition,
    destination_type: DataType,
    source_type: DataType,
    params: Any,
    peer: Peer | None = None,
) -> Plan:
    path = Path(space_of(source), space_of(destination))
    if path.destination is Space.L1 and path.source in (Space.GM, Space.UB) and mode.role is not Role.AIC:
        _check_direct(name, path, destination, mode)
    if path == (Space.L1, Space.L0C) and mode.arch is Arch.A2:
        raise Unsupported(f"uses `{name}` from L1 to L0C, which is not modelled")
    kind, _, architectures = DATA_PATHS.get(path, ("", None, ()))
    if mode.arch in architectures and kind != mode.role.kind:
        return compiled_out(name, kind, mode)
    path_pipe(name, *path, mode.arch, mode.role)
    if path.destination is Space.UB and mode.role is Role.AIC:
        path = Path(path.source, reach_peer(name, peer or Peer.FIRST, mode))
    return build(Route(name, path, source_type, destination_type, mode), params)


def compiled_out(name: str, kind: str, mode: Mode) -> Plan:
    """The vendor's headers drop a call on the other kind of core, so that both can run one piece of code."""
    if any(role.kind == kind for role in mode.kernel_type.roles):
        return NOTHING
    message = f"`{name}` does nothing here: it needs an {kind}, and a {mode.kernel_type} kernel has none"
    return Plan(None, (message, f"Give the kernel a type that has an {kind}, such as mix(1,2)."))


def reach_peer(name: str, peer: Peer, mode: Mode) -> Space:
    role = owner_of(peer.value, mode.role)[0]
    if role not in mode.kernel_type.roles:
        message = f"`{name}` writes the UB of AIV {role.sub_block}, which a {mode.kernel_type} kernel does not have"
        raise illegal(message, "Give the kernel the type mix(1,2).")
    return peer.value


def _check_direct(name: str, path: Path, position: TPosition, mode: Mode) -> None:
    """Where an AIV has no path into L1, the vendor's headers send the copy to Matmul's server on the AIC."""
    if path.source is Space.UB and mode.arch is Arch.A5:
        if Role.AIC not in mode.kernel_type.roles:
            message = f"`{name}` writes L1, which belongs to an AIC, and a {mode.kernel_type} kernel has none"
            raise illegal(message, "Give the kernel the type mix(1,2).")
    elif position is TPosition.TSCM:
        raise Unsupported(f"uses `{name}` into TSCM by way of Matmul's server, which is not modelled")
    else:
        path_pipe(name, *path, mode.arch, mode.role)
