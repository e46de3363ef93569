"""The parameters of the copies. A stride named for a gap runs from the end of one burst to the start of the next."""

from operator import index
from typing import Any, ClassVar

from ascdist.asc.copy_rules import MOST_BURSTS, UINT16, UINT32, Params, bits_of
from ascdist.asc.dtypes import DataType
from ascdist.asc.enums import BlockMode, DeqScale, pad_t

MOST_BURST_BYTES = (1 << 21) - 1
MOST_GM_STRIDE = (1 << 40) - 1
_MOST_ROWS = 16384


class DataCopyParams(Params, frozen=True):
    """For `data_copy`, all in 32-byte blocks. `data_copy_pad` reads it as it does `DataCopyExtParams`."""

    block_count: int = 1
    block_len: int = 0
    src_stride: int = 0
    dst_stride: int = 0

    LIMITS: ClassVar = {"block_count": MOST_BURSTS, "block_len": UINT16, "src_stride": UINT16, "dst_stride": UINT16}


class DataCopyExtParams(Params, frozen=True):
    """The length and the gap in GM are in bytes; the gap in local memory is in 32-byte blocks (H59)."""

    block_count: int = 1
    block_len: int = 0
    src_stride: int = 0
    dst_stride: int = 0
    rsv: int = 0

    LIMITS: ClassVar = {
        "block_count": MOST_BURSTS,
        "block_len": MOST_BURST_BYTES,
        "src_stride": UINT32,
        "dst_stride": UINT32,
    }


class DataCopyPadParams(Params, frozen=True):
    """The paddings count elements, and the value is a bit pattern."""

    is_pad: bool = False
    left_padding: int = 0
    right_padding: int = 0
    padding_value: int = 0

    @property
    def bits(self) -> int:
        return index(self.padding_value)


class DataCopyPadExtParams(Params, frozen=True):
    dtype: DataType
    is_pad: bool = False
    left_padding: int = 0
    right_padding: int = 0
    padding_value: Any = 0

    @property
    def bits(self) -> int:
        return bits_of(self.padding_value, self.dtype)


class DataCopyEnhancedParams(Params, frozen=True):
    """These act only on paths that earlier architectures had."""

    block_mode: BlockMode = BlockMode.BLOCK_MODE_NORMAL
    deq_scale: DeqScale = DeqScale.DEQ_NONE
    deq_value_in: int = 0
    sid_store_mode_in: int = 0
    is_relu_in: bool = False
    pad_mode_in: pad_t = pad_t.PAD_NONE
    pad_value_in: int = 0


class Nd2NzParams(Params, frozen=True):
    """Strides run from start to start. The two inside a matrix's fractals count blocks; the others, elements."""

    nd_num: int
    n_value: int
    d_value: int
    src_nd_matrix_stride: int
    src_d_value: int
    dst_nz_c0_stride: int
    dst_nz_n_stride: int
    dst_nz_matrix_stride: int

    LIMITS: ClassVar = {
        "nd_num": MOST_BURSTS,
        "n_value": _MOST_ROWS,
        "d_value": UINT16,
        "src_nd_matrix_stride": UINT16,
        "src_d_value": UINT16,
        "dst_nz_c0_stride": UINT16,
        "dst_nz_n_stride": UINT16,
        "dst_nz_matrix_stride": UINT16,
    }


class Dn2NzParams(Params, frozen=True):
    """As `Nd2NzParams`, for a column-major source."""

    dn_num: int
    n_value: int
    d_value: int
    src_dn_matrix_stride: int
    src_d_value: int
    dst_nz_c0_stride: int
    dst_nz_n_stride: int
    dst_nz_matrix_stride: int


class Nz2NdParamsFull(Params, frozen=True):
    """The source's matrix stride counts 256 elements and its other stride 16; the destination's count elements."""

    nd_num: int
    n_value: int
    d_value: int
    src_nd_matrix_stride: int
    src_n_stride: int
    dst_d_stride: int
    dst_nd_matrix_stride: int

    LIMITS: ClassVar = {"nd_num": MOST_BURSTS} | dict.fromkeys(
        ("n_value", "d_value", "src_nd_matrix_stride", "src_n_stride", "dst_d_stride", "dst_nd_matrix_stride"), UINT16
    )


class SliceInfo(Params, frozen=True):
    """One dimension, innermost first. `end_index` is included, `stride` is a gap, and `burst_len` counts blocks."""

    start_index: int = 0
    end_index: int = 31
    stride: int = 0
    burst_len: int = 32
    shape_value: int = 0

    LIMITS: ClassVar = dict.fromkeys(("start_index", "end_index", "stride", "burst_len", "shape_value"), UINT32)


class LoopModeParams(Params, frozen=True):
    """Loop 1 is the inner one. Strides are in bytes, from start to start."""

    loop1_size: int = 0
    loop2_size: int = 0
    loop1_src_stride: int = 0
    loop1_dst_stride: int = 0
    loop2_src_stride: int = 0
    loop2_dst_stride: int = 0

    LIMITS: ClassVar = dict.fromkeys(("loop1_size", "loop2_size"), MOST_BURST_BYTES) | dict.fromkeys(
        ("loop1_src_stride", "loop1_dst_stride", "loop2_src_stride", "loop2_dst_stride"), MOST_GM_STRIDE
    )


class NdDmaLoopInfo(Params, frozen=True):
    """A tuple each, innermost dimension first, in elements."""

    loop_src_stride: tuple[int, ...]
    loop_dst_stride: tuple[int, ...]
    loop_size: tuple[int, ...]
    loop_lp_size: tuple[int, ...] = ()
    loop_rp_size: tuple[int, ...] = ()


class NdDmaParams(Params, frozen=True):
    loop_info: NdDmaLoopInfo
    constant_value: Any = 0


class NdDmaConfig(Params, frozen=True):
    """A border that is set here applies to every dimension."""

    UNSET_PAD: ClassVar = UINT16

    is_nearest_value_mode: bool = False
    loop_lp_size: int = UINT16
    loop_rp_size: int = UINT16
