"""Memory spaces, their sizes and the paths between them (H2, H5)."""

from enum import IntEnum

from ascdist.hardware.pipes import Arch, Pipe, Role


class Space(IntEnum):
    """A memory, as the core that issues an instruction names it."""

    GM = 0
    UB = 1
    """The issuing AIV's own UB."""
    L1 = 2
    L0A = 3
    L0B = 4
    L0C = 5
    BT = 6
    """The bias table."""
    FB = 7
    """The fixpipe buffer."""
    REG = 8
    """Registers that carry a value from one instruction to another, such as the compare mask."""
    UB0 = 9
    """The UB of the group's first AIV, as its AIC names it (H6)."""
    UB1 = 10


KIB = 1024
CACHE_LINE = 64
SLOT_BYTES = 32
"""Of one core's slot in software sync (H57, H58)."""

_COMMON_SIZES = {Space.L1: 512 * KIB, Space.L0A: 64 * KIB, Space.L0B: 64 * KIB, Space.REG: 512 * KIB}
_UB_SPACES = (Space.UB, Space.UB0, Space.UB1)
SIZES = {
    Arch.A2: _COMMON_SIZES
    | dict.fromkeys(_UB_SPACES, 192 * KIB)
    | {Space.L0C: 128 * KIB, Space.BT: KIB, Space.FB: 7 * KIB},
    Arch.A5: _COMMON_SIZES
    | dict.fromkeys(_UB_SPACES, 248 * KIB)
    | {Space.L0C: 256 * KIB, Space.BT: 4 * KIB, Space.FB: 16 * KIB},
}
RESERVED_UB = {Arch.A2: 0, Arch.A5: 8 * KIB}
"""What lies past the end of UB, for the library and for the stack of vector functions (R19)."""

ALIGNMENTS = dict.fromkeys(Space, 32) | {
    Space.GM: 1,
    Space.REG: 1,
    Space.L0A: 512,
    Space.L0B: 512,
    Space.L0C: 64,
    Space.BT: 64,
}

_BOTH = (Arch.A2, Arch.A5)
# (source, destination): (issuing core, pipe, architectures)
DATA_PATHS: dict[tuple[Space, Space], tuple[str, Pipe, tuple[Arch, ...]]] = {
    (Space.GM, Space.UB): ("AIV", Pipe.MTE2, _BOTH),
    (Space.UB, Space.GM): ("AIV", Pipe.MTE3, _BOTH),
    (Space.UB, Space.UB): ("AIV", Pipe.V, _BOTH),
    (Space.UB, Space.L1): ("AIV", Pipe.MTE3, (Arch.A5,)),
    (Space.GM, Space.L1): ("AIC", Pipe.MTE2, _BOTH),
    (Space.GM, Space.L0A): ("AIC", Pipe.MTE2, (Arch.A2,)),
    (Space.GM, Space.L0B): ("AIC", Pipe.MTE2, (Arch.A2,)),
    (Space.L1, Space.L0A): ("AIC", Pipe.MTE1, _BOTH),
    (Space.L1, Space.L0B): ("AIC", Pipe.MTE1, _BOTH),
    (Space.L1, Space.BT): ("AIC", Pipe.MTE1, _BOTH),
    (Space.L1, Space.GM): ("AIC", Pipe.MTE3, (Arch.A2,)),
    (Space.L1, Space.FB): ("AIC", Pipe.FIX, _BOTH),
    (Space.L1, Space.UB): ("AIC", Pipe.MTE1, (Arch.A5,)),
    (Space.L0C, Space.GM): ("AIC", Pipe.FIX, _BOTH),
    (Space.L0C, Space.L1): ("AIC", Pipe.FIX, _BOTH),
    (Space.L0C, Space.UB): ("AIC", Pipe.FIX, (Arch.A5,)),
}


def owner_of(space: Space, issuer: Role) -> tuple[Role, Space]:
    """The core of the group that owns a local memory, and the owner's own name for it."""
    if space in (Space.UB0, Space.UB1):
        return (Role.AIV0 if space is Space.UB0 else Role.AIV1), Space.UB
    if space is Space.UB:
        return (Role.AIV0 if issuer is Role.AIC else issuer), space
    return (issuer if space is Space.REG else Role.AIC), space


def is_reachable(space: Space, arch: Arch, issuer: Role) -> bool:
    """Whether any instruction of this core can touch the space."""
    if space is Space.GM or owner_of(space, issuer)[0] is issuer:
        return True
    return arch is Arch.A5 and (issuer is Role.AIC or space is Space.L1)
