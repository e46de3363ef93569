"""The values in vector and mask registers, and which parts of each matter.

A vector register is an array of bytes and a mask register 256 flags. Both are measured in 256 slots, so flag n governs
the element that starts in slot n. A set of slots is an integer with a bit for each.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

from ascdist.isa.instruction import Array
from ascdist.isa.vector.lanes import REPEAT, builder, pack_bits

SLOTS = REPEAT
ALL = (1 << SLOTS) - 1


class Operation(NamedTuple):
    function: Callable[..., Array]
    """Of the inputs' data, then the scalars."""
    demand: Callable[[int, Sequence["Value"]], Iterable[int]]
    """Given the slots of the result that matter, those of each input that do."""


class Value:
    """What one instruction puts in a register. It is never changed: a register is given a new value instead."""

    __slots__ = ("_possible", "data", "inputs", "is_constant", "needed", "number", "operation", "scalars")

    data: Array
    """Known at once for a constant, and otherwise when the vector pipe gets there."""

    def __init__(
        self, operation: Operation | None = None, inputs: Sequence["Value"] = (), scalars: Sequence[Any] = ()
    ) -> None:
        self.operation, self.inputs, self.scalars = operation, inputs, scalars
        self.number = self.needed = 0
        self._possible: int | None = None
        self.is_constant: bool = operation is not None and all(value.is_constant for value in inputs)
        if self.is_constant:
            self.compute()

    def __index__(self) -> int:
        return self.number

    def compute(self) -> None:
        assert self.operation is not None
        self.data = self.operation.function(*[value.data for value in self.inputs], *self.scalars)

    @property
    def possible(self) -> int:
        """Of a mask, the flags that can be set."""
        if self._possible is None:
            self._possible = slots_of(self.data) if self.is_constant else ALL
        return self._possible

    def within(self, mask: "Value") -> "Value":
        """Notes that this mask sets no flag that another leaves clear."""
        if not self.is_constant:
            self._possible = mask.possible
        return self


def constant(data: Array) -> Value:
    return Value(Operation(lambda: data, lambda needed, inputs: ()))


def slots_of(flags: Array) -> int:
    return int.from_bytes(pack_bits(flags).tobytes(), "little")


@builder
def governed(flags: int, step: int, first: int = 0) -> int:
    """The elements of `step` slots whose flag is set. An element's flag is that of its slot number `first`."""
    return (flags >> first & ALL // ((1 << step) - 1)) * ((1 << step) - 1)


@builder
def whole_elements(slots: int, step: int) -> int:
    """The elements of `step` slots that hold any of these."""
    return reduce(or_, (governed(slots, step, first) for first in range(step)))


def compute_all(values: Iterable[Value]) -> None:
    for value in values:
        value.compute()
