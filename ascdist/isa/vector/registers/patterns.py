"""How loads, stores and shuffles place bytes."""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from ascdist.isa.copy import BLOCK
from ascdist.isa.instruction import Array
from ascdist.isa.vector.lanes import REPEAT, builder, flags_of
from ascdist.isa.vector.registers.values import SLOTS

ZERO = -1
"""In a table, a byte that comes from nowhere."""


class Shape(Enum):
    PLAIN = auto()
    BROADCAST = auto()
    """The first element, again and again."""
    REPEAT = auto()
    """Each element `factor` times."""
    EVERY = auto()
    """One element in `factor`."""
    WIDEN = auto()
    """Each element, then zeros to `factor` times its size."""
    INTERLEAVE = auto()
    """From two registers in turn."""
    LOW_HALF = auto()
    """Every other element, then zeros."""
    HIGH_HALF = auto()


class Pattern(NamedTuple):
    shape: Shape = Shape.PLAIN
    size: int = 1
    """Of an element, in bytes."""
    factor: int = 1
    start: int = 0
    """The first byte of the source."""
    length: int = REPEAT
    """Of the result."""


@builder
def table_of(pattern: Pattern) -> Array:
    """For each byte of the result, its place in the source."""
    shape, size, factor, start, length = pattern
    element, byte = np.divmod(np.arange(length), size)
    half = length // size // 2
    match shape:
        case Shape.PLAIN:
            source = element
        case Shape.BROADCAST:
            source = element * 0
        case Shape.REPEAT:
            source = element // factor
        case Shape.EVERY:
            source = element * factor
        case Shape.WIDEN:
            source = np.where(element % factor, ZERO, element // factor)
        case Shape.INTERLEAVE:
            source = element // 2 + element % 2 * (factor * REPEAT // size)
        case Shape.LOW_HALF:
            source = np.where(element < half, element * 2, ZERO)
        case Shape.HIGH_HALF:
            source = np.where(element < half, ZERO, (element - half) * 2)
    return np.where(source == ZERO, ZERO, start + source * size + byte)


def blocks(stride: int) -> Pattern:
    return Pattern(Shape.EVERY, BLOCK, stride)


def rearranged(source: Array, table: Array) -> Array:
    result = source[table]
    result[table == ZERO] = 0
    return result


def sources_of(table: Array, needed: int) -> Array:
    """The places in the source that these slots of the result come from."""
    places: Array = table[np.repeat(flags_of(needed, SLOTS), len(table) // SLOTS) & (table != ZERO)]
    return places
