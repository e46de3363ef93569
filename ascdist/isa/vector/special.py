"""The special registers, through which one vector instruction hands a value to another or to the scalar unit."""

from enum import IntEnum
from functools import cache
from typing import Any

from ascdist.hardware.memory import Space
from ascdist.hardware.pipes import OVERLAP_WINDOW, Pipe
from ascdist.isa.copy import BYTE, assign
from ascdist.isa.instruction import Array, Instruction, View, work
from ascdist.isa.vector.lanes import DType, flat
from ascdist.record import Use

REGISTER_BYTES = 16
COPIES = 2 * OVERLAP_WINDOW
"""Each write goes to the next copy of its register, so that two writes are never taken for a hazard."""


class Special(IntEnum):
    COMPARE_MASK = 0
    SUM = 1
    EXTREME = 2
    """The value and the index that the last reduction to a maximum or minimum found."""
    KEPT = 3
    """How many elements the last `gather_mask` kept."""
    MERGED = 4
    """How many records the last merge took from each list."""
    APPENDED = 5
    """The bytes that register-level code has squeezed and stored: the vendor's AR."""
    SCALAR = 6
    """A scalar that a vector function read from UB."""

    def address(self, writes: int) -> int:
        return (self * COPIES + writes % COPIES) * REGISTER_BYTES


def register(use: Use, operand: int, dtype: DType = BYTE, count: int | None = None) -> View:
    return View(Space.REG, use, operand, dtype, (count or REGISTER_BYTES // dtype.itemsize,))


def _read(source: Array) -> Any:
    return source.tobytes()


@cache
def read(name: str, size: int) -> Instruction:
    """Gives the scalar unit the register's first bytes."""
    return work(name, Pipe.S, (register(Use.READ, 0, count=size),), _read)


@cache
def save(name: str, pipe: Pipe, size: int, alignment: int | None = None) -> Instruction:
    """Its operands are UB and the register."""
    views = flat(Use.WRITE, 0, BYTE, size, alignment=alignment), register(Use.READ, 1, count=size)
    return work(name, pipe, views, assign)


@cache
def restore(name: str, size: int = REGISTER_BYTES, alignment: int | None = None) -> Instruction:
    """Its operands are UB and the register."""
    views = register(Use.WRITE, 1, count=size), flat(Use.READ, 0, BYTE, size, alignment=alignment)
    return work(name, Pipe.V, views, assign)
