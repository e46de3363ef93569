"""Candidate fixes that add order: for races, hazards and overflows. The likeliest come first."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, pairwise, product

import numpy as np

from ascdist.advice import calls
from ascdist.advice.calls import Unfit, named
from ascdist.advice.changes import Change
from ascdist.advice.counts import Counts
from ascdist.advice.editor import Editor, is_own_sync
from ascdist.advice.pairing import removed_pairs
from ascdist.advice.pairs import Side, alike, cross_core_sides, fitting, free_event, gap_pairs, paired
from ascdist.advice.program import Path, Run
from ascdist.advice.statements import Gap, Statement
from ascdist.advice.trial import Trial
from ascdist.analysis.trace import Core
from ascdist.findings import Finding, Kind
from ascdist.hardware.flags import COUNTER_LIMIT
from ascdist.hardware.memory import Space
from ascdist.hardware.pipes import Arch, Pipe, Role
from ascdist.isa import sync
from ascdist.record import Action, Op, Use

_NEAREST = 2
"""How many existing sets or waits, and how many placings of a new pair, are tried."""


class Ordering:
    """Puts the instruction at a finding's first site before the one at its second."""

    def __init__(self, editor: Editor, trial: Trial, finding: Finding) -> None:
        if len(finding.sites) < 2:
            raise Unfit
        self._editor, self._trial, self._kind, self._trace = editor, trial, finding.kind, trial.wiring.trace
        self._numbers = [trial.number_of(site) for site in finding.sites[:2]]
        self._cores = [self._trace.core(number) for number in self._numbers]
        self._ops = [self._trace.step(number).op for number in self._numbers]
        self._origins = [trial.origin(number) for number in self._numbers]
        self._paths = trial.path(self._numbers[0]), trial.path(self._numbers[1])
        if not all(self._paths) or self._cores[0].launch is not self._cores[1].launch:
            raise Unfit

    def __iter__(self) -> Iterator[Change]:
        if self._kind is Kind.COUNTER_OVERFLOW:
            yield from self._for_overflow()
        elif self._kind is Kind.CACHE_HAZARD:
            yield from self._cleans()
        elif self._cores[0] is not self._cores[1]:
            yield from self._mended_flags()
            yield from self._new_flags()
            yield from self._all_core_barriers()
        else:
            yield from islice(self._events(), _NEAREST + 1)
            if any(access.space is Space.GM for access in self._ops[0].accesses):
                yield from self._all_core_barriers()
            for change in islice(self._barriers(self._paths[1], self._origins[1][0], Pipe.ALL), 1):
                yield replace(change, is_blunt=True)

    def _events(self) -> Iterator[Change]:
        source, destination = (op.pipe for op in self._ops)
        run = self._origins[0][0]
        if source is destination:
            yield from self._barriers(self._paths[1], run, source)
            return
        for set_op, wait_op in fitting(free_event, [([step.op for step in self._trace.steps], source, destination)]):
            sides = Side((set_op,), alike(self._trial, run)), Side((wait_op,), alike(self._trial, run))
            gaps = gap_pairs(*self._paths)
            side_by_side = list(dict.fromkeys((gap, gap) for pair in gaps for gap in pair[::-1]))
            for places in (gaps[:1], side_by_side[:1], gaps[1:] + side_by_side[1:]):
                yield from fitting(self._pair, ((*sides, *pair, 1) for pair in places))

    def _barriers(self, path: Path, run: Run, pipe: Pipe) -> Iterator[Change]:
        def barrier(gap: Gap) -> Change:
            change = self._editor.insert(gap, [sync.barrier(pipe).op], alike(self._trial, run))
            return change.saying(f"put a PIPE_{pipe.name} barrier {gap.described(as_before=True)}.")

        return fitting(barrier, zip(dict.fromkeys(gap for _, gap in gap_pairs(self._paths[0], path))))

    def _pair(self, sets: Side, waits: Side, set_gap: Gap, wait_gap: Gap, deepest: int) -> Change:
        """The first set after the first instruction must release the last wait before the second."""
        (one, first), (other, second) = self._origins
        earlier_sets = np.searchsorted(self._editor.passes(set_gap, one).positions, first, "right")
        earlier_waits = np.searchsorted(self._editor.passes(wait_gap, other).positions, second, "right")
        depth = int(earlier_waits - earlier_sets) - 1
        # Between cores the walk may have met any two trips first, so the trips are simply taken in step.
        depth = depth if one is other else max(depth, 0)
        if depth < 0 or self._skips_a_round(set_gap):
            raise Unfit
        is_reverse = depth and not (set_gap.block is wait_gap.block and set_gap.at <= wait_gap.at and one is other)
        return paired(self._editor, sets, set_gap, waits, wait_gap, min(depth, deepest) * is_reverse, self._paths)

    def _skips_a_round(self, set_gap: Gap) -> bool:
        """Whether the first access comes again, on the same bytes, before the set. That would order the wrong ones."""
        run, index = self._origins[0]
        sets = self._editor.passes(set_gap, run).positions
        until = sets[sets > index][:1].sum() - index
        first, trace = self._numbers[0], self._trace
        again = (
            first
            + 1
            + np.flatnonzero(trace.code[first + 1 : min(first + until, self._cores[0].end)] == trace.code[first])
        )
        is_same = np.zeros(len(again), np.bool_)
        for access in self._ops[0].accesses if self._cores[0] is not self._cores[1] else ():
            if access.space is Space.GM:
                is_same |= (
                    trace.operands[trace.operand_at[again] + access.operand] == trace.operands_of(first)[access.operand]
                )
        return bool(is_same.any())

    def _new_flags(self) -> Iterator[Change]:
        ends = self._cores[0], self._ops[0].pipe, self._cores[1], self._ops[1].pipe
        # A read is mostly meant to see the write of its own trip, whichever two trips the finding shows.
        is_handover = not any(a.use is not Use.READ for a in self._ops[1].accesses if a.space is Space.GM)
        depths = (0, COUNTER_LIMIT) if is_handover else (COUNTER_LIMIT,)
        for sides in cross_core_sides(self._trial, *ends):
            options = ((*sides, *gaps, deepest) for gaps in gap_pairs(*self._paths) for deepest in depths)
            yield from islice(fitting(self._pair, options), _NEAREST)
            yield from islice(fitting(self._side_by_side, ((*sides, gap) for gap in self._between())), 1)

    def _side_by_side(self, sets: Side, waits: Side, gap: Gap) -> Change:
        return paired(self._editor, sets, gap, waits, gap, 0, self._paths)

    def _between(self) -> list[Gap]:
        """Gaps that both cores pass equally often, in the block where the two paths part."""
        partings = (pair for pair in zip(*self._paths, strict=False) if pair[0] is not pair[1])
        one, other = next(partings, (self._paths[0][-1], self._paths[0][-1]))
        if one.block is not other.block:
            return []
        return [one.after, other.before] if one.index < other.index else [other.before, one.after]

    def _all_core_barriers(self) -> Iterator[Change]:
        launch = self._cores[0].launch
        is_aiv_only = all(core.record.role is not Role.AIC for core in self._cores)
        runs = [self._trial.run_of(core) for core in self._trace.cores_of[launch.number]]

        def barrier(gap: Gap) -> Change:
            op = calls.SYNC_AIVS if is_aiv_only else calls.SYNC_ALL_CORES
            change = self._editor.insert(gap, [op], [r for r in runs if not is_aiv_only or r.role is not Role.AIC])
            mixed = "" if launch.kernel_type.has_scheduler else ", and declare the kernel as mix(0,1)"
            return change.saying(f"make all cores meet in `SyncAll` {gap.described()}{mixed}.")

        return fitting(barrier, zip(dict.fromkeys(self._between()))) if len(runs) > 1 else iter(())

    def _mended_flags(self) -> Iterator[Change]:
        """The flags that were meant to give this order are often there, but on the wrong pipe or in the wrong place."""
        (first, second), (sender, receiver) = self._numbers, self._cores
        sets_after = self._nearest(sender, Action.ARRIVE, first, later=True)
        waits_before = self._nearest(receiver, Action.CROSS_WAIT, second, later=False)
        for number in sets_after:
            for counts in fitting(Counts, [(self._editor, self._trial, number)]):
                gaps = [gap for _, gap in gap_pairs(*self._paths)]
                yield from islice(counts.missing_waits(self._ops[1].pipe, gaps), 1)
        set_pipes = list(fitting(self._on_pipe, product(sets_after, [self._ops[0].pipe])))
        wait_pipes = list(fitting(self._on_pipe, product(waits_before, [self._ops[1].pipe])))
        yield from set_pipes + wait_pipes
        yield from (one + other for one, other in product(set_pipes[:1], wait_pipes[:1]))
        for number in self._nearest(receiver, Action.CROSS_WAIT, second, later=True):
            yield from fitting(self._moved, ((number, statement.before) for statement in self._paths[1]))
        for number in self._nearest(sender, Action.ARRIVE, first, later=False):
            yield from fitting(self._moved, ((number, statement.after) for statement in self._paths[0]))
        for number in waits_before[:1]:
            yield from removed_pairs(self._editor, self._trial, number, only_spare=True)

    def _nearest(self, core: Core, action: Action, number: int, later: bool) -> list[int]:
        """The closest instructions of distinct statements, on one side."""
        is_wanted = np.array([step.op.action is action and is_own_sync(step.op) for step in self._trace.steps])
        numbers = np.arange(number + 1, core.end) if later else np.arange(number - 1, core.first - 1, -1)
        numbers = numbers[is_wanted[self._trace.code[numbers]]]
        found: dict[Statement, int] = {}
        for near in numbers[np.sort(np.unique(self._trace.code[numbers], return_index=True)[1])].tolist():
            if path := self._trial.path(near):
                found.setdefault(path[-1], near)
        return list(found.values())[:_NEAREST]

    def _on_pipe(self, number: int, pipe: Pipe) -> Change:
        op, statement = self._trace.step(number).op, self._trial.path(number)[-1]
        if op.action is Action.CROSS_WAIT and self._trial.epoch.arch is not Arch.A5:
            raise Unfit
        why = "vouches only for its own pipe (H14)" if op.action is Action.ARRIVE else "holds only its own pipe (H22)"
        what = _noun(op)
        return self._editor.retune(statement, pipe=pipe).saying(
            f"name PIPE_{pipe.name}, not PIPE_{op.pipe.name}, in the {what} of {named(op)} at {statement}: "
            f"a {what} {why}."
        )

    def _moved(self, number: int, gap: Gap) -> Change:
        op, statement = self._trace.step(number).op, self._trial.path(number)[-1]
        where = gap.described(as_before=op.action is Action.CROSS_WAIT)
        return self._editor.move(statement, gap).saying(
            f"move the {_noun(op)} of {named(op)} at {statement} to {where}."
        )

    def _for_overflow(self) -> Iterator[Change]:
        """The sites are the set and the wait that it outruns."""
        (sender, receiver), (set_op, wait_op) = self._cores, self._ops
        # A reply may be there already, on a pipe that the wait does not hold.
        for core, action, pipe, later in (
            (receiver, Action.ARRIVE, wait_op.pipe, True),
            (sender, Action.CROSS_WAIT, set_op.pipe, False),
        ):
            near = self._nearest(core, action, self._numbers[core is receiver], later)
            yield from fitting(self._on_pipe, product(near if pipe is not Pipe.S else (), [pipe]))

        def window(replies: Side, credits: Side, reply_gap: Gap, credit_gap: Gap) -> Change:
            change = paired(self._editor, replies, reply_gap, credits, credit_gap, COUNTER_LIMIT, self._paths[::-1])
            return change.saying(f"keep the sender within {COUNTER_LIMIT} sets by a reply. {change.sentence}")

        for sides in cross_core_sides(self._trial, receiver, wait_op.pipe, sender, set_op.pipe):
            if (sides[0].ops[0].mode == 4) == (set_op.mode == 4):
                yield from islice(
                    fitting(window, ((*sides, *gaps) for gaps in gap_pairs(*self._paths[::-1]))), _NEAREST
                )

    def _cleans(self) -> Iterator[Change]:
        def clean(side: int, statement: Statement, gap: Gap) -> Change:
            runs = alike(self._trial, self._origins[side][0])
            change = self._editor.insert(gap, [calls.CLEAN], runs, kept=calls.tensor_of(statement))
            return change.saying(
                f"clean and invalidate the scalar cache {gap.described(as_before=gap.at == statement.index)}."
            )

        store, load = self._paths[0][-1], self._paths[1][-1]
        places = [(0, store, store.after), (1, load, load.before), (0, store, store.before), (1, load, load.after)]
        cleans = list(fitting(clean, (place for place in places if self._ops[place[0]].cached)))
        yield from cleans
        yield from (one + other for one, other in islice(pairwise(cleans), 1))


def _noun(op: Op) -> str:
    return "set" if op.action is Action.ARRIVE else "wait"
