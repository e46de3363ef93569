"""Operations from registers to a register. Where there is a mask, it is the first input."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ascdist.isa.copy import BLOCK, BYTE, unsigned
from ascdist.isa.instruction import Array
from ascdist.isa.vector.formulas import COMPARISONS, Formula, check_types, evaluator
from ascdist.isa.vector.lanes import (
    REPEAT,
    UINT32,
    DType,
    builder,
    is_packed,
    pack_nibbles,
    unpack_bits,
    unpack_nibbles,
)
from ascdist.isa.vector.reductions import Reduction, reduce_rows
from ascdist.isa.vector.registers.patterns import Pattern, rearranged, sources_of, table_of
from ascdist.isa.vector.registers.values import ALL, SLOTS, Operation, Value, governed, slots_of, whole_elements
from ascdist.isa.vector.rounding import is_integer, limits

Demand = Callable[[int, Sequence[Value]], Iterable[int]]
_BINS = 128


def _by_lane(step: int, flag: int = 0, keeps: bool = False) -> Demand:
    """With `keeps`, the last input supplies the lanes that the mask leaves out."""

    def demand(needed: int, inputs: Sequence[Value]) -> list[int]:
        lanes, mask = whole_elements(needed, step), inputs[0]
        active = governed(mask.possible, step, flag)
        needs = [lanes] + [lanes & active] * (len(inputs) - 1)
        if keeps:
            needs[-1] = lanes & ~active if mask.is_constant else lanes
        return needs

    return demand


def _all_active(step: int) -> Demand:
    return lambda _, inputs: [ALL] + [governed(inputs[0].possible, step)] * (len(inputs) - 1)


def _everything(_needed: int, inputs: Sequence[Value]) -> list[int]:
    return [ALL] * len(inputs)


def _padded(values: Array, length: int) -> Array:
    result = np.zeros(length, BYTE)
    result[: values.nbytes] = np.ascontiguousarray(values).view(BYTE)
    return result


def _flags_at(outcome: Array, step: int) -> Array:
    flags = np.zeros(SLOTS, np.bool_)
    flags[::step] = outcome
    return flags


def _stored(dtype: DType) -> DType:
    return BYTE if is_packed(dtype) else dtype


@builder
def lanewise(
    name: str, formula: Formula, target: DType, sources: tuple[DType, ...], lanes: int, part: int, merges: bool
) -> Operation:
    """The inputs are the mask, the sources, and the old destination once if it accumulates and once if it `merges`.

    Where sizes differ, the narrower operand has one element in each lane of the wider, at the place `part`, unless the
    wider takes two registers. A lane of a 4-bit operand is a byte, and so has two elements.
    """
    check_types(name, formula, target, *sources)
    compute, step = evaluator(formula, target), SLOTS // lanes
    per_lane = 2 if any(map(is_packed, (target, *sources))) else 1
    widest = max(dtype.itemsize for dtype in (target, *sources)) * per_lane
    count = len(sources) + formula.accumulates

    def place(dtype: DType) -> slice:
        is_narrow = dtype.itemsize * per_lane < widest and lanes * widest == REPEAT
        return slice(part % (widest // dtype.itemsize), None, widest // dtype.itemsize) if is_narrow else slice(None)

    places = [(dtype, place(dtype)) for dtype in (*sources, target)[:count]]
    written, source_place = place(target), place(sources[0]) if sources else slice(None)
    flag = (source_place.start or 0) * sources[0].itemsize * step // widest if sources else 0

    def elements(data: Array, dtype: DType, where: slice) -> Array:
        items = data.view(_stored(dtype))[where]
        return unpack_nibbles(items, dtype) if is_packed(dtype) else items

    def function(mask: Array, *rest: Any) -> Array:
        arrays = [elements(data, dtype, where) for data, (dtype, where) in zip(rest, places, strict=False)]
        scalars = rest[count + merges :]
        values = compute(*arrays[: len(sources)], *scalars, *arrays[len(sources) :])
        active = mask[flag::step]
        if is_packed(target):
            values = pack_nibbles(values)
        elif per_lane == 2:
            active = np.repeat(active, 2)
        result: Array = rest[count].copy() if merges else np.zeros(max(lanes * target.itemsize, REPEAT), BYTE)
        np.copyto(result.view(_stored(target))[written], values, where=active)
        return result

    by_lane = _by_lane(step, flag, merges)
    if written == slice(None):
        return Operation(function, by_lane)
    return Operation(function, lambda needed, inputs: [*by_lane(needed, inputs)][: 1 + count] + [needed] * merges)


@builder
def compare(mode: int, dtype: DType, lanes: int, sources: int) -> Operation:
    step = SLOTS // lanes

    def function(mask: Array, *rest: Any) -> Array:
        arrays = [data.view(dtype) for data in rest[:sources]]
        return _flags_at(COMPARISONS[mode](*arrays, *rest[sources:]) & mask[::step], step)

    return Operation(function, _by_lane(step))


@builder
def select(lanes: int) -> Operation:
    """It serves for masks too, with a lane for each flag."""

    def function(mask: Array, chosen: Array, other: Array) -> Array:
        return np.where(np.repeat(mask[:: SLOTS // lanes], len(chosen) // lanes), chosen, other)

    return Operation(function, _by_lane(SLOTS // lanes, keeps=True))


@builder
def on_flags(function: Callable[..., Array]) -> Operation:
    return Operation(lambda mask, *sources: function(*sources) & mask, _by_lane(1))


@builder
def with_carry(subtracts: bool, gives_carry: bool) -> Operation:
    """32-bit addition, of the complement if it `subtracts`. A last input may be the carry that comes in."""
    step = UINT32.itemsize

    def function(mask: Array, left: Array, right: Array, carry: Array | None = None) -> Array:
        addend = ~right.view(UINT32) if subtracts else right.view(UINT32)
        total = left.view(UINT32).astype(np.uint64) + addend + (subtracts if carry is None else carry[::step])
        total *= mask[::step]
        return _flags_at(total >> 32, step) if gives_carry else total.astype(UINT32).view(BYTE)

    return Operation(function, _by_lane(step))


@builder
def shuffle(pattern: Pattern, length: int) -> Operation:
    """Its source is its inputs of `length` bytes, end to end."""
    table = table_of(pattern)

    @builder
    def needs(needed: int, count: int) -> list[int]:
        flags = np.zeros((count, SLOTS), np.bool_)
        flags.reshape(-1)[sources_of(table, needed) // (length // SLOTS)] = True
        return [slots_of(row) for row in flags]

    return Operation(
        lambda *sources: rearranged(np.concatenate(sources), table), lambda needed, inputs: needs(needed, len(inputs))
    )


@builder
def flags_from_bits(pattern: Pattern) -> Operation:
    """A mask from the bits of a register. The pattern counts in bits."""
    table = table_of(pattern)

    def demand(needed: int, _inputs: Sequence[Value]) -> list[int]:
        return [sum(1 << byte for byte in np.unique(sources_of(table, needed) // 8).tolist())]

    return Operation(lambda data: unpack_bits(data)[table], demand)


@builder
def bits_from_flags(step: int) -> Operation:
    return Operation(lambda mask: _padded(np.packbits(mask[::step], bitorder="little"), REPEAT), _everything)


@builder
def reduce(reduction: Reduction, target: DType, source: DType, lanes: int, group: int) -> Operation:
    """One result for each `group` of lanes. Over a whole register, a maximum or minimum is followed by its index."""
    step = SLOTS // lanes

    def function(mask: Array, data: Array) -> Array:
        values = data.view(source).astype(target).reshape(-1, group)
        results, places = reduce_rows(reduction, values, mask[::step].reshape(-1, group))
        if group == lanes and reduction is not Reduction.SUM:
            word = unsigned(target.itemsize)
            results = np.concatenate([results.view(word), places.astype(word)])
        return _padded(results, len(data))

    return Operation(function, _all_active(step))


@builder
def squeeze(size: int) -> Operation:
    return Operation(lambda mask, data: _padded(data.view(unsigned(size))[mask[::size]], REPEAT), _all_active(size))


@builder
def flags_before(size: int) -> Operation:
    """For each lane, how many lower lanes are active."""
    return Operation(
        lambda mask: (np.cumsum(mask[::size]) - mask[::size]).astype(unsigned(size)).view(BYTE), _everything
    )


@builder
def look_up(size: int) -> Operation:
    """The inputs are a table and indices into it, which wrap around."""

    def function(table: Array, indices: Array) -> Array:
        return np.take(table.view(unsigned(size)), indices.view(unsigned(size)), mode="wrap").view(BYTE)

    return Operation(function, lambda needed, _: (ALL, whole_elements(needed, size)))


@builder
def histogram(upper: bool, accumulates: bool) -> Operation:
    """The inputs are the mask, the bytes to count, and the counts so far."""

    def function(mask: Array, data: Array, old: Array) -> Array:
        counts = np.bincount(data[mask], minlength=2 * _BINS)
        counts = np.cumsum(counts) if accumulates else counts
        return (old.view(np.uint16) + counts[upper * _BINS :][:_BINS]).astype(np.uint16).view(BYTE)

    return Operation(function, lambda needed, inputs: (ALL, inputs[0].possible, whole_elements(needed, 2)))


@builder
def counting(dtype: DType, lanes: int, descends: bool) -> Operation:
    steps = np.arange(lanes, dtype=np.int64 if is_integer(dtype) else np.float32)[:: -1 if descends else 1]
    return Operation(lambda first: (steps + first.astype(steps.dtype)).astype(dtype).view(BYTE), _everything)


@builder
def whole_blocks(size: int) -> Operation:
    """A mask with every flag set in each block that has an active element."""

    def function(mask: Array) -> Array:
        return np.repeat(mask[::size].reshape(-1, BLOCK // size).any(axis=1), BLOCK)

    return Operation(function, _everything)


@builder
def flushing(formula: Formula, dtype: DType) -> Formula:
    """The formula with subnormal operands and results taken as zero."""
    compute, smallest = evaluator(formula, dtype), limits(dtype).smallest_normal

    def flushed(values: Array) -> Array:
        return np.where(np.abs(values) < smallest, values * dtype.type(0), values)

    return Formula(lambda *operands: flushed(compute(*map(flushed, operands))), widens=False)
