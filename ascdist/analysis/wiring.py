"""Which instructions set and wait on each flag, in program order."""

from typing import NamedTuple

import numpy as np

from ascdist.analysis.trace import Core, Numbers, Trace
from ascdist.arrays import starts_of
from ascdist.hardware.flags import Bank, Route, bank_of, route_of
from ascdist.hardware.pipes import Pipe
from ascdist.record import Action, Op

_NONE: Numbers = np.empty(0, np.int64)


class Event(NamedTuple):
    core: Core
    source: Pipe
    destination: Pipe
    flag: int

    def __str__(self) -> str:
        return f"{self.source.name}_{self.destination.name} ID {self.flag}"


class Counter(NamedTuple):
    core: Core
    bank: Bank
    flag: int

    def __str__(self) -> str:
        return f"{'mode 4 ' if self.bank is Bank.INTRA else ''}flag {self.flag}"


class Sender(NamedTuple):
    core: Core
    route: Route


Wire = Event | Counter | Sender


def wire_of(core: Core, op: Op) -> Wire | None:
    match op.action:
        case Action.SET:
            return Event(core, op.pipe, op.peer, op.flag)
        case Action.WAIT:
            return Event(core, op.peer, op.pipe, op.flag)
        case Action.ARRIVE:
            return Sender(
                core, route_of(core.launch.kernel_type, core.record.block, core.record.role, op.mode, op.flag)
            )
        case Action.CROSS_WAIT:
            return Counter(core, bank_of(op.mode), op.flag)
    return None


class Wiring:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.wires = [[wire_of(core, step.op) for step in core.record.steps] for core in trace.cores]
        """For each core, the wire of each of its steps."""
        numbers: dict[Wire | None, int] = {None: 0}
        table = [numbers.setdefault(wire, len(numbers)) for wires in self.wires for wire in wires]
        wire_numbers = np.array(table, np.int32)[trace.local_code]
        order = np.argsort(wire_numbers, kind="stable")
        starts = starts_of(np.bincount(wire_numbers, minlength=len(numbers))).tolist()
        self._uses = {wire: order[starts[n] : starts[n + 1]] for wire, n in numbers.items() if wire is not None}
        self.events = [wire for wire in self._uses if type(wire) is Event]
        self.counters = [wire for wire in self._uses if type(wire) is Counter]
        """Those that their cores wait on."""
        self.senders: dict[tuple[int, Route], list[Core]] = {}
        """By launch and route, the cores that set it."""
        for wire in self._uses:
            if type(wire) is Sender:
                self.senders.setdefault((wire.core.launch.number, wire.route), []).append(wire.core)

    def uses(self, wire: Wire) -> Numbers:
        """An event's sets and waits, a counter's waits or a sender's sets."""
        return self._uses.get(wire, _NONE)

    def sets_and_waits(self, event: Event) -> tuple[Numbers, Numbers]:
        uses = self.uses(event)
        is_set = self.trace.pipe[uses] == event.source.value
        return uses[is_set], uses[~is_set]

    def receivers(self, launch: int, route: Route) -> list[Counter]:
        """The counters that a round increments, on the blocks that started."""
        if route.block is None:
            cores = self.trace.cores_of[launch]
        else:
            cores = list(self.trace.blocks[launch, route.block].values())
        return [Counter(core, bank_of(route.mode), route.flag) for core in cores if core.record.role in route.receivers]

    def rounds(self, launch: int, route: Route) -> int:
        """How many rounds the issued sets make."""
        senders = self.senders.get((launch, route), [])
        if len(senders) < route.sender_count(self.trace.launches[launch].blocks):
            return 0
        return min(len(self.uses(Sender(core, route))) for core in senders)
