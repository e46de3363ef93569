"""Kernel types: which cores a block has (H7)."""

import re
from enum import StrEnum

from ascdist.hardware.pipes import Role

MOST_BLOCKS = 65535


class KernelType(StrEnum):
    VECTOR = "vector"
    CUBE = "cube"
    MIX_0_1 = "mix(0,1)"
    MIX_1_0 = "mix(1,0)"
    MIX_1_1 = "mix(1,1)"
    MIX_1_2 = "mix(1,2)"

    @property
    def roles(self) -> tuple[Role, ...]:
        return _ROLES[self]

    @property
    def aivs(self) -> tuple[Role, ...]:
        return tuple(role for role in self.roles if role is not Role.AIC)

    @property
    def has_scheduler(self) -> bool:
        return self not in (KernelType.VECTOR, KernelType.CUBE)

    @property
    def takes_group(self) -> bool:
        """Whether a block occupies a whole physical group (R20)."""
        return len(self.roles) > 1


_ROLES = {
    KernelType.VECTOR: (Role.AIV0,),
    KernelType.CUBE: (Role.AIC,),
    KernelType.MIX_0_1: (Role.AIV0,),
    KernelType.MIX_1_0: (Role.AIC,),
    KernelType.MIX_1_1: (Role.AIC, Role.AIV0),
    KernelType.MIX_1_2: (Role.AIC, Role.AIV0, Role.AIV1),
}

_SPELLINGS = {member.value: member for member in KernelType} | {
    "aiv_only": KernelType.VECTOR,
    "aic_only": KernelType.CUBE,
    "mix_aiv_hard_sync": KernelType.MIX_0_1,
    "mix_aic_hard_sync": KernelType.MIX_1_0,
    "mix_aiv_1_0": KernelType.MIX_0_1,
    "mix_aic_1_0": KernelType.MIX_1_0,
    "mix_aic_1_1": KernelType.MIX_1_1,
    "mix_aic_1_2": KernelType.MIX_1_2,
}


def find_kernel_type(name: str) -> KernelType | None:
    """Accepts our names, the qualifiers (`__mix__(1, 2)`) and the `KERNEL_TYPE_` constants."""
    return _SPELLINGS.get(re.sub(r"\s|__|^kernel_type_", "", name.strip().lower()))
