"""The architectures, the cores of a group and the pipes of each core (H3)."""

from enum import IntEnum


class Arch(IntEnum):
    A2 = 2201
    """Atlas A2 and A3."""
    A5 = 3510
    """Ascend 950."""


class Role(IntEnum):
    """A core's place in its group."""

    AIC = 0
    AIV0 = 1
    AIV1 = 2

    @property
    def kind(self) -> str:
        return "AIC" if self is Role.AIC else "AIV"

    @property
    def sub_block(self) -> int:
        return 1 if self is Role.AIV1 else 0


class Pipe(IntEnum):
    S = 0
    V = 1
    M = 2
    MTE1 = 3
    MTE2 = 4
    MTE3 = 5
    ALL = 6
    FIX = 10
    AIC_MTE2 = 11
    AIC_FIX = 12


SERVED_PIPES = (Pipe.AIC_MTE2, Pipe.AIC_FIX)
"""Lanes of an AIV that stand for what its AIC loads and stores for it as Matmul's server. No kernel can name them,
and no barrier of the AIV waits for them."""


QUEUE_DEPTH = 32
"""The most instructions that are known to fit in one pipe's queue (H4)."""

OVERLAP_WINDOW = 16
"""Instructions further apart than this in one pipe's queue count as ordered (R15)."""

_AIV_PIPES = (Pipe.S, Pipe.V, Pipe.MTE2, Pipe.MTE3)
_AIC_PIPES = {
    Arch.A2: (Pipe.S, Pipe.M, Pipe.MTE1, Pipe.MTE2, Pipe.MTE3, Pipe.FIX),
    Arch.A5: (Pipe.S, Pipe.M, Pipe.MTE1, Pipe.MTE2, Pipe.FIX),
}


def pipes_of(arch: Arch, role: Role) -> tuple[Pipe, ...]:
    return _AIC_PIPES[arch] if role is Role.AIC else _AIV_PIPES


def core_name(block: int, role: Role) -> str:
    return f"aic{block}" if role is Role.AIC else f"aiv{block}.{role.sub_block}"
