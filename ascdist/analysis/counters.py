"""Cross-core flags during a walk: rounds, counters, and the waits that compete for one."""

from bisect import bisect_left
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ascdist.analysis.feeds import Clock, Feed, stamped
from ascdist.analysis.lanes import Group, Lane
from ascdist.analysis.links import Links
from ascdist.analysis.trace import Core
from ascdist.analysis.wiring import Counter, Sender
from ascdist.hardware.flags import COUNTER_LIMIT, Route
from ascdist.hardware.pipes import Pipe


class Increment(NamedTuple):
    clock: Clock
    sets: list[int]


class Overflow(NamedTuple):
    counter: Counter
    increment: int
    """Which one, from 1, can make it 16."""
    set: int


class Conflict(NamedTuple):
    """A use of one ID that the model cannot vouch for."""

    rule: str
    instruction: int
    other: int | None = None


@dataclass
class Observations:
    group: Group
    links: Links
    overflows: dict[Counter, Overflow] = field(default_factory=dict)
    conflicts: dict[object, Conflict] = field(default_factory=dict)
    winners: list[int] = field(default_factory=list)
    """The waits on counters that several pipes use, in the order in which they won."""
    contested: bool = False
    """Another order of those waits may be possible."""
    causes: dict[int, list[int]] | None = None
    """If asked for: the sets that each wait needed."""
    increments: list[tuple[Counter, list[int]]] = field(default_factory=list)
    """With `causes`: each increment's sets."""


class CounterState:
    """A counter that at most one pipe waits on, so that the k-th wait takes the k-th increment."""

    def __init__(self, counter: Counter, group: Group, seen: Observations, wake: Callable[[Lane], None]) -> None:
        self.counter = counter
        self.waits: list[int] = group.wiring.uses(counter).tolist()
        self.increments: deque[Increment] = deque()
        self.count = self.taken = 0
        self.feed: Feed | None = None
        self.waiting: list[Lane] = []
        self._seen, self._wake = seen, wake
        self._slot = next((group.slots[counter.core, pipe] for pipe in group.wait_pipes.get(counter, ())), 0)
        self._last: tuple[Route, int] | None = None

    def add(self, route: Route, increment: Increment) -> None:
        if self.feed is not None:
            if self._last and self._last[0] != route and not self.knows(increment.clock, self.count):
                self._seen.conflicts.setdefault(self.counter, Conflict("modes", increment.sets[-1], self._last[1]))
            self._last = route, increment.sets[-1]
            self.feed.put(route, increment.clock)
            increment = Increment(self.feed.take(), increment.sets)
        self.count += 1
        if self.count > COUNTER_LIMIT and not self.knows(increment.clock, self.count - COUNTER_LIMIT):
            overflow = Overflow(self.counter, self.count, increment.sets[-1])
            self._seen.overflows.setdefault(self.counter, overflow)
        if self._seen.causes is not None:
            self._seen.increments.append((self.counter, increment.sets))
        if self.count <= len(self.waits):
            self.increments.append(increment)
        while self.waiting:
            self._wake(self.waiting.pop())

    def knows(self, clock: Clock, waits: int) -> bool:
        """Whether at least this many of its waits have run, for whatever has this clock."""
        return waits <= len(self.waits) and clock.item(self._slot) > self.waits[waits - 1]

    def take(self, lane: Lane, wait: int) -> bool:
        if not self.increments:
            self.waiting = [lane]
            return False
        self._consume(lane, wait, self.increments.popleft())
        return True

    def _consume(self, lane: Lane, wait: int, increment: Increment) -> None:
        lane.clock = np.maximum(lane.clock, increment.clock)
        self.taken += 1
        if self._seen.causes is not None:
            self._seen.causes[wait] = increment.sets


