"""`TPipe` and `TBufPool`, which lay out local memory and give queues their sync (H48, H52)."""

from abc import ABC, abstractmethod
from collections import defaultdict
from operator import index

from ascdist.asc.dtypes import DataType
from ascdist.asc.enums import HardEvent, TPosition
from ascdist.asc.lifetime import at_kernel_end
from ascdist.asc.queues import TBuf, TQueBind
from ascdist.asc.soc_state import init_soc_state
from ascdist.asc.sync.handover import ByFixedFlags, ByMutexes, ByPooledFlags, EventPool, Handover, QueueBuffer
from ascdist.asc.sync.mutex import Mutexes
from ascdist.asc.tensor import LocalTensor, local_space_of
from ascdist.errors import KernelFault
from ascdist.findings import Kind
from ascdist.hardware.memory import ALIGNMENTS, KIB, SIZES, Space
from ascdist.hardware.pipes import Arch, Pipe
from ascdist.isa import sync
from ascdist.isa.copy import round_up
from ascdist.machine.core import Core, current_core

__all__ = ["TBufPool", "TPipe", "get_tpipe_ptr", "pop_stack_buffer"]

_LIBRARY = "TPipe"
_BLOCK = ALIGNMENTS[Space.UB]
_PRESET_IDS = 3
_LIBRARY_SCRATCH_ON_2201 = 8 * KIB


class _Owner(ABC):
    """What a `TPipe` and a `TBufPool` share: handing out buffers, and settling their flags."""

    def __init__(self) -> None:
        self._core = current_core()
        self._events = self._core.local(EventPool)
        self._handed_out: list[tuple[Handover, list[QueueBuffer]]] = []

    def init_buffer(
        self, que: TQueBind | TBuf | None = None, num: int = 0, len: int = 0, *, buf: TBuf | None = None
    ) -> bool:
        """`(queue, number of buffers, bytes in each)` or `(buf, bytes)`."""
        target = buf or que
        if isinstance(target, TBuf):
            target.buffer = self._cut(target.space, num or len)
            return True
        if not isinstance(target, TQueBind):
            raise TypeError(f"`init_buffer` takes a TQue, a TQueBind or a TBuf, not {target!r}")
        if num < 1:
            raise KernelFault(Kind.QUEUE_MISUSE, f"`init_buffer` gives a queue {num} buffers; it needs at least one")
        buffers = [self._cut(target.space, len) for _ in range(num)]
        handover = self._handover(target, buffers)
        self._handed_out.append((handover, buffers))
        target.attach(buffers, handover)
        return True

    def init_buf_pool(self, buf_pool: "TBufPool", len: int = 0, share_buf: "TBufPool | None" = None) -> bool:
        if share_buf is None:
            size = _rounded(len)
            buf_pool.start = self._reserve(buf_pool.space, size)
            buf_pool.end = buf_pool.start + size
        elif share_buf.space is not buf_pool.space or _rounded(len) > share_buf.end - share_buf.start:
            raise KernelFault(Kind.QUEUE_MISUSE, "a pool can share only a pool in the same memory that is as large")
        else:
            buf_pool.start, buf_pool.end, buf_pool.mutex_ids = share_buf.start, share_buf.end, share_buf.mutex_ids
        return True

    @abstractmethod
    def _reserve(self, space: Space, size: int) -> int: ...

    def _take_mutex_id(self) -> int:
        return self._core.local(Mutexes).take_id()

    def _cut(self, space: Space, size: int) -> QueueBuffer:
        size = _rounded(size)
        address = self._reserve(space, size)
        self._core.label(space, address, size)
        return QueueBuffer(address, address + size)

    def _handover(self, queue: TQueBind, buffers: list[QueueBuffer]) -> Handover:
        core = self._core
        if core.arch is Arch.A5 and (not core.is_aic or (queue.has_static_ids and queue.space is Space.L1)):
            return ByMutexes(core.local(Mutexes), queue.ready_event, buffers, self._take_mutex_id)
        if queue.depth:
            return ByPooledFlags(self._events, queue.ready_event)
        return ByFixedFlags(self._events, queue.ready_event, buffers)

    def _settle(self) -> None:
        for handover, buffers in self._handed_out:
            for buffer in buffers:
                handover.settle(buffer)
        self._handed_out.clear()

    def _barriers(self, *pipes: Pipe) -> None:
        for pipe in pipes:
            self._core.issue(sync.barrier(pipe, _LIBRARY))


def _rounded(size: int) -> int:
    if size < 0:
        raise KernelFault(Kind.QUEUE_MISUSE, f"a buffer cannot have {size} bytes")
    return round_up(index(size), _BLOCK)


def _live_pipes(_core: Core) -> list["TPipe"]:
    return []


