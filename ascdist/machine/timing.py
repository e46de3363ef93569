"""The one interface through which timing is chosen, and the queue of work that it holds back."""

import heapq
from collections.abc import Callable
from itertools import count
from typing import Literal, NamedTuple, Protocol

from ascdist.hardware.pipes import Role
from ascdist.record import Launch, Step


class Pause(NamedTuple):
    """Lasts `ms`; then, if it has a rank, until the cluster is idle and nothing holds a lower rank."""

    ms: float = 0.0
    rank: float | None = None


class Plan(NamedTuple):
    """What happens to one instruction."""

    start: Pause | None = None
    """Holds it, and so its pipe, before it starts."""
    complete: Pause | None = None
    """Holds its effect: later work may pass it, while sets and barriers wait."""
    arrive: Pause | None = None
    """Holds its signal on the way to the scheduler."""
    fault: Literal["drop", "duplicate", "kill"] | None = None


class CoreTiming(Protocol):
    matched: set[int]
    """The config's rules that have matched."""

    def plan(self, step: Step) -> Plan | None:
        """Called once for each instruction, in program order."""


class Timing(Protocol):
    matched: set[int]

    def for_core(self, launch: Launch, block: int, role: Role) -> CoreTiming | None:
        """None lets the core run each instruction as soon as it can."""

    def dispatch(self, launch: Launch, block: int) -> Pause | None:
        """Holds a block, and so its launch's later blocks, before it takes a core."""

    def pick(self, count: int) -> int:
        """Which of the launches that could start a block goes next; 0 is the one whose turn it is."""


class Pauses:
    """Work that waits for a time, or for the cluster to go idle. `now` gives milliseconds, real or virtual."""

    def __init__(self, now: Callable[[], float]) -> None:
        self._now = now
        self._serial = count()
        self.timed: list[tuple[float, int, float | None, Callable[[], None]]] = []
        self.held: list[tuple[float, int, Callable[[], None]]] = []

    def add(self, pause: Pause, then: Callable[[], None]) -> None:
        if pause.ms or pause.rank is None:
            heapq.heappush(self.timed, (self._now() + pause.ms, next(self._serial), pause.rank, then))
        else:
            heapq.heappush(self.held, (pause.rank, next(self._serial), then))

    @property
    def wake_at(self) -> float | None:
        return self.timed[0][0] if self.timed else None

    @property
    def lowest_rank(self) -> float | None:
        return self.held[0][0] if self.held else None

    def run_due(self) -> None:
        while self.timed and self.timed[0][0] <= self._now():
            _, _, rank, then = heapq.heappop(self.timed)
            if rank is None:
                then()
            else:
                self.add(Pause(rank=rank), then)

    def let_go(self, rank: float) -> None:
        released = []
        while self.held and self.held[0][0] == rank:
            released.append(heapq.heappop(self.held)[2])
        for then in released:
            then()
