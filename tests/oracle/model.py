"""The hardware's rules as steps that can be taken one at a time.

A set of steps is an integer with one bit a step. The steps taken so far are the whole state of the cores.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import combinations

from tests.oracle.expansion import Fault, expand
from tests.oracle.protocol import (
    GLOBAL_SPACES,
    INBOXES,
    Arrive,
    Await,
    Barrier,
    Core,
    Lock,
    Move,
    Place,
    SetEvent,
    Unlock,
    WaitEvent,
)

HAZARD_WINDOW = 16


@dataclass(eq=False)
class Round:
    """One set from each sender adds one to each receiver (H15, H16)."""

    sets: dict[Core, int]

    def completed(self, taken):
        return min((taken & sets).bit_count() for sets in self.sets.values())

    def is_half_finished(self, taken):
        return len({(taken & sets).bit_count() for sets in self.sets.values()}) > 1


@dataclass(eq=False)
class Counter:
    cross_core: bool
    feeds: list[Round] = field(default_factory=list)
    waits: int = 0
    waiting_pipes: set[str] = field(default_factory=set)

    def increments(self, taken):
        return sum(feed.completed(taken) for feed in self.feeds)

    def value(self, taken):
        return self.increments(taken) - (taken & self.waits).bit_count()


@dataclass(eq=False)
class Step:
    bit: int
    needs: int
    consumes: Counter | None = None
    feeds: list[Counter] = field(default_factory=list)
    starts: "Access | None" = None
    fault: Fault | None = None
    places: tuple[tuple[str, int], ...] = ()
    """For a dispatch: each block's kind, and the step that ends it."""
    ends_launch: int | None = None


@dataclass(eq=False)
class Access:
    place: Place
    move: Move
    position: int
    """In its pipe's queue."""
    start: int
    completion: int
    rivals: list[tuple["Access", str, str]] = field(default_factory=list)
    """What may not be under way at the same time, with the fault's kind and severity."""

    def rows(self, span):
        launch, core, _ = self.place
        owner = None if span.space in GLOBAL_SPACES else (launch, core.block if span.space in INBOXES else core)
        return {(owner, span.space, row) for row in span.covered}

    def __post_init__(self):
        self.writes = self.rows(self.move.target) if self.move.target else set()
        self.touches = self.writes | self.rows(self.move.source)


