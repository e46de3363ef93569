"""Candidate fixes that make existing sets and waits meet: the right ID, mode or pipe, another place, or neither."""

from collections.abc import Iterator
from functools import reduce
from itertools import islice, product
from operator import add
from typing import Any

import numpy as np
from msgspec import structs

from ascdist.advice import calls
from ascdist.advice.calls import Unfit, named
from ascdist.advice.changes import Change
from ascdist.advice.editor import Editor
from ascdist.advice.pairs import fitting, usual_pipe
from ascdist.advice.program import Path
from ascdist.advice.statements import Gap, Statement
from ascdist.advice.trial import Trial
from ascdist.analysis.trace import Core, Numbers
from ascdist.analysis.wiring import Counter, Event, Sender, wire_of
from ascdist.hardware.flags import AIV1_OFFSET, Route, routes_into, sent_id
from ascdist.hardware.pipes import Pipe, pipes_of
from ascdist.record import Action, Op

_MOST_STRAYS = 3


def routes_of(trial: Trial, counter: Counter) -> list[Route]:
    """Those that can feed a counter, led by any that some core sets."""
    core = counter.core
    routes = routes_into(core.launch.kernel_type, core.record.block, core.record.role, counter.bank, counter.flag)
    return sorted(routes, key=lambda route: (core.launch.number, route) not in trial.wiring.senders)


def sets_and_waits(trial: Trial, wait: int) -> tuple[Numbers, Numbers]:
    """All the waits of a wait's flag, and the sets of each core that feeds it."""
    wiring, core = trial.wiring, trial.wiring.trace.core(wait)
    wire = wire_of(core, wiring.trace.step(wait).op)
    if type(wire) is Event:
        return wiring.sets_and_waits(wire)
    if type(wire) is not Counter:
        raise Unfit
    sets = [
        wiring.uses(Sender(sender, route))
        for route in routes_of(trial, wire)
        for sender in wiring.senders.get((core.launch.number, route), ())
    ]
    return np.concatenate([np.empty(0, np.int64), *sets]), wiring.uses(wire)


def removed_pairs(editor: Editor, trial: Trial, wait: int, only_spare: bool = False) -> Iterator[Change]:
    """Without a flag's first set and last wait, which make a spare credit; or without the flag."""
    sets, waits = (trial.paths(numbers) for numbers in sets_and_waits(trial, wait))
    flag = named(trial.wiring.trace.step(wait).op)

    def removed(paths: list[Path], why: str) -> Change:
        choices = [editor.deletable(path) for path in paths]
        if not all(choices):
            raise Unfit
        statements = list(dict.fromkeys(choice[0] for choice in choices))
        places = " and ".join(map(str, statements))
        return reduce(add, map(editor.delete, statements)).saying(f"delete the sync at {places}: {why}.")

    if only_spare and len(sets) > 1 and len(waits) > 1:
        yield from fitting(removed, [([sets[0], waits[-1]], f"the spare set of {flag} lets each wait pass too early")])
    elif not only_spare and sets:
        yield from fitting(removed, [(sets + waits, f"{flag} closes the cycle, and nothing needs it")])


def moved_sets(editor: Editor, trial: Trial, wait: int) -> Iterator[Change]:
    """For a cycle: a set that this wait holds back goes before it, or the wait goes after that set."""
    path, trace = trial.path(wait), trial.wiring.trace
    if not path:
        return
    held = path[-1]

    def moved(statement: Statement, gap: Gap, noun: str) -> Change:
        flag = named(next(iter(editor.program.ops[statement])))
        where = gap.described(as_before=noun == "set")
        return editor.move(statement, gap).saying(f"move the {noun} of {flag} at {statement} to {where}.")

    action = Action.SET if trace.step(wait).op.action is Action.WAIT else Action.ARRIVE
    later = held.block.statements[held.index + 1 :]
    sets = (s for s in later if any(op.action is action for op in editor.program.ops.get(s, ())))
    for statement in islice(sets, 2):
        yield from fitting(moved, [(held, statement.after, "wait"), (statement, held.before, "set")])


