"""Loads and stores between UB and registers: the instructions of a vector function.

Each is issued with two scalars: the values to compute before it, and the value that it loads or the inputs it stores.
"""

from collections.abc import Sequence

import numpy as np

from ascdist.hardware.memory import Space
from ascdist.hardware.pipes import Pipe
from ascdist.isa.copy import BLOCK, BYTE, unsigned
from ascdist.isa.instruction import Array, Instruction, View, work
from ascdist.isa.vector import special
from ascdist.isa.vector.lanes import BLOCKS, REPEAT, builder, flags_of, indexed
from ascdist.isa.vector.rearranging import Touched, in_units
from ascdist.isa.vector.registers.patterns import ZERO, Pattern, rearranged, sources_of, table_of
from ascdist.isa.vector.registers.values import SLOTS, Value, compute_all, slots_of, whole_elements
from ascdist.record import Use

Values = Sequence[Value]
_COUNTER = np.dtype(np.int64)


def _bytes_at(use: Use, places: Array, length: int, alignment: int) -> View:
    touched = np.zeros(length, np.bool_)
    touched[places] = True
    return View(Space.UB, use, 0, BYTE, (length,), mask=touched, alignment=alignment)


@builder
def load(name: str, pattern: Pattern, alignment: int, needed: int) -> Instruction:
    """It touches only the bytes that some store depends on, since a register is loaded whole even for a short tail."""
    table = table_of(pattern)
    is_plain = np.array_equal(table, np.arange(len(table)))

    def effect(memory: Array, earlier: Values, value: Value) -> None:
        compute_all(earlier)
        value.data = memory.copy() if is_plain else rearranged(memory, table)

    return work(
        name, Pipe.V, (_bytes_at(Use.READ, sources_of(table, needed), int(table.max()) + 1, alignment),), effect
    )


@builder
def placement(pattern: Pattern, step: int, stride: int, flags: int) -> tuple[Array, Array, Array]:
    """For each byte that a store can write: its place in UB, its place in the registers, and its flag.

    The flags govern elements of `step` bytes; with a step of 0 there is no mask. `stride` parts the blocks in UB.
    """
    table = table_of(pattern)
    places = np.arange(len(table))
    places += places // BLOCK * (stride - 1) * BLOCK
    governors = (table // step * step) // max(len(table) // REPEAT, 1) if step else table * 0
    kept = (table != ZERO) & flags_of(flags, SLOTS)[governors]
    return places[kept], table[kept], governors[kept]


@builder
def stored_slots(pattern: Pattern, step: int, flags: int, registers: int, length: int) -> tuple[int, ...]:
    """The slots that a store takes from each register of `length` bytes."""
    taken = np.zeros((registers, SLOTS), np.bool_)
    taken.reshape(-1)[placement(pattern, step, 1, flags)[1] // (length // SLOTS)] = True
    return tuple(map(slots_of, taken))


@builder
def store(
    name: str, pattern: Pattern, step: int, stride: int, alignment: int, flags: int, is_known: bool
) -> Instruction:
    """Its inputs are a mask and the registers. `flags` is the mask if that `is_known`, or else its upper bound."""
    places, sources, governors = placement(pattern, step, stride, flags)

    def effect(memory: Array, earlier: Values, inputs: Values) -> Touched:
        compute_all(earlier)
        data = inputs[1].data if len(inputs) == 2 else np.concatenate([value.data for value in inputs[1:]])
        kept = slice(None) if is_known else inputs[0].data[governors]
        memory[places[kept]] = data[sources[kept]]
        return {0: places[kept]}

    if is_known:
        return work(name, Pipe.V, (_bytes_at(Use.WRITE, places, int(places.max(initial=0)) + 1, alignment),), effect)
    return work(name, Pipe.V, (indexed(Use.WRITE, 0, BYTE, alignment),), effect)


@builder
def gather(name: str, size: int, lane_size: int, index_size: int, length: int, needed: int) -> Instruction:
    """The value's inputs are a mask and indices. A `size` of one block takes byte offsets, and otherwise elements."""
    lanes = length // lane_size
    step = SLOTS // lanes
    wanted = flags_of(whole_elements(needed, step), SLOTS)[::step]

    def effect(memory: Array, earlier: Values, value: Value) -> Touched:
        compute_all(earlier)
        mask, indices = (source.data for source in value.inputs)
        active = (mask.reshape(BLOCKS, BLOCK).any(axis=1) if size == BLOCK else mask[::step]) & wanted
        chosen = indices.view(unsigned(index_size))[:lanes][active]
        places = _spread(in_units(name, chosen, BLOCK) if size == BLOCK else chosen, size)
        result = np.zeros((lanes, lane_size), BYTE)
        result[active, :size] = memory[places]
        value.data = result.reshape(-1)
        return {0: places.reshape(-1)}

    return work(name, Pipe.V, (indexed(Use.READ, 0, BYTE, min(size, BLOCK)),), effect)


@builder
def scatter(name: str, size: int, lanes: int, index_size: int) -> Instruction:
    """Its inputs are a mask, the values and their indices."""

    def effect(memory: Array, earlier: Values, inputs: Values) -> Touched:
        compute_all(earlier)
        mask, data, indices = (value.data for value in inputs)
        active = mask[:: SLOTS // lanes]
        places = _spread(indices.view(unsigned(index_size))[:lanes][active], size)
        memory[places] = data.reshape(lanes, -1)[active, :size]
        return {0: places.reshape(-1)}

    return work(name, Pipe.V, (indexed(Use.WRITE, 0, BYTE, size),), effect)


@builder
def append(name: str, size: int, advances: bool) -> Instruction:
    """Stores what a squeeze kept at the offset in `Special.APPENDED`. Its inputs are its mask and the data."""

    def effect(memory: Array, offset: Array, earlier: Values, inputs: Values) -> Touched:
        compute_all(earlier)
        count = int(np.count_nonzero(inputs[0].data[::size])) * size
        places = offset[0] + np.arange(count)
        memory[places] = inputs[1].data[:count]
        offset += count * advances
        return {0: places}

    return work(name, Pipe.V, (indexed(Use.WRITE, 0, BYTE, size), special.register(Use.UPDATE, 1, _COUNTER, 1)), effect)


@builder
def clear(name: str) -> Instruction:
    """Its operand is `Special.APPENDED`."""

    def effect(offset: Array, earlier: Values, _inputs: Values) -> None:
        compute_all(earlier)
        offset[0] = 0

    return work(name, Pipe.V, (special.register(Use.WRITE, 0, _COUNTER, 1),), effect)


@builder
def after_all(name: str) -> Instruction:
    """Touches nothing, and calls its one scalar when the vector pipe gets there."""
    return work(name, Pipe.V, (View(Space.UB, Use.READ, 0, BYTE, (0,)),), lambda _nothing, then: then())


def _spread(indices: Array, size: int) -> Array:
    return indices.astype(np.int64)[:, None] * size + np.arange(size)