class Model:
    def __init__(self, protocol):
        self.protocol = protocol
        self.steps = []
        self.accesses = []
        self.counters = [{} for _ in protocol.launches]
        self.rounds = [{} for _ in protocol.launches]
        stream_ends = defaultdict(int)
        for number, launch in enumerate(protocol.launches):
            stream_ends[launch.stream] = self._add_launch(number, launch, after=stream_ends[launch.stream])
        for first, second in combinations(self.accesses, 2):
            if fault := self._conflict(first, second):
                first.rivals.append((second, *fault))
                second.rivals.append((first, *fault))

    @property
    def everything(self):
        return (1 << len(self.steps)) - 1

    @property
    def all_counters(self):
        return [counter for launch in self.counters for counter in launch.values()]

    @property
    def contested_waits(self):
        return sum(counter.waits for counter in self.all_counters if len(counter.waiting_pipes) > 1)

    @property
    def dispatches(self):
        return sum(step.bit for step in self.steps if step.places)

    def _step(self, needs, **effects):
        self.steps.append(Step(1 << len(self.steps), needs, **effects))
        return self.steps[-1]

    def _add_launch(self, number, launch, after):
        before = self.everything
        kind = {"vector": "aiv", "mix(0,1)": "aiv", "cube": "aic", "mix(1,0)": "aic"}.get(launch.kernel_type, "group")
        dispatch = None
        for block in range(launch.blocks):
            if dispatch is None or not launch.batch_mode:  # H11; blocks start in index order
                dispatch = self._step(dispatch.bit if dispatch else after)
            drained = 0
            for core in launch.programs:
                if core.block == block:
                    drained |= self._add_core(number, core, dispatch.bit)
            dispatch.places += ((kind, self._step(drained).bit),)  # R20
        return self._step(self.everything & ~before, ends_launch=number).bit

    def _add_core(self, number, core, dispatched):
        """Returns the steps after which the core is drained."""
        started = defaultdict(int, S=dispatched)
        work, length, unlocks, last_set = defaultdict(int), defaultdict(int), defaultdict(list), defaultdict(int)

        def enter(pipe, needs=0, **effects):
            """Instructions start in order on their pipe (H41), once S has got past all that holds it (H4)."""
            step = self._step(started[pipe] | started["S"] | work["S"] | needs, **effects)
            started[pipe] |= step.bit
            length[pipe] += 1
            return step

        def signal(pipe, needs=0):
            """Follows its pipe's earlier work, and holds nothing (H14, H33, H46)."""
            return self._step(enter(pipe).bit | work[pipe] | needs)

        def send(op, pipe, name, senders, counters):
            step = signal(pipe, last_set[op])
            last_set[op] = step.bit  # R8: only sets of one ID on one pipe keep their order
            if name not in self.rounds[number]:
                self.rounds[number][name] = Round(dict.fromkeys(senders, 0))
                for counter in counters:
                    counter.feeds.append(self.rounds[number][name])
            self.rounds[number][name].sets[core] |= step.bit
            step.feeds = counters

        def wait(pipe, counter):
            counter.waits |= enter(pipe, consumes=counter).bit
            counter.waiting_pipes.add(pipe)

        def counter_of(owner, bank, flag):
            return self.counters[number].setdefault((owner, bank, flag), Counter(cross_core=bank in ("0-2", "4")))

        def drained():
            return sum(started.values()) | sum(work.values())

        launch = self.protocol.launches[number]
        for index, op in expand(launch, core, self.protocol.chip):
            match op:
                case Move(pipe):
                    start = enter(pipe)
                    completion = self._step(start.bit).bit
                    work[pipe] |= completion
                    start.starts = Access(Place(number, core, index), op, length[pipe], start.bit, completion)
                    self.accesses.append(start.starts)
                case Arrive(pipe, mode, flag):
                    senders, receivers, received_flag = route(list(launch.programs), core, mode, flag)
                    counters = [counter_of(receiver, bank_of(mode), received_flag) for receiver in receivers]
                    send(op, pipe, (mode, flag, senders), senders, counters)
                case Await(pipe, mode, flag):
                    wait("S" if self.protocol.chip == "a2" else pipe, counter_of(core, bank_of(mode), flag))  # H22
                case SetEvent(source, target, flag):
                    send(op, source, (core, op), [core], [counter_of(core, (source, target), flag)])  # H34
                case WaitEvent(source, target, flag):
                    wait(target, counter_of(core, (source, target), flag))
                case Barrier("ALL"):
                    enter("S", drained())
                case Barrier(pipe):
                    enter(pipe, work[pipe])
                case Lock(pipe, mutex, blocking):  # H46; by H47, a pipe's own unlocks do not hold it
                    enter(pipe, sum(bit for bit, owner in unlocks[mutex] if blocking and owner != pipe))
                case Unlock(pipe, mutex, blocking):
                    earlier = 0 if blocking else sum(bit for bit, _ in unlocks[mutex])
                    unlocks[mutex].append((signal(pipe, earlier).bit, pipe))
                case Fault():
                    enter("S", fault=op)
                    if op.fatal:
                        never = 1 << len(self.steps)
                        return self._step(never).bit
        return drained()

    def _conflict(self, first, second):
        """The kind and severity of the fault if both are under way at once."""
        if not (first.writes & second.touches or second.writes & first.touches):
            return None
        if first.move.atomic and first.move.atomic == second.move.atomic:
            return None
        pipe = first.move.pipe
        if first.place[:2] != second.place[:2] or pipe != second.move.pipe:
            return "race", "error"
        old_chip = self.protocol.chip == "a2"  # H42, H43, R15
        ordered = pipe == "S" or (pipe == "V" and (self.protocol.auto_sync or not old_chip))
        if ordered or abs(first.position - second.position) > HAZARD_WINDOW:
            return None
        tolerated = pipe in ("MTE1", "FIX") or (pipe == "M" and not old_chip)
        return "same-pipe-hazard", "warning" if tolerated else "error"


def bank_of(mode):
    """H19, H20."""
    return "4" if mode == 4 else "0-2"


def route(cores, sender, mode, flag):
    """H15: who takes part in this sender's round, who receives it, and on which ID."""
    cube = (Core(sender.block, "aic"),)
    vectors = tuple(core for core in cores if core.block == sender.block and not core.is_cube)
    if mode == 0:
        peers = tuple(core for core in cores if core.is_cube == sender.is_cube)
        return peers, peers, flag
    if mode == 1:
        return vectors, vectors, flag
    if mode == 2:
        return (cube, vectors, flag) if sender.is_cube else (vectors, cube, flag)
    if sender.is_cube:
        return cube, (vectors[flag // 16],), flag % 16
    return (sender,), cube, flag + 16 * vectors.index(sender)
