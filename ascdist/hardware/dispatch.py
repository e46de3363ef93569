"""What a block occupies on a finite chip (H10, H11, R20). A physical core is numbered `3 * group + role`."""

from collections.abc import Iterator, Set

from ascdist.hardware.kernel_types import KernelType
from ascdist.hardware.pipes import Role, core_name

GROUP_SIZE = len(Role)


def place_of(physical: int) -> tuple[int, Role]:
    group, role = divmod(physical, GROUP_SIZE)
    return group, Role(role)


def physical_name(physical: int) -> str:
    return core_name(*place_of(physical))


def capacity(kernel_type: KernelType, ai_cores: int) -> int:
    """How many blocks fit on an empty chip."""
    return ai_cores if Role.AIC in kernel_type.roles else 2 * ai_cores


def free_seats(kernel_type: KernelType, ai_cores: int, busy: Set[int]) -> Iterator[tuple[int, ...]]:
    """The sets of physical cores that a block could occupy now. Its roles run on the first of them, in order."""
    for aic in range(0, GROUP_SIZE * ai_cores, GROUP_SIZE):
        if kernel_type.takes_group:
            seats: tuple[tuple[int, ...], ...] = ((aic, aic + 1, aic + 2),)
        else:
            seats = ((aic,),) if Role.AIC in kernel_type.roles else ((aic + 1,), (aic + 2,))
        yield from filter(busy.isdisjoint, seats)
