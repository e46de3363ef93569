"""Candidate fixes for flags that are not set as often as they are waited for: add what lacks, or drop the surplus."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import chain, islice
from operator import add

import numpy as np
from msgspec import structs

from ascdist.advice import calls
from ascdist.advice.calls import Unfit, named
from ascdist.advice.changes import Change
from ascdist.advice.editor import Editor
from ascdist.advice.pairing import routes_of
from ascdist.advice.pairs import around_loops, fitting, usual_pipe
from ascdist.advice.program import Path, Run
from ascdist.advice.statements import Gap, Shape, Statement
from ascdist.advice.trial import Trial
from ascdist.analysis.trace import Core, Numbers
from ascdist.analysis.wiring import Counter, Event, Sender, wire_of
from ascdist.hardware.flags import AIV1_OFFSET, COUNTER_LIMIT, Route, bank_of, sent_id
from ascdist.hardware.pipes import Pipe, Role
from ascdist.isa import sync
from ascdist.phrases import counted, fold_cores
from ascdist.record import Action, Op

_PLACINGS = 4
_AMONG_AIVS = 14

_Uses = tuple[dict[Core, Numbers], dict[Core, Numbers]]
"""A flag's sets and its waits, by core."""


@dataclass
class _Half:
    """The sets or the waits of one flag, over a launch."""

    op: Op
    lacking: dict[Run, int] = field(default_factory=dict)
    """How many more each core needs to catch up with the other half."""
    surplus: dict[Run, int] = field(default_factory=dict)
    paths: list[Path] = field(default_factory=list)

    @property
    def noun(self) -> str:
        return "set" if self.op.action in (Action.SET, Action.ARRIVE) else "wait"


