"""Runs a group's instructions again, on clocks in place of data, to find what is ordered in every schedule.

The order comes from the rules alone, never from the order that the real run took.
"""

from array import array
from collections import Counter as Tally
from collections import deque
from collections.abc import Callable, Hashable
from itertools import groupby
from typing import Any, Protocol

import numpy as np

from ascdist.analysis.counters import ChosenOrder, CounterState, CrossCore, Observations, SenderState, SharedCounter
from ascdist.analysis.feeds import Clock, stamped
from ascdist.analysis.lanes import Group, Handler, Lane, Move, ScalarLane
from ascdist.analysis.links import Link, Links
from ascdist.analysis.trace import NEVER, Core
from ascdist.analysis.wiring import Counter, Event, Sender, Wire
from ascdist.hardware.pipes import QUEUE_DEPTH, SERVED_PIPES, Pipe
from ascdist.record import UNIT_EMPTY, Action, Step, Use

_maximum = np.maximum


class MemoryObserver(Protocol):
    def begin(self, walk: "Walk") -> None: ...

    def visit(self, lane: Lane, _state: None, number: int) -> bool:
        """Sees work start, with `lane.clock`. It always returns True."""


class _Flag:
    __slots__ = ("signals", "waiting")

    def __init__(self) -> None:
        self.signals: deque[tuple[Clock, int, int]] = deque()
        self.waiting: Lane | None = None


class _Channel:
    """A mutex or the unit flag: each release vouches for those with lower tickets too."""

    def __init__(self, clock: Clock, wanted: Tally[int]) -> None:
        self.clock, self.wanted = clock, wanted
        self.count = 0
        self.early: dict[int, tuple[Clock, int]] = {}
        self.kept: dict[int, tuple[Clock, int]] = {}
        self.waiting: list[Lane] = []


class _Hub:
    def __init__(self, link: Link) -> None:
        self.missing = len(link.sources)
        self.clock: Clock | None = None
        self.waiting: list[Lane] = []


