"""Mutexes (H46, H47). Ownership follows program order, so each lock knows at issue which unlock it waits for."""

from typing import NamedTuple

from ascdist.asc.enums import PipeID
from ascdist.asc.lifetime import at_kernel_end
from ascdist.asc.sync.pipes import number_of, pipe_of
from ascdist.errors import KernelFault
from ascdist.findings import Kind
from ascdist.hardware.flags import MUTEX_IDS
from ascdist.hardware.pipes import Arch, Pipe, pipes_of
from ascdist.isa import sync
from ascdist.machine.callsites import CallSite
from ascdist.machine.core import Core, current_core

__all__ = ["Mutex", "alloc_mutex_id", "release_mutex_id"]

POOLED_IDS = 28
"""The C++ API keeps the rest back."""


class _Hold(NamedTuple):
    pipe: Pipe
    blocking: bool
    site: CallSite

    def __str__(self) -> str:
        line = f" at line {self.site.stack[0].line}" if self.site.stack else ""
        return f"locked{line} on {self.pipe.name} in {'blocking' if self.blocking else 'non-blocking'} mode"


class _Channel:
    __slots__ = ("hold", "last_elsewhere", "last_pipe", "unlocks")

    def __init__(self) -> None:
        self.hold: _Hold | None = None
        self.unlocks = 0
        self.last_pipe: Pipe | None = None
        self.last_elsewhere = 0
        """The last unlock on a pipe other than `last_pipe`."""


class Mutexes:
    """One core's mutexes, and the pool that queues and `alloc_mutex_id` draw on."""

    def __init__(self, core: Core) -> None:
        if core.arch is not Arch.A5:
            message = f"architecture {core.arch.value} has no mutexes (H46)"
            raise KernelFault(Kind.ILLEGAL_USE, message, "Use a set and a wait of an in-core flag.")
        self.taken: set[int] = set()
        self.pipes = pipes_of(core.arch, core.role)
        self._core = core
        self._channels = [_Channel() for _ in range(MUTEX_IDS)]
        at_kernel_end(core, self._refuse_held)

    def take_id(self) -> int:
        for mutex_id in range(POOLED_IDS):
            if mutex_id not in self.taken:
                self.taken.add(mutex_id)
                return mutex_id
        message = f"all {POOLED_IDS} mutex IDs are taken; on this core every buffer of a queue holds one (H50)"
        raise KernelFault(Kind.QUEUE_MISUSE, message, "Use fewer buffers, or release IDs that are no longer needed.")

    def lock(self, pipe: Pipe, mutex_id: int, blocking: bool) -> None:
        channel = self._enter(pipe, mutex_id, blocking, "")
        channel.hold = _Hold(pipe, blocking, self._core.here())

    def unlock(self, pipe: Pipe, mutex_id: int, blocking: bool) -> None:
        channel = self._channels[mutex_id]
        if channel.hold is None:
            raise KernelFault(Kind.QUEUE_MISUSE, f"mutex {mutex_id} is unlocked, but it is not locked (H47)")
        if channel.hold[:2] != (pipe, blocking):
            message = f"this unlock on {pipe.name} does not match mutex {mutex_id}, which was {channel.hold} (H47)"
            raise KernelFault(Kind.QUEUE_MISUSE, message, "Give the lock and the unlock the same pipe and mode.")
        channel.hold = None
        self._leave(channel, pipe, mutex_id, "")

    def pass_through(self, pipe: Pipe, mutex_id: int, blocking: bool, library: str) -> None:
        """A lock followed at once by its unlock; nothing on a pipe that the core lacks."""
        if pipe in self.pipes:
            self._leave(self._enter(pipe, mutex_id, blocking, library), pipe, mutex_id, library)

    def _enter(self, pipe: Pipe, mutex_id: int, blocking: bool, library: str) -> _Channel:
        channel = self._channels[mutex_id]
        if channel.hold is not None:
            message = f"mutex {mutex_id} is locked again while it is still {channel.hold} (H47)"
            raise KernelFault(Kind.QUEUE_MISUSE, message, "Unlock it first, or use another ID.")
        if blocking:
            # Two sections in a row on one pipe are not ordered with each other.
            ticket = channel.last_elsewhere if pipe is channel.last_pipe else channel.unlocks
            self._core.issue(sync.acquire(pipe, mutex_id, library), (), (ticket,))
        return channel

    def _leave(self, channel: _Channel, pipe: Pipe, mutex_id: int, library: str) -> None:
        if pipe is not channel.last_pipe:
            channel.last_pipe, channel.last_elsewhere = pipe, channel.unlocks
        channel.unlocks += 1
        self._core.issue(sync.release(pipe, mutex_id, library), (), (channel.unlocks,))

    def _refuse_held(self) -> None:
        for mutex_id, channel in enumerate(self._channels):
            if channel.hold is not None:
                self._core.site = channel.hold.site
                message = f"mutex {mutex_id} is still locked when the kernel ends (H47)"
                raise KernelFault(Kind.QUEUE_MISUSE, message, "Unlock it on the same pipe.")


def checked_mutex_id(mutex_id: int, count: int) -> int:
    mutex_id = number_of("a mutex ID", mutex_id)
    if not 0 <= mutex_id < count:
        raise KernelFault(Kind.QUEUE_MISUSE, f"mutex ID {mutex_id} is outside this API's 0 to {count - 1} (H46)")
    return mutex_id


class Mutex:
    """The C++ API, which skips a pipe that the core lacks."""

    @staticmethod
    def lock(mutex_id: int, pipe: PipeID) -> None:
        mutexes = current_core().local(Mutexes)
        if pipe_of(pipe) in mutexes.pipes:
            mutexes.lock(pipe_of(pipe), checked_mutex_id(mutex_id, POOLED_IDS), True)

    @staticmethod
    def unlock(mutex_id: int, pipe: PipeID) -> None:
        mutexes = current_core().local(Mutexes)
        if pipe_of(pipe) in mutexes.pipes:
            mutexes.unlock(pipe_of(pipe), checked_mutex_id(mutex_id, POOLED_IDS), True)


def alloc_mutex_id() -> int:
    return current_core().local(Mutexes).take_id()


def release_mutex_id(mutex_id: int) -> None:
    current_core().local(Mutexes).taken.discard(checked_mutex_id(mutex_id, POOLED_IDS))
