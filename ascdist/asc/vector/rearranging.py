"""Broadcasts, gathers, scatters and transposes."""

from collections.abc import Sequence
from operator import index
from typing import Any

from ascdist.asc.dtypes import DataType
from ascdist.asc.enums import GatherMaskMode, TransposeType
from ascdist.asc.tensor import BaseTensor, LocalTensor
from ascdist.asc.vector.params import (
    BrcbRepeatParams,
    GatherMaskParams,
    GatherRepeatParams,
    TransDataTo5HDParams,
    TransposeParamsExt,
)
from ascdist.asc.vector.unit import Mask, VectorUnit, at, bits_of, on_aiv, require_one_type
from ascdist.errors import KernelFault, Unsupported
from ascdist.findings import Kind
from ascdist.isa.copy import BLOCK
from ascdist.isa.vector import rearranging
from ascdist.isa.vector.lanes import EVERY_LANE, Layout, lanes_of
from ascdist.isa.vector.rearranging import LIST_LENGTH, PATTERNS
from ascdist.isa.vector.selection import UB_ADDRESSES
from ascdist.isa.vector.special import Special

__all__ = [
    "brcb", "de_interleave", "gather", "gather_mask", "gatherb", "get_gather_mask_remain_count", "interleave",
    "scatter", "trans_data_to_5hd", "transpose",
]  # fmt: skip

_TILE = 16


@on_aiv
def brcb(
    unit: VectorUnit, dst: LocalTensor, src0: LocalTensor, repeat_times: int, repeat_params: BrcbRepeatParams
) -> None:
    require_one_type("brcb", dst, src0)
    if unit.is_a2:
        unit.mask = EVERY_LANE
    target = Layout(bits_of(dst), repeat_params.dst_blk_stride or 1, repeat_params.dst_rep_stride)
    unit.issue(rearranging.broadcast_blocks("brcb", unit.narrowed("brcb", repeat_times), target), (dst, src0))


@on_aiv
def gather(
    unit: VectorUnit,
    dst: LocalTensor,
    src: LocalTensor,
    src_offset: LocalTensor,
    src_base: int,
    count: Mask | None = None,
    repeat_times: int | None = None,
    dst_rep_stride: int | None = None,
    is_set_mask: bool = True,
    *,
    mask: Mask | None = None,
) -> None:
    """The offsets and their base are in bytes."""
    require_one_type("gather", dst, src)
    span = unit.span("gather", count, mask, repeat_times, is_set_mask)
    instruction = rearranging.move_by_offsets("gather", span, Layout(bits_of(dst), 1, dst_rep_stride), False)
    unit.issue(instruction, (dst, src, src_offset), src_base)


@on_aiv
def scatter(
    unit: VectorUnit,
    dst: LocalTensor,
    src: LocalTensor,
    dst_offset: LocalTensor,
    dst_base: int,
    count: Mask | None = None,
    repeat_times: int | None = None,
    src_rep_stride: int | None = None,
    *,
    mask: Mask | None = None,
) -> None:
    """The offsets and their base are in bytes."""
    if unit.is_a2:
        raise KernelFault(Kind.ILLEGAL_USE, "architecture 2201 has no `scatter`", "Use `gather` with inverse offsets.")
    require_one_type("scatter", dst, src)
    span = unit.span("scatter", count, mask, repeat_times)
    instruction = rearranging.move_by_offsets("scatter", span, Layout(bits_of(src), 1, src_rep_stride), True)
    unit.issue(instruction, (dst, src, dst_offset), dst_base)


@on_aiv
def gatherb(
    unit: VectorUnit,
    dst: LocalTensor,
    src0: LocalTensor,
    offset: LocalTensor,
    repeat_times: int,
    repeat_params: GatherRepeatParams,
) -> None:
    if unit.is_a2:
        unit.mask = EVERY_LANE
    repeats, strides = unit.narrowed("gatherb", repeat_times), repeat_params.strides[0]
    unit.issue(rearranging.gather_blocks("gatherb", repeats, strides[0] or 1, strides[1]), (dst, src0, offset))


def _compress(
    unit: VectorUnit,
    dst: LocalTensor,
    src0: LocalTensor,
    pattern: LocalTensor | int,
    count: int | None,
    params: GatherMaskParams,
) -> None:
    """With no `count`, each repeat covers 256 bytes."""
    require_one_type("gather_mask", dst, src0)
    built_in, bits = (None, (pattern,)) if isinstance(pattern, BaseTensor) else (index(pattern), ())
    if built_in is not None and built_in not in PATTERNS:
        raise KernelFault(Kind.ILLEGAL_USE, f"`gather_mask` has the patterns 1 to 7, but was given {built_in}")
    source = Layout(bits_of(src0), params.src0_block_stride, params.src0_repeat_stride)
    count = lanes_of(source.dtype) if count is None else count
    instruction = rearranging.compress(
        "gather_mask", params.repeat_times, count, source, built_in, params.src1_repeat_stride
    )
    unit.issue(instruction, (dst, src0, *bits, unit.register(Special.KEPT, written=True)))


@on_aiv
def compress_by_mask(
    unit: VectorUnit, dst: LocalTensor, src0: LocalTensor, pattern: LocalTensor | int, params: GatherMaskParams
) -> None:
    """The bare instruction, which takes its count from the mask register."""
    _compress(unit, dst, src0, pattern, unit.mask if unit.counter else None, params)


