"""A call that the config declares: it touches its operands on its pipe, and what it writes is unknown."""

from functools import lru_cache
from typing import Any

import numpy as np

from ascdist.asc.issuing import issue_on, require_buffer
from ascdist.asc.tensor import BaseTensor
from ascdist.errors import KernelFault, Unsupported
from ascdist.findings import Kind
from ascdist.hardware.memory import Space
from ascdist.hardware.pipes import Pipe, pipes_of
from ascdist.isa.instruction import Array, Instruction, View, work
from ascdist.machine.core import current_core
from ascdist.record import Use

_BYTE = np.dtype(np.uint8)


def call(name: str, pipe_name: str, reads: list[Any], writes: list[Any], scratch: list[Any], count: Any) -> None:
    core, pipe = current_core(), Pipe[pipe_name]
    if pipe not in pipes_of(core.arch, core.role):
        if pipe in (Pipe.V, Pipe.M):
            return  # The vendor's compute calls do nothing on the other kind of core.
        raise KernelFault(Kind.ILLEGAL_USE, f"`{name}` is declared on {pipe.name}, which this core does not have")
    if count is not None and (not isinstance(count, int) or count < 0):
        raise Unsupported(f"`declare.{name}.count` names an argument that is not a count here")
    groups = (reads, Use.READ, count), (writes, Use.WRITE, count), (scratch, Use.WRITE, None)
    operands = [(tensor, use, _size(name, tensor, elements)) for group, use, elements in groups for tensor in group]
    shapes = tuple((tensor.space, use, size) for tensor, use, size in operands)
    issue_on(_instruction(name, pipe, shapes), [tensor for tensor, _, _ in operands])


def _size(name: str, tensor: Any, count: int | None) -> int:
    if not isinstance(tensor, BaseTensor):
        raise Unsupported(f"`declare.{name}` names an argument that is not a tensor here")
    require_buffer(name, tensor)
    if count is None and not (count := tensor.get_size()):
        raise Unsupported(f"`{name}` is given a tensor with no declared size, so `declare.{name}` needs a `count`")
    return (count * tensor.dtype.bitwidth + 7) // 8


@lru_cache(4096)
def _instruction(name: str, pipe: Pipe, operands: tuple[tuple[Space, Use, int], ...]) -> Instruction:
    def clear(*arrays: Array) -> None:
        for array, (_, use, _) in zip(arrays, operands, strict=True):
            if use is Use.WRITE:
                array[...] = 0

    # The call's own rules of alignment are not known.
    views = (View(space, use, n, _BYTE, (size,), alignment=1) for n, (space, use, size) in enumerate(operands))
    return work(name, pipe, tuple(views), clear, opaque=True)