class Walk:
    def __init__(
        self,
        group: Group,
        links: Links,
        memory: MemoryObserver | None = None,
        *,
        shared: type[SharedCounter] = ChosenOrder,
        trace_causes: bool = False,
    ) -> None:
        self.group, self.trace = group, group.wiring.trace
        self.seen = Observations(group, links, causes={} if trace_causes else None)
        self.order = array("i")
        self.too_deep: int | None = None
        """An instruction that had to wait behind a full queue before anything could move."""
        self.unordered_slots: list[int] = []
        self.depth = QUEUE_DEPTH
        self._ready: deque[Lane] = deque()
        self._links, self._memory = links, memory
        self._hubs: dict[Link, _Hub] = {}
        self._tied: set[int] = set()
        self._state: dict[Hashable, Any] = {}
        self._start: Clock = np.zeros(len(group.slots), np.int32)
        self.cross = CrossCore(group, self.seen, self._ready.append, shared)
        self.scalars = [self._prepare(core) for core in group.cores]
        self._unstarted: list[list[ScalarLane]] = []
        """Where launches signal each other: the cores of each launch or transfer that has yet to begin."""
        self._started: list[list[ScalarLane]] = []
        if links.across_launches:
            self._unstarted = [list(same) for _, same in groupby(self.scalars, lambda scalar: id(scalar.core.host))]
        else:
            self._ready.extend(self.scalars)
        if memory:
            memory.begin(self)

    def run(self, choose: Callable[[], bool] | None = None) -> "Walk":
        """Whenever nothing can move, `choose` may let one competing wait win."""
        ready = self._ready
        while True:
            while ready:
                self._advance(ready.popleft())
            if not (self._start_launches() or (choose and choose()) or self._deepen_queues() or self._break_ties()):
                return self

    @property
    def is_finished(self) -> bool:
        return len(self.order) == self.group.size

    @property
    def blocked(self) -> list[Lane]:
        return [lane for scalar in self.scalars for lane in scalar.lanes.values() if lane.queue]

    def _advance(self, lane: Lane) -> None:
        queue, scalar, done = lane.queue, lane.scalar, self.order.append
        while queue:
            number, issued, (handler, _, state) = queue[0]
            if lane.seen is not issued:
                lane.seen, lane.clock = issued, _maximum(lane.clock, issued)
            if number >= lane.limit or not handler(lane, state, number):
                break
            queue.popleft()
            done(number)
            if lane is scalar:
                scalar.last, scalar.issued = number, None
        if lane is scalar:
            if not queue:
                self._issue(scalar)
        elif scalar.waits_for_pipes:
            scalar.waits_for_pipes = False
            self._ready.append(scalar)

    def _issue(self, scalar: ScalarLane) -> None:
        core, moves, done = scalar.core, scalar.moves, self.order.append
        issued, number = scalar.issued, scalar.next
        for code in memoryview(core.record.packed_program).cast("i")[number - core.first :]:
            move = handler, lane, state = moves[code]
            if lane is scalar:
                if number >= lane.limit or not handler(lane, state, number):
                    lane.seen = lane.clock
                    lane.queue.append((number, lane.clock, move))
                    number += 1
                    break
                done(number)
                scalar.last, issued = number, None
            else:
                if issued is None:
                    issued = stamped(scalar.clock, scalar.slot, scalar.last + 1)
                if lane.queue:
                    if len(lane.queue) >= self.depth:
                        scalar.waits_for_pipes = True
                        break
                    lane.queue.append((number, issued, move))
                else:
                    if lane.seen is not issued:
                        lane.seen, lane.clock = issued, _maximum(lane.clock, issued)
                    if number < lane.limit and handler(lane, state, number):
                        done(number)
                    else:
                        lane.queue.append((number, issued, move))
            number += 1
        scalar.issued, scalar.next = issued, number

    def _start_launches(self) -> bool:
        """Starts each launch that follows only launches that have ended, knowing all that they did and knew."""
        for scalars in self._unstarted[:]:
            host = scalars[0].core.host
            if any(host.follows(other[0].core.host) for other in self._unstarted):
                continue
            last = {other[0].core.host.stream: other for other in self._started if host.follows(other[0].core.host)}
            before = [lane for other in last.values() for scalar in other for lane in scalar.lanes.values()]
            if any(lane.queue or lane.scalar.next < lane.core.end for lane in before):
                continue
            clock = self._start
            for lane in before:
                clock = _maximum(clock, stamped(lane.clock, lane.slot, lane.core.end))
            for scalar in scalars:
                scalar.clock = scalar.issued = clock
            self._unstarted.remove(scalars)
            self._started.append(scalars)
            self._ready.extend(scalars)
            return True
        return False

    def _deepen_queues(self) -> bool:
        """The model's queues have no end; a walk keeps to the hardware's depth until that is what stops it."""
        stalled = [s for s in self.scalars if not s.queue and s.core.first < s.next < s.core.end]
        if stalled:
            self.too_deep, self.depth = stalled[0].next, NEVER
            self._ready.extend(stalled)
        return bool(stalled)

    def _prepare(self, core: Core) -> ScalarLane:
        slots = self.group.slots
        scalar = ScalarLane(core, slots[core, Pipe.S], self._start)
        for step, wire in zip(core.record.steps, self.group.wiring.wires[core.number], strict=True):
            pipe = step.op.pipe
            if pipe not in scalar.lanes:
                scalar.lanes[pipe] = Lane(core, pipe, slots[core, pipe], self._start, scalar)
            handler, state = self._handler(core, step, wire)
            if self._links.steps and step in self._links.steps:
                handler, state = self._linked, (handler, state)
            move: Move = handler, scalar.lanes[pipe], state
            scalar.moves.append(move)
        return scalar

    def _handler(self, core: Core, step: Step, wire: Wire | None) -> tuple[Handler, Any]:
        action = step.op.action
        if type(wire) is Event:
            flag = self._state.get(wire) or self._state.setdefault(wire, _Flag())
            return (self._set if action is Action.SET else self._wait), flag
        if type(wire) is Sender:
            return _arrive, self.cross.senders[wire]
        if type(wire) is Counter:
            return _cross_wait, self.cross.counters[wire]
        if action in (Action.RELEASE, Action.ACQUIRE):
            channel = self._channel(core, step.op.flag)
            if action is Action.ACQUIRE:
                return self._acquire, channel
            # Fixpipe hands L0C back before its own write has landed, so that signal has a component of its own.
            return self._release, (
                channel,
                self.group.slots[core, UNIT_EMPTY if step.op.flag == UNIT_EMPTY else step.op.pipe],
            )
        if action is Action.BARRIER:
            return _barrier, None
        if action is Action.DRAIN:
            return _drain, None
        return (self._memory.visit if self._memory and step.op.accesses else _nothing), None

    def _channel(self, core: Core, number: int) -> _Channel:
        if (core, "channels") not in self._state:
            acquires = np.array(
                [step.op.flag if step.op.action is Action.ACQUIRE else -1 for step in core.record.steps]
            )
            channels, tickets = acquires[core.record.program], self.trace.ticket[core.first : core.end]
            wanted: dict[int, Tally[int]] = {}
            for channel, ticket in zip(channels[channels >= 0].tolist(), tickets[channels >= 0].tolist(), strict=True):
                wanted.setdefault(channel, Tally())[ticket] += 1
            self._state[core, "channels"] = {channel: _Channel(self._start, tally) for channel, tally in wanted.items()}
        known: dict[int, _Channel] = self._state[core, "channels"]
        return known.setdefault(number, _Channel(self._start, Tally()))

    def _set(self, lane: Lane, flag: _Flag, number: int) -> bool:
        flag.signals.append((lane.clock, lane.slot, number))
        if flag.waiting is not None:
            self._ready.append(flag.waiting)
            flag.waiting = None
        return True

    def _wait(self, lane: Lane, flag: _Flag, number: int) -> bool:
        if not flag.signals:
            flag.waiting = lane
            return False
        signal, slot, source = flag.signals.popleft()
        clock = lane.clock = _maximum(lane.clock, signal)
        if clock.item(slot) <= source:
            clock[slot] = source + 1
        if self.seen.causes is not None:
            self.seen.causes[number] = [source]
        return True

    def _release(self, lane: Lane, state: tuple[_Channel, int], number: int) -> bool:
        channel, slot = state
        channel.early[self.trace.ticket.item(number)] = stamped(lane.clock, slot, number + 1), number
        while released := channel.early.pop(channel.count + 1, None):
            channel.count += 1
            channel.clock = _maximum(channel.clock, released[0])
            if channel.count in channel.wanted:
                channel.kept[channel.count] = channel.clock, released[1]
                self._ready.extend(channel.waiting)
                channel.waiting.clear()
        return True

    def _acquire(self, lane: Lane, channel: _Channel, number: int) -> bool:
        ticket = self.trace.ticket.item(number)
        if ticket > channel.count:
            channel.waiting.append(lane)
            return False
        if ticket:
            clock, source = channel.kept[ticket]
            lane.clock = _maximum(lane.clock, clock)
            channel.wanted[ticket] -= 1
            if not channel.wanted[ticket]:
                del channel.kept[ticket], channel.wanted[ticket]
            if self.seen.causes is not None:
                self.seen.causes[number] = [source]
        return True

    def _linked(self, lane: Lane, inner: tuple[Handler, Any], number: int) -> bool:
        """An instruction that may signal through GM, or wait for one that does."""
        links = self._links
        if (link := links.needs.get(number)) is not None:
            hub = self._hub(link)
            if hub.missing or hub.clock is None:
                hub.waiting.append(lane)
                return False
            self._check_slot_order(lane, number)
            lane.clock = _maximum(lane.clock, hub.clock)
            if self.seen.causes is not None:
                self.seen.causes[number] = list(link.sources)
        else:
            self._check_slot_order(lane, number)
        if number not in self._tied:
            self._signal(lane, inner, number)
        return True

    def _break_ties(self) -> bool:
        """Scalar atomics that overlapped in the run each seem to follow the other, so both signal before they wait."""
        tied = len(self._tied)
        for lane in [lane for hub in self._hubs.values() if hub.missing for lane in hub.waiting]:
            number, _, (_, _, inner) = lane.queue[0]
            op = self.trace.step(number).op
            if op.action is Action.WORK and op.accesses[0].use is Use.ATOMIC and number not in self._tied:
                self._tied.add(number)
                self._signal(lane, inner, number)
        return len(self._tied) > tied

    def _signal(self, lane: Lane, inner: tuple[Handler, Any], number: int) -> None:
        inner[0](lane, inner[1], number)
        for link in self._links.feeds.get(number, ()):
            # A copy vouches for itself and for what was complete before it began; S runs one thing at a time.
            slot = lane.slot if lane.pipe is Pipe.S else self.group.slots[lane.core, self.trace.step(number)]
            clock = stamped(lane.clock, slot, number + 1)
            hub = self._hub(link)
            hub.clock = clock if hub.clock is None else _maximum(hub.clock, clock)
            hub.missing -= 1
            if not hub.missing:
                self._ready.extend(hub.waiting)

    def _hub(self, link: Link) -> _Hub:
        return self._hubs.get(link) or self._hubs.setdefault(link, _Hub(link))

    def _check_slot_order(self, lane: Lane, number: int) -> None:
        if (earlier := self._links.must_follow.get(number)) is not None:
            core = self.trace.core(earlier)
            slot = self.group.slots.get((core, Pipe.S))
            if core is not lane.core and (slot is None or lane.clock.item(slot) <= earlier):
                self.unordered_slots.append(number)


def _arrive(lane: Lane, sender: SenderState, number: int) -> bool:
    sender.send(lane, number)
    return True


def _cross_wait(lane: Lane, counter: CounterState, number: int) -> bool:
    return counter.take(lane, number)


def _barrier(lane: Lane, _state: None, number: int) -> bool:
    lane.clock = stamped(lane.clock, lane.slot, number)
    return True


def _drain(lane: Lane, _state: None, number: int) -> bool:
    scalar = lane.scalar
    pipes = [pipe for pipe in scalar.lanes.values() if pipe is not scalar and pipe.pipe not in SERVED_PIPES]
    if any(pipe.queue for pipe in pipes):
        scalar.waits_for_pipes = True
        return False
    for pipe in pipes:
        if pipe.seen is not pipe.drained_at:
            pipe.drained_at = pipe.seen
            scalar.clock = _maximum(scalar.clock, pipe.clock)
            scalar.clock[pipe.slot] = number
    return True


def _nothing(_lane: Lane, _state: None, _number: int) -> bool:
    return True
