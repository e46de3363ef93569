"""Serves the launcher's GM to remote cores, one request at a time. It has no sockets."""

from collections import deque
from collections.abc import Iterator
from itertools import count
from math import prod

import numpy as np

from ascdist.isa.instruction import Array
from ascdist.machine.arena import ARENA_BYTES, Arena
from ascdist.record import Buffer
from ascdist.remote.messages import Fetch, Region, Reply, Stamp, Store, ToMemory

_MOST_BYTES = 1 << 30


class MemoryServer:
    def __init__(self, arena: Arena) -> None:
        self._bytes = arena.bytes.data
        self._stamps = count(1)
        self._floor = ARENA_BYTES
        self._atomics: deque[tuple[bytes, list[Array]]] = deque()
        """The peer that holds the lock, then those that wait for it, each with what it will read."""

    def admit(self, allocations: tuple[Buffer, ...]) -> None:
        """Packed kernels lie below the first allocation, where no peer may write."""
        self._floor = min((buffer.start for buffer in allocations), default=ARENA_BYTES)

    def serve(self, peer: bytes, request: ToMemory) -> Iterator[tuple[bytes, Reply]]:
        """The replies that are now due, each with its peer. A request that is refused has no effect."""
        try:
            if isinstance(request, Stamp):
                yield peer, self._reply([])
            elif isinstance(request, Fetch):
                yield from self._fetch(peer, request)
            else:
                yield from self._store(peer, request)
        except (ValueError, OverflowError) as error:
            yield peer, Reply(0, refusal=str(error))

    def _fetch(self, peer: bytes, request: Fetch) -> Iterator[tuple[bytes, Reply]]:
        if sum(prod(region.shape) for region in request.regions) > _MOST_BYTES:
            raise ValueError(f"one instruction may read at most {_MOST_BYTES:,} bytes")
        arrays = [self._array(region, 0) for region in request.regions]
        if request.lock:
            self._atomics.append((peer, arrays))
        if not request.lock or len(self._atomics) == 1:
            yield peer, self._reply(arrays)

    def _store(self, peer: bytes, request: Store) -> Iterator[tuple[bytes, Reply]]:
        checked = [
            (
                self._array(piece.region, self._floor),
                np.frombuffer(piece.data, np.uint8).reshape(piece.region.shape),
                True if piece.mask is None else np.frombuffer(piece.mask, np.uint8).reshape(piece.region.shape) != 0,
            )
            for piece in request.pieces
        ]
        for destination, data, mask in checked:
            np.copyto(destination, data, where=mask)
        yield peer, self._reply([])
        if self._atomics and self._atomics[0][0] == peer:
            self._atomics.popleft()
            if self._atomics:
                yield self._atomics[0][0], self._reply(self._atomics[0][1])

    def _array(self, region: Region, floor: int) -> Array:
        spans = [(size - 1) * stride for size, stride in zip(region.shape, region.strides, strict=True)]
        low = region.address + sum(span for span in spans if span < 0)
        if low < floor or low + sum(map(abs, spans)) >= ARENA_BYTES:
            raise ValueError("these bytes are outside GM")
        return np.ndarray(region.shape, np.uint8, self._bytes, region.address, region.strides)

    def _reply(self, arrays: list[Array]) -> Reply:
        return Reply(next(self._stamps), [array.tobytes() for array in arrays])