class TPipe(_Owner):
    """It is destroyed when the kernel returns, if not before."""

    def __init__(self) -> None:
        super().__init__()
        self._used: defaultdict[Space, int] = defaultdict(int)
        init_soc_state()
        self.init()
        at_kernel_end(self._core, self.destroy)

    def init(self) -> None:
        live = self._core.local(_live_pipes)
        if live == [self]:
            return
        if live:
            message = "a second `TPipe` is made while the first is alive, and would hand out the same memory and IDs"
            raise KernelFault(Kind.QUEUE_MISUSE, message, "Pass the first one on, or call its `destroy` first.")
        live.append(self)
        self._forget()
        if self._core.is_aic:
            for _ in range(_PRESET_IDS):
                self._events.set(HardEvent.M_MTE1, self._events.take(HardEvent.M_MTE1), _LIBRARY)

    def destroy(self, drains: bool = True) -> None:
        live = self._core.local(_live_pipes)
        if self in live:
            live.clear()
            self._settle()
            if self._core.is_aic:
                for event_id in range(_PRESET_IDS):
                    self._events.wait(HardEvent.M_MTE1, event_id, _LIBRARY)
            if drains:
                self._barriers(Pipe.ALL)

    def reset(self) -> None:
        self._settle()
        if self._core.arch is Arch.A5 and not self._core.is_aic:
            mutexes = self._core.local(Mutexes)
            mutexes.pass_through(Pipe.V, 0, False, _LIBRARY)
            mutexes.pass_through(Pipe.MTE3, 0, True, _LIBRARY)
            self._barriers(Pipe.MTE2, Pipe.MTE3)
        init_soc_state()
        self._forget()

    def alloc_event_id(self, event: HardEvent = HardEvent.V_S) -> int:
        return self._events.take(event)

    def fetch_event_id(self, event: HardEvent = HardEvent.V_S) -> int:
        return self._events.fetch(event)

    def release_event_id(self, id: int, event: HardEvent = HardEvent.V_S) -> None:
        self._events.release(event, id)

    def get_base_addr(self, logic_pos: TPosition | None = None) -> int:
        return 0

    def get_queue_end_address(self, pos: TPosition) -> int:
        return self._used[local_space_of(pos)]

    def _forget(self) -> None:
        self._used.clear()
        self._events.clear()
        if self._core.arch is Arch.A5:
            self._core.local(Mutexes).taken.clear()

    def _reserve(self, space: Space, size: int) -> int:
        address, capacity = self._used[space], SIZES[self._core.arch][space]
        if address + size > capacity:
            message = f"the buffers need at least {address + size:,} bytes of {space.name}, which has {capacity:,}"
            raise KernelFault(Kind.OUT_OF_BOUNDS, message, "Use smaller tiles or fewer buffers.")
        self._used[space] += size
        return address


class TBufPool(_Owner):
    def __init__(self, pos: TPosition = TPosition.VECCALC, buf_id_size: int = 4) -> None:
        super().__init__()
        self.space = local_space_of(pos)
        self.start = self.end = 0
        self.mutex_ids: list[int] = []
        """Pools that share memory share these too."""
        self._used = self._used_mutexes = 0
        at_kernel_end(self._core, self.destroy)

    def reset(self) -> None:
        self._settle()
        core = self._core
        if core.arch is Arch.A5 and not core.is_aic and self.space is Space.UB:
            self._barriers(Pipe.MTE2, Pipe.MTE3)
        elif core.arch is Arch.A5 and core.is_aic and self.space is Space.L1:
            mutexes, mutex_id = core.local(Mutexes), self.mutex_ids[0] if self.mutex_ids else self._take_mutex_id()
            mutexes.pass_through(Pipe.MTE1, mutex_id, False, _LIBRARY)
            mutexes.pass_through(Pipe.MTE2, mutex_id, True, _LIBRARY)
        self._used = self._used_mutexes = 0

    def destroy(self) -> None:
        self._settle()

    def _take_mutex_id(self) -> int:
        if self._used_mutexes == len(self.mutex_ids):
            self.mutex_ids.append(super()._take_mutex_id())
        self._used_mutexes += 1
        return self.mutex_ids[self._used_mutexes - 1]

    def _reserve(self, space: Space, size: int) -> int:
        if space is not self.space:
            raise KernelFault(Kind.QUEUE_MISUSE, f"a pool in {self.space.name} cannot hand out {space.name}")
        if self._used + size > self.end - self.start:
            message = (
                f"the buffers need at least {self._used + size:,} bytes of a pool that has {self.end - self.start:,}"
            )
            raise KernelFault(Kind.QUEUE_MISUSE, message, "Give the pool more in `init_buf_pool`, or `reset` it first.")
        self._used += size
        return self.start + self._used - size


def get_tpipe_ptr() -> TPipe:
    for pipe in current_core().local(_live_pipes):
        return pipe
    raise KernelFault(Kind.QUEUE_MISUSE, "no `TPipe` is alive", "Make one first, with `asc.TPipe()`.")


def pop_stack_buffer(dtype: DataType, position: TPosition = TPosition.VECCALC) -> LocalTensor:
    """All that the `TPipe` has not handed out."""
    arch, space = current_core().arch, local_space_of(position)
    end = SIZES[arch][space] - (_LIBRARY_SCRATCH_ON_2201 if (arch, space) == (Arch.A2, Space.UB) else 0)
    return LocalTensor.at(position, get_tpipe_ptr().get_queue_end_address(position), dtype, end)