class Mismatches:
    """For a wait that nothing answers: changes to it, or to a stray set that may have been meant for it."""

    def __init__(self, editor: Editor, trial: Trial, wait: int) -> None:
        self._editor, self._trial, self._wiring, self._trace = editor, trial, trial.wiring, trial.wiring.trace
        self._wait, self._core, self._op = wait, self._trace.core(wait), self._trace.step(wait).op

    def __iter__(self) -> Iterator[Change]:
        wire = wire_of(self._core, self._op)
        if type(wire) is Event:
            yield from self._events(wire)
        elif type(wire) is Counter:
            yield from self._dropped()
            yield from self._counters(wire)

    def _events(self, event: Event) -> Iterator[Change]:
        strays = []
        for other in (other for other in self._wiring.events if other.core is event.core):
            sets, waits = self._wiring.sets_and_waits(other)
            if len(sets) > len(waits) and {other.source, other.destination} & {event.source, event.destination}:
                strays.append((other[1:3] != event[1:3], int(sets[-1])))
        for _, number in sorted(strays)[:_MOST_STRAYS]:
            wanted, given = calls.partner(self._op), calls.partner(self._trace.step(number).op)
            yield from fitting(self._borrowed, [(number, self._wait), (self._wait, number)])
            yield from fitting(self._made, [(self._wait, given), (number, wanted)])
            yield from fitting(self._made, [(number, structs.replace(wanted, flag=given.flag))])

    def _dropped(self) -> Iterator[Change]:
        is_dropped = [step.op.action is Action.DROPPED and "set" in step.op.name for step in self._trace.steps]
        numbers = self._trace.where(is_dropped)
        for number in numbers[np.unique(self._trace.code[numbers], return_index=True)[1]][:_MOST_STRAYS].tolist():
            role = self._trace.core(number).record.role
            pipes = dict.fromkeys((usual_pipe(role), *pipes_of(self._trial.epoch.arch, role)[1:]))
            yield from fitting(self._on_pipe, product([number], pipes))

    def _on_pipe(self, number: int, pipe: Pipe) -> Change:
        statement, op = self._statement(number), calls.as_written(self._trace.step(number).op)
        kind = self._trace.core(number).record.role.kind
        return self._editor.retune(statement, pipe=pipe).saying(
            f"name PIPE_{pipe.name} in the set of {named(op)} at {statement}: this {kind} has no {op.pipe.name} (H24)."
        )

    def _counters(self, counter: Counter) -> Iterator[Change]:
        core = self._core
        strays = [
            Sender(sender, route)
            for (launch, route), senders in self._wiring.senders.items()
            if launch == core.launch.number and route.block in (None, core.record.block)
            for sender in senders[:1]
            if self._is_surplus(sender, route)
        ]
        for stray in strays[:_MOST_STRAYS]:
            number, route = int(self._wiring.uses(stray)[-1]), stray.route
            if core.record.role in route.receivers:
                yield from fitting(self._changed, [(self._wait, route.mode, route.flag)])
            for wanted in routes_of(self._trial, counter):
                if stray.core.record.role in wanted.senders and wanted != route:
                    yield from fitting(self._changed, [(number, wanted.mode, sent_id(wanted))])

    def _is_surplus(self, sender: Core, route: Route) -> bool:
        wiring = self._wiring
        waits = [len(wiring.uses(counter)) for counter in wiring.receivers(sender.launch.number, route)]
        return len(wiring.uses(Sender(sender, route))) > min(waits, default=0)

    def _changed(self, number: int, mode: int, flag: int) -> Change:
        op, statement = self._trace.step(number).op, self._statement(number)
        noun = "set" if op.action is Action.ARRIVE else "wait"
        is_new_mode = mode != op.mode and (noun == "set" or 4 in (mode, op.mode))
        if not is_new_mode and abs(flag - op.flag) == AIV1_OFFSET:
            why = f"on the AIC, the second AIV's IDs are {AIV1_OFFSET} higher than the first's (H15)"
            change = self._editor.offset(statement, flag - op.flag)
        else:
            why = "mode 4 has counters of its own (H23)" if is_new_mode and 4 in (mode, op.mode) else ""
            fields = ({"mode": mode} if is_new_mode else {}) | ({"flag": flag} if flag != op.flag else {})
            change = self._editor.retune(statement, **fields)
        wanted = f"mode {mode if is_new_mode else op.mode} flag {flag}"
        return change.saying(f"use {wanted}, not {named(op)}, in the {noun} at {statement}{why and ': ' + why}.")

    def _made(self, number: int, wanted: Op) -> Change:
        op, statement = self._trace.step(number).op, self._statement(number)
        fields: dict[str, Any] = {"flag": wanted.flag} if wanted.flag != op.flag else {}
        if calls.event_of(op) != calls.event_of(wanted):
            fields |= {"pipe": wanted.pipe, "peer": wanted.peer}
        sentence = f"use {named(wanted)}, not {named(op)}, in the {op.action.name.lower()} at {statement}."
        return self._editor.retune(statement, **fields).saying(sentence)

    def _borrowed(self, number: int, model: int) -> Change:
        statement, other, op = self._statement(number), self._statement(model), self._trace.step(number).op
        if len(self._editor.program.ops[other]) < 2:
            raise Unfit
        event = named(op).partition(" ")[0]
        sentence = f"give the {op.action.name.lower()} of {event} at {statement} the same ID as its partner at {other}."
        return self._editor.borrow_id(statement, other).saying(sentence)

    def _statement(self, number: int) -> Statement:
        if not (path := self._trial.path(number)):
            raise Unfit
        return path[-1]
