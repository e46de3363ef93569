"""How a queue hands its buffers from pipe to pipe: by flags from the event pool, or by mutexes (H48 to H50)."""

from collections.abc import Callable
from enum import Enum, auto
from typing import Protocol

from ascdist.asc.enums import HardEvent
from ascdist.asc.sync.events import checked_event_id, event_instructions
from ascdist.asc.sync.mutex import Mutexes
from ascdist.asc.sync.pipes import halves_of
from ascdist.errors import KernelFault
from ascdist.findings import Kind
from ascdist.hardware.flags import EVENT_IDS
from ascdist.machine.core import Core

_LIBRARY = "TQue"


class EventPool:
    """Eight IDs for each event (H48)."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._taken = [0] * len(HardEvent)

    def fetch(self, event: HardEvent) -> int:
        taken = self._taken[event]
        event_id = (~taken & taken + 1).bit_length() - 1
        if event_id >= EVENT_IDS:
            raise KernelFault(
                Kind.QUEUE_MISUSE,
                f"all {EVENT_IDS} IDs of event {HardEvent(event).name} are taken (H48)",
                "Release IDs that are no longer needed. Each queued or freed buffer holds one: use fewer buffers, "
                "or call `free_all_event` on a queue that is finished.",
            )
        return event_id

    def take(self, event: HardEvent) -> int:
        event_id = self.fetch(event)
        self._taken[event] |= 1 << event_id
        return event_id

    def release(self, event: HardEvent, event_id: int) -> None:
        self._taken[event] &= ~(1 << checked_event_id(event_id))

    def clear(self) -> None:
        self._taken = [0] * len(HardEvent)

    def set(self, event: HardEvent, event_id: int, library: str = _LIBRARY) -> None:
        core = self._core
        if instruction := event_instructions(event, event_id, core.arch, core.role, library)[0]:
            core.issue(instruction)

    def wait(self, event: HardEvent, event_id: int, library: str = _LIBRARY) -> None:
        core = self._core
        if instruction := event_instructions(event, event_id, core.arch, core.role, library)[1]:
            core.issue(instruction)


class Stage(Enum):
    FREE = auto()
    HELD = auto()
    QUEUED = auto()


class QueueBuffer:
    __slots__ = ("address", "end", "free_id", "mutex_id", "ready_id", "stage")

    def __init__(self, address: int, end: int) -> None:
        self.address, self.end, self.stage = address, end, Stage.FREE
        self.ready_id = self.mutex_id = 0
        self.free_id: int | None = None


class Handover(Protocol):
    def allocate(self, buffer: QueueBuffer) -> None: ...

    def enqueue(self, buffer: QueueBuffer, event: HardEvent) -> None: ...

    def dequeue(self, buffer: QueueBuffer, event: HardEvent) -> None: ...

    def free(self, buffer: QueueBuffer) -> None: ...

    def settle(self, buffer: QueueBuffer) -> None:
        """Consumes what the last `free` left raised."""


def _reversed(event: HardEvent) -> HardEvent:
    source, destination = halves_of(event)
    return HardEvent[f"{destination.name}_{source.name}"]


class ByPooledFlags:
    """Each set takes an ID, and its wait gives the ID back."""

    def __init__(self, pool: EventPool, ready_event: HardEvent) -> None:
        self._pool, self._free_event = pool, _reversed(ready_event)

    def allocate(self, buffer: QueueBuffer) -> None:
        if buffer.free_id is not None:
            self._pool.wait(self._free_event, buffer.free_id)
            self._pool.release(self._free_event, buffer.free_id)
            buffer.free_id = None

    settle = allocate

    def enqueue(self, buffer: QueueBuffer, event: HardEvent) -> None:
        buffer.ready_id = self._pool.take(event)
        self._pool.set(event, buffer.ready_id)

    def dequeue(self, buffer: QueueBuffer, event: HardEvent) -> None:
        self._pool.wait(event, buffer.ready_id)
        self._pool.release(event, buffer.ready_id)

    def free(self, buffer: QueueBuffer) -> None:
        buffer.free_id = self._pool.take(self._free_event)
        self._pool.set(self._free_event, buffer.free_id)


class ByFixedFlags:
    """A queue of depth 0: each buffer keeps two IDs, and starts with its free event raised."""

    def __init__(self, pool: EventPool, ready_event: HardEvent, buffers: list[QueueBuffer]) -> None:
        self._pool, self._free_event = pool, _reversed(ready_event)
        for buffer in buffers:
            buffer.ready_id, buffer.free_id = pool.take(ready_event), pool.take(self._free_event)
            self.free(buffer)

    def allocate(self, buffer: QueueBuffer) -> None:
        if buffer.free_id is not None:
            self._pool.wait(self._free_event, buffer.free_id)

    def enqueue(self, buffer: QueueBuffer, event: HardEvent) -> None:
        self._pool.set(event, buffer.ready_id)

    def dequeue(self, buffer: QueueBuffer, event: HardEvent) -> None:
        self._pool.wait(event, buffer.ready_id)

    def free(self, buffer: QueueBuffer) -> None:
        if buffer.free_id is not None:
            self._pool.set(self._free_event, buffer.free_id)

    def settle(self, buffer: QueueBuffer) -> None:
        if buffer.stage is Stage.FREE:
            self.allocate(buffer)
            buffer.free_id = None


class ByMutexes:
    def __init__(
        self, mutexes: Mutexes, ready_event: HardEvent, buffers: list[QueueBuffer], take_id: Callable[[], int]
    ) -> None:
        self._pass_through = mutexes.pass_through
        self._producer, self._consumer = halves_of(ready_event)
        for buffer in buffers:
            buffer.mutex_id = take_id()

    def allocate(self, buffer: QueueBuffer) -> None:
        self._pass_through(self._producer, buffer.mutex_id, True, _LIBRARY)

    def enqueue(self, buffer: QueueBuffer, event: HardEvent) -> None:
        self._pass_through(halves_of(event)[0], buffer.mutex_id, False, _LIBRARY)

    def dequeue(self, buffer: QueueBuffer, event: HardEvent) -> None:
        self._pass_through(halves_of(event)[1], buffer.mutex_id, True, _LIBRARY)

    def free(self, buffer: QueueBuffer) -> None:
        self._pass_through(self._consumer, buffer.mutex_id, False, _LIBRARY)

    def settle(self, buffer: QueueBuffer) -> None:
        """An unlocked mutex leaves nothing behind."""
