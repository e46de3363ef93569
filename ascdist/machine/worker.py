"""A physical core: it takes the scheduler's orders and runs one block after another."""

from collections.abc import Callable
from typing import NamedTuple

from ascdist.machine.arena import Arena
from ascdist.machine.core import Core
from ascdist.machine.memory import CoreMemory
from ascdist.machine.messages import AnyOrder, Increment, LetGo, Retry, Setup, Start, Status, Stop
from ascdist.machine.timing import Timing


class Surroundings(NamedTuple):
    """What an engine gives the machine."""

    arena: Arena
    timing: Callable[[Setup], Timing | None]
    now: Callable[[], float]
    """Milliseconds, for delays."""
    stamp: Callable[[], int]
    """A positive number that grows across all cores, to tell afterwards which of two effects came first."""
    memory: type[CoreMemory] = CoreMemory


class Worker:
    def __init__(self, physical: int, surroundings: Surroundings) -> None:
        self.physical = physical
        self.core: Core | None = None
        self._surroundings = surroundings
        self.can_move = False
        self.wake_at: float | None = None
        """After a step: when the next is due, if no order comes first."""
        self.is_dead = False
        """An injected fault has killed it, and the scheduler knows why. The engine does the rest."""
        self._received = 0
        self._stop: Stop | None = None
        self._retried: tuple[int | None, int] | None = None

    def receive(self, order: AnyOrder) -> None:
        self._received += 1
        core = self.core
        if type(order) is Start:
            self._start(order)
        elif core is None:
            return
        elif type(order) is Increment:
            if order.launch == core.launch.number:
                core.pipes.increment(order.bank, order.flag)
        elif type(order) is LetGo:
            core.let_go(order.rank)
        elif type(order) is Retry:
            self._retried = core.pipes.polled_slot, core.repeats + order.polls
            core.retry(order.polls)
        elif type(order) is Stop:
            self._stop = order

    def step(self) -> Status | None:
        """Moves the core, and returns what the scheduler must be told."""
        core = self.core
        if core is None:
            return None
        self.can_move = not self._stop and core.run()
        pipes, timed = core.pipes, core.pauses.timed
        self.wake_at = timed[0][0] if timed else None
        status = Status(self.physical, core.launch.number, pipes.arrives[:], faulted=core.faulted)
        pipes.arrives.clear()
        if core.killed:
            self.is_dead, status.killed_by = self._stop is not None, core.matched
        elif self._stop or (not self.can_move and core.is_over):
            status.record = core.finish(hung=bool(self._stop and self._stop.hung))
            self.core = self.wake_at = None
        elif self.can_move or timed:
            return status if status.arrives else None
        else:
            status.received, status.rank = self._received, core.held_rank
            status.polling = core.polling_at is not None
            if self._retried is not None:
                slot, repeats = self._retried
                status.fruitless = core.repeats == repeats if slot is None else pipes.polled_slot == slot
                self._retried = None
        return status

    def _start(self, order: Start) -> None:
        arena, make_timing, now, stamp, make_memory = self._surroundings
        memory = make_memory(arena, order.setup.arch, self.physical, order.role, order.setup.allocations)
        timing = make_timing(order.setup)
        core_timing = timing.for_core(order.launch, order.block, order.role) if timing else None
        self.core = Core(order, self.physical, memory, core_timing, now, stamp)
        self._received, self._stop, self._retried = 1, None, None
