"""The scheduler module: it owns the rounds, dispatches blocks, and decides from state alone that a run has hung."""

from collections import Counter

from ascdist.findings import Reason
from ascdist.hardware.flags import Route, bank_of, route_of
from ascdist.hardware.pipes import Role, core_name
from ascdist.machine.dispatcher import Dispatcher, Seat
from ascdist.machine.messages import AnyOrder, Arrival, Batch, Increment, LetGo, Outcome, Retry, Start, Status, Stop
from ascdist.machine.timing import Pauses
from ascdist.machine.worker import Surroundings
from ascdist.phrases import fold_cores
from ascdist.record import CoreRecord, Launch

POLL_BUDGET = 100_000
"""Trips that the polling cores share, when nothing else can move, before their loops count as endless."""
LEAST_POLL_BUDGET = 2_000


class _Round:
    """The sets that one route has pending: a round takes one from each sender (H16)."""

    def __init__(self, route: Route, launch: Launch) -> None:
        self.route = route
        self.increment = Increment(launch.number, bank_of(route.mode), route.flag)
        self._senders = route.sender_count(launch.blocks)
        self._pending: Counter[tuple[int, Role]] = Counter()

    def completes(self, sender: tuple[int, Role]) -> bool:
        pending = self._pending
        pending[sender] += 1
        if len(pending) < self._senders:
            return False
        self._pending = Counter({sender: count - 1 for sender, count in pending.items() if count > 1})
        return True


class _Running:
    """A core that has a block."""

    __slots__ = ("block", "launch", "routes", "seat", "sender", "sent", "status")

    def __init__(self, launch: Launch, block: int, role: Role, seat: Seat) -> None:
        self.launch, self.block, self.seat = launch, block, seat
        self.sender = block, role
        self.routes: dict[tuple[int, int], tuple[_Round, Arrival]] = {}
        self.sent = 0
        self.status: Status | None = None