class Counts:
    def __init__(self, editor: Editor, trial: Trial, number: int) -> None:
        """`number` is any set or wait of the flag."""
        self._editor, self._trial, self._wiring, self._trace = editor, trial, trial.wiring, trial.wiring.trace
        self._core, op = self._trace.core(number), self._trace.step(number).op
        self._cores = self._trace.cores_of[self._core.launch.number]
        wire = wire_of(self._core, op)
        if type(wire) is Event and not op.library:
            self._sets, self._waits = self._of_event(wire)
            self._first_use = trial.origin(int(self._wiring.uses(wire)[0]))
        elif type(wire) is Sender:
            self._sets, self._waits = self._of_route(wire.route)
        elif type(wire) is Counter and (routes := routes_of(trial, wire)):
            is_fed = (self._core.launch.number, routes[0]) in self._wiring.senders
            likely = [route for route in routes if route.mode == (op.mode or 2) and not is_fed]
            self._sets, self._waits = self._of_route((likely or routes)[0])
        else:
            raise Unfit
        if op.library == "SyncAll":
            self._sets.op = calls.SYNC_AIVS if op.flag == _AMONG_AIVS else calls.SYNC_ALL_CORES
            self._waits.lacking = {}

    def __iter__(self) -> Iterator[Change]:
        removals = [change for half in (self._waits, self._sets) for change in self._removals(half)]
        yield from (change for is_exact, change in removals if is_exact)
        yield from self._additions()
        yield from (change for is_exact, change in removals if not is_exact)

    def missing_waits(self, pipe: Pipe, gaps: list[Gap]) -> Iterator[Change]:
        """The waits that a cross-core flag lacks, on this pipe and in one of these places."""
        half = replace(self._waits, op=structs.replace(self._waits.op, pipe=pipe))
        return fitting(self._added, ((gap, [half]) for gap in gaps if any(half.lacking.values())))

    def _of_event(self, event: Event) -> tuple[_Half, _Half]:
        set_op = sync.set_event(*event[1:]).op
        halves = _Half(set_op), _Half(calls.partner(set_op))
        for core in self._cores:
            sets, waits = self._wiring.sets_and_waits(event._replace(core=core))
            self._compare(halves, ({core: sets}, {core: waits}))
        return halves

    def _of_route(self, route: Route) -> tuple[_Half, _Half]:
        rounds = self._rounds(route)
        if route.mode == 4 and Role.AIC in route.receivers:
            # The two AIVs mostly run one line, and then lack the same sets.
            other = Role.AIV1 if route.senders == (Role.AIV0,) else Role.AIV0
            twins = self._rounds(route._replace(senders=(other,), flag=route.flag ^ AIV1_OFFSET))
            lacks = [sum(map(len, waits.values())) - sum(map(len, sets.values())) for sets, waits in rounds + twins]
            if min(lacks) > 0 and len(set(lacks)) == 1:
                rounds = twins + rounds

        def pipe_of(side: int, default: Pipe) -> Pipe:
            lasts = (uses[-1] for both in rounds for uses in both[side].values() if len(uses))
            return next((self._trace.step(last).op.pipe for last in lasts), default)

        halves = (
            _Half(sync.arrive(route.mode, pipe_of(0, usual_pipe(route.senders[0])), sent_id(route)).op),
            _Half(sync.cross_wait(route.mode, pipe_of(1, Pipe.S), route.flag).op),
        )
        for both in rounds:
            self._compare(halves, both)
        return halves

    def _rounds(self, route: Route) -> list[_Uses]:
        """For each group of cores that uses a route like this one."""
        wiring, launch = self._wiring, self._core.launch
        rounds = []
        for block in [None] if route.block is None else range(launch.blocks):
            own = route._replace(block=block)
            cores = self._cores if block is None else self._trace.blocks[launch.number, block].values()
            sets = {core: wiring.uses(Sender(core, own)) for core in cores if core.record.role in route.senders}
            rounds.append((sets, {each.core: wiring.uses(each) for each in wiring.receivers(launch.number, own)}))
        return rounds

    def _compare(self, halves: tuple[_Half, _Half], uses: _Uses) -> None:
        most = [max(map(len, side.values()), default=0) for side in uses]
        for half, side, other in zip(halves, uses, most[::-1], strict=True):
            for core, numbers in side.items():
                run = self._trial.run_of(core)
                half.lacking[run], half.surplus[run] = max(most) - len(numbers), len(numbers) - other
                if len(numbers) and (not half.paths or core is self._core):
                    half.paths = self._trial.paths(numbers)

    def _additions(self) -> Iterator[Change]:
        halves = [half for half in (self._sets, self._waits) if any(half.lacking.values())]
        if len(halves) == 2 and halves[0].lacking == halves[1].lacking:
            options = ((gap, halves, is_burst) for is_burst in (False, True) for gap in self._gaps(self._waits))
            yield from islice(fitting(self._added, options), _PLACINGS)
        elif halves:
            placings = zip(*map(self._placed, halves), strict=False)
            added = islice((reduce(add, changes) for changes in placings), _PLACINGS)
            mirrored = self._mirrored(halves[0]) if len(halves) == 1 else iter(())
            is_in_loop = max(halves[0].lacking.values()) > 1
            yield from chain(mirrored, added) if is_in_loop else chain(added, mirrored)

    def _placed(self, half: _Half) -> Iterator[Change]:
        """One call for each pass comes before a burst of them."""
        run = max(half.lacking, key=half.lacking.__getitem__)
        options = [(gap, half) for gap in self._gaps(half)]
        if half.op.action is Action.ARRIVE and not half.paths:
            # No set shows which pipe is meant: it is that of a like set beside it, or of the work before it.
            steps = [(op, path) for op, path in reversed(list(run.steps())) if path]
            sets = [(op, path[-1]) for op, path in steps if (op.action, op.mode) == (Action.ARRIVE, half.op.mode)]
            works = [
                (op, _outer_first(path)[0]) for op, path in steps if op.action is Action.WORK and op.pipe is not Pipe.S
            ]
            twins = [entry for entry in sets if entry[0].flag == half.op.flag ^ AIV1_OFFSET]
            places = [(op.pipe, statement.after) for op, statement in twins + works + sets]
            # In a barrier, a core's set goes just before its own wait.
            own_waits = [path[-1] for path in self._waits.paths if path in run.paths]
            places[:0] = [(op.pipe, wait.before) for wait in own_waits for op, _ in works]
            options[:0] = [
                (gap, replace(half, op=structs.replace(half.op, pipe=pipe))) for pipe, gap in dict.fromkeys(places)
            ]
        for is_burst in (False, True):
            yield from fitting(self._added, ((gap, [variant], is_burst) for gap, variant in options))

    def _gaps(self, half: _Half) -> list[Gap]:
        """Where the lacking calls could go, likeliest first."""
        other = self._waits if half is self._sets else self._sets
        run = max(half.lacking, key=half.lacking.__getitem__)
        is_set = half is self._sets
        works = [path for op, path in run.steps() if op.action is Action.WORK and op.pipe is half.op.pipe and path]
        by_work = [
            s.after if is_set else s.before for path in works[:: -1 if is_set else 1] for s in _outer_first(path)
        ]
        own = half.paths + other.paths if run.issued_by_any(other.paths) else half.paths
        ends = [gaps[not is_set] for path in own[:: 1 if is_set else -1] for gaps in around_loops(path)]
        beside = [statement.after for path in own[::-1] for statement in reversed(path)]
        kernel = self._editor.program.kernel(run)
        returns = [s.before for s in kernel.walk() if s.shape is Shape.RETURN] if kernel else []
        last = [Gap(kernel, at) for at in range(len(kernel.statements), -1, -1)] if kernel else []
        anywhere = [statement.after for path in reversed(run.paths) for statement in reversed(path)]
        is_in_step = half.lacking[run] > 2 or not run.issued_by_any(half.paths)
        return list(
            dict.fromkeys(returns + (by_work + ends if is_in_step else ends + by_work) + beside + last + anywhere)
        )

    def _added(self, gap: Gap, halves: list[_Half], is_burst: bool = False) -> Change:
        half = halves[0]
        lacking = {run: count for run, count in half.lacking.items() if count}
        shares = {divmod(count, self._editor.count(gap, run) or count + 1) for run, count in lacking.items()}
        times, rest = shares.pop()
        if (
            shares
            or rest
            or is_burst != (times > 1)
            or not 0 < times <= (1 if half.op.action in calls.EVENTS else COUNTER_LIMIT)
        ):
            raise Unfit
        if half.op.action in calls.EVENTS and not half.paths:
            # An event's first set is issued before its first wait.
            run, index = self._first_use
            if (self._editor.passes(gap, run).positions[:1].sum() > index) == (half is self._sets):
                raise Unfit
        change = self._editor.insert(gap, [each.op for each in halves], lacking, times)
        what = " and ".join(counted(times, each.noun) if times > 1 else f"a {each.noun}" for each in halves)
        what = "`SyncAll`" if half.op.library else f"{what} of {named(half.op)}"
        kind = next(iter(lacking)).role.kind
        is_for_some = any(
            run.role.kind == kind and run not in lacking and run.issued_by_any(self._sets.paths + self._waits.paths)
            for run in half.lacking
        )
        whom = f", for {fold_cores(run.record.name for run in lacking)}" if is_for_some else ""
        ahead = gap.following and gap.following.shape
        is_before = ahead is Shape.RETURN or (
            ahead is Shape.LOOP if half.noun == "set" else max(lacking.values()) > times
        )
        other_way = " If it skips work that is needed, remove the `return` instead." * (ahead is Shape.RETURN)
        return change.saying(f"add {what} {gap.described(as_before=is_before)}{whom}.{other_way}")

    def _mirrored(self, half: _Half) -> Iterator[Change]:
        """Where an event's ID changes from trip to trip, the lacking half takes its partner's expression."""
        other = self._waits if half is self._sets else self._sets

        def mirrored(model: Statement, gap: Gap) -> Change:
            event = named(half.op).partition(" ")[0]
            where = gap.described(as_before=half.noun == "wait")
            change = self._editor.insert_like(gap, model, calls.partner)
            return change.saying(f"add a {half.noun} of {event} {where}, with the ID of the {other.noun} at {model}.")

        for path in other.paths if half.op.action in calls.EVENTS else ():
            model = path[-1]
            run = max(half.lacking, key=half.lacking.__getitem__)
            if len(self._editor.program.ops[model]) > 1 and len(run.issued_by(model)) > 2:
                gaps = [gap for gap in self._gaps(half) if gap.block is model.block]
                yield from islice(fitting(mirrored, ((model, gap) for gap in gaps)), 2)

    def _removals(self, half: _Half) -> Iterator[tuple[bool, Change]]:
        """Each comes with whether it is the one statement's count that is wrong, while its flag stays in use."""
        if not any(half.surplus.values()):
            return
        for path in half.paths[::-1][:2]:
            for statement in self._editor.deletable(path):
                loop = statement.block.owner
                if loop and loop.shape is Shape.LOOP:
                    yield from ((True, change) for change in fitting(self._recounted, [(half, loop)]))
                for change in fitting(self._deleted, [(half, statement)]):
                    yield False, change

    def _uses(self, half: _Half, statement: Statement, run: Run) -> int:
        same = np.array([_flag_of(op) == _flag_of(half.op) for op, _ in run.steps()], np.bool_)
        return int(np.count_nonzero(same[run.record.program[run.issued_by(statement)]]))

    def _deleted(self, half: _Half, statement: Statement) -> Change:
        if any(self._uses(half, statement, run) != surplus for run, surplus in half.surplus.items()):
            raise Unfit
        return self._editor.delete(statement).saying(
            f"delete the surplus {half.noun} of {named(half.op)} at {statement}."
        )

    def _recounted(self, half: _Half, loop: Statement) -> Change:
        """A loop that does nothing but set or wait gets the right number of trips."""
        counts = {self._uses(half, loop, run) - surplus for run, surplus in half.surplus.items()}
        passes = {self._editor.count(loop.after, run) for run in half.surplus}
        times = counts.pop()
        if counts or passes != {1} or len(self._editor.program.ops[loop]) > 1 or not 0 < times <= COUNTER_LIMIT:
            raise Unfit
        op = next(iter(self._editor.program.ops[loop]))
        call = half.op if op.action is Action.CROSS_WAIT else op
        change = self._editor.delete(loop) + self._editor.insert(loop.after, [call], half.surplus, times)
        return change.saying(
            f"the loop at {loop} must make {counted(times, half.noun)} of {named(half.op)} on each core."
        )


def _flag_of(op: Op) -> object:
    return op.action, op.flag, calls.event_of(op) if op.action in calls.EVENTS else bank_of(op.mode)


def _outer_first(path: Path) -> list[Statement]:
    """The statements from the innermost loop's body inwards, then the others."""
    loops = [depth for depth, statement in enumerate(path) if statement.shape is Shape.LOOP]
    start = loops[-1] + 1 if loops else 0
    return [*path[start:], *reversed(path[:start])]


def all_primed(editor: Editor, trial: Trial, wait: int) -> Iterator[Change]:
    """A kernel that fails to prime one event has often primed none, and each hides the next."""
    wiring, core = trial.wiring, trial.wiring.trace.core(wait)
    uses = (wiring.sets_and_waits(event) for event in wiring.events if event.core is core)
    unprimed = [int(waits[0]) for sets, waits in uses if len(sets) and len(waits) == len(sets) + 1]
    changes = [
        change
        for counts in fitting(Counts, ((editor, trial, number) for number in unprimed))
        for change in islice(counts, 1)
    ]
    if len(changes) > 1:
        yield reduce(add, changes)
