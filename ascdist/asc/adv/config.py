"""What a `Matmul` object is declared with: the types of its matrices, and its configuration."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

from ascdist.asc.dtypes import DataType
from ascdist.asc.enums import (
    BatchMode,
    BatchOutMode,
    IterateMode,
    IterateOrder,
    LayoutMode,
    MatmulConfigMode,
    ScheduleType,
    TPosition,
)

__all__ = [
    "CubeFormat", "MatmulBatchParams", "MatmulConfig", "MatmulFuncParams", "MatmulQuantParams", "MatmulShapeParams",
    "MatmulType", "get_basic_config", "get_ib_share_norm_config", "get_mdl_config", "get_mm_config",
    "get_normal_config", "get_special_mdl_config",
]  # fmt: skip


class CubeFormat(IntEnum):
    """`asc.CubeFormat` has only the first two."""

    ND = 0
    NZ = 1
    ZN = 2
    ZZ = 3
    NN = 4
    ND_ALIGN = 5
    SCALAR = 6
    VECTOR = 7
    COLUMN_MAJOR = 8
    ROW_MAJOR = ND


@dataclass(frozen=True)
class MatmulType:
    position: TPosition
    format: int
    dtype: DataType
    is_trans: bool = False
    layout: LayoutMode = LayoutMode.NONE
    ib_share: bool = False
    src_position: TPosition = TPosition.GM
    """Where the AIV had the matrix before it put it at `position`."""
    scale_format: int = CubeFormat.ND


@dataclass(frozen=True)
class MatmulConfig:
    """Most options steer only how the library fills L1 and L0, and change nothing here."""

    do_norm: bool = True
    do_basic_block: bool = False
    do_multi_data_load: bool = False
    basic_m: int = 0
    basic_n: int = 0
    basic_k: int = 0
    intrinsics_check: bool = False
    is_n_batch: bool = False
    en_vec_nd2nz: bool = False
    do_special_basic_block: bool = False
    do_mte2_preload: int = 0
    single_core_m: int = 0
    single_core_n: int = 0
    single_core_k: int = 0
    step_m: int = 0
    step_n: int = 0
    base_mn: int = 0
    single_core_mn: int = 0
    en_unit_flag: bool = True
    is_per_tensor: bool = False
    has_anti_quant_offset: bool = False
    do_ib_share_norm: bool = False
    do_special_mdl: bool = False
    enable_init: bool = True
    batch_mode: int = BatchMode.BATCH_LESS_THAN_L1
    enable_end: bool = True
    enable_get_tensor_c: bool = True
    enable_set_org_shape: bool = True
    enable_set_bias: bool = True
    enable_set_tail: bool = True
    enable_quant_vector: bool = True
    enable_set_define_data: bool = True
    iterate_mode: int = IterateMode.ITERATE_MODE_DEFAULT
    enable_reuse: bool = True
    enable_ub_reuse: bool = False
    enable_l1_cache_ub: bool = False
    intra_block_part_sum: bool = False
    iterate_order: int = IterateOrder.UNDEF
    schedule_type: int = ScheduleType.INNER_PRODUCT
    enable_double_cache: bool = False
    is_bias_batch: bool = True
    enable_static_pad_zeros: bool = False
    is_partial_output: bool = False
    enable_mix_dual_master: bool = False
    is_a2b2_shared: bool = False
    is_enable_channel_split: bool = False
    enable_kdim_reorder_load: bool = False
    is_co1_shared: bool = False
    shared_co1_buffer_size: int = 64 * 1024
    batch_out_mode: int = BatchOutMode.SINGLE_BATCH
    enable_relu: bool = False
    decomp_mode: int = 0


@dataclass
class MatmulShapeParams:
    single_core_m: int = 0
    single_core_n: int = 0
    single_core_k: int = 0
    basic_m: int = 0
    basic_n: int = 0
    basic_k: int = 0


@dataclass
class MatmulQuantParams:
    is_per_tensor: bool = False
    has_anti_quant_offset: bool = False


@dataclass
class MatmulBatchParams:
    is_b_batch: bool = False
    batch_mode: int = BatchMode.BATCH_LESS_THAN_L1
    is_bias_batch: bool = False


@dataclass
class MatmulFuncParams:
    intrinsics_limit: bool = False
    en_vec_nd2_nz: bool = False
    enable_double_cache: bool = False
    enable_l1_cache: bool = False
    do_mte2_pre_load: int = 0
    iterate_order: int = IterateOrder.ORDER_M
    schedule_type: int = ScheduleType.INNER_PRODUCT
    enable_reuse: bool = True
    enable_ub_reuse: bool = False
    is_partial_output: bool = False
    is_a2_b2_shared: bool = False
    is_enable_channel_split: bool = False
    enable_kdim_reorder_load: bool = False


_OPTIONS = {
    "batch_loop": "is_n_batch",
    "bmm_mode": "batch_mode",
    "do_mte2_pre_load": "do_mte2_preload",
    "en_vec_nd2_nz": "en_vec_nd2nz",
    "enable_l1_cache": "enable_l1_cache_ub",
    "intrinsics_limit": "intrinsics_check",
    "is_a2_b2_shared": "is_a2b2_shared",
    "is_b_batch": "is_n_batch",
    "is_double_cache": "enable_double_cache",
    "is_msg_reuse": "enable_reuse",
    "is_vec_nd2_nz": "en_vec_nd2nz",
}
"""Parameters that are not named after the option that they set."""


def _changed(config: MatmulConfig, parameters: dict[str, Any]) -> MatmulConfig:
    return replace(config, **{_OPTIONS.get(name, name): value for name, value in parameters.items()})


def _getter(parameters: str, base: MatmulConfig) -> Any:
    def get(*args: Any, **keywords: Any) -> MatmulConfig:
        return _changed(base, dict(zip(parameters.split()[: len(args)], args, strict=True)) | keywords)

    return get


_MDL_PARAMETERS = "intrinsics_limit batch_loop do_mte2_preload is_vec_nd2_nz is_per_tensor has_anti_quant_offset"
get_normal_config = _getter(
    "intrinsics_limit batch_loop is_vec_nd2_nz bmm_mode is_msg_reuse iterate_order schedule_type en_unit_flag",
    MatmulConfig(iterate_order=IterateOrder.ORDER_M),
)
get_mdl_config = _getter(
    f"{_MDL_PARAMETERS} en_unit_flag is_msg_reuse enable_ub_reuse enable_l1_cache_ub enable_mix_dual_master "
    "enable_kdim_reorder_load",
    MatmulConfig(do_norm=False, do_multi_data_load=True, en_unit_flag=False),
)
get_special_mdl_config = _getter(_MDL_PARAMETERS, MatmulConfig(do_norm=False, do_special_mdl=True))
get_basic_config = _getter(
    "basic_m basic_n basic_k intrinsics_limit batch_loop bmm_mode", MatmulConfig(do_norm=False, do_basic_block=True)
)
get_ib_share_norm_config = _getter(
    "intrinsics_limit batch_loop is_vec_nd2_nz bmm_mode is_double_cache en_unit_flag",
    MatmulConfig(do_norm=False, do_ib_share_norm=True),
)
_TEMPLATES = {
    MatmulConfigMode.CONFIG_NORM: get_normal_config,
    MatmulConfigMode.CONFIG_MDL: get_mdl_config,
    MatmulConfigMode.CONFIG_SPECIALMDL: get_special_mdl_config,
    MatmulConfigMode.CONFIG_IBSHARE: get_ib_share_norm_config,
}


def get_mm_config(*args: Any, **keywords: Any) -> MatmulConfig:
    """Takes a `MatmulConfigMode` and any of the four kinds of parameters, in any order."""
    given = [*args, *keywords.values()]
    mode = next((value for value in given if isinstance(value, MatmulConfigMode)), MatmulConfigMode.CONFIG_NORM)
    options = {name: value for group in given if group is not mode for name, value in vars(group).items()}
    return _changed(_TEMPLATES[mode](), options)
