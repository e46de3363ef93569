"""One core's pipe queues, with the flags and counters that order them."""

from collections import defaultdict, deque
from collections.abc import Callable
from functools import partial
from typing import Any

from ascdist.errors import KernelFault
from ascdist.findings import Kind
from ascdist.hardware.flags import COUNTER_LIMIT, bank_of
from ascdist.hardware.pipes import OVERLAP_WINDOW, SERVED_PIPES, Arch, Pipe, Role, pipes_of
from ascdist.isa.instruction import Instruction
from ascdist.machine.memory import CoreMemory
from ascdist.machine.recorder import Recorder
from ascdist.machine.timing import Pause, Pauses, Plan
from ascdist.record import Action, Step, keeps_order

Addresses = tuple[int, ...]
Scalars = tuple[Any, ...]
Entry = tuple["BoundStep", Addresses, Scalars, int, Plan | None]
"""A queued instruction: its step, addresses, scalars, index in the program, and plan."""


class Pending:
    """Something that has left a queue but is not over: held work, or a signal that must follow it."""

    __slots__ = ("done", "index", "position", "signal", "step")

    def __init__(self, step: Step, index: int, position: int, signal: Callable[[], None] | None = None) -> None:
        self.step, self.index, self.position, self.signal = step, index, position, signal
        self.done = signal is not None


class Lane:
    __slots__ = ("in_flight", "paused", "position", "queue", "ready_at")

    def __init__(self) -> None:
        self.queue: deque[Entry] = deque()
        self.in_flight: deque[Pending] = deque()
        self.paused = False
        self.position = 0
        """Entries that have left the queue. Exact only under a timing, which is when anything is in flight."""
        self.ready_at = 0
        """When the head became ready, if it was then held."""


class Counter:
    """An in-core flag, a cross-core counter or a ticket channel."""

    __slots__ = ("early", "value", "waiters")

    def __init__(self) -> None:
        self.value = 0
        self.waiters: list[Lane] = []
        self.early: set[int] = set()
        """Tickets that were released before a lower one."""


class BoundStep:
    """A step, tied to one core's lane, counter and memory."""

    __slots__ = ("code", "counter", "lane", "logged", "on_scalar", "operation", "start", "step", "ticketed")

    def __init__(self, pipes: "Pipes", instruction: Instruction, step: Step, code: int) -> None:
        op = step.op
        self.step, self.code = step, code
        self.lane = pipes.lanes[op.pipe]
        self.on_scalar = op.pipe is Pipe.S
        self.ticketed = op.action in (Action.RELEASE, Action.ACQUIRE)
        self.operation: Any = pipes.memory.prepare(instruction) if instruction.views else None
        self.logged = self.operation is not None and (self.operation.shared or pipes.timed)
        self.counter = pipes.counter_of(step)
        self.start: Callable[[Pipes, BoundStep, Addresses, Scalars, int], bool] = _STARTERS[op.action]
        """Runs the instruction if it can, and says whether it has left the queue."""


class PipeFailure(Exception):
    """An effect failed. It carries its step, since the scalar unit has moved on."""

    def __init__(self, step: Step, fault: KernelFault) -> None:
        self.step, self.fault = step, fault


