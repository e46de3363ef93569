"""`asc.lib.host`: the classes that compute a `TCubeTiling`. C++'s `matmul_tiling` forwards to them."""

from ascdist.asc.adv.config import CubeFormat
from ascdist.asc.enums import TPosition
from ascdist.asc.lib.host.options import (
    DataType,
    DequantType,
    MatmulConfigParams,
    MatrixMadType,
    MatrixTraverse,
    ScheduleType,
)
from ascdist.asc.lib.host.tilers import (
    BatchMatmulTiling,
    MatmulApiTiling,
    MatmulApiTilingBase,
    MultiCoreMatmulTiling,
    PlatformAscendC,
    PlatformAscendCManager,
    get_ascendc_platform,
)

__all__ = [
    "BatchMatmulTiling", "CubeFormat", "DataType", "DequantType", "MatmulApiTiling", "MatmulApiTilingBase",
    "MatmulConfigParams", "MatrixMadType", "MatrixTraverse", "MultiCoreMatmulTiling", "PlatformAscendC",
    "PlatformAscendCManager", "ScheduleType", "TPosition", "get_ascendc_platform",
]  # fmt: skip