class SharedCounter(CounterState):
    """A counter that several pipes wait on. Its own clock component counts the waits that are known to have run."""

    def __init__(self, counter: Counter, group: Group, seen: Observations, wake: Callable[[Lane], None]) -> None:
        super().__init__(counter, group, seen, wake)
        self._slot = group.slots[counter]
        waits = group.wiring.uses(counter)
        pipes = group.wiring.trace.pipe[waits]
        self.waits_by_slot: dict[int, list[int]] = {
            group.slots[counter.core, pipe]: waits[pipes == pipe.value].tolist()
            for pipe in sorted(group.wait_pipes[counter])
        }
        self.left = {slot: len(waits) for slot, waits in self.waits_by_slot.items()}

    def knows(self, clock: Clock, waits: int) -> bool:
        return clock.item(self._slot) >= waits

    def _consume(self, lane: Lane, wait: int, increment: Increment) -> None:
        super()._consume(lane, wait, increment)
        self.left[lane.slot] -= 1


class ChosenOrder(SharedCounter):
    """Its waits run in an order that the walk's driver chooses. Each order stands for real schedules."""

    def __init__(self, counter: Counter, group: Group, seen: Observations, wake: Callable[[Lane], None]) -> None:
        super().__init__(counter, group, seen, wake)
        self.parked: dict[int, Lane] = {}
        self.passed_over: set[int] = set()
        """Parked lanes that are not to win next."""
        self._winner: Lane | None = None
        self._previous: tuple[Clock, int] | None = None

    def choose(self, lane: Lane) -> None:
        self._winner = lane
        self.passed_over.clear()
        self._wake(lane)

    def take(self, lane: Lane, wait: int) -> bool:
        if lane is not self._winner:
            self.parked[lane.slot] = lane
            return False
        self.check_forced(lane, wait)
        if self._previous:
            lane.clock = np.maximum(lane.clock, self._previous[0])
        self._consume(lane, wait, self.increments.popleft())
        lane.clock[self._slot] = self.taken
        self._winner, self._previous = None, (lane.clock, wait)
        del self.parked[lane.slot]
        self._seen.winners.append(wait)
        return True

    def check_forced(self, lane: Lane, wait: int) -> None:
        """Notes whether this wait could have come before the last winner."""
        if self._previous and not self.knows(lane.clock, self.taken):
            self._seen.contested = True
            if self.counter.bank:
                self._seen.conflicts.setdefault((self.counter, "waits"), Conflict("pipes", wait, self._previous[1]))


class BoundedOrder(SharedCounter):
    """Each wait takes the increment of a given rank, or else the earliest that it could have in any schedule."""

    ranks: dict[int, int] | None = None

    def __init__(self, counter: Counter, group: Group, seen: Observations, wake: Callable[[Lane], None]) -> None:
        super().__init__(counter, group, seen, wake)
        self.preceded: dict[int, list[int]] = {slot: [] for slot in self.left}
        """For each lane, how many of its waits were known to have run at each wait."""

    def knows(self, clock: Clock, waits: int) -> bool:
        return max(clock.item(self._slot), sum(self._known(clock).values())) >= waits

    def take(self, lane: Lane, wait: int) -> bool:
        known = self._known(lane.clock) | {lane.slot: bisect_left(self.waits_by_slot[lane.slot], wait)}
        rank = self.ranks[wait] if self.ranks else 1 + max(lane.clock.item(self._slot), sum(known.values()))
        if rank > self.count:
            self.waiting.append(lane)
            return False
        self._consume(lane, wait, self.increments[rank - 1])
        lane.clock[self._slot] = max(rank, lane.clock.item(self._slot))
        for slot, count in known.items():
            self.preceded[slot].append(count)
        return True

    def latest_ranks(self) -> dict[int, int]:
        """After a walk at the earliest ranks: each wait's rank if it lost to all but those that must follow it."""
        ranks = {}
        for slot, waits in self.waits_by_slot.items():
            known = sorted(self.preceded[slot])
            for earlier, wait in enumerate(waits):
                ranks[wait] = len(self.waits) - (len(known) - bisect_left(known, earlier + 1))
        return ranks

    def _known(self, clock: Clock) -> dict[int, int]:
        return {slot: bisect_left(waits, clock.item(slot)) for slot, waits in self.waits_by_slot.items()}


