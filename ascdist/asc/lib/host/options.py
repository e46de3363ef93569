"""The enumerations and parameters that the tiling classes take."""

from enum import IntEnum
from typing import NamedTuple


class DataType(IntEnum):
    DT_FLOAT = 0
    DT_FLOAT16 = 1
    DT_INT8 = 2
    DT_INT32 = 3
    DT_UINT8 = 4
    DT_INT16 = 6
    DT_UINT16 = 7
    DT_UINT32 = 8
    DT_INT64 = 9
    DT_UINT64 = 10
    DT_BF16 = 27
    DT_UNDEFINED = 28
    DT_INT4 = 29
    DT_BFLOAT16 = 33
    DT_HIFLOAT8 = 34
    DT_FLOAT8_E4M3FN = 35
    DT_FLOAT8_E5M2 = 36
    DT_FLOAT4_E2M1 = 37
    DT_FLOAT8_E8M0 = 38
    DT_FLOAT4_E1M2 = 39
    DT_MAX = 40

    @property
    def bits(self) -> int:
        """The first number in its name."""
        return next((bits for bits in (16, 32, 64, 8, 4) if self.name.split("_")[1].endswith(str(bits))), 32)


class MatrixTraverse(IntEnum):
    NOSET = 0
    FIRSTM = 1
    FIRSTN = 2


class MatrixMadType(IntEnum):
    NORMAL = 0
    HF32 = 1
    MXMODE = 2


class DequantType(IntEnum):
    SCALAR = 0
    TENSOR = 1


class ScheduleType(IntEnum):
    INNER_PRODUCT = 0
    OUTER_PRODUCT = 1
    N_BUFFER_33 = 2


class MatmulConfigParams(NamedTuple):
    mm_config_type: int = 1
    enable_l1_cache_ub: bool = False
    schedule_type: ScheduleType = ScheduleType.INNER_PRODUCT
    traverse: MatrixTraverse = MatrixTraverse.NOSET
    en_vec_nd2nz: bool = False
