"""The pipes that a walk moves, and the layout of the clocks of one group of cores."""

from collections import deque
from collections.abc import Callable, Hashable, Mapping, Set
from typing import Any

from ascdist.analysis.feeds import Clock, Feed
from ascdist.analysis.trace import NEVER, Core
from ascdist.analysis.wiring import Counter, Sender, Wiring
from ascdist.hardware.flags import COUNTER_LIMIT, Bank, Route, bank_of
from ascdist.hardware.pipes import Pipe
from ascdist.record import UNIT_EMPTY, Action, Step

Handler = Callable[["Lane", Any, int], bool]
"""Given a lane, the step's own state and an instruction: runs it if it can, and says whether it did."""
Move = tuple[Handler, "Lane", Any]


class Lane:
    __slots__ = ("clock", "core", "drained_at", "key", "limit", "pipe", "queue", "scalar", "seen", "slot")

    def __init__(self, core: Core, pipe: Pipe, slot: int, clock: Clock, scalar: "ScalarLane | None") -> None:
        self.core, self.pipe, self.slot = core, pipe, slot
        self.key = core.number * (max(Pipe) + 1) + pipe
        """Unlike `slot`, unique in the epoch."""
        self.clock = clock
        """What is complete before its next instruction starts."""
        self.seen: Clock | None = None
        """The scalar unit's clock that it last took in."""
        self.drained_at: Clock | None = None
        self.queue: deque[tuple[int, Clock, Move]] = deque()
        stop = core.record.stops.get(pipe)
        self.limit = NEVER if stop is None else core.first + stop
        """No pipe goes further than it did in the run."""
        self.scalar: ScalarLane = scalar or self  # type: ignore[assignment]


class ScalarLane(Lane):
    __slots__ = ("issued", "lanes", "last", "moves", "next", "waits_for_pipes")

    def __init__(self, core: Core, slot: int, clock: Clock) -> None:
        super().__init__(core, Pipe.S, slot, clock, None)
        self.next = core.first
        self.last = core.first - 1
        """The last instruction that it ran itself."""
        self.issued: Clock | None = clock
        """What an instruction issued now follows; None until that is next needed."""
        self.waits_for_pipes = False
        self.lanes: dict[Pipe, Lane] = {Pipe.S: self}
        self.moves: list[Move] = []


class Group:
    """Cores that exchange signals, and so share clocks. What walks of them have in common is kept here."""

    def __init__(self, number: int, cores: list[Core], wiring: Wiring, linked: Set[Step]) -> None:
        self.number, self.cores, self.wiring = number, cores, wiring
        self.size = sum(core.end - core.first for core in cores)
        self.slots: dict[Hashable, int] = {}
        """A clock has a component for each (core, pipe), and a few for rounds, waits and polled writes."""
        self.wait_pipes: dict[Counter, set[Pipe]] = {}
        self.set_pipes: dict[Sender, set[Pipe]] = {}
        self.feeds: dict[Hashable, Feed] = {}
        modes: dict[tuple[Core, int], set[Sender]] = {}
        for core in cores:
            self._add_slot((core, Pipe.S))
            for step, wire in zip(core.record.steps, wiring.wires[core.number], strict=True):
                op = step.op
                self._add_slot((core, op.pipe))
                if type(wire) is Counter:
                    self.wait_pipes.setdefault(wire, set()).add(op.pipe)
                elif type(wire) is Sender:
                    self.set_pipes.setdefault(wire, set()).add(op.pipe)
                    if bank_of(op.mode) is Bank.SHARED:
                        modes.setdefault((core, op.flag), set()).add(wire)
                elif op.action is Action.RELEASE and op.flag == UNIT_EMPTY:
                    self._add_slot((core, UNIT_EMPTY))
                elif linked and step in linked:
                    self._add_slot((core, step))
        self.routes: dict[tuple[int, Route], list[Counter]] = {}
        """By launch and route, the counters that it feeds."""
        self.reused = {sender for senders in modes.values() if len(senders) > 1 for sender in senders}
        """Senders whose core uses the same ID in another mode."""
        for sender in self.set_pipes:
            launch = sender.core.launch
            key = launch.number, sender.route
            if key not in self.routes:
                self.routes[key] = wiring.receivers(*key)
            can_pile_up = len(wiring.uses(sender)) > COUNTER_LIMIT and sender.route.sender_count(launch.blocks) > 1
            if can_pile_up or sender in self.reused:
                self._add_slot(key)
        for counter, pipes in self.wait_pipes.items():
            if len(pipes) > 1:
                self._add_slot(counter)
        fed = [counter for counters in self.routes.values() for counter in counters]
        self.has_several_feeders = len(set(fed)) < len(fed) or any(len(pipes) > 1 for pipes in self.set_pipes.values())
        self.is_settled = True
        """False if some clocks may still claim too much order."""

    def feed(self, key: Hashable, sizes: Mapping[Hashable, int]) -> Feed:
        if key not in self.feeds:
            self.feeds[key] = Feed(sizes, len(self.slots))
        self.feeds[key].rewind()
        return self.feeds[key]

    def _add_slot(self, key: Hashable) -> None:
        self.slots.setdefault(key, len(self.slots))
