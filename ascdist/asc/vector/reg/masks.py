"""Making and combining mask registers."""

import numpy as np

from ascdist.asc.vector.reg.enums import MaskPattern
from ascdist.asc.vector.reg.function import Register, running
from ascdist.isa.instruction import Array
from ascdist.isa.vector.formulas import Compute
from ascdist.isa.vector.lanes import builder, flags_of
from ascdist.isa.vector.registers import operations
from ascdist.isa.vector.registers.patterns import Pattern, Shape
from ascdist.isa.vector.registers.values import SLOTS, Value, constant

_LOGIC: dict[str, Compute] = {
    "not": np.logical_not,
    "and": np.logical_and,
    "or": np.logical_or,
    "xor": np.logical_xor,
    "copy": np.copy,
}


@builder
def _flags(lanes: int, count: int, period: int = 1) -> Array:
    flags = np.zeros(SLOTS, np.bool_)
    flags[:: SLOTS // lanes][:count:period] = True
    return flags


def create(pattern: MaskPattern, lanes: int) -> Value:
    counts = {MaskPattern.H: lanes // 2, MaskPattern.Q: lanes // 4, MaskPattern.ALLF: 0}
    count = int(pattern.name[2:]) if pattern.name.startswith("VL") else counts.get(pattern, lanes)
    return running().keep(constant(_flags(lanes, count, {MaskPattern.M3: 3, MaskPattern.M4: 4}.get(pattern, 1))))


def update(remaining: int, lanes: int) -> tuple[Value, int]:
    """The mask of the next elements, and how many remain after them."""
    return running().keep(constant(_flags(lanes, min(remaining, lanes)))), max(remaining - lanes, 0)


def from_vector_mask(size: int) -> Value:
    """The mask that `set_vector_mask` set."""
    function = running()
    return function.keep(constant(np.repeat(flags_of(function.unit.mask, SLOTS // size), size)))


def from_register(source: Register, part: int) -> Value:
    pattern = Pattern(Shape.REPEAT, 1, source.size, part * SLOTS // source.size)
    return running().apply(operations.flags_from_bits(pattern), (source.value,))


def logic(name: str, mask: Value, *sources: Value) -> Value:
    return running().apply(operations.on_flags(_LOGIC[name]), (mask, *sources)).within(mask)


def select(mask: Value, chosen: Value, other: Value) -> Value:
    return running().apply(operations.select(SLOTS), (mask, chosen, other))
