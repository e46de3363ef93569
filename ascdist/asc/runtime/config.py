"""pyasc's `asc.runtime.config`."""

from enum import Enum
from typing import Any

from ascdist.asc.runtime.session import SESSION
from ascdist.hardware.chips import CHIPS, find_chip


class Backend(Enum):
    Model = "Model"
    NPU = "NPU"


class KernelType(Enum):
    AIV_ONLY = 0
    AIC_ONLY = 1
    MIX_AIV_HARD_SYNC = 2
    MIX_AIC_HARD_SYNC = 3
    MIX_AIV_1_0 = 4
    MIX_AIC_1_0 = 5
    MIX_AIC_1_1 = 6
    MIX_AIC_1_2 = 7


_SKUS = [f"Ascend{chip.name}" for chip in CHIPS.values() if chip.name[0].isdigit()]
Platform: Any = Enum("Platform", {sku.replace("-", "_"): sku for sku in _SKUS}, module=__name__)  # type: ignore[misc]


def set_platform(
    backend: Backend | str, soc_version: Any = None, device_id: int | None = None, check: bool = True
) -> None:
    """Both backends run on ascdist. The config and `--chip` override the platform."""
    name = "910B1" if soc_version is None else getattr(soc_version, "value", soc_version)
    chip = find_chip(name)
    if chip is None:
        raise ValueError(f"{name!r} is not a platform; choose one from `asc.runtime.config.Platform`")
    npu = Backend(backend) is Backend.NPU
    if session := SESSION.get(None):
        session.choose_platform(chip, npu)
