"""Cross-core flags: whose sets make a round, and whose counters a round increments (H13 to H20)."""

from enum import IntEnum
from typing import NamedTuple

from ascdist.hardware.kernel_types import KernelType
from ascdist.hardware.pipes import Role

MODES = (0, 1, 2, 4)
COUNTER_LIMIT = 15
EVENT_IDS = 8
MUTEX_IDS = 32
AIV1_OFFSET = 16
"""What the AIC adds to a mode 4 ID to name its second AIV."""


class Bank(IntEnum):
    SHARED = 0
    """Modes 0, 1 and 2 (H19)."""
    INTRA = 1
    """Mode 4 (H20)."""


class Route(NamedTuple):
    """A round takes one set from each sender and adds one to a counter of each receiver."""

    mode: int
    block: int | None
    """None where the round spans the launch."""
    senders: tuple[Role, ...]
    receivers: tuple[Role, ...]
    flag: int
    """The ID as the receivers know it."""

    def blocks(self, launched: int) -> range:
        return range(launched) if self.block is None else range(self.block, self.block + 1)

    def sender_count(self, launched: int) -> int:
        return len(self.senders) * len(self.blocks(launched))


def bank_of(mode: int) -> Bank:
    return Bank.INTRA if mode == 4 else Bank.SHARED


def id_count(mode: int, role: Role) -> int:
    """IDs at or above this are truncated (H17)."""
    return 32 if mode == 4 and role is Role.AIC else 16


def route_of(kernel_type: KernelType, block: int, sender: Role, mode: int, flag: int) -> Route:
    """Where a set goes (H15). A route whose peer the kernel type lacks has no receivers."""
    aivs = kernel_type.aivs
    aic = (Role.AIC,) if Role.AIC in kernel_type.roles else ()
    if mode == 0:
        peers = aic if sender is Role.AIC else aivs
        return Route(mode, None, peers, peers, flag)
    if mode == 1:
        return Route(mode, block, aivs, aivs, flag)
    if mode == 2:
        return Route(mode, block, aic, aivs, flag) if sender is Role.AIC else Route(mode, block, aivs, aic, flag)
    if sender is not Role.AIC:
        return Route(mode, block, (sender,), aic, flag + AIV1_OFFSET * sender.sub_block)
    peer = Role.AIV1 if flag >= AIV1_OFFSET else Role.AIV0
    return Route(mode, block, aic, (peer,) if peer in aivs else (), flag % AIV1_OFFSET)


def sent_id(route: Route) -> int:
    """The ID that a sender passes to reach this route: the inverse of `route_of`."""
    if route.mode != 4:
        return route.flag
    return route.flag % AIV1_OFFSET + (AIV1_OFFSET if route.receivers == (Role.AIV1,) else 0)


def routes_into(kernel_type: KernelType, block: int, receiver: Role, bank: Bank, flag: int) -> list[Route]:
    """Every route that can increment one counter."""
    routes = (
        route_of(kernel_type, block, sender, mode, sent)
        for mode in MODES
        for sender in kernel_type.roles
        for sent in range(id_count(mode, sender))
        if bank_of(mode) is bank and not (mode == 1 and sender is Role.AIC)
    )
    return list(dict.fromkeys(route for route in routes if route.flag == flag and receiver in route.receivers))
