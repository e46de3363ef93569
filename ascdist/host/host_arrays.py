"""A script's NumPy arrays and torch tensors, on their way to GM and back."""

import ctypes
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ascdist.asc.dtypes import DataType, from_numpy
from ascdist.errors import InputError
from ascdist.isa.instruction import Array


class HostArray(NamedTuple):
    name: str
    dtype: DataType
    shape: tuple[int, ...]
    pointer: int
    size: int
    """In bytes."""
    dense: Any
    """Keeps the bytes alive: the argument itself, or a dense copy of it."""
    write_back: Callable[[], object] | None
    """Set where `dense` is a copy that the argument should take its values from."""


class Region(NamedTuple):
    """Host bytes that become one GM allocation, so that arguments which alias on the host alias in GM."""

    pointer: int
    size: int
    arrays: list[HostArray]

    @property
    def bytes(self) -> Array:
        return np.ctypeslib.as_array((ctypes.c_ubyte * self.size).from_address(self.pointer))


def host_array(name: str, value: Any) -> HostArray | None:
    """None if the value is no array."""
    torch = sys.modules.get("torch")
    try:
        if isinstance(value, np.ndarray):
            return _from_numpy(name, value)
        if torch is not None and isinstance(value, torch.Tensor):
            return _from_torch(name, value.detach())
    except ValueError as error:
        raise InputError(f"argument `{name}`: {error}") from None
    return None


def _from_numpy(name: str, value: Array) -> HostArray:
    dense = np.require(value, value.dtype.newbyteorder("="), ["C_CONTIGUOUS", "WRITEABLE"])
    is_copy = dense.ctypes.data != value.ctypes.data
    write_back = (lambda: np.copyto(value, dense)) if is_copy and value.flags.writeable else None
    return HostArray(name, from_numpy(dense.dtype), value.shape, dense.ctypes.data, dense.nbytes, dense, write_back)


def _from_torch(name: str, value: Any) -> HostArray:
    if not value.is_cpu:
        raise ValueError(f"the tensor is on {value.device}; move it to the CPU")
    dtype = DataType(str(value.dtype).removeprefix("torch.").replace("bool", "int8"))
    dense = value.contiguous()
    is_broadcast = 0 in value.stride()
    write_back = None if value.is_contiguous() or is_broadcast else lambda: value.copy_(dense)
    return HostArray(name, dtype, tuple(value.shape), dense.data_ptr(), dense.nbytes, dense, write_back)


def regions_of(arrays: list[HostArray]) -> Iterator[Region]:
    region: Region | None = None
    for array in sorted(arrays, key=lambda array: array.pointer):
        if region and array.pointer < region.pointer + region.size:
            size = max(region.size, array.pointer + array.size - region.pointer)
            region = Region(region.pointer, size, [*region.arrays, array])
        else:
            if region:
                yield region
            region = Region(array.pointer, array.size, [array])
    if region:
        yield region
