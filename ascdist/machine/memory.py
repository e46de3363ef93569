"""One core's view of memory: bounds, alignment, the scalar cache, and running an instruction's effect."""

import zlib
from collections.abc import Iterable
from math import prod
from typing import Any

import numpy as np

from ascdist.errors import KernelFault
from ascdist.findings import Kind
from ascdist.hardware.memory import CACHE_LINE, Space, owner_of
from ascdist.hardware.pipes import Arch, Role
from ascdist.isa.instruction import Array, Instruction, View, runs_of
from ascdist.machine.arena import Arena, local_ranges
from ascdist.record import SLOT_BITS, Buffer, Use

_VIEWS_KEPT = 256
_OPERATIONS_KEPT = 512


class Operation:
    """An instruction's memory work, laid out for one core."""

    __slots__ = ("checks", "effect", "instruction", "shared", "special", "staged", "views")

    def __init__(self, instruction: Instruction, ranges: dict[Space, tuple[int, int]], role: Role) -> None:
        views = instruction.views
        self.instruction = instruction
        self.effect: Any = instruction.effect
        self.views: list[tuple[int, dict[int, Array] | None, tuple[int, ...], Any, int, Any]] = [
            (
                view.operand,
                None if view.space is Space.GM else {},
                view.shape,
                view.dtype,
                ranges.get(view.space, (0, 0))[0] + view.offset,
                view.strides,
            )
            for view in views
        ]
        """For each view: its operand, the arrays already made by address, and how to make another."""
        touched = [view for view in views if not view.is_empty]
        self.checks = [
            (view.operand, *access.extent, view.required_alignment - 1, ranges.get(view.space, (0, 0))[1], view)
            for view, access in zip(touched, instruction.op.accesses, strict=True)
            if view.use is not Use.LINE
        ]
        shared = [view for view in touched if view.space is Space.GM or owner_of(view.space, role)[0] is not role]
        self.shared = bool(shared)
        self.staged = [
            (views.index(view), scratch := bytearray(prod(view.shape) * view.dtype.itemsize), _over(view, scratch))
            for view in shared
            if view.use is Use.WRITE and view.mask is None and not view.indexed and not instruction.op.cached
        ]
        """Writes to shared memory are summed on the way there, since another core may overwrite them at once."""
        self.special = instruction.op.cached or any(v.indexed or v.use is Use.ATOMIC or v.is_empty for v in views)


def _over(view: View, scratch: bytearray) -> Array:
    return np.ndarray(view.shape, view.dtype, scratch)


