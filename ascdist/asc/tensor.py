"""Tensors: a memory space, an address, an element type and a declared end. They hold no data."""

from math import prod
from operator import index
from typing import Any, Self

from ascdist.asc import dtypes, scalar_access
from ascdist.asc.dtypes import DataType
from ascdist.asc.enums import CacheMode, CacheRwMode, DataFormat, Hardware, TPosition
from ascdist.asc.issuing import NO_BUFFER, NO_END
from ascdist.errors import KernelFault, Unsupported
from ascdist.findings import Kind
from ascdist.hardware.memory import ALIGNMENTS, RESERVED_UB, SIZES, Space
from ascdist.isa.copy import round_up
from ascdist.machine.core import current_core

__all__ = [
    "BaseTensor", "GlobalAddress", "GlobalTensor", "LocalMemAllocator", "LocalTensor", "ShapeInfo", "get_shape_size",
]  # fmt: skip

SPACES = {
    **dict.fromkeys((TPosition.VECIN, TPosition.VECOUT, TPosition.VECCALC), Space.UB),
    **dict.fromkeys((TPosition.A1, TPosition.B1, TPosition.C1, TPosition.TSCM, TPosition.SPM), Space.L1),
    **dict.fromkeys((TPosition.GM, TPosition.CO2), Space.GM),
    TPosition.A2: Space.L0A,
    TPosition.B2: Space.L0B,
    TPosition.C2: Space.BT,
    TPosition.CO1: Space.L0C,
    TPosition.C2PIPE2GM: Space.FB,
}
_POSITIONS = {
    Hardware.UB: TPosition.VECCALC,
    Hardware.L1: TPosition.A1,
    Hardware.L0A: TPosition.A2,
    Hardware.L0B: TPosition.B2,
    Hardware.L0C: TPosition.CO1,
    Hardware.BIAS: TPosition.C2,
    Hardware.FIXBUF: TPosition.C2PIPE2GM,
}
_new = object.__new__


def space_of(position: TPosition) -> Space:
    try:
        return SPACES[position]
    except KeyError:
        raise Unsupported(f"uses position `{TPosition(position).name}`, which is not modelled") from None


def local_space_of(position: TPosition) -> Space:
    if (space := space_of(position)) is Space.GM:
        raise KernelFault(Kind.ILLEGAL_USE, f"position {TPosition(position).name} is in GM, not in local memory")
    return space


class GlobalAddress:
    """A typed pointer into GM. Adding to it moves by elements."""

    __slots__ = ("address", "dtype")

    def __init__(self, address: int, dtype: DataType) -> None:
        self.address, self.dtype = address, dtype

    def __add__(self, offset: int) -> "GlobalAddress":
        return GlobalAddress(self.address + (index(offset) * self.dtype.bitwidth >> 3), self.dtype)

    __radd__ = __add__

    def __sub__(self, offset: int) -> "GlobalAddress":
        return self + -index(offset)

    def __bool__(self) -> bool:
        return bool(self.address)

    def __repr__(self) -> str:
        return f"GlobalAddress({self.address:#x}, {self.dtype})"

    def reinterpret_cast(self, dtype: DataType) -> "GlobalAddress":
        return GlobalAddress(self.address, dtype)


class ShapeInfo:
    def __init__(
        self, shape: Any = (), original_shape: Any = None, data_format: DataFormat | None = DataFormat.ND
    ) -> None:
        self.dimensions = tuple(shape or ())
        self.original_dimensions = self.dimensions if original_shape is None else tuple(original_shape)
        self.data_format = data_format or DataFormat.ND

    def shape(self, dim: int) -> int:
        return index(self.dimensions[dim])

    def original_shape(self, dim: int) -> int:
        return index(self.original_dimensions[dim])


def get_shape_size(shape_info: ShapeInfo) -> int:
    return prod(shape_info.dimensions) if shape_info.dimensions else 0


