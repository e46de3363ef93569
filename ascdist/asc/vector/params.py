"""The parameter structures of the vector calls."""

from collections.abc import Sequence
from dataclasses import dataclass

from ascdist.asc.dtypes import DataType
from ascdist.asc.enums import TransposeType
from ascdist.asc.tensor import LocalTensor

__all__ = [
    "BinaryRepeatParams", "BrcbRepeatParams", "CopyRepeatParams", "GatherMaskParams", "GatherRepeatParams",
    "MrgSort4Info", "MrgSortSrcList", "TransDataTo5HDParams", "TransposeParamsExt", "UnaryRepeatParams", "VdeqInfo",
]  # fmt: skip

Strides = tuple[tuple[int, int], ...]
"""For the destination and then each source, the block stride and the repeat stride."""


@dataclass(slots=True)
class UnaryRepeatParams:
    dst_blk_stride: int = 1
    src_blk_stride: int = 1
    dst_rep_stride: int = 8
    src_rep_stride: int = 8

    @property
    def strides(self) -> Strides:
        return (self.dst_blk_stride, self.dst_rep_stride), (self.src_blk_stride, self.src_rep_stride)


@dataclass(slots=True)
class BinaryRepeatParams:
    dst_blk_stride: int = 1
    src0_blk_stride: int = 1
    src1_blk_stride: int = 1
    dst_rep_stride: int = 8
    src0_rep_stride: int = 8
    src1_rep_stride: int = 8

    @property
    def strides(self) -> Strides:
        return (
            (self.dst_blk_stride, self.dst_rep_stride),
            (self.src0_blk_stride, self.src0_rep_stride),
            (self.src1_blk_stride, self.src1_rep_stride),
        )


@dataclass(slots=True)
class CopyRepeatParams:
    dst_stride: int = 0
    src_stride: int = 0
    dst_repeat_size: int = 0
    src_repeat_size: int = 0

    @property
    def strides(self) -> Strides:
        return (self.dst_stride, self.dst_repeat_size), (self.src_stride, self.src_repeat_size)


@dataclass(slots=True)
class BrcbRepeatParams:
    dst_blk_stride: int = 1
    dst_rep_stride: int = 8

    @property
    def strides(self) -> Strides:
        return ((self.dst_blk_stride, self.dst_rep_stride),)


class GatherRepeatParams(BrcbRepeatParams):
    __slots__ = ()


RepeatParams = UnaryRepeatParams | BinaryRepeatParams | CopyRepeatParams | BrcbRepeatParams


@dataclass(slots=True)
class GatherMaskParams:
    src0_block_stride: int = 1
    repeat_times: int = 1
    src0_repeat_stride: int = 0
    src1_repeat_stride: int = 0


@dataclass(slots=True)
class TransDataTo5HDParams:
    dst_high_half: bool = False
    src_high_half: bool = False
    repeat_times: int = 1
    dst_rep_stride: int = 0
    src_rep_stride: int = 0


@dataclass(slots=True)
class TransposeParamsExt:
    n_size: int = 0
    c_size: int = 0
    h_size: int = 0
    w_size: int = 0
    transpose_type: TransposeType = TransposeType.TRANSPOSE_ND2ND_B16


@dataclass(slots=True)
class MrgSort4Info:
    element_lengths: Sequence[int]
    if_exhausted_suspension: bool = False
    valid_bit: int = 15
    repeat_times: int = 1


@dataclass(slots=True)
class MrgSortSrcList:
    dtype: DataType
    src1: LocalTensor
    src2: LocalTensor
    src3: LocalTensor | None = None
    src4: LocalTensor | None = None


@dataclass(slots=True)
class VdeqInfo:
    scale: Sequence[float]
    offset: Sequence[int]
    sign_mode: Sequence[bool]
