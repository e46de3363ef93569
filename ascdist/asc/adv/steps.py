"""The coarse instructions that `Matmul` is made of, and the order between their pipes.

The library's own buffers (L1, L0, its ring in the system workspace) are not memory here. A step leaves its result in a
`Parcel` and writes one byte of REG for it. The steps that use the result read that byte, so the analysis can still
tell where a value came from.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ascdist.asc.adv.matrices import Matrix
from ascdist.asc.issuing import check_declared_size, require_buffer
from ascdist.asc.tensor import BaseTensor
from ascdist.errors import KernelFault, Unsupported
from ascdist.findings import Kind
from ascdist.hardware.memory import KIB, SIZES, Space
from ascdist.hardware.pipes import Pipe
from ascdist.isa import sync
from ascdist.isa.copy import BYTE, Atomic
from ascdist.isa.instruction import Array, Instruction, View, work
from ascdist.machine.core import Core
from ascdist.record import MATMUL_CHANNELS, Use

LIBRARY = "Matmul"
_FIRST_TOKEN = 64 * KIB
"""Below it lie the registers of the vector unit and the cube."""


class Parcel:
    __slots__ = ("data", "token")

    data: Array
    """Set when its step runs."""

    def __init__(self, token: int) -> None:
        self.token = token


class Input(NamedTuple):
    """A matrix that a step has read, or that lies in a parcel of bytes at `offset`."""

    parcel: Parcel
    matrix: Matrix
    offset: int | None = None
    transposed: bool = False

    def values(self) -> Array:
        data = self.parcel.data
        values = self.matrix.decode(data if self.offset is None else self.matrix.within(data, self.offset))
        return values.T if self.transposed else values


class Staging:
    """A UB tensor's stand-in on its way between an AIV and its AIC."""

    __slots__ = ("parcel", "size")

    def __init__(self, size: int, parcel: Parcel | None = None) -> None:
        self.size, self.parcel = size, parcel


Place = BaseTensor | Staging


class Ticket(NamedTuple):
    """The work that a pipe had been given up to some point."""

    pipe: Pipe
    number: int


class Steps:
    """What all `Matmul` objects of a core share."""

    def __init__(self, core: Core) -> None:
        self.core = core
        self._tokens = iter(range(_FIRST_TOKEN, SIZES[core.arch][Space.REG]))
        self._signals: Counter[Pipe] = Counter()

    def signal(self, pipe: Pipe) -> Ticket:
        self._signals[pipe] += 1
        self.core.issue(sync.release(pipe, MATMUL_CHANNELS + pipe, LIBRARY), (), (self._signals[pipe],))
        return Ticket(pipe, self._signals[pipe])

    def wait(self, pipe: Pipe, ticket: Ticket) -> None:
        self.core.issue(sync.acquire(pipe, MATMUL_CHANNELS + ticket.pipe, LIBRARY), (), (ticket.number,))

    def order(self, *pipes: Pipe) -> None:
        """Later work on each pipe follows earlier work on those before it."""
        for earlier, later in pairwise(pipes):
            self.wait(later, self.signal(earlier))

    def read(self, name: str, pipe: Pipe, place: Place, offset: int, matrix: Matrix) -> Input:
        if isinstance(place, Staging):
            if place.parcel is None or offset + matrix.reach > place.size:
                message = f"`{name}` reads {offset + matrix.reach} bytes of a UB tensor that has {place.size}"
                raise KernelFault(Kind.OUT_OF_BOUNDS, message, "Only the tensor's declared size reaches the AIC.")
            return Input(place.parcel, matrix, offset)
        parcel = self._parcel()
        self._issue(_read(name, pipe, place.space, matrix), place, offset, parcel)
        return Input(parcel, matrix)

    def derive(self, name: str, pipe: Pipe, sources: Sequence[Parcel], compute: Callable[[], Array]) -> Parcel:
        parcel = self._parcel()
        tokens = (parcel.token, *(source.token for source in sources))
        self.core.issue(_derive(name, pipe, len(sources)), tokens, (parcel, compute))
        return parcel

    def write(
        self,
        name: str,
        pipe: Pipe,
        place: Place,
        offset: int,
        matrix: Matrix,
        parcel: Parcel,
        atomic: Atomic | None = None,
    ) -> None:
        if not isinstance(place, Staging):
            self._issue(_write(name, pipe, place.space, matrix, atomic), place, offset, parcel)
            return
        earlier, end = place.parcel, offset + matrix.reach
        size = place.size = max(place.size, end)

        def stage() -> Array:
            data = np.zeros(size, BYTE)
            if earlier:
                data[: len(earlier.data)] = earlier.data
            matrix.within(data, offset)[...] = matrix.encode(parcel.data)
            return data

        place.parcel = self.derive(name, pipe, [parcel, earlier] if earlier else [parcel], stage)

    def _issue(self, instruction: Instruction, tensor: BaseTensor, offset: int, parcel: Parcel) -> None:
        require_buffer(instruction.op.name, tensor)
        self.core.issue(instruction, (tensor.address + offset, parcel.token), (parcel,))
        check_declared_size(self.core, instruction.op.name, tensor, offset + instruction.reach[0])

    def _parcel(self) -> Parcel:
        for token in self._tokens:
            return Parcel(token)
        most = SIZES[self.core.arch][Space.REG] - _FIRST_TOKEN
        raise Unsupported(f"takes more than {most:,} steps in `Matmul`, which is not modelled")


def _token(use: Use, operand: int) -> View:
    return View(Space.REG, use, operand, BYTE, (1,))


@cache
def _read(name: str, pipe: Pipe, space: Space, matrix: Matrix) -> Instruction:
    def effect(codes: Array, _token: Array, parcel: Parcel) -> None:
        parcel.data = codes.copy()

    return work(name, pipe, (matrix.view(space), _token(Use.WRITE, 1)), effect)


@cache
def _derive(name: str, pipe: Pipe, sources: int) -> Instruction:
    def effect(*operands: Any) -> None:
        parcel, compute = operands[-2:]
        parcel.data = compute()

    views = (_token(Use.WRITE, 0), *(_token(Use.READ, 1 + source) for source in range(sources)))
    return work(name, pipe, views, effect, in_order=True)


@cache
def _write(name: str, pipe: Pipe, space: Space, matrix: Matrix, atomic: Atomic | None) -> Instruction:
    def effect(destination: Array, _token: Array, parcel: Parcel) -> None:
        codes = matrix.encode(parcel.data)
        if atomic:
            atomic.combine(destination.view(atomic.dtype), codes.view(atomic.dtype))
        else:
            destination[...] = codes

    view = matrix.view(space, Use.ATOMIC, atomic.name) if atomic else matrix.view(space, Use.WRITE)
    # The copy from the workspace into UB is an ordinary one, which can overlap with others on its pipe.
    return work(name, pipe, (view, _token(Use.READ, 1)), effect, in_order=pipe is not Pipe.MTE2)
