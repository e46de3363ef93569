"""The copy calls: each picks the form that its arguments name."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from msgspec.structs import replace

from ascdist.asc.copy import bursts, composites, layouts
from ascdist.asc.copy.bursts import Padding
from ascdist.asc.copy.layouts import Fractalising
from ascdist.asc.copy.params import (
    DataCopyEnhancedParams,
    DataCopyExtParams,
    DataCopyPadExtParams,
    DataCopyPadParams,
    DataCopyParams,
    Dn2NzParams,
    Nd2NzParams,
    NdDmaConfig,
    NdDmaParams,
    Nz2NdParamsFull,
    SliceInfo,
)
from ascdist.asc.copy_rules import Dma, Peer, bits_of, illegal, move
from ascdist.asc.cube.params import DataCopyCO12DstParams
from ascdist.asc.cube.results import copy_result
from ascdist.asc.enums import PaddingMode
from ascdist.asc.tensor import BaseTensor
from ascdist.errors import Unsupported
from ascdist.hardware.memory import Space
from ascdist.isa.copy import ReadCache
from ascdist.machine.core import current_core

_NO_PADDING = DataCopyPadParams()
_BURST_PARAMS = (DataCopyParams, DataCopyExtParams)


def data_copy(dst: BaseTensor, src: BaseTensor, count: Any = None, *more: Any, **named: Any) -> None:
    """Copies `count` elements, rounded down to whole blocks (H60), or as a parameter object in its place says."""
    if isinstance(count, int) and not more and not named:
        move("data_copy", bursts.counted, dst, src, count)
    else:
        _data_copy(dst, src, count, *more, **named)


def _data_copy(
    dst: BaseTensor,
    src: BaseTensor,
    form: Any,
    second: Any = None,
    dim_value: int = 1,
    *,
    repeat_params: Any = None,
    intri_params: Any = None,
    enhanced_params: DataCopyEnhancedParams | None = None,
    slice_list1: Sequence[SliceInfo] | None = None,
    slice_list2: Sequence[SliceInfo] | None = None,
    enable_small_c0: bool = False,
    config: NdDmaConfig | None = None,
) -> None:
    name = "data_copy"
    match repeat_params or intri_params or slice_list1 or form, enhanced_params or slice_list2 or config or second:
        case DataCopyParams() as params, None | DataCopyEnhancedParams():
            move(name, bursts.strided, dst, src, params)
        case Nd2NzParams() as params, None if (src.space, dst.space) == (Space.UB, Space.L1):
            composites.fractals_from_ub(dst, src, params)
        case (Nd2NzParams() | Dn2NzParams()) as params, None if src.space is Space.GM:
            move(name, layouts.to_fractals, dst, src, Fractalising(params, enable_small_c0))
        case Nz2NdParamsFull() as params, None:
            move(name, layouts.from_fractals, dst, src, params)
        case DataCopyCO12DstParams() as params, None:
            copy_result(dst, src, params)
        case NdDmaParams() as params, (None | NdDmaConfig()) as config:
            scalars = bits_of(params.constant_value, dst.dtype), current_core().local(Dma).read_cache
            move(name, layouts.multidimensional, dst, src, (params.loop_info, config or NdDmaConfig()), scalars)
        case [*stored], [*taken]:
            slices = _with_shape(dst, stored, dim_value), _with_shape(src, taken, dim_value)
            move(name, layouts.sliced, dst, src, slices)
        case count, None if hasattr(count, "__index__"):
            move(name, bursts.counted, dst, src, count)
        case other, _:
            path = f"from {src.space.name} to {dst.space.name}"
            raise TypeError(f"`data_copy` takes a count, slices or parameters that suit a copy {path}, not {other!r}")


def _with_shape(tensor: BaseTensor, slices: list[SliceInfo], rank: int) -> tuple[SliceInfo, ...]:
    if not 0 < rank <= len(slices):
        raise illegal(f"`data_copy` is given dim_value = {rank} and {len(slices)} slices")
    if slices[0].shape_value or rank == 1:
        return tuple(slices[:rank])
    shape = tensor.get_shape_info().dimensions
    if len(shape) < rank:
        raise illegal("`data_copy` in slices needs each dimension's size", "Give `shape_value`, or the tensor's shape.")
    return tuple(replace(info, shape_value=size) for info, size in zip(slices[:rank], shape, strict=False))


def data_copy_l1_to_ub(dst: BaseTensor, src: BaseTensor, count: int | DataCopyParams, sub_block_id: int = 0) -> None:
    """The 950's direct path, issued by the AIC. It carries no signal (H6)."""
    if (src.space, dst.space) != (Space.L1, Space.UB):
        raise illegal(f"`data_copy_l1_to_ub` cannot move data from {src.space.name} to {dst.space.name}")
    build = bursts.gapped if isinstance(count, DataCopyParams) else bursts.rounded
    move("data_copy_l1_to_ub", build, dst, src, count, peer=Peer.SECOND if sub_block_id else Peer.FIRST)


def data_copy_pad(
    dst: BaseTensor,
    src: BaseTensor,
    data_copy_params: DataCopyParams | DataCopyExtParams,
    pad_params: DataCopyPadParams | DataCopyPadExtParams | Nd2NzParams = _NO_PADDING,
    *,
    nd2nz_params: Nd2NzParams | None = None,
    mode: PaddingMode = PaddingMode.Normal,
) -> None:
    """Copies bursts of any length. Into local memory, each is padded to whole blocks (H59)."""
    if nd2nz_params or isinstance(pad_params, Nd2NzParams):
        raise Unsupported("uses `data_copy_pad` into TSCM by way of Matmul's server, which is not modelled")
    if not isinstance(data_copy_params, _BURST_PARAMS):
        raise TypeError(f"`data_copy_pad` takes `DataCopyExtParams` or `DataCopyParams`, not {data_copy_params!r}")
    dma = current_core().local(Dma)
    if pad_params.is_pad:
        dma.pad_bits = pad_params.bits
    padding = _padding(pad_params.left_padding, pad_params.right_padding, pad_params.is_pad, mode)
    scalars = (dma.pad_bits,) if src.space is Space.GM else ()
    move("data_copy_pad", bursts.unaligned, dst, src, (data_copy_params, padding), scalars)


@cache
def _padding(left: int, right: int, is_pad: bool, mode: PaddingMode) -> Padding:
    return Padding(left, right, is_pad, mode == PaddingMode.Compact)


def nd_dma_dci() -> None:
    """Discards the cache that `NdDmaParams` copies read through."""
    current_core().local(Dma).read_cache = ReadCache()
