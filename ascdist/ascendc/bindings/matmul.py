"""For include/lib/matmul/ and include/tiling/tiling_api.h.j2."""

from typing import Any

from ascdist.asc.adv.declarations import unmodelled
from ascdist.asc.adv.registration import Registration
from ascdist.asc.enums import MatmulPolicy
from ascdist.asc.lib import host
from ascdist.hardware.chips import Chip

__all__ = ["Registration", "policy", "tiler"]


def policy(name: str, has_callbacks: bool) -> MatmulPolicy:
    if has_callbacks:
        raise unmodelled("callbacks (`MatmulCallBackFunc`)")
    if name == "MatmulWithScalePolicy":
        return MatmulPolicy.MatmulPolicy
    if name not in MatmulPolicy.__members__:
        raise unmodelled(f"the policy `{name}`")
    return MatmulPolicy[name]


def tiler(kind: str, chip: Chip) -> Any:
    return getattr(host, kind)(host.PlatformAscendC(chip))
