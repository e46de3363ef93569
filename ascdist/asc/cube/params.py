"""The parameters of the cube's calls."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

from ascdist.asc.copy_rules import UINT8, UINT16, UINT32, Params
from ascdist.asc.enums import CO2Layout, QuantModes

_MOST_SIZE = 4095
_MOST_FILLS = 32767


class LoadData2DParams(Params, frozen=True):
    """All in fractals."""

    start_index: int = 0
    repeat_times: int = 1
    src_stride: int = 0
    sid: int = 0
    dst_gap: int = 0
    if_transpose: bool = False
    addr_mode: int = 0

    LIMITS: ClassVar = {"repeat_times": UINT8} | dict.fromkeys(("start_index", "src_stride", "dst_gap"), UINT16)


class LoadData2DParamsV2(Params, frozen=True):
    """All in fractals of an NZ matrix. The strides run along K."""

    m_start_position: int = 0
    k_start_position: int = 0
    m_step: int = 0
    k_step: int = 0
    src_stride: int = 0
    dst_stride: int = 0
    if_transpose: bool = False
    sid: int = 0

    LIMITS: ClassVar = dict.fromkeys(("m_start_position", "k_start_position"), UINT32) | dict.fromkeys(
        ("m_step", "k_step", "dst_stride"), UINT16
    )


class LoadData2DMxParams(Params, frozen=True):
    """All in blocks of 16 x 2 scales. X runs along M or N and has the strides; Y runs along K."""

    x_start_position: int = 0
    y_start_position: int = 0
    x_step: int = 0
    y_step: int = 0
    src_stride: int = 0
    dst_stride: int = 0

    LIMITS: ClassVar = dict.fromkeys(("x_step", "y_step"), UINT8) | dict.fromkeys(
        ("x_start_position", "y_start_position", "src_stride", "dst_stride"), UINT16
    )


class LoadData2dTransposeParams(Params, frozen=True):
    """The source is counted in squares, and the destination in fractals."""

    start_index: int = 0
    repeat_times: int = 1
    src_stride: int = 0
    dst_gap: int = 0
    dst_frac_gap: int = 0
    addr_mode: int = 0

    LIMITS: ClassVar = LoadData2DParams.LIMITS | {"dst_frac_gap": UINT16}


class LoadData2dTransposeParamsV2(Params, frozen=True):
    """All in fractals."""

    start_index: int = 0
    repeat_times: int = 0
    src_stride: int = 0
    dst_gap: int = 0
    dst_frac_gap: int = 0
    src_frac_gap: int = 0
    addr_mode: int = 0

    LIMITS: ClassVar = LoadData2dTransposeParams.LIMITS | {"src_frac_gap": UINT16}


class LoadData3DParamsV1:
    """Only earlier architectures have this load."""

    def __init__(self, *fields: Any, **named: Any) -> None:
        self.fields = fields, named


class LoadData3DParamsV2(Params, frozen=True):
    """`pad_list` is left, right, top, bottom."""

    pad_list: Sequence[int] = (0, 0, 0, 0)
    l1_h: int = 1
    l1_w: int = 1
    channel_size: int = 1
    k_extension: int = 1
    m_extension: int = 1
    k_start_pt: int = 0
    m_start_pt: int = 0
    stride_w: int = 1
    stride_h: int = 1
    filter_w: int = 1
    filter_h: int = 1
    dilation_filter_w: int = 1
    dilation_filter_h: int = 1
    en_transpose: bool = False
    pad_value: Any = 0
    filter_size_w: bool = False
    filter_size_h: bool = False
    f_matrix_ctrl: bool = False

    LIMITS: ClassVar = dict.fromkeys(
        ("channel_size", "k_extension", "m_extension", "k_start_pt", "m_start_pt"), UINT16
    ) | dict.fromkeys(("stride_w", "stride_h", "filter_w", "filter_h", "dilation_filter_w", "dilation_filter_h"), UINT8)


class LoadData3DParamsV2Pro(Params, frozen=True):
    """`LoadData3DParamsV2` with its fields packed into two words. The feature map comes from `set_fmatrix`."""

    channel_size: int = 0
    en_transpose: bool = False
    en_small_k: bool = False
    filter_size_w: bool = False
    filter_size_h: bool = False
    f_matrix_ctrl: bool = False
    ext_config: int = 0
    filter_config: int = 0x0101_0101_0101

    def unpacked(self) -> LoadData3DParamsV2:
        extent = ("k_extension", "m_extension", "k_start_pt", "m_start_pt")
        window = ("stride_w", "stride_h", "filter_w", "filter_h", "dilation_filter_w", "dilation_filter_h")
        shared = ("channel_size", "en_transpose", "filter_size_w", "filter_size_h", "f_matrix_ctrl")
        fields: dict[str, Any] = {name: getattr(self, name) for name in shared}
        fields |= {name: int(self.ext_config) >> 16 * place & UINT16 for place, name in enumerate(extent)}
        fields |= {name: int(self.filter_config) >> 8 * place & UINT8 for place, name in enumerate(window)}
        return LoadData3DParamsV2(**fields)


class IsResetLoad3dConfig(Params, frozen=True):
    """Whether a 3D load takes the feature map and the padding from its parameters, or leaves them as they were set."""

    is_set_f_matrix: bool = True
    is_set_padding: bool = True


class LoadDataRepeatParam(Params, frozen=True):
    """Mode 0 repeats down the rows, 16 at a time; mode 1 along the columns, a block at a time."""

    repeat_time: int = 1
    repeat_stride: int = 0
    repeat_mode: int = 0
    dst_stride: int = 0
    """For `load_data_with_stride`: fractals from one column of the result to the next."""

    LIMITS: ClassVar = {"repeat_time": UINT8, "repeat_stride": UINT16, "repeat_mode": 1, "dst_stride": UINT16}


class InitConstValueParams(Params, frozen=True):
    """A block is 32 bytes in L1, and a fractal in L0A and L0B."""

    repeat_times: int = 0
    block_num: int = 0
    dst_gap: int = 0
    init_value: Any = 0

    LIMITS: ClassVar = dict.fromkeys(("repeat_times", "block_num", "dst_gap"), _MOST_FILLS)


class MmadParams(Params, frozen=True):
    m: int = 0
    n: int = 0
    k: int = 0
    is_bias: bool | None = None
    fm_offset: int | None = None
    en_ssparse: bool | None = None
    en_winograd_a: bool | None = None
    en_winograd_b: bool | None = None
    unit_flag: int | None = None
    cmatrix_source: bool | None = None
    cmatrix_init_val: bool | None = None
    k_direction_align: bool = False
    disable_gemv: bool = False

    LIMITS: ClassVar = dict.fromkeys(("m", "n", "k"), _MOST_SIZE)

    @property
    def reaches_pyasc(self) -> bool:
        """pyasc keeps the fields only when one of its two groups of options is given in full, and alone."""
        older = (self.is_bias, self.fm_offset, self.en_ssparse, self.en_winograd_a, self.en_winograd_b)
        newer = (self.unit_flag, self.cmatrix_source, self.cmatrix_init_val)
        return (None not in newer and self.is_bias is None) or (None not in older and newer == (None, None, None))


class FixpipeConfig(Params, frozen=True):
    layout: CO2Layout
    is_to_ub: bool = False

    @classmethod
    def cfg_nz(cls) -> Self:
        return cls(CO2Layout.NZ)

    @classmethod
    def cfg_row_major(cls) -> Self:
        return cls(CO2Layout.ROW_MAJOR)

    @classmethod
    def cfg_column_major(cls) -> Self:
        return cls(CO2Layout.COLUMN_MAJOR)


class FixpipeParamsV220(Params, frozen=True):
    """`src_stride` counts L0C's rows of 16 values. Into ND, the destination's strides count elements.

    On 2201 an NZ `dst_stride` counts blocks and `src_nd_stride` fractals; on 3510 they count elements and rows.
    """

    n_size: int
    m_size: int
    src_stride: int
    dst_stride: int
    quant_pre: QuantModes = QuantModes.NoQuant
    deq_scalar: int = 0
    nd_num: int = 1
    src_nd_stride: int = 0
    dst_nd_stride: int = 0
    relu_en: bool = False
    unit_flag: int = 0
    is_channel_split: bool = False

    LIMITS: ClassVar = (
        {"n_size": _MOST_SIZE}
        | dict.fromkeys(("m_size", "src_stride", "nd_num", "src_nd_stride"), UINT16)
        | dict.fromkeys(("dst_stride", "dst_nd_stride"), UINT32)
    )


class FixpipeParamsArch3510(FixpipeParamsV220, frozen=True):
    """Into DN, the three `nd` fields describe its matrices."""

    dual_dst_ctl: int = 0
    """Into UB: 1 gives each AIV half of the rows, and 2 half of the columns (H6)."""
    sub_block_id: int = 0
    src_nz_c0_stride: int = 1
    """Into DN: from one row of L0C to the next."""

    LIMITS: ClassVar = FixpipeParamsV220.LIMITS | {"dual_dst_ctl": 2, "sub_block_id": 1, "src_nz_c0_stride": UINT16}


FixpipeParamsC310 = FixpipeParamsArch3510


class DataCopyCO12DstParams(Params, frozen=True):
    """A Fixpipe whose other settings come from the `set_fixpipe_*` calls. An NZ `dst_stride` counts blocks."""

    n_size: int
    m_size: int
    dst_stride: int
    src_stride: int
    quant_pre: QuantModes = QuantModes.NoQuant
    relu_pre: int = 0
    channel_split: bool = False
    nz2nd_en: bool = False
    unit_flag: int = 0
