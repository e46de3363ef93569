"""Sorting and merging. A record is eight bytes: the score, then from byte 4 its index."""

from dataclasses import replace

import numpy as np

from ascdist.hardware.pipes import Pipe
from ascdist.isa.copy import unsigned
from ascdist.isa.instruction import Array, Instruction, work
from ascdist.isa.vector.lanes import UINT32, DType, builder, flat, indexed
from ascdist.isa.vector.special import register
from ascdist.record import Use

RECORD = np.dtype(np.uint64)
RUN = 32
"""The records that one repeat sorts."""
LISTS = 4


@builder
def sort(name: str, dtype: DType, runs: int, length: int, scratch: bool = False) -> Instruction:
    """Its operands are the destination, the scores, their indices and, with `scratch`, a copy of the result."""
    views = [
        flat(Use.WRITE, 0, RECORD, runs, length),
        flat(Use.READ, 1, unsigned(dtype.itemsize), runs, length),
        flat(Use.READ, 2, UINT32, runs, length),
    ]
    if scratch:
        views.append(flat(Use.WRITE, 3, RECORD, runs, length))

    def effect(out: Array, scores: Array, indices: Array, *work_space: Array) -> None:
        records = scores.astype(RECORD) | indices.astype(RECORD) << 32
        ordered = np.take_along_axis(records, _descending(records, dtype), axis=-1)
        for destination in (out, *work_space):
            destination[...] = ordered

    return work(name, Pipe.V, tuple(views), effect)


@builder
def merge(name: str, dtype: DType, lengths: tuple[int, ...], repeats: int, stops: bool) -> Instruction:
    """Its operands are the destination, the lists and `Special.MERGED`. It `stops` once a list is used up."""
    total = sum(lengths)
    views = [indexed(Use.WRITE, 0, RECORD) if stops else flat(Use.WRITE, 0, RECORD, repeats * total)]
    for n, length in enumerate(lengths):
        view = flat(Use.READ, 1 + n, RECORD, repeats, length, alignment=RECORD.itemsize)
        views.append(replace(view, strides=(total * RECORD.itemsize, RECORD.itemsize)))
    views.append(register(Use.WRITE, len(views), np.dtype(np.uint16), LISTS))
    origins = np.repeat(np.arange(len(lengths)), lengths)
    lasts = np.cumsum(lengths) - 1

    def effect(out: Array, *rest: Array) -> dict[int, Array]:
        *lists, taken = rest
        order = _merged_order(lists, dtype)
        if stops:
            order = order[:, : np.flatnonzero(np.isin(order[0], lasts))[0] + 1 if all(lengths) else 0]
        places = np.arange(order.size)
        out[places] = np.take_along_axis(np.concatenate(lists, axis=1), order, axis=1).reshape(-1)
        taken[:] = np.bincount(origins[order[0]], minlength=LISTS) if stops else 0
        return {0: places}

    return work(name, Pipe.V, tuple(views), effect)


@builder
def extract(name: str, size: int, count: int) -> Instruction:
    """Its operands are the scores and the indices that it writes, then the records."""

    def effect(scores: Array, indices: Array, records: Array) -> None:
        scores[:], indices[:] = records.astype(scores.dtype), records >> 32

    views = flat(Use.WRITE, 0, unsigned(size), count), flat(Use.WRITE, 1, UINT32, count)
    return work(name, Pipe.V, (*views, flat(Use.READ, 2, RECORD, count)), effect)


def _scores(records: Array, dtype: DType) -> Array:
    return records.astype(unsigned(dtype.itemsize)).view(dtype).astype(np.float64)


def _descending(records: Array, dtype: DType) -> Array:
    return np.argsort(-_scores(records, dtype), axis=-1, kind="stable")


def _merged_order(lists: list[Array], dtype: DType) -> Array:
    # A record cannot pass those before it in its list, so a list that is not sorted stays as it is.
    keys = np.concatenate([np.minimum.accumulate(_scores(records, dtype), axis=1) for records in lists], axis=1)
    return np.argsort(-keys, axis=1, kind="stable")