@on_aiv
def gather_mask(
    unit: VectorUnit,
    dst: LocalTensor,
    src0: LocalTensor,
    src1_pattern: LocalTensor | int,
    reduce_mode: bool,
    mask: int,
    params: GatherMaskParams,
    gather_mask_mode: GatherMaskMode = GatherMaskMode.DEFAULT,
) -> int | None:
    """Returns how many elements it kept. With `reduce_mode`, each repeat covers `mask` elements."""
    _compress(unit, dst, src0, src1_pattern, mask if reduce_mode else None, params)
    if unit.is_a2:
        unit.counter, unit.mask = False, index(mask)
    return get_gather_mask_remain_count()


@on_aiv
def get_gather_mask_remain_count(unit: VectorUnit) -> int:
    return int.from_bytes(unit.read("gather_mask", Special.KEPT, 8), "little")


@on_aiv
def transpose(
    unit: VectorUnit,
    dst: LocalTensor,
    src: LocalTensor,
    shared_tmp_buffer: LocalTensor | None = None,
    params: TransposeParamsExt | None = None,
) -> None:
    """One 16 by 16 tile of 16-bit elements, or with `params` a tensor between NCHW and NHWC."""
    require_one_type("transpose", dst, src)
    size = bits_of(src).itemsize
    if params is None or shared_tmp_buffer is None or params.transpose_type == TransposeType.TRANSPOSE_ND2ND_B16:
        if size != 2:
            raise KernelFault(Kind.ILLEGAL_USE, f"`transpose` turns tiles of 16-bit elements, not of {src.dtype}")
        unit.issue(rearranging.transpose("transpose", size, 1, _TILE, _TILE), (dst, src))
        return
    channels, plane = params.c_size, params.h_size * params.w_size
    if params.transpose_type == TransposeType.TRANSPOSE_NCHW2NHWC:
        rows, columns, tiles = channels, plane, channels + 2
    elif params.transpose_type == TransposeType.TRANSPOSE_NHWC2NCHW:
        rows, columns, tiles = plane, channels, 2 * channels + 1
    elif params.transpose_type == TransposeType.TRANSPOSE_TYPE_NONE:
        return
    else:
        raise Unsupported(f"uses `transpose` with {TransposeType(params.transpose_type).name}, which is not modelled")
    # The library works in at least this much of its buffer; the documented size is an upper bound.
    scratch = min(tiles * BLOCK * (BLOCK if size == 1 else _TILE), shared_tmp_buffer.get_length() or BLOCK)
    instruction = rearranging.transpose("transpose", size, params.n_size, rows, columns, scratch)
    unit.issue(instruction, (dst, src, shared_tmp_buffer))


@on_aiv
def trans_data_to_5hd(
    unit: VectorUnit,
    dst_list: Any = None,
    src_list: Any = None,
    params: TransDataTo5HDParams | None = None,
    dtype: DataType | None = None,
    *,
    dst: LocalTensor | None = None,
    src: LocalTensor | None = None,
) -> None:
    """Each list is 16 tensors, 16 addresses, or a uint64 tensor of addresses. Addresses need `dtype`, else are b16."""
    name = "trans_data_to_5hd"
    blocks = [*_blocks(name, dst or dst_list), *_blocks(name, src or src_list)]
    params = params or TransDataTo5HDParams()
    if dtype is None and isinstance(blocks[0], BaseTensor):
        dtype = blocks[0].dtype
    strides, halves = (params.dst_rep_stride, params.src_rep_stride), (params.dst_high_half, params.src_high_half)
    repeats = unit.narrowed(name, params.repeat_times)
    instruction = rearranging.transpose_lists(name, dtype.sizeof() if dtype else 2, repeats, strides, halves)
    unit.issue(instruction, [b if isinstance(b, BaseTensor) else at(index(b) % UB_ADDRESSES) for b in blocks])


def _blocks(name: str, blocks: LocalTensor | Sequence[Any]) -> Sequence[Any]:
    if isinstance(blocks, LocalTensor):
        return [blocks.get_value(n) for n in range(LIST_LENGTH)]
    if len(blocks) != LIST_LENGTH:
        raise KernelFault(Kind.ILLEGAL_USE, f"`{name}` takes lists of {LIST_LENGTH} blocks, not of {len(blocks)}")
    return blocks


@on_aiv
def interleave(
    unit: VectorUnit, dst0: LocalTensor, dst1: LocalTensor, src0: LocalTensor, src1: LocalTensor, count: int
) -> None:
    _shuffle(unit, "interleave", rearranging.interleaved, count, dst0, dst1, src0, src1)


@on_aiv
def de_interleave(
    unit: VectorUnit, dst0: LocalTensor, dst1: LocalTensor, src0: LocalTensor, src1: Any = None, count: Any = None
) -> None:
    """Takes two sources of `count` elements, or one."""
    if isinstance(src1, BaseTensor):
        _shuffle(unit, "de_interleave", rearranging.deinterleaved, count, dst0, dst1, src0, src1)
    else:
        _shuffle(unit, "de_interleave", rearranging.deinterleaved, count if src1 is None else src1, dst0, dst1, src0)


def _shuffle(unit: VectorUnit, name: str, function: Any, count: int, *tensors: BaseTensor) -> None:
    require_one_type(name, *tensors)
    if count % 2:
        raise KernelFault(Kind.ILLEGAL_USE, f"`{name}` needs an even count, not {count}")
    unit.issue(rearranging.shuffle(name, function, bits_of(tensors[0]).itemsize, count, len(tensors) - 2), tensors)