class BaseTensor:
    __slots__ = ("_shape_info", "address", "dtype", "end", "position", "space")

    space: Space
    position: TPosition
    address: int
    """An arena offset in GM, otherwise a byte offset into the space."""
    dtype: DataType
    end: int
    """The address past its declared size; `NO_END` if none was declared, `NO_BUFFER` before it has memory."""

    @classmethod
    def at(cls, position: TPosition, address: int, dtype: DataType, end: int = NO_END) -> Self:
        """For libraries and front ends: a tensor from its parts, with no checks."""
        tensor = _new(cls)
        tensor.space, tensor.position = SPACES[position], position
        tensor.address, tensor.dtype, tensor.end = address, dtype, end
        return tensor

    def __getitem__(self, offset: int | slice) -> Self:
        """`t[n:]` and `t[n]` are both the tensor that starts n elements in."""
        if isinstance(offset, slice):
            if offset.stop is not None or offset.step is not None:
                raise TypeError("a tensor slice has only a start: write `t[n:]`, and give the length to the call")
            offset = offset.start or 0
        tensor = _new(type(self))
        tensor.space, tensor.position, tensor.end = self.space, self.position, self.end
        tensor.dtype = dtype = self.dtype
        tensor.address = self.address + (index(offset) * dtype.bitwidth >> 3)
        return tensor

    __call__ = __getitem__
    __iter__ = None
    """Indexing never ends, so a `for` over a tensor must not fall back on it."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.dtype}, {self.space.name} at {self.address:#x})"

    def reinterpret_cast(self, dtype: DataType) -> Self:
        return self.at(self.position, self.address, dtype, self.end)

    def get_size(self) -> int:
        """The declared size in elements, or 0 if there is none."""
        return 0 if self.end in (NO_END, NO_BUFFER) else max(self.end - self.address, 0) * 8 // self.dtype.bitwidth

    def get_shape_info(self) -> ShapeInfo:
        return getattr(self, "_shape_info", None) or ShapeInfo()

    def set_shape_info(self, shape_info: ShapeInfo) -> None:
        self._shape_info = shape_info

    def _declare(self, elements: int | None) -> None:
        self.end = self.address + (index(elements) * self.dtype.bitwidth + 7 >> 3) if elements else NO_END


class GlobalTensor(BaseTensor):
    __slots__ = ()

    def __init__(self) -> None:
        self.space, self.position = Space.GM, TPosition.GM
        self.address, self.dtype, self.end = 0, dtypes.uint8, NO_BUFFER

    def set_global_buffer(self, buffer: GlobalAddress | None = None, buffer_size: int | None = None) -> None:
        if not isinstance(buffer, GlobalAddress):
            raise TypeError(f"`set_global_buffer` takes a tensor argument of the kernel, not {buffer!r}")
        self.address, self.dtype = buffer.address, buffer.dtype
        self._declare(buffer_size)

    def get_phy_addr(self, offset: int = 0) -> GlobalAddress:
        return GlobalAddress(self.address, self.dtype) + offset

    def get_value(self, offset: int) -> Any:
        return scalar_access.load(self[offset])

    def set_value(self, offset: int, value: Any) -> None:
        scalar_access.store(self[offset], value)

    def set_l2_cache_hint(
        self, mode: CacheMode = CacheMode.CACHE_MODE_NORMAL, rw_mode: CacheRwMode = CacheRwMode.RW
    ) -> None:
        """L2 is coherent, so a hint changes only speed."""


class LocalTensor(BaseTensor):
    """`addr` is in bytes and `tile_size` in elements. With only a type, it waits for a queue to give it memory."""

    __slots__ = ()

    def __init__(
        self, dtype: DataType, pos: TPosition | None = None, addr: int | None = None, tile_size: int = 0
    ) -> None:
        if not isinstance(dtype, DataType):
            raise TypeError(f"`LocalTensor` takes an element type first, such as `asc.float32`, not {dtype!r}")
        self.position = TPosition.VECIN if pos is None else pos
        self.space, self.address, self.dtype = local_space_of(self.position), index(addr or 0), dtype
        self._declare(tile_size)
        if tile_size:
            core = current_core()
            core.label(self.space, self.address, self.end - self.address)
            if self.space is Space.UB and 0 < self.end - SIZES[core.arch][Space.UB] <= RESERVED_UB[core.arch]:
                core.memory.claimed_ub = max(core.memory.claimed_ub, self.end)
                core.warn(
                    Kind.OUT_OF_BOUNDS,
                    "this tensor reaches into the end of UB, which the library and vector functions may use (R19)",
                    f"Keep tensors within the first {SIZES[core.arch][Space.UB]:,} bytes.",
                )
        elif pos is None and addr is None:
            self.end = NO_BUFFER

    def get_value(self, index: int) -> Any:
        return scalar_access.load(self[index])

    def set_value(self, index: int, value: Any) -> None:
        scalar_access.store(self[index], value)

    def get_length(self) -> int:
        return self.reinterpret_cast(dtypes.uint8).get_size()

    def get_phy_addr(self, offset: int = 0) -> int:
        return self[offset].address

    def get_position(self) -> int:
        return int(self.position)

    def set_size(self, size: int = 0) -> None:
        self._declare(size)

    def set_buffer_len(self, data_len: int) -> None:
        self.end = self.address + index(data_len)

    def set_addr_with_offset(self, src: "LocalTensor", offset: int) -> None:
        self.space, self.position, self.address, self.end = src.space, src.position, src[offset].address, src.end

    def get_user_tag(self) -> int:
        return current_core().local(_user_tags).get((self.space, self.end), 0)

    def set_user_tag(self, tag: int = 0) -> None:
        current_core().local(_user_tags)[self.space, self.end] = tag

    def print(self, data_len: int | None = None) -> None:
        """Only the vendor's CPU debugger prints; on a device this does nothing."""

    def to_file(self, file_name: str) -> None:
        """Only the vendor's CPU debugger writes the file; on a device this does nothing."""


def _user_tags(_core: object) -> dict[tuple[Space, int], int]:
    """A tag belongs to the buffer, and so travels through a queue. Every tensor on a buffer has the same end."""
    return {}


class LocalMemAllocator:
    """Hands out one local memory from its start, and never takes anything back."""

    __slots__ = ("_next", "_position")

    def __init__(self, hard: Hardware = Hardware.UB) -> None:
        if hard not in _POSITIONS:
            raise KernelFault(Kind.ILLEGAL_USE, f"`LocalMemAllocator` needs a local memory, not {Hardware(hard).name}")
        self._position, self._next = _POSITIONS[hard], 0

    def get_cur_addr(self) -> int:
        return self._next

    def alloc(self, pos: TPosition | None, data_type: DataType, tile_size: int) -> LocalTensor:
        """With no position, it is the memory's usual one."""
        space = SPACES[self._position]
        tensor = LocalTensor(data_type, self._position if pos is None else pos, self._next, tile_size)
        if tensor.space is not space:
            message = f"this allocator hands out {space.name}, but {tensor.position.name} is in {tensor.space.name}"
            raise KernelFault(Kind.ILLEGAL_USE, message)
        if tile_size:
            self._next = round_up(tensor.end, ALIGNMENTS[space])
        return tensor