class Pipes:
    def __init__(
        self,
        arch: Arch,
        role: Role,
        auto_sync: bool,
        memory: CoreMemory,
        recorder: Recorder,
        pauses: Pauses,
        stamp: Callable[[], int],
        timed: bool,
    ) -> None:
        self.lanes = {pipe: Lane() for pipe in pipes_of(arch, role)}
        self.scalar = self.lanes[Pipe.S]
        self._own = [lane for lane in self.lanes.values() if lane is not self.scalar]
        if role is not Role.AIC:
            self.lanes |= {pipe: Lane() for pipe in SERVED_PIPES}
        self.memory, self.timed = memory, timed
        self.ready: deque[Lane] = deque()
        self.arrives: list[tuple[int, int]] = []
        self.overflows: set[tuple[int, int]] = set()
        self.result: Any = None
        """What the last work returned; the scalar unit reads it after its own."""
        self._keeps_order = partial(keeps_order, arch, auto_sync)
        self._log, self._pauses, self._stamp = recorder.log, pauses, stamp
        self._counters: defaultdict[tuple[int, ...], Counter] = defaultdict(Counter)
        self._travelling: defaultdict[tuple[int, int, int], deque[Pending]] = defaultdict(deque)

    def counter_of(self, step: Step) -> Counter:
        op = step.op
        match op.action:
            case Action.SET:
                return self._counters[op.pipe, op.peer, op.flag]
            case Action.WAIT:
                return self._counters[op.peer, op.pipe, op.flag]
            case Action.CROSS_WAIT:
                return self._counters[bank_of(op.mode), op.flag]
            case _:
                return self._counters[op.flag,]

    def increment(self, bank: int, flag: int) -> None:
        counter = self._counters[bank, flag]
        self._raise(counter)
        if counter.value > COUNTER_LIMIT:
            self.overflows.add((bank, flag))

    def advance(self) -> None:
        """Runs every pipe as far as it can go."""
        ready, scalar = self.ready, self.scalar
        while ready:
            lane = ready.popleft()
            queue = lane.queue
            while queue and not lane.paused:
                bound, addresses, scalars, index, plan = queue[0]
                if plan is None:
                    if not bound.start(self, bound, addresses, scalars, index):
                        break
                elif not self._start_planned(lane, plan):
                    break
                queue.popleft()
                lane.position += 1
            if not queue and lane is not scalar and scalar.queue and scalar.queue[0][0].start is Pipes._drain:
                ready.append(scalar)

    @property
    def backlog(self) -> int:
        return sum(len(lane.queue) for lane in self.lanes.values())

    @property
    def is_drained(self) -> bool:
        return not any(lane.queue or lane.in_flight for lane in self.lanes.values() if lane is not self.scalar)

    @property
    def polled_slot(self) -> int | None:
        """The software sync wait at which the scalar unit stands."""
        queue = self.scalar.queue
        return queue[0][3] if queue and queue[0][0].start is Pipes._slot_wait and not self.scalar.paused else None

    def freeze(self) -> None:
        """From now on instructions are only queued."""
        for lane in self.lanes.values():
            lane.paused = True
            lane.queue.append(self.scalar.queue[0])

    def stops(self) -> dict[int, int]:
        return {
            pipe: lane.in_flight[0].index if lane.in_flight else lane.queue[0][3]
            for pipe, lane in self.lanes.items()
            if lane.queue or lane.in_flight
        }

    def _work(self, bound: BoundStep, addresses: Addresses, scalars: Scalars, index: int) -> bool:
        lane = bound.lane
        if lane.in_flight and self._must_wait(lane, bound.step):
            return False
        self._apply(bound, addresses, scalars, index, lane.ready_at)
        lane.ready_at = 0
        return True

    def _apply(self, bound: BoundStep, addresses: Addresses, scalars: Scalars, index: int, ready_at: int) -> None:
        try:
            if bound.logged:
                began = self._stamp()
                result = self.memory.run(bound.operation, addresses, scalars, index)
                self._log.extend((index, ready_at or began, began, self._stamp(), self.memory.checksum))
            else:
                result = self.memory.run(bound.operation, addresses, scalars, index)
        except KernelFault as fault:
            raise PipeFailure(bound.step, fault) from None
        except Exception as error:
            message = f"`{bound.step.op.name}` failed: {type(error).__name__}: {error}"
            raise PipeFailure(bound.step, KernelFault(Kind.KERNEL_ERROR, message)) from None
        if bound.on_scalar:
            self.result = result

    def _must_wait(self, lane: Lane, step: Step) -> bool:
        return any(
            not earlier.done
            and (lane.position - earlier.position > OVERLAP_WINDOW or self._keeps_order(earlier.step, step))
            for earlier in lane.in_flight
        )

    def _set(self, bound: BoundStep, _addresses: Addresses, _scalars: Scalars, index: int) -> bool:
        if bound.lane.in_flight:
            return self._after_earlier_work(bound, index, partial(self._raise, bound.counter))
        self._raise(bound.counter)
        return True

    def _raise(self, counter: Counter) -> None:
        counter.value += 1
        if counter.waiters:
            self.ready.extend(counter.waiters)
            counter.waiters.clear()

    def _wait(self, bound: BoundStep, _addresses: Addresses, _scalars: Scalars, _index: int) -> bool:
        counter = bound.counter
        if counter.value:
            counter.value -= 1
            return True
        counter.waiters.append(bound.lane)
        return False

    def _arrive(
        self, bound: BoundStep, _addresses: Addresses, _scalars: Scalars, index: int, pause: Pause | None = None
    ) -> bool:
        if pause is None and not bound.lane.in_flight and not any(self._travelling.values()):
            self.arrives.append((bound.step.op.mode, bound.step.op.flag))
            return True
        return self._after_earlier_work(bound, index, partial(self._travel, bound.step, index, pause))

    def _travel(self, step: Step, index: int, pause: Pause | None) -> None:
        """Sets of one ID from one pipe stay in order; any others may pass each other (R8)."""
        op = step.op
        convoy = self._travelling[op.pipe, op.mode, op.flag]
        signal = Pending(step, index, 0, partial(self.arrives.append, (op.mode, op.flag)))
        convoy.append(signal)
        signal.done = False
        if pause is None:
            _finish(convoy, signal)
        else:
            self._pauses.add(pause, partial(_finish, convoy, signal))

    def _release(self, bound: BoundStep, _addresses: Addresses, scalars: Scalars, index: int) -> bool:
        return self._after_earlier_work(bound, index, partial(self._redeem, bound.counter, scalars[0]))

    def _redeem(self, channel: Counter, ticket: int) -> None:
        channel.early.add(ticket)
        while channel.value + 1 in channel.early:
            channel.early.remove(channel.value + 1)
            self._raise(channel)

    def _acquire(self, bound: BoundStep, _addresses: Addresses, scalars: Scalars, _index: int) -> bool:
        if bound.counter.value >= scalars[0]:
            return True
        bound.counter.waiters.append(bound.lane)
        return False

    def _barrier(self, bound: BoundStep, _addresses: Addresses, _scalars: Scalars, _index: int) -> bool:
        return not bound.lane.in_flight

    def _drain(self, _bound: BoundStep, _addresses: Addresses, _scalars: Scalars, _index: int) -> bool:
        return not any(lane.queue or lane.in_flight for lane in self._own)

    def _clean(self, _bound: BoundStep, addresses: Addresses, _scalars: Scalars, index: int) -> bool:
        began = self._stamp()
        self.memory.clean(addresses[0] if addresses else None)
        return self._logged(index, began)

    def _slot_post(self, bound: BoundStep, addresses: Addresses, _scalars: Scalars, index: int) -> bool:
        began = self._stamp()
        self.memory.write_slot(bound.operation, *addresses)
        return self._logged(index, began)

    def _slot_wait(self, bound: BoundStep, addresses: Addresses, _scalars: Scalars, index: int) -> bool:
        address, value = addresses
        participants = bound.step.op.flag
        total = self.memory.sum_slots(bound.operation, address)
        if total < participants * value if participants else total != value:
            return False
        return self._logged(index, self._stamp())

    def _logged(self, index: int, began: int) -> bool:
        self._log.extend((index, began, began, self._stamp(), 0))
        return True

    def _nothing(self, _bound: BoundStep, _addresses: Addresses, _scalars: Scalars, _index: int) -> bool:
        return True

    def _after_earlier_work(self, bound: BoundStep, index: int, signal: Callable[[], None]) -> bool:
        lane = bound.lane
        if lane.in_flight:
            lane.in_flight.append(Pending(bound.step, index, lane.position, signal))
        else:
            signal()
        return True

    def _start_planned(self, lane: Lane, plan: Plan) -> bool:
        bound, addresses, scalars, index, _ = lane.queue[0]
        action = bound.step.op.action
        if action is Action.WORK and lane.in_flight and self._must_wait(lane, bound.step):
            return False
        if plan.start is not None:
            lane.queue[0] = bound, addresses, scalars, index, plan._replace(start=None)
            lane.paused, lane.ready_at = True, self._stamp() if action is Action.WORK else 0
            self._pauses.add(plan.start, partial(self._resume, lane))
            return False
        if action is Action.ARRIVE:
            return self._arrive(bound, addresses, scalars, index, plan.arrive)
        if action is not Action.WORK or plan.complete is None:
            return bound.start(self, bound, addresses, scalars, index)
        work = Pending(bound.step, index, lane.position)
        lane.in_flight.append(work)
        apply = partial(self._apply, bound, addresses, scalars, index, lane.ready_at or self._stamp())
        lane.ready_at = 0
        self._pauses.add(plan.complete, partial(self._complete, lane, work, apply))
        return True

    def _resume(self, lane: Lane) -> None:
        lane.paused = False
        self.ready.append(lane)

    def _complete(self, lane: Lane, work: Pending, apply: Callable[[], None]) -> None:
        apply()
        _finish(lane.in_flight, work)
        self.ready.append(lane)


def _finish(line: deque[Pending], item: Pending) -> None:
    item.done = True
    while line and line[0].done:
        if signal := line.popleft().signal:
            signal()


_STARTERS: dict[Action, Callable[[Pipes, BoundStep, Addresses, Scalars, int], bool]] = {
    Action.WORK: Pipes._work,
    Action.SET: Pipes._set,
    Action.WAIT: Pipes._wait,
    Action.ARRIVE: Pipes._arrive,
    Action.CROSS_WAIT: Pipes._wait,
    Action.BARRIER: Pipes._barrier,
    Action.DRAIN: Pipes._drain,
    Action.RELEASE: Pipes._release,
    Action.ACQUIRE: Pipes._acquire,
    Action.CLEAN: Pipes._clean,
    Action.SLOT_POST: Pipes._slot_post,
    Action.SLOT_WAIT: Pipes._slot_wait,
    Action.DROPPED: Pipes._nothing,
}