class CoreMemory:
    def __init__(self, arena: Arena, arch: Arch, physical: int, role: Role, allocations: Iterable[Buffer]) -> None:
        self.arena = arena
        self.ranges = local_ranges(arch, physical, role)
        self.footprints: dict[int, dict[int, bytes]] = {}
        self.checksum = 0
        """Of what the last instruction wrote to shared memory."""
        self.claimed_ub = 0
        """The end of the tensors that the kernel has placed in the reserved part of UB."""
        self._role = role
        self._operations: dict[Instruction, Operation] = arena.layouts.setdefault((arch, physical, role), {})
        self._bytes = arena.bytes.data
        self._slots = {
            slot: buffer
            for buffer in allocations
            for slot in range(buffer.start >> SLOT_BITS, ((buffer.start + buffer.size) >> SLOT_BITS) + 1)
        }
        self._lines: dict[int, Array] = {}
        self._dirty: set[int] = set()

    def prepare(self, instruction: Instruction) -> Operation:
        if (operation := self._operations.get(instruction)) is None:
            if len(self._operations) > _OPERATIONS_KEPT:
                self._operations.clear()
            operation = self._operations[instruction] = Operation(instruction, self.ranges, self._role)
        return operation

    def allocation_at(self, address: int) -> Buffer | None:
        """The GM allocation that an address is in or near."""
        slot = address >> SLOT_BITS
        return self._slots.get(slot) or self._slots.get(slot + 1)

    def check(self, operation: Operation, addresses: tuple[int, ...]) -> None:
        for operand, low, high, alignment_mask, local_size, view in operation.checks:
            address = addresses[operand]
            if local_size:
                is_past = address + high > local_size and (
                    view.space is not Space.UB or address + high > self.claimed_ub
                )
                if is_past or address + low < 0 or address & alignment_mask:
                    raise self._fault(operation, view, address, low, high)
            else:
                buffer = self._slots.get(address >> SLOT_BITS)
                if (
                    buffer is None
                    or address + low < buffer.start
                    or address + high > buffer.start + buffer.size
                    or address & alignment_mask
                ):
                    raise self._fault(operation, view, address, low, high)

    def run(self, operation: Operation, addresses: tuple[int, ...], scalars: tuple[Any, ...], index: int) -> Any:
        if operation.special:
            arrays = [self._array(operation, view, addresses[view.operand]) for view in operation.instruction.views]
        else:
            arrays = []
            for operand, made, shape, dtype, offset, strides in operation.views:
                address = addresses[operand]
                if made is None or (array := made.get(address)) is None:
                    array = np.ndarray(shape, dtype, self._bytes, offset + address, strides)
                    if made is not None and len(made) < _VIEWS_KEPT:
                        made[address] = array
                arrays.append(array)
        destinations = arrays
        if operation.staged:
            arrays = arrays.copy()
            for position, _, stage in operation.staged:
                arrays[position] = stage
        if operation.special:
            result = self._run_special(operation, arrays, scalars, index)
        else:
            result = operation.effect(*arrays, *scalars)
        self.checksum = 0
        for position, scratch, stage in operation.staged:
            destinations[position][...] = stage
            self.checksum = zlib.crc32(scratch, self.checksum)
        return result

    def peek(self, space: Space, address: int, size: int) -> bytes:
        """What the scalar unit would read now, within one cache line. Nothing is recorded, checked or cached."""
        within = address % CACHE_LINE
        if space is Space.GM and (line := self._lines.get(address - within)) is not None:
            return line[within : within + size].tobytes()
        return self.arena.read(self.ranges.get(space, (0, 0))[0] + address, size)

    def write_slot(self, operation: Operation, address: int, value: int) -> None:
        self._array(operation, operation.instruction.views[0], address)[0, 0] = value

    def sum_slots(self, operation: Operation, address: int) -> int:
        return int(self._array(operation, operation.instruction.views[0], address)[:, 0].sum())

    @property
    def is_dirty(self) -> bool:
        return bool(self._dirty)

    def clean(self, address: int | None) -> None:
        """Writes back and discards one cache line, or all of them (H54)."""
        for line in list(self._lines) if address is None else [address - address % CACHE_LINE]:
            data = self._lines.pop(line, None)
            if data is not None and line in self._dirty:
                self._dirty.remove(line)
                self.arena.bytes[line : line + CACHE_LINE] = data

    def _array(self, operation: Operation, view: View, address: int) -> Array:
        if view.is_empty:
            return np.zeros(view.shape, view.dtype)
        start, size = self.ranges.get(view.space, (0, 0))
        if view.indexed:
            if view.space is Space.GM:
                buffer = self._slots[address >> SLOT_BITS]
                size = buffer.start + buffer.size
            count = (size - address - view.offset) // view.dtype.itemsize
            return np.ndarray((count,), view.dtype, self._bytes, start + address + view.offset)
        if not operation.instruction.op.cached:
            return np.ndarray(view.shape, view.dtype, self._bytes, start + address + view.offset, view.strides)
        within = address % CACHE_LINE
        line = address - within
        if within + view.dtype.itemsize > CACHE_LINE:
            raise KernelFault(Kind.MISALIGNED, f"a scalar {view.dtype.name} access to GM straddles two cache lines")
        if line not in self._lines:
            self._lines[line] = self.arena.bytes[line : line + CACHE_LINE].copy()
        if view.use is Use.WRITE:
            self._dirty.add(line)
        return np.ndarray(view.shape, view.dtype, self._lines[line], within)

    def _run_special(self, operation: Operation, arrays: list[Array], scalars: tuple[Any, ...], index: int) -> Any:
        views = operation.instruction.views
        try:
            if any(view.use is Use.ATOMIC for view in views):
                with self.arena.atomically():
                    result = operation.effect(*arrays, *scalars)
            else:
                result = operation.effect(*arrays, *scalars)
        except IndexError as error:
            if not any(view.indexed for view in views):
                raise
            message = f"`{operation.instruction.op.name}` uses an offset that lies outside its buffer: {error}"
            raise KernelFault(Kind.OUT_OF_BOUNDS, message) from None
        for access, view in enumerate(view for view in views if not view.is_empty):
            if view.indexed:
                size = view.dtype.itemsize
                starts = np.asarray(result[views.index(view)], np.int64) * size + view.offset
                self.footprints.setdefault(index, {})[access] = runs_of(starts, size).tobytes()
        return result

    def _fault(self, operation: Operation, view: View, address: int, low: int, high: int) -> KernelFault:
        verb = f"`{operation.instruction.op.name}` {'reads' if view.use is Use.READ else 'writes'}"
        if view.space is not Space.GM:
            name, start, size = view.space.name, 0, self.ranges[view.space][1]
        elif buffer := self.allocation_at(address):
            name, start, size = f"`{buffer.name}`", buffer.start, buffer.size
        else:
            return KernelFault(
                Kind.OUT_OF_BOUNDS,
                f"{verb} GM at an address that is in no allocation",
                "Check that the tensor was given a buffer, that it is not freed, and its offset.",
            )
        first, end = address + low - start, address + high - start
        if first < 0 or end > size:
            return KernelFault(
                Kind.OUT_OF_BOUNDS,
                f"{verb} bytes {first} to {end} of {name}, which has {size}",
                f"Keep the offset and the length inside {name}; check the last tile and the last block.",
            )
        return KernelFault(
            Kind.MISALIGNED,
            f"{verb} {name} from byte {address - start}, which is not a multiple of {view.required_alignment}",
            f"Start the tensor on a {view.required_alignment}-byte boundary.",
        )