class Scheduler:
    def __init__(self, batch: Batch, surroundings: Surroundings) -> None:
        self.outbox: list[tuple[list[int], AnyOrder]] = []
        """Orders, each with the physical cores that it goes to."""
        self.outcome: Outcome | None = None
        self.pauses = Pauses(surroundings.now)
        self._setup, self._arena = batch.setup, surroundings.arena
        self._timing = surroundings.timing(batch.setup)
        self._dispatcher = Dispatcher(batch.launches, batch.setup.ai_cores, self._timing, self.pauses)
        self._running: dict[int, _Running] = {}
        self._moving: set[int] = set()
        self._rounds: dict[int, dict[Route, _Round]] = {}
        self._records: list[CoreRecord] = []
        self._arrivals: list[Arrival] = []
        self._matched = self._timing.matched if self._timing else set()
        self._may_place = True
        self._memory_changed = self._budget_spent = self._stopping = False

    def launch_on(self, physical: int) -> int | None:
        return self._running[physical].launch.number if physical in self._running else None

    def receive(self, status: Status) -> None:
        core = self._running[status.physical]
        for arrive in status.arrives:
            pending, arrival = core.routes.get(arrive) or self._route(core, *arrive)
            self._arrivals.append(arrival)
            if pending.completes(core.sender):
                self._send(self._receivers(pending.route, core), pending.increment)
        if not status.fruitless:
            self._memory_changed, self._budget_spent = True, False
        if status.faulted:
            self._dispatcher.open = False
        if status.killed_by is not None:
            self._matched.update(status.killed_by)
            self._send([status.physical], Stop(hung=False))
        elif status.record is not None:
            self._end(status.physical, status.record)
        elif status.received == core.sent:
            core.status = status
            self._moving.discard(status.physical)

    def step(self) -> None:
        """Call it after each group of statuses, and when a pause is due."""
        if self.pauses.timed:
            self.pauses.run_due()
            self._may_place = True
        while self.outcome is None:
            if self._may_place and not self._stopping:
                self._place()
            if self._moving or (self.pauses.timed and not self._stopping):
                return
            self._at_idle()

    def lose(self, physical: int, cause: str) -> Outcome | None:
        """Ends the batch because a core's process has gone, unless that core had no block."""
        if physical not in self._running:
            return None
        name = core_name(*self._running[physical].sender)
        return self._abandon(Reason(f"the process of {name} {cause}", core=name))

    def time_out(self) -> Outcome:
        names = [core_name(*self._running[physical].sender) for physical in sorted(self._moving)]
        text = f"{fold_cores(names) or 'the run'} had not finished after {self._setup.limits.seconds:g} s"
        return self._abandon(Reason(f"{text} (limits.seconds)", core=names[0] if names else ""))

    def _abandon(self, reason: Reason) -> Outcome:
        records = [record for record in self._records if self._dispatcher.has_ended(record.launch)]
        return self._outcome(records, finished=False, lost=reason)

    def _outcome(self, records: list[CoreRecord], finished: bool, lost: Reason | None = None) -> Outcome:
        records.sort(key=lambda record: (record.launch, record.block, record.role))
        return Outcome(records, self._arrivals, finished, sorted(self._matched), lost)

    def _route(self, core: _Running, mode: int, flag: int) -> tuple[_Round, Arrival]:
        launch = core.launch
        route = route_of(launch.kernel_type, *core.sender, mode, flag)
        rounds = self._rounds.setdefault(launch.number, {})
        if route not in rounds:
            rounds[route] = _Round(route, launch)
        core.routes[mode, flag] = rounds[route], Arrival(launch.number, *core.sender, mode, flag)
        return core.routes[mode, flag]

    def _receivers(self, route: Route, sender: _Running) -> list[int]:
        running = self._running
        return [
            physical
            for physical in (running if route.block is None else sender.seat)
            if (core := running.get(physical)) and core.launch is sender.launch and core.sender[1] in route.receivers
        ]

    def _send(self, cores: list[int], order: AnyOrder) -> None:
        if cores:
            for physical in cores:
                self._running[physical].sent += 1
            self._moving.update(cores)
            self.outbox.append((cores, order))

    def _place(self) -> None:
        self._may_place = False
        for launch, block, seat in self._dispatcher.place():
            self._arena.zero_cores(seat[0], len(seat))
            for physical, role in zip(seat, launch.kernel_type.roles, strict=False):
                self._running[physical] = _Running(launch, block, role, seat)
                self._send([physical], Start(self._setup, launch, block, role))

    def _end(self, physical: int, record: CoreRecord) -> None:
        core = self._running.pop(physical)
        self._moving.discard(physical)
        self._records.append(record)
        if self._stopping:
            return
        if record.incomplete:
            self._stop(hung=False)
        elif not any(mate in self._running for mate in core.seat):
            self._dispatcher.end_block(core.launch.number, core.seat)
            self._may_place = True

    def _at_idle(self) -> None:
        """Pollers look again; else the lowest hold lets go; else pollers spend their budget; else it is over."""
        statuses = [core.status for core in self._running.values() if core.status]
        pollers = [status.physical for status in statuses if status.polling]
        ranks = [status.rank for status in statuses if status.rank is not None]
        own = None if self._stopping else self.pauses.lowest_rank
        lowest = min(ranks if own is None else [*ranks, own], default=None)
        if pollers and self._memory_changed:
            self._memory_changed = False
            self._send(pollers, Retry(1))
        elif lowest is not None:
            self._send([status.physical for status in statuses if status.rank == lowest], LetGo(lowest))
            if lowest == own:
                self.pauses.let_go(lowest)
                self._may_place = True
        elif pollers and not self._budget_spent and self._dispatcher.open:
            self._budget_spent = True
            self._send(pollers, Retry(max(LEAST_POLL_BUDGET, POLL_BUDGET // len(pollers))))
        elif self._running:
            self._stop(hung=self._dispatcher.open)
        else:
            finished = self._dispatcher.is_finished and self._dispatcher.open
            self.outcome = self._outcome(self._records, finished)

    def _stop(self, hung: bool) -> None:
        self._stopping = True
        self._send(list(self._running), Stop(hung))
