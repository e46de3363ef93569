"""A remote core's memory: local spaces lie on its own host, and each access to GM goes to the launcher."""

from collections.abc import Callable, Iterable
from math import prod
from typing import Any

import numpy as np

from ascdist.errors import Unsupported
from ascdist.hardware.memory import CACHE_LINE, Space
from ascdist.hardware.pipes import Arch, Role
from ascdist.isa.instruction import Array, Instruction, View, row_major
from ascdist.machine.arena import Arena
from ascdist.machine.memory import CoreMemory, Operation
from ascdist.record import SLOT_BITS, Buffer, Use
from ascdist.remote.messages import Fetch, Piece, Region, Reply, Stamp, Store, ToMemory


class ServedBytes:
    """Stands in for `Arena.bytes`, for what takes plain slices of GM: cache lines and looks at sync slots."""

    def __init__(self, exchange: Callable[[ToMemory], Reply], local: memoryview) -> None:
        self.data = local
        self.ended_at = 0
        """The stamp of an instruction's last access, which saves asking when it ended."""
        self._exchange = exchange

    def ask(self, request: ToMemory) -> Reply:
        reply = self._exchange(request)
        if reply.refusal:
            raise Unsupported(f"made an access to GM that cannot be served to another host: {reply.refusal}")
        return reply

    def stamp(self) -> int:
        stamp, self.ended_at = self.ended_at, 0
        return stamp or self.ask(Stamp()).stamp

    def __getitem__(self, span: slice) -> Array:
        return np.frombuffer(self.ask(Fetch([_region(span)])).data[0], np.uint8)

    def __setitem__(self, span: slice, data: Array) -> None:
        self.ask(Store([Piece(_region(span), data.tobytes())]))


def _region(span: slice) -> Region:
    return Region(span.start, (span.stop - span.start,), (1,))


class HostArena(Arena):
    """One host's arena. It holds local memory and packed kernels; its GM is elsewhere."""

    def __init__(self, fd: int | None, exchange: Callable[[ToMemory], Reply]) -> None:
        super().__init__(fd)
        self.served = ServedBytes(exchange, self.bytes.data)
        self.bytes = self.served  # type: ignore[assignment]


class _Copy:
    """What an effect gets in place of a view of GM."""

    def __init__(self, view: View, address: int, shape: tuple[int, ...]) -> None:
        size = view.dtype.itemsize
        strides = view.strides if view.strides and not view.indexed else row_major(shape, size)
        self.view = view
        self.region = Region(address + view.offset, (*map(int, shape), size), (*map(int, strides), 1))
        self.data = bytearray(prod(shape) * size)
        self.array: Array = np.ndarray(shape, view.dtype, self.data)

    def piece(self, touched: Any = None) -> Piece:
        """Only the elements that were written: another core may own the rest. An indexed view gives `touched`."""
        mask = self.view.mask
        if self.view.indexed:
            mask = np.zeros(self.array.shape, np.bool_)
            mask[touched] = True
        packed = None if mask is None else np.broadcast_to(mask[..., None], self.region.shape).tobytes()
        return Piece(self.region, bytes(self.data), packed)


class RemoteMemory(CoreMemory):
    """Nothing of GM is kept from one instruction to the next, except in the scalar cache, as on the chip."""

    def __init__(self, arena: Arena, arch: Arch, physical: int, role: Role, allocations: Iterable[Buffer]) -> None:
        assert isinstance(arena, HostArena)
        super().__init__(arena, arch, physical, role, allocations)
        self._served = arena.served
        self._copies: dict[View, _Copy] = {}

    def prepare(self, instruction: Instruction) -> Operation:
        operation = super().prepare(instruction)
        operation.special |= any(view.space is Space.GM for view in instruction.views)
        return operation

    def run(self, operation: Operation, addresses: tuple[int, ...], scalars: tuple[Any, ...], index: int) -> Any:
        views = operation.instruction.views
        if not operation.special or operation.instruction.op.cached:
            return super().run(operation, addresses, scalars, index)
        self._copies = {v: self._copy(v, addresses[v.operand]) for v in views if v.space is Space.GM and not v.is_empty}
        is_atomic = any(view.use is Use.ATOMIC for view in self._copies)
        stamp = self._fill([copy for view, copy in self._copies.items() if _is_read(view)], is_atomic)
        pieces: list[Piece] = []
        try:
            result = super().run(operation, addresses, scalars, index)
            pieces = [
                copy.piece(result[views.index(view)] if view.indexed else None)
                for view, copy in self._copies.items()
                if view.use is not Use.READ
            ]
        finally:
            self._copies = {}
            if pieces or is_atomic:
                stamp = self._served.ask(Store(pieces)).stamp
        self._served.ended_at = stamp
        return result

    def peek(self, space: Space, address: int, size: int) -> bytes:
        if space is Space.GM and address - address % CACHE_LINE not in self._lines:
            return self._served[address : address + size].tobytes()
        return super().peek(space, address, size)

    def write_slot(self, operation: Operation, address: int, value: int) -> None:
        word = np.array([value], operation.instruction.views[0].dtype).view(np.uint8)
        self._served[address : address + len(word)] = word

    def sum_slots(self, operation: Operation, address: int) -> int:
        self._fill([slots := self._copy(operation.instruction.views[0], address)])
        return int(slots.array[:, 0].sum())

    def _array(self, operation: Operation, view: View, address: int) -> Array:
        return self._copies[view].array if view in self._copies else super()._array(operation, view, address)

    def _copy(self, view: View, address: int) -> _Copy:
        if not view.indexed:
            return _Copy(view, address, view.shape)
        buffer = self._slots[address >> SLOT_BITS]
        return _Copy(view, address, ((buffer.start + buffer.size - address - view.offset) // view.dtype.itemsize,))

    def _fill(self, copies: list[_Copy], lock: bool = False) -> int:
        if not copies:
            return 0
        reply = self._served.ask(Fetch([copy.region for copy in copies], lock))
        for copy, data in zip(copies, reply.data, strict=True):
            copy.data[:] = data
        return reply.stamp


def _is_read(view: View) -> bool:
    return view.use is not Use.WRITE
