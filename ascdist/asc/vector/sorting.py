"""Sorting and merging, by descending score."""

from collections.abc import Callable, MutableSequence, Sequence
from typing import Any, NoReturn

import numpy as np

from ascdist.asc.dtypes import DataType, float32
from ascdist.asc.tensor import LocalTensor
from ascdist.asc.vector.params import MrgSort4Info, MrgSortSrcList
from ascdist.asc.vector.unit import VectorUnit, bits_of, on_aiv
from ascdist.errors import KernelFault
from ascdist.findings import Kind
from ascdist.isa.vector import sorting
from ascdist.isa.vector.sorting import LISTS, RECORD, RUN
from ascdist.isa.vector.special import Special

__all__ = [
    "extract", "get_mrg_sort_result", "get_sort_len", "get_sort_offset", "mrg_sort", "mrg_sort4", "proposal_concat",
    "proposal_extract", "rp_sort16", "sort", "sort32",
]  # fmt: skip

_VALID_BITS = {0b11: 2, 0b111: 3, 0b1111: 4}


def get_sort_len(elem_count: int, dtype: DataType = float32) -> int:
    """The elements of `dtype` that this many records take up."""
    return elem_count * RECORD.itemsize // dtype.sizeof()


def get_sort_offset(elem_offset: int, dtype: DataType = float32) -> int:
    return get_sort_len(elem_offset, dtype)


@on_aiv
def sort32(unit: VectorUnit, dst: LocalTensor, src0: LocalTensor, src1: LocalTensor, repeat_time: int) -> None:
    unit.issue(sorting.sort("sort32", src0.dtype.numpy, unit.narrowed("sort32", repeat_time), RUN), (dst, src0, src1))


@on_aiv
def sort(
    unit: VectorUnit,
    dst: LocalTensor,
    concat: LocalTensor,
    index: LocalTensor,
    tmp: LocalTensor,
    repeat_time: int,
    is_full_sort: bool = False,
) -> None:
    if not is_full_sort:
        sort32(dst, concat, index, repeat_time)
        return
    unit.issue(sorting.sort("sort", concat.dtype.numpy, 1, repeat_time * RUN, True), (dst, concat, index, tmp))
    unit.barrier("sort")


@on_aiv
def extract(
    unit: VectorUnit, dst_value: LocalTensor, dst_index: LocalTensor, sorted: LocalTensor, repeat_time: int
) -> None:
    instruction = sorting.extract("extract", bits_of(dst_value).itemsize, repeat_time * RUN)
    unit.issue(instruction, (dst_value, dst_index, sorted))


@on_aiv
def mrg_sort(
    unit: VectorUnit,
    dst: LocalTensor,
    sort_list: MrgSortSrcList,
    element_count_list: Sequence[int] | MrgSort4Info = (),
    sorted_num: MutableSequence[int] | None = None,
    valid_bit: int = 15,
    repeat_time: int = 1,
    is_exhausted_suspension: bool = False,
    *,
    params: MrgSort4Info | None = None,
) -> None:
    """Takes a `MrgSort4Info`, or its fields; `sorted_num` then learns how far a suspended merge got."""
    if isinstance(element_count_list, MrgSort4Info):
        params = element_count_list
    elif params is None:
        params = MrgSort4Info(element_count_list, is_exhausted_suspension, valid_bit, repeat_time)
    count = _VALID_BITS.get(params.valid_bit, 0)
    lists = [tensor for tensor in (sort_list.src1, sort_list.src2, sort_list.src3, sort_list.src4)[:count] if tensor]
    if not count or len(lists) < count:
        message = f"`mrg_sort` needs `valid_bit` 3, 7 or 15 and a tensor for each bit; it is {params.valid_bit}"
        raise KernelFault(Kind.ILLEGAL_USE, message)
    lengths, stops = tuple(params.element_lengths[:count]), bool(params.if_exhausted_suspension)
    repeats = unit.narrowed("mrg_sort", params.repeat_times)
    if not repeats:
        return
    if stops or count < LISTS or len(set(lengths)) > 1:
        repeats = 1
    instruction = sorting.merge("mrg_sort", dst.dtype.numpy, lengths, repeats, stops)
    unit.issue(instruction, (dst, *lists, unit.register(Special.MERGED, written=True)))
    if stops and sorted_num is not None:
        sorted_num[:] = get_mrg_sort_result() or ()


@on_aiv
def get_mrg_sort_result(unit: VectorUnit) -> tuple[int, ...]:
    return tuple(np.frombuffer(unit.read("mrg_sort", Special.MERGED, 2 * LISTS), np.uint16).tolist())


def _of_older_chips(name: str, successor: str) -> Callable[..., NoReturn]:
    def call(*args: Any, **kwargs: Any) -> NoReturn:
        raise KernelFault(Kind.ILLEGAL_USE, f"`{name}` exists only on chips before the A2", f"Use `{successor}`.")

    return call


mrg_sort4 = _of_older_chips("mrg_sort4", "mrg_sort")
proposal_concat = _of_older_chips("proposal_concat", "sort32")
proposal_extract = _of_older_chips("proposal_extract", "extract")
rp_sort16 = _of_older_chips("rp_sort16", "sort32")