class Round:
    """One route's rounds (H16)."""

    def __init__(self, route: Route, senders: int, slot: int | None, counters: list[CounterState]) -> None:
        self.route, self.slot = route, slot
        self.senders: list[SenderState] = []
        self.missing = senders
        self._counters = counters
        self._done = 0

    def complete(self) -> None:
        sets = []
        clock: Clock | None = None
        for sender in self.senders:
            signal, slot, number = sender.pending.popleft()
            sets.append(number)
            self.missing += not sender.pending
            if sender.feed is not None:
                signal, number = sender.feed.take(), -1
            clock = signal.copy() if clock is None else np.maximum(clock, signal, out=clock)
            if clock.item(slot) <= number:
                clock[slot] = number + 1
        assert clock is not None
        self._done += 1
        if self.slot is not None:
            clock[self.slot] = self._done
        increment = Increment(clock, sets)
        for counter in self._counters:
            counter.add(self.route, increment)


class SenderState:
    """One core's sets on one route."""

    def __init__(self, sender: Sender, rounds: Round, seen: Observations, modes: dict[int, "SenderState"] | None):
        self.pending: deque[tuple[Clock, int, int]] = deque()
        self.feed: Feed | None = None
        self._sender, self._rounds, self._seen, self._modes = sender, rounds, seen, modes
        self._count = 0
        self._last = self._last_slot = -1
        rounds.senders.append(self)

    def send(self, lane: Lane, number: int) -> None:
        rounds, clock = self._rounds, lane.clock
        self._count += 1
        if rounds.slot is not None:
            self._check_rounds(clock, number, rounds.slot)
        if self.feed is not None:
            if rounds.route.mode == 4 and self._last_slot != lane.slot and clock.item(self._last_slot) <= self._last:
                self._seen.conflicts.setdefault(self._sender, Conflict("pipes", number, self._last))
            self.feed.put(lane.pipe, stamped(clock, lane.slot, number + 1))
        self._last, self._last_slot = number, lane.slot
        self.pending.append((clock, lane.slot, number))
        if len(self.pending) == 1:
            rounds.missing -= 1
            if not rounds.missing:
                rounds.complete()

    def _check_rounds(self, clock: Clock, number: int, slot: int) -> None:
        if self._count - clock.item(slot) > COUNTER_LIMIT and len(self._rounds.senders) > 1:
            self._seen.conflicts.setdefault((self._sender, "pending"), Conflict("pending", number))
        if self._modes is not None:
            flag = self._rounds.route.flag
            earlier = self._modes.get(flag, self)
            if earlier is not self and clock.item(earlier._rounds.slot or 0) < earlier._count:
                self._seen.conflicts.setdefault(self._sender, Conflict("modes", number, earlier._last))
            self._modes[flag] = self


class CrossCore:
    """All the cross-core state of one walk."""

    def __init__(self, group: Group, seen: Observations, wake: Callable[[Lane], None], shared: type[SharedCounter]):
        wiring = group.wiring
        fed: dict[Counter, dict[Route, int]] = {counter: {} for counter in group.wait_pipes}
        for (launch, route), counters in group.routes.items():
            count = wiring.rounds(launch, route)
            for counter in counters if count else ():
                fed.setdefault(counter, {})[route] = count
        self.counters: dict[Counter, CounterState] = {}
        for counter, routes in fed.items():
            state = self.counters[counter] = (shared if counter in group.slots else CounterState)(
                counter, group, seen, wake
            )
            if len(routes) > 1:
                state.feed = group.feed(counter, routes)  # type: ignore[arg-type]
        rounds = {
            (launch, route): Round(
                route,
                route.sender_count(wiring.trace.launches[launch].blocks),
                group.slots.get((launch, route)),
                [self.counters[counter] for counter in counters if counter in fed],
            )
            for (launch, route), counters in group.routes.items()
        }
        self.senders: dict[Sender, SenderState] = {}
        modes: dict[Core, dict[int, SenderState]] = {}
        for sender, pipes in group.set_pipes.items():
            last_modes = modes.setdefault(sender.core, {}) if sender in group.reused else None
            self.senders[sender] = SenderState(
                sender, rounds[sender.core.launch.number, sender.route], seen, last_modes
            )
            if len(pipes) > 1:
                used = wiring.trace.pipe[wiring.uses(sender)]
                sizes = {Pipe(pipe): int((used == pipe.value).sum()) for pipe in sorted(pipes)}
                self.senders[sender].feed = group.feed(sender, sizes)  # type: ignore[arg-type]
