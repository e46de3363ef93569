"""Comparisons, which give one bit for each lane, and the selections that use those bits."""

from enum import Enum, auto
from typing import Any

import numpy as np

from ascdist.hardware.pipes import Pipe
from ascdist.isa.copy import BYTE
from ascdist.isa.instruction import Array, Instruction, work
from ascdist.isa.vector.formulas import COMPARISONS
from ascdist.isa.vector.lanes import (
    UINT32,
    DType,
    Grid,
    Layout,
    Span,
    builder,
    flat,
    grid_of,
    indexed,
    pack_bits,
    put,
    unpack_bits,
)
from ascdist.isa.vector.special import register
from ascdist.record import Use

UB_ADDRESSES = 1 << 18
"""An address that a kernel keeps as data counts modulo this, so a C++ pointer serves as well as an offset."""


class Bits(Enum):
    """Where a selection finds its bits."""

    EACH_REPEAT = auto()
    FIRST_REPEAT = auto()
    """In UB, and used again for every repeat."""
    REGISTER = auto()
    POINTED_TO = auto()
    """In UB, at the address that the compare mask holds."""


@builder
def compare(
    name: str,
    mode: int,
    span: Span,
    sources: tuple[Layout, ...],
    element: DType | None = None,
    swapped: bool = False,
    to_register: bool = False,
) -> Instruction:
    """Its operands are as for `elementwise`, but a register comes last. An inactive lane gives 0."""
    grid = grid_of(span, sources[0].dtype)
    first = 0 if to_register else 1
    views = [grid.view(Use.READ, first + n, source) for n, source in enumerate(sources)]
    if element is not None:
        views.append(flat(Use.READ, first + len(views), element, 1, alignment=element.itemsize))
    size = grid.repeats * grid.lanes // 8
    target = register(Use.WRITE, len(views)) if to_register else flat(Use.WRITE, 0, BYTE, size)

    def effect(out: Array, *operands: Any) -> None:
        outcome = COMPARISONS[mode](*operands[:: -1 if swapped else 1]).reshape(grid.repeats, grid.lanes)
        out[size:] = 0
        out[:size] = pack_bits(outcome & grid.active).reshape(-1)

    return work(name, Pipe.V, (target, *views), effect)


@builder
def select(
    name: str,
    span: Span,
    target: Layout,
    sources: tuple[Layout, ...],
    bits: Bits,
    other: str = "",
    swapped: bool = False,
) -> Instruction:
    """Its operands are the destination, the sources, the bits, and where `other` says so an `element` or `register`.

    With one source and no `other`, a scalar fills the lanes whose bit is 0. For `Bits.POINTED_TO` the bits are two
    operands: the start of UB, then the register.
    """
    grid = grid_of(span, target.dtype)
    views = [grid.view(Use.WRITE, 0, target), *(grid.view(Use.READ, 1 + n, s) for n, s in enumerate(sources))]
    place, size = len(views), grid.lanes // 8
    match bits:
        case Bits.EACH_REPEAT:
            views.append(grid.bit_view(Use.READ, place))
        case Bits.FIRST_REPEAT:
            views.append(Grid(1, grid.lanes, grid.each_active.sum(axis=0) > 0).bit_view(Use.READ, place))
        case Bits.REGISTER:
            views.append(register(Use.READ, place, count=size))
        case Bits.POINTED_TO:
            views += indexed(Use.READ, place, BYTE), register(Use.READ, place + 1, UINT32, 1)
    if other == "element":
        views.append(flat(Use.READ, len(views), target.dtype, 1, alignment=target.dtype.itemsize))
    elif other == "register":
        views.append(register(Use.READ, len(views), target.dtype, 1))

    def effect(*operands: Any) -> dict[int, Array] | None:
        chosen, touched = operands[place], None
        if bits is Bits.POINTED_TO:
            places = int(operands[place + 1][0]) % UB_ADDRESSES + np.arange(grid.repeats * size)
            chosen, touched = chosen[places], {place: places}
        _, blocks, per_block = views[0].shape
        choices = operands[1], operands[2 if len(sources) == 2 else -1]
        flags = unpack_bits(chosen).reshape(-1, blocks, per_block)
        put(operands[0], np.where(flags, *choices[:: -1 if swapped else 1]), views[0])
        return touched

    return work(name, Pipe.V, tuple(views), effect)
