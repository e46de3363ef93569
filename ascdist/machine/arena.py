"""All of the chip's memory: one sparse shared mapping, at the same address in every process."""

import ctypes
import fcntl
import mmap
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ascdist.hardware.dispatch import GROUP_SIZE
from ascdist.hardware.memory import SIZES, Space, owner_of
from ascdist.hardware.pipes import Arch, Role
from ascdist.record import SLOT_BITS

ARENA_BYTES = 1 << 40
GM_START = 2 << SLOT_BITS
"""A GM address is an offset into the arena. Below this lie an unused slot, for null pointers, and local memory."""

_LOCAL_START = 1 << SLOT_BITS
_SPACE_BYTES = 1 << 19
_CORE_BYTES = _SPACE_BYTES * 4
_OFFSETS = {
    Space.UB: 0,
    Space.L1: 0,
    Space.L0C: _SPACE_BYTES,
    Space.L0A: 2 * _SPACE_BYTES,
    Space.L0B: 2 * _SPACE_BYTES + (1 << 17),
    Space.BT: 2 * _SPACE_BYTES + (2 << 17),
    Space.FB: 2 * _SPACE_BYTES + (3 << 17),
    Space.REG: 3 * _SPACE_BYTES,
}
# Far from where Linux puts heaps and libraries, so that a new process finds the same range free.
_QUIET_ADDRESSES = range(0x1000_0000_0000, 0x5000_0000_0000, ARENA_BYTES)
_MAP_NORESERVE = 0x4000

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = ctypes.c_void_p
_libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long]
_libc.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
_libc.madvise.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]


class Arena:
    """Creates the memory, or with `fd` and `base` maps the memory that another process created."""

    def __init__(self, fd: int | None = None, base: int | None = None) -> None:
        if fd is None:
            fd = os.memfd_create("ascdist")
            os.ftruncate(fd, ARENA_BYTES)
        self.fd = fd
        self.layouts: dict[object, dict[Any, Any]] = {}
        """What each core has worked out about this mapping, kept from block to block."""
        self.base = _map(fd, _QUIET_ADDRESSES if base is None else range(base, base + 1))
        """Add it to an offset for a real pointer."""
        self.bytes: NDArray[np.uint8] = np.ctypeslib.as_array((ctypes.c_ubyte * ARENA_BYTES).from_address(self.base))

    def read(self, start: int, size: int) -> bytes:
        return ctypes.string_at(self.base + start, size)

    def zero(self, start: int, size: int) -> None:
        """Gives whole pages back, after which they read as zeros."""
        _libc.madvise(self.base + start, -(-size // mmap.PAGESIZE) * mmap.PAGESIZE, mmap.MADV_REMOVE)

    def zero_cores(self, first: int, count: int) -> None:
        self.zero(_LOCAL_START + first * _CORE_BYTES, count * _CORE_BYTES)

    @contextmanager
    def atomically(self) -> Iterator[None]:
        """Excludes other processes' atomics. The kernel drops this lock if its holder dies."""
        fcntl.lockf(self.fd, fcntl.LOCK_EX)
        try:
            yield
        finally:
            fcntl.lockf(self.fd, fcntl.LOCK_UN)

    def close(self) -> None:
        self.bytes = np.empty(0, np.uint8)
        self.layouts.clear()
        _libc.munmap(self.base, ARENA_BYTES)
        os.close(self.fd)


@cache
def local_ranges(arch: Arch, physical: int, role: Role) -> dict[Space, tuple[int, int]]:
    """The (arena offset, size) of each local space, as a core with this role names them."""
    aic = physical - physical % GROUP_SIZE
    ranges = {}
    for space, size in SIZES[arch].items():
        owner, own_name = owner_of(space, role)
        core = physical if owner is role else aic + owner
        ranges[space] = _LOCAL_START + core * _CORE_BYTES + _OFFSETS[own_name], size
    return ranges


def _map(fd: int, candidates: range) -> int:
    for wanted in candidates:
        got: int = _libc.mmap(
            wanted, ARENA_BYTES, mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_SHARED | _MAP_NORESERVE, fd, 0
        )
        if got == wanted:
            return got
        _libc.munmap(got, ARENA_BYTES)
    raise OSError("cannot reserve 1 TiB of address space for the chip's memory; is `ulimit -v` set?")
