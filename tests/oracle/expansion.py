"""What the scalar unit decides alone: library calls become flags or mutexes, and program order is checked."""

from collections import Counter, deque
from dataclasses import dataclass, replace
from itertools import count

from tests.oracle.protocol import (
    QUEUE_PIPES,
    Arrive,
    Await,
    Barrier,
    Lock,
    Move,
    QueueCall,
    SetEvent,
    SyncAll,
    Unlock,
    WaitEvent,
    queues_of,
)


@dataclass(frozen=True)
class Fault:
    """Happens when the scalar unit gets here."""

    kind: str
    fatal: bool


class MisuseError(Exception):
    pass


class QueueState:
    """H49 to H51, for one queue of an AIV."""

    def __init__(self, queue, chip, taken_events, mutexes):
        self.producer, self.consumer = QUEUE_PIPES[queue.position]
        self.mutexes = [next(mutexes) for _ in range(queue.buffers)] if chip == "950" else None
        self.taken_events = taken_events
        self.buffers = queue.buffers
        self.in_use = set()
        self.entries = deque()
        self.free_events = {}
        self.last_allocated = self.current = -1

    def alloc(self):
        rotation = [(self.last_allocated + step + 1) % self.buffers for step in range(self.buffers)]
        free = [buffer for buffer in rotation if buffer not in self.in_use]
        if not free:
            raise MisuseError
        self.last_allocated = self.current = free[0]
        self.in_use.add(self.current)
        if self.mutexes:
            return self._section(self.producer, blocking=True)
        return [self._wait(self.free_events.pop(self.current))] if self.current in self.free_events else []

    def enque(self):
        if self.mutexes:
            self.entries.append((self.current, None))
            return self._section(self.producer, blocking=False)
        ready = self._set(self.producer, self.consumer)
        self.entries.append((self.current, ready))
        return [ready]

    def deque(self):
        if not self.entries:
            raise MisuseError
        self.current, ready = self.entries.popleft()
        return self._section(self.consumer, blocking=True) if self.mutexes else [self._wait(ready)]

    def free(self):
        self.in_use.remove(self.current)
        if self.mutexes:
            return self._section(self.consumer, blocking=False)
        self.free_events[self.current] = self._set(self.consumer, self.producer)
        return [self.free_events[self.current]]

    def destroy(self):
        return [self._wait(event) for event in self.free_events.values()]

    def _section(self, pipe, blocking):
        return [kind(pipe, self.mutexes[self.current], blocking) for kind in (Lock, Unlock)]

    def _set(self, source, target):
        events = (SetEvent(source, target, flag) for flag in count())
        event = next(event for event in events if event not in self.taken_events)
        self.taken_events.add(event)
        return event

    def _wait(self, event):
        self.taken_events.remove(event)
        return WaitEvent(event.source, event.target, event.flag)


def expand(launch, core, chip):
    """Yields (index in the program, instruction), up to the first misuse."""
    raised, held = Counter(), {}
    index = 0
    try:
        for index, op in _without_library_calls(launch, core, chip):
            match op:
                case SetEvent(source, target, flag):
                    raised[source, target, flag] += 1
                    if raised[source, target, flag] >= 2:  # R6
                        yield index, Fault("double-set", fatal=False)
                case WaitEvent(source, target, flag):
                    raised[source, target, flag] -= 1
                case Lock(pipe, mutex, blocking):
                    if mutex in held:  # H47
                        raise MisuseError
                    held[mutex] = pipe, blocking
                case Unlock(pipe, mutex, blocking) if held.pop(mutex, None) != (pipe, blocking):
                    raise MisuseError
            yield index, op
        if held:
            raise MisuseError
    except MisuseError:
        yield index, Fault("queue-misuse", fatal=True)


def _sync_all(aiv_only, kernel_type, core, chip):
    """H30."""
    drain = Barrier("ALL")
    if aiv_only:
        return [] if core.is_cube and chip == "950" else [drain, Arrive("MTE3", 0, 14), Await("S", 0, 14)]
    mode = 4 if (chip, kernel_type) == ("950", "mix(1,2)") else 2
    if not core.is_cube:
        return [drain, Arrive("MTE3", mode, 12), Await("S", mode, 13)]
    among_cubes = [Arrive("FIX", 0, 11), Await("S", 0, 11)]
    if mode == 2:
        return [drain, Await("S", 2, 12), *among_cubes, Arrive("MTE3", 2, 13)]
    return [drain, Await("S", 4, 12), Await("S", 4, 28), *among_cubes, Arrive("S", 4, 13), Arrive("S", 4, 29)]


def _without_library_calls(launch, core, chip):
    program = launch.programs[core]
    taken_events, mutexes = set(), count()
    queues = {queue.name: QueueState(queue, chip, taken_events, mutexes) for queue in queues_of(program)}

    def resolved(span):
        return replace(span, space=(span.space, queues[span.space].current)) if span and span.space in queues else span

    for index, op in enumerate(program):
        match op:
            case QueueCall(queue, call):
                yield from ((index, step) for step in getattr(queues[queue.name], call)())
            case SyncAll(aiv_only):
                yield from ((index, step) for step in _sync_all(aiv_only, launch.kernel_type, core, chip))
            case Move("FIX"):  # The vendor's Fixpipe begins with a barrier.
                yield from ((index, step) for step in (Barrier("FIX"), op))
            case Move():
                yield index, replace(op, target=resolved(op.target), source=resolved(op.source))
            case _:
                yield index, op
    if queues:  # H52
        closing = [wait for queue in queues.values() for wait in queue.destroy()]
        yield from ((len(program), op) for op in [*closing, Barrier("ALL")])
