"""For each pipe that cannot move: what it waits for, who should have signalled, and where they are instead."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ascdist.analysis.sites import line_of, names_of
from ascdist.analysis.trace import NEVER, Core, Numbers
from ascdist.analysis.wiring import Counter, Event, Sender, Wiring, wire_of
from ascdist.hardware.flags import AIV1_OFFSET, Bank, Route, bank_of, routes_into, sent_id
from ascdist.hardware.pipes import Pipe, Role, core_name
from ascdist.phrases import counted, fold_cores
from ascdist.record import MATMUL_CHANNELS, UNIT_FULL, Action

Place = tuple[Core, Pipe]


@dataclass
class Blocked:
    number: int
    awaits: str
    """Completes "waits for"."""
    behind: list[Place] = field(default_factory=list)
    """The pipes that must move before it can."""
    cause: str = ""
    """Why it would stay blocked even if they did."""
    fix: str = ""
    is_certain: bool = False
    """The cause holds even though some of those pipes have sets to come."""
    held_set: int | None = None
    """The set that would release it, on the first of those pipes' cores."""
    clues: dict[int, str] = field(default_factory=dict)
    """Other instructions that show what went wrong."""
    starved: bool = False
    """It needs a block that never got a core."""


class Blockage:
    def __init__(self, wiring: Wiring, stops: dict[Place, int]) -> None:
        """`stops` has the instruction at which each blocked pipe stands."""
        self._wiring, self._trace, self.stops = wiring, wiring.trace, stops
        self._laggards: dict[tuple[int, Route], tuple[int, list[tuple[int, Role]]]] = {}

    def explain(self, number: int) -> Blocked:
        core, op = self._trace.core(number), self._trace.step(number).op
        wire = wire_of(core, op)
        if type(wire) is Event:
            return self._event(number, wire)
        if type(wire) is Counter:
            return self._counter(number, wire)
        others = [(core, pipe) for pipe in Pipe if (core, pipe) in self.stops and pipe is not op.pipe]
        if op.action is Action.DRAIN:
            return Blocked(number, "all of its pipes to drain", others)
        if op.action is Action.ACQUIRE:
            return self._channel(number, others)
        return self._memory(number)

    def _ran(self, core: Core, numbers: Numbers) -> Numbers:
        limits = np.full(max(Pipe) + 1, NEVER)
        for pipe in Pipe:
            limits[pipe] = self.stops.get((core, pipe), NEVER)
        ran: Numbers = numbers[(numbers < limits[self._trace.pipe[numbers]]) & (numbers < limits[Pipe.S])]
        return ran

    def _is_held_up(self, blocked: Blocked, core: Core, sets: Numbers) -> bool:
        """Notes the blocked pipe that has, or may yet issue, the next of these sets."""
        waiting = np.setdiff1d(sets, self._ran(core, sets), assume_unique=True)
        issued = waiting[waiting < core.end - core.record.unissued]
        places = [(core, Pipe(self._trace.pipe[number])) for number in issued[:1]]
        if len(waiting) or not core.record.returned:
            places.append((core, Pipe.S))
        place = next((place for place in places if place in self.stops), None)
        if place and not blocked.behind and len(waiting):
            blocked.held_set = int(waiting[0])
        blocked.behind += [place] if place else []
        return place is not None

    def _event(self, number: int, event: Event) -> Blocked:
        core = event.core
        sets, waits = self._wiring.sets_and_waits(event)
        blocked = Blocked(number, f"{event}, which is not raised")
        self._is_held_up(blocked, core, sets)
        rank = int(np.searchsorted(waits, number)) + 1
        if len(sets) < len(waits) and core.record.returned:
            totals = f"{counted(len(waits), 'wait')} for it and {counted(len(sets), 'set')}"
            blocked.cause, blocked.is_certain = f"this is wait {rank}, and {core.name} has {totals}", True
        elif len(sets) >= rank:
            return blocked
        else:
            blocked.cause = f"this is wait {rank}, and {core.name} has issued {counted(len(sets), 'set')}"
        blocked.fix = f"Set {event} before this wait; a wait at the top of a loop needs one set before the loop."
        for other in self._wiring.events:
            if other.core is core and other != event and (other[1:3] == event[1:3] or other[2:0:-1] == event[1:3]):
                other_sets, other_waits = self._wiring.sets_and_waits(other)
                if len(other_sets) > len(other_waits):
                    blocked.clues[int(other_sets[len(other_waits)])] = f"sets {other} instead"
                    blocked.fix = "Use the same event and ID in the set and in the wait."
        return blocked

    def _counter(self, number: int, counter: Counter) -> Blocked:
        core, wiring, op = counter.core, self._wiring, self._trace.step(number).op
        launch = core.launch
        within = f" in {op.library}" if op.library else ""
        blocked = Blocked(number, f"{counter}{within}, whose counter is 0")
        routes = routes_into(launch.kernel_type, core.record.block, core.record.role, counter.bank, counter.flag)
        used = [route for route in routes if (launch.number, route) in wiring.senders]
        in_group = [route for route in routes if route.mode == 2]
        likely = [route for route in routes if route.mode == op.mode and op.mode] or in_group or routes
        causes: list[str] = []
        for route in used or likely[:1]:
            causes += self._senders(blocked, route)
        rivals = self._ran(core, wiring.uses(counter))
        for rival in rivals[self._trace.pipe[rivals] != op.pipe.value][-1:].tolist():
            blocked.clues[rival] = f"took an increment of {counter} on another pipe"
        if not routes:
            causes.append(f"no core of a {launch.kernel_type} kernel can signal it")
        blocked.cause = "; ".join(causes)
        if op.library:
            blocked.fix = f"Make every core call {op.library} equally often, those with no work included."
        blocked.fix = blocked.fix or "Make each sender set the flag as often as this core waits for it, on every path."
        return blocked

    def _senders(self, blocked: Blocked, route: Route) -> Iterator[str]:
        launch = self._trace.core(blocked.number).launch.number
        rounds, laggards = self._behind(launch, route)
        unstarted, finished = [], []
        for block, role in laggards:
            core = self._trace.blocks.get((launch, block), {}).get(role)
            if core is None:
                unstarted.append(core_name(block, role))
            elif not self._is_held_up(blocked, core, self._wiring.uses(Sender(core, route))):
                finished.append(core)
            if core is not None and not blocked.clues and len(laggards) <= 2 + len(finished):
                self._find_clues(blocked, core, route)
        op = self._trace.step(blocked.number).op
        is_known = op.mode == route.mode or (launch, route) in self._wiring.senders
        signal = f"flag {sent_id(route)} in mode {route.mode if is_known else '0, 1 or 2'}"
        act, acting = (f"call {op.library}", "calling") if op.library else (f"set {signal}", "setting")
        if unstarted:
            blocked.starved = blocked.is_certain = True
            yield f"{fold_cores(unstarted)} should {act}, but never got a core"
        if finished:
            done = f"after {acting} it only {counted(rounds, 'time')}" if rounds else f"without {acting} it"
            ends = "finished" if all(not core.record.stops for core in finished) else "would finish"
            yield f"{fold_cores(names_of(finished))} should {act}, but {ends} {done}"
            blocked.is_certain = True

    def _behind(self, launch: int, route: Route) -> tuple[int, list[tuple[int, Role]]]:
        """How many rounds are complete, and whose sets the next one lacks."""
        if (launch, route) not in self._laggards:
            blocks = route.blocks(self._trace.launches[launch].blocks)
            counts = dict.fromkeys(((block, role) for block in blocks for role in route.senders), 0)
            for core in self._wiring.senders.get((launch, route), ()):
                counts[core.record.block, core.record.role] = len(
                    self._ran(core, self._wiring.uses(Sender(core, route)))
                )
            rounds = min(counts.values())
            self._laggards[launch, route] = rounds, [sender for sender, count in counts.items() if count == rounds]
        return self._laggards[launch, route]

    def _find_clues(self, blocked: Blocked, sender: Core, wanted: Route) -> None:
        """Sets that may have been meant for this wait: dropped, or sent to another ID or bank and never used."""
        receiver = self._trace.core(blocked.number)
        for core in receiver.block.values() if wanted.block is not None else (sender,):
            for code, (step, wire) in enumerate(zip(core.record.steps, self._wiring.wires[core.number], strict=True)):
                op = step.op
                was_dropped = op.action is Action.DROPPED and core is sender and op.flag == sent_id(wanted)
                if was_dropped or (type(wire) is Sender and wire.route != wanted and self._is_unused(wire, receiver)):
                    number = core.first + int(np.argmax(core.record.program == code))
                    blocked.clues[number], blocked.fix = self._clue(number, wire, wanted, sender)

    def _is_unused(self, sender: Sender, waiter: Core) -> bool:
        route = sender.route
        counters = self._wiring.receivers(sender.core.launch.number, route)
        ours = [counter for counter in counters if counter.core.block is waiter.block]
        return sender.core is not waiter and not any(len(self._wiring.uses(counter)) for counter in ours)

    def _clue(self, number: int, wire: object, wanted: Route, sender: Core) -> tuple[str, str]:
        op = self._trace.step(number).op
        if type(wire) is not Sender:
            fix = "" if "injected" in op.library else f"Set the flag on a pipe that an {sender.record.role.kind} has."
            return f"this set on {op.peer.name} was dropped {op.library}", fix
        route = wire.route
        label = f"sets flag {op.flag} in mode {op.mode}, which nothing waits for"
        if bank_of(route.mode) is not bank_of(wanted.mode):
            return (
                label,
                "Use mode 4 on both sides or on neither: it has its own counters, which a plain wait never sees (H23).",
            )
        if bank_of(route.mode) is Bank.INTRA and route.flag % AIV1_OFFSET == wanted.flag % AIV1_OFFSET:
            return (
                label,
                f"On the AIC, add {AIV1_OFFSET} to the ID for the second AIV, and nothing for the first (H15).",
            )
        return label, "Use the same ID in the set and in the wait."

    def _channel(self, number: int, others: list[Place]) -> Blocked:
        channel = self._trace.step(number).op.flag
        if channel < UNIT_FULL:
            return Blocked(number, f"mutex {channel}", others, "" if others else "its earlier holder never unlocks it")
        if channel >= MATMUL_CHANNELS:
            return Blocked(number, "an earlier step of Matmul", others)
        partner = "Mmad" if channel == UNIT_FULL else "Fixpipe"
        cause = "" if others else f"no {partner} with unit flag 3 hands this part of L0C over (H45)"
        return Blocked(
            number, "the unit flag", others, cause, "Set the unit flag to 3 on the last Mmad and on the Fixpipe."
        )

    def _memory(self, number: int) -> Blocked:
        trace = self._trace
        core, op = trace.core(number), trace.step(number).op
        launch = core.launch
        missing = launch.blocks - len({other.record.block for other in trace.cores_of[launch.number]})
        if op.action is not Action.SLOT_WAIT:
            cause = "nothing that can still run will change them"
            fix = "Check that some core writes this word, and that both sides bypass or clean the scalar cache (H54)."
            blocked = Blocked(number, "the bytes that it polls to change", cause=cause, fix=fix)
        else:
            wanted = f"all {op.flag} participants" if op.flag else f"its slot to become {trace.operands_of(number)[1]}"
            finished = [other.name for other in trace.cores_of[launch.number] if other.record.returned]
            cause = f"{fold_cores(finished)} finished without it" if finished else "no core that can move will write it"
            fix = "Check that the workspace starts as zeros, and that each call has its partner with the same slot."
            blocked = Blocked(number, f"{wanted} in `{op.library}`", cause=cause, fix=fix)
        if missing:
            blocked.cause, blocked.starved = f"{counted(missing, 'block')} of its launch never got a core", True
        return blocked

    def describe(self, place: Place) -> str:
        return f"{place[0].name} {place[1].name} at {line_of(self._trace, self.stops[place])}"
