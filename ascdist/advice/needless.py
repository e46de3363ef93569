"""Finds the user's sync that can go, or be narrowed, while every epoch stays proved."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import reduce
from itertools import permutations
from operator import add, methodcaller

import numpy as np

from ascdist.advice import calls
from ascdist.advice.calls import Unfit, named
from ascdist.advice.changes import Change
from ascdist.advice.editor import Editor, is_own_sync
from ascdist.advice.pairing import routes_of
from ascdist.advice.pairs import fitting, free_event
from ascdist.advice.program import Path, Program, Source
from ascdist.advice.statements import Statement
from ascdist.advice.subject import Budget, Spent, Subject
from ascdist.advice.trial import Trial
from ascdist.analysis.sites import site_of
from ascdist.analysis.trace import Numbers
from ascdist.analysis.wiring import Sender
from ascdist.findings import Finding, Kind, Severity, Site
from ascdist.hardware.pipes import Pipe
from ascdist.isa import sync
from ascdist.record import CROSS_CORE, Action, Op

EFFORT = 30_000_000
"""The most instructions that one review analyses."""

Edition = Callable[[Editor], Change]
"""One change to the source, as it acts on any epoch."""


class Review:
    """Changes are kept one after another, each tried with all earlier ones made, so they hold together."""

    def __init__(self, subjects: list[Subject], caveat: str, effort: int = EFFORT) -> None:
        """Every subject must be proved. `caveat` says which inputs they stand for."""
        source = Source()
        self.findings: list[Finding] = []
        self.is_complete = False
        self._subjects, self._caveat, self._budget = subjects, caveat, Budget(effort)
        self._editors = [Editor(Program(subject.epoch, source)) for subject in subjects]
        self._starts = [Trial.unchanged(e.program, s.analysis) for e, s in zip(self._editors, subjects, strict=True)]
        self._kept = [Change() for _ in subjects]
        self._written = Change()
        self._uses: dict[Path, tuple[Op, Site]] = {}
        """The sync that is still there, by its path."""
        self._partners: set[tuple[Path, Path]] = set()
        for start in self._starts:
            self._take_stock(start)
        with suppress(Spent):
            self._run()
            self.is_complete = True
        self.findings.sort(key=lambda finding: (finding.edits[0].file, finding.edits[0].line))

    def _run(self) -> None:
        """`PIPE_ALL` goes first: it costs most, and while it stands the events around it all look needless."""
        self._remove((Action.DRAIN,))
        for statement in dict.fromkeys(path[-1] for path, (op, _) in self._uses.items() if op.action is Action.DRAIN):
            self._narrow(statement)
        self._remove((Action.BARRIER,))
        self._remove(CROSS_CORE)
        self._remove(calls.EVENTS)

    def _take_stock(self, start: Trial) -> None:
        trace, wiring = start.wiring.trace, start.wiring
        numbers = trace.where([is_own_sync(step.op) for step in trace.steps])
        for number in np.sort(numbers[np.unique(trace.code[numbers], return_index=True)[1]]).tolist():
            if (path := start.path(number)) and path not in self._uses:
                op = trace.step(number).op
                self._uses[path] = op, site_of(trace, number, _label(op))
        pairs = [wiring.sets_and_waits(event) for event in wiring.events]
        for counter in wiring.counters:
            for route in routes_of(start, counter):
                senders = wiring.senders.get((counter.core.launch.number, route), ())
                chosen = senders if counter.core.record.block == 0 else senders[:2]
                pairs += [(wiring.uses(Sender(core, route)), wiring.uses(counter)) for core in chosen]
        for sets, waits in pairs:
            self._partners.update(_partners(start, sets, waits))

    def _remove(self, actions: tuple[Action, ...]) -> None:
        """A helper's call goes if it can, and else the lines in the helper."""
        tried = set()
        for level in (0, -1):
            for group in self._groups(actions, level):
                if frozenset(group) not in tried:
                    tried.add(frozenset(group))
                    self._try_without(group)

    def _groups(self, actions: tuple[Action, ...], level: int) -> list[list[Statement]]:
        """Statements that can only go together, since the sets of one meet the waits of another."""
        statements: dict[Path, Statement] = {}
        for path in self._uses:
            editors = [editor for editor in self._editors if path[-1] in editor.program.ops]
            choices = [s for s in path if not s.arms and all(_can_go(editor, s) for editor in editors)]
            if choices:
                statements[path] = choices[level]
        groups = {statement: {statement: None} for statement in statements.values()}
        for one, other in self._partners:
            if one in statements and other in statements:
                joined = groups[statements[one]] | groups[statements[other]]
                groups |= dict.fromkeys(joined, joined)
        wanted = (groups[statement] for path, statement in statements.items() if self._uses[path][0].action in actions)
        distinct = {id(group): group for group in wanted}.values()
        return [sorted(group, key=lambda statement: (statement.block.file, statement.first)) for group in distinct]

    def _try_without(self, statements: list[Statement]) -> None:
        def edition(editor: Editor) -> Change:
            return reduce(add, (editor.delete(s) for s in statements if s in editor.program.ops), Change())

        paths = [path for path in self._uses if not set(path).isdisjoint(statements)]
        if paths and self._holds(edition):
            ops = [self._uses[path][0] for path in paths]
            names = dict.fromkeys(_name(op) for op in ops if op.action is not Action.CROSS_WAIT)
            message = f"the kernel is proved without {' and '.join(names)} here"
            change = Change(replaced=tuple((statement, None) for statement in statements))
            self._report(message, change.saying(f"delete {', '.join(map(str, statements))}."), paths)

    def _narrow(self, statement: Statement) -> None:
        paths = [path for path in self._uses if path[-1] is statement]
        for ops in self._narrower(statement):
            if change := self._holds(methodcaller("substitute", statement, ops)):
                other = f"a set and a wait of {named(ops[0])}" if len(ops) > 1 else _name(ops[0]).replace("the", "a")
                message = f"this PIPE_ALL barrier holds every pipe, where {other} would do"
                self._report(message, change.saying(f"replace {statement} with {other}."), paths)
                return

    def _narrower(self, statement: Statement) -> Iterator[tuple[Op, ...]]:
        """Only pipes that work on the barrier's cores can need it."""
        runs = [run for e in self._editors for run in e.program.runs if len(run.issued_by(statement))]
        pipes = sorted({op.pipe for run in runs for op, _ in run.steps()})
        used = [op for editor in self._editors for ops in editor.program.ops.values() for op in ops]
        yield from ((sync.barrier(pipe).op,) for pipe in pipes if pipe is not Pipe.S)
        # A wait on S holds every pipe too, so it comes last.
        pairs = sorted(permutations(pipes, 2), key=lambda pair: pair[1] is Pipe.S)
        yield from fitting(free_event, ((used, *pair) for pair in pairs))

    def _holds(self, edition: Edition) -> Change | None:
        """Keeps a change if every epoch is as well off with it."""
        try:
            changes = [edition(editor) for editor in self._editors]
        except Unfit:
            return None
        for subject, editor, kept, change in zip(self._subjects, self._editors, self._kept, changes, strict=True):
            if change.rewrites:
                trial = Trial.of(kept + change, editor.program, subject, self._budget)
                if trial.new_since(subject.analysis) or trial.analysis.unproved:
                    return None
        self._kept = list(map(add, self._kept, changes))
        return next((change for change in changes if change.rewrites), None)

    def _report(self, message: str, change: Change, paths: Iterable[Path]) -> None:
        self.findings.append(
            Finding(
                kind=Kind.ADVICE,
                severity=Severity.WARNING,
                message=message,
                fix=change.sentence,
                fix_checked=True,
                edits=change.edits(beside=self._written),
                sites=[self._uses.pop(path)[1] for path in paths],
                notes=[self._caveat],
            )
        )
        self._written += change


def _can_go(editor: Editor, statement: Statement) -> bool:
    return statement not in editor.program.ops or editor.is_only_sync(statement)


def _partners(start: Trial, sets: Numbers, waits: Numbers) -> Iterator[tuple[Path, Path]]:
    """The k-th wait takes the k-th set."""
    code, count = start.wiring.trace.code, min(len(sets), len(waits))
    keys = code[sets[:count]].astype(np.int64) << 32 | code[waits[:count]]
    for rank in np.unique(keys, return_index=True)[1].tolist():
        yield start.path(sets.item(rank)), start.path(waits.item(rank))


def _name(op: Op) -> str:
    if op.action in calls.BARRIERS:
        return f"the PIPE_{'ALL' if op.action is Action.DRAIN else op.pipe.name} barrier"
    return named(op)


def _label(op: Op) -> str:
    if op.action in calls.BARRIERS:
        return _name(op)
    return f"{'sets' if op.action in (Action.SET, Action.ARRIVE) else 'waits for'} {named(op)}"
