"""The cube: loads, the matrix product, and Fixpipe."""

from ascdist.asc.cube.loads import fill, init_const_value, load_data, load_data_with_stride, load_data_with_transpose
from ascdist.asc.cube.params import (
    DataCopyCO12DstParams,
    FixpipeConfig,
    FixpipeParamsArch3510,
    FixpipeParamsC310,
    FixpipeParamsV220,
    InitConstValueParams,
    IsResetLoad3dConfig,
    LoadData2DMxParams,
    LoadData2DParams,
    LoadData2DParamsV2,
    LoadData2dTransposeParams,
    LoadData2dTransposeParamsV2,
    LoadData3DParamsV1,
    LoadData3DParamsV2,
    LoadData3DParamsV2Pro,
    LoadDataRepeatParam,
    MmadParams,
)
from ascdist.asc.cube.products import mmad, mmad_mx, mmad_with_sparse
from ascdist.asc.cube.registers import (
    HF32Mode,
    HF32TransMode,
    set_fix_pipe_config,
    set_fix_pipe_pre_quant_flag,
    set_fixpipe_nz2nd_flag,
    set_fixpipe_pre_quant_flag,
    set_fmatrix,
    set_hf32_mode,
    set_hf32_trans_mode,
    set_load_data_boundary,
    set_load_data_padding_value,
    set_load_data_repeat,
    set_load_data_repeat_with_stride,
    set_mm_layout_transform,
)
from ascdist.asc.cube.results import fixpipe
from ascdist.asc.cube.side_buffers import load_data_mx, load_data_with_sparse

__all__ = [
    "DataCopyCO12DstParams", "FixpipeConfig", "FixpipeParamsArch3510", "FixpipeParamsC310", "FixpipeParamsV220",
    "HF32Mode", "HF32TransMode", "InitConstValueParams", "IsResetLoad3dConfig", "LoadData2DMxParams",
    "LoadData2DParams", "LoadData2DParamsV2", "LoadData2dTransposeParams", "LoadData2dTransposeParamsV2",
    "LoadData3DParamsV1", "LoadData3DParamsV2", "LoadData3DParamsV2Pro", "LoadDataRepeatParam", "MmadParams", "fill",
    "fixpipe", "init_const_value", "load_data", "load_data_mx", "load_data_with_sparse", "load_data_with_stride",
    "load_data_with_transpose", "mmad", "mmad_mx", "mmad_with_sparse", "set_fix_pipe_config",
    "set_fix_pipe_pre_quant_flag", "set_fixpipe_nz2nd_flag", "set_fixpipe_pre_quant_flag", "set_fmatrix",
    "set_hf32_mode", "set_hf32_trans_mode", "set_load_data_boundary", "set_load_data_padding_value",
    "set_load_data_repeat", "set_load_data_repeat_with_stride", "set_mm_layout_transform",
]  # fmt: skip
