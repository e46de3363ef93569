"""Finds a change for each error, and keeps it only if the analysis of the changed epoch bears it out."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from itertools import islice
from operator import add
from typing import NamedTuple

from ascdist.advice import dispatch
from ascdist.advice.calls import Unfit
from ascdist.advice.changes import Change
from ascdist.advice.counts import Counts, all_primed
from ascdist.advice.editor import Editor
from ascdist.advice.ordering import Ordering
from ascdist.advice.pairing import Mismatches, moved_sets, removed_pairs
from ascdist.advice.pairs import fitting
from ascdist.advice.program import Program, Source
from ascdist.advice.subject import FIXABLE, Budget, Spent, Subject, cost_of, is_fixable
from ascdist.advice.trial import Trial, key_of
from ascdist.findings import Finding, Kind
from ascdist.record import FLAG_ACTIONS, Action, Epoch

_FIXED_EFFORT = 400_000
_ANALYSES_OF_A_LARGE_RUN = 3
_CANDIDATES = 16
_FOLLOW_UPS = 5
"""How many further changes a candidate may need, for faults that it uncovers or causes."""
_LEADS = 3
_RIVALS = 5
"""How many candidates that pass are compared, as long as the budget has `_SPARE_ANALYSES` left."""
_SPARE_ANALYSES = 40


class _Found(NamedTuple):
    change: Change
    trial: Trial

    @property
    def rank(self) -> tuple[bool, int]:
        return self.change.is_blunt, self.trial.faults


class Fixer:
    """Serves one run. In all it analyses a fixed number of instructions, plus a few times those of the run."""

    def __init__(self) -> None:
        self._budget = Budget(_FIXED_EFFORT)
        self._source = Source()

    def fix(self, subject: Subject, errors: list[Finding]) -> None:
        """Gives each of these findings of the epoch a checked fix, where one is found."""
        epoch = subject.epoch
        errors = sorted(errors, key=lambda error: FIXABLE.index(error.kind))
        # A flag that nothing waits for is only a warning, but beside an error it is mostly part of the same mistake.
        errors += [f for f in subject.analysis.findings if f.kind is Kind.LEFTOVER_FLAG and not is_fixable(f)]
        if not _is_recorded_whole(epoch):
            return
        self._budget.left += _ANALYSES_OF_A_LARGE_RUN * cost_of(epoch)
        cores = Counter(record.launch for record in epoch.cores)
        launches = epoch.launches
        if all(count == launches[n].blocks * len(launches[n].kernel_type.roles) for n, count in cores.items()):
            _Search(subject, Program(epoch, self._source), self._budget).run(errors)
        else:
            with suppress(Spent):
                dispatch.fix_starvation(subject, errors[0], self._budget)


def _is_recorded_whole(epoch: Epoch) -> bool:
    """Software sync pairs up by what the run saw, so past a hang it cannot be followed."""
    return all(
        record.returned and not (epoch.hung and any(step.op.action is Action.SLOT_WAIT for step in record.steps))
        for record in epoch.cores
    )


class _Search:
    def __init__(self, subject: Subject, program: Program, budget: Budget) -> None:
        self._subject, self._program, self._budget = subject, program, budget
        self._editor = Editor(program)
        self._start = Trial.unchanged(program, subject.analysis)

    def run(self, errors: list[Finding]) -> None:
        """Each fix is sought with the earlier ones made, so all of them work together."""
        fixes: list[Change] = []
        trial = self._start
        with suppress(Spent):
            for key in map(key_of, errors):
                if key in trial.findings and (found := self._solve(trial, Change(), trial.findings[key], trial)):
                    fixes.append(found.change)
                    trial = found.trial
        alone: dict[object, list[Change]] = {}
        with suppress(Spent):
            fixes = self._without_needless(fixes, trial)
            for fix in reversed(fixes) if len(fixes) > 1 else ():
                if self._is_clean(after := self._try(fix), self._start):
                    alone |= {key: [fix] for key in self._start.findings if key not in after.findings}
        edits = {fix: fix.edits(beside=reduce(add, fixes[:number], Change())) for number, fix in enumerate(fixes)}
        for error in errors:
            if key_of(error) not in trial.findings:
                needed = alone.get(key_of(error), fixes)
                error.fix, error.fix_checked = " ".join(fix.sentence for fix in needed), True
                error.edits = [edit for fix in needed for edit in edits[fix]]

    def _without_needless(self, fixes: list[Change], together: Trial) -> list[Change]:
        """A later fix can make an earlier one needless."""
        for fix in fixes[:-1]:
            rest = [other for other in fixes if other is not fix]
            if self._is_clean(self._try(reduce(add, rest)), together):
                fixes = rest
        return fixes

    def _solve(
        self, trial: Trial, so_far: Change, finding: Finding, base: Trial, follow_ups: int = _FOLLOW_UPS
    ) -> _Found | None:
        """Extends `so_far`, which `trial` has on top of `base`, until this finding is gone and none is new."""
        found: list[_Found] = []
        leads: list[tuple[list[Finding], _Found]] = []
        try:
            for candidate in islice(self._candidates(trial, finding), _CANDIDATES):
                after = self._try(trial.change + candidate)
                left = after.findings.get(key_of(finding))
                if not left and self._is_clean(after, base):
                    found.append(_Found(so_far + candidate, after))
                    if not candidate.is_blunt and self._is_good_enough(found):
                        break
                elif not left or left.message != finding.message:
                    # Two lines can race both ways, and one line can leave several IDs, under one finding.
                    leads.append((self._faults(after, base, left), _Found(so_far + candidate, after)))
            leads = [lead for lead in leads if lead[0] and follow_ups and all(f.change.is_blunt for f in found)]
            leads.sort(key=lambda lead: lead[1].rank)
            for faults, (change, after) in leads[: _LEADS if trial is base else 1]:
                further = self._solve(after, change, faults[0], base, follow_ups - 1)
                if further and key_of(finding) not in further.trial.findings:
                    found.append(further)
                    break
        except Spent:
            if not found:
                raise
        return min(found, key=lambda one: one.rank, default=None)

    def _is_good_enough(self, found: list[_Found]) -> bool:
        """While faults remain, another candidate may be the one that meets their common cause."""
        can_look_on = self._budget.left > _SPARE_ANALYSES * cost_of(self._subject.epoch)
        return not (found[-1].trial.faults and can_look_on and len(found) < _RIVALS)

    def _faults(self, after: Trial, base: Trial, left: Finding | None) -> list[Finding]:
        """What a further change would have to clear, in order; empty if that is not worth trying."""
        faults = [finding for finding in after.analysis.findings if finding.kind is Kind.DEADLOCK]
        if faults and not base.hangs:
            return []
        faults += [finding for finding in (left, *self._new(after, base)) if finding and finding not in faults]
        is_hopeful = all(fault.kind in FIXABLE for fault in faults)
        return sorted(faults, key=lambda fault: FIXABLE.index(fault.kind)) if is_hopeful else []

    def _new(self, after: Trial, base: Trial) -> list[Finding]:
        """Past a hang, a run may have advice that it never came to give."""
        is_hung = self._subject.epoch.hung
        return [finding for finding in after.new_since(base.analysis) if finding.kind.limits_proof or not is_hung]

    def _is_clean(self, after: Trial, base: Trial) -> bool:
        """Anything could hide behind a hang, so none may remain."""
        if after.hangs or self._new(after, base) or not after.covers_as_much_as(base.analysis):
            return False
        return not after.runs_backwards or (base.runs_backwards and not base.hangs)

    def _try(self, change: Change) -> Trial:
        return Trial.of(change, self._program, self._subject, self._budget)

    def _candidates(self, trial: Trial, finding: Finding) -> Iterator[Change]:
        seen = {Change().identity}
        with suppress(Unfit):
            for change in self._proposals(trial, finding):
                if change.identity not in seen and (trial.change + change).is_coherent:
                    seen.add(change.identity)
                    yield change

    def _proposals(self, trial: Trial, finding: Finding) -> Iterator[Change]:
        editor = self._editor
        if finding.kind not in (Kind.DEADLOCK, Kind.DOUBLE_SET, Kind.LEFTOVER_FLAG):
            for ordering in fitting(Ordering, [(editor, trial, finding)]):
                yield from ordering
            if finding.kind is not Kind.COUNTER_OVERFLOW:
                return
        numbers = [trial.number_of(site) for site in finding.sites]
        ops = [trial.wiring.trace.step(number).op for number in numbers]
        if finding.kind is Kind.DEADLOCK:
            if any(delay.at == "dispatch" for delay in finding.witness):
                yield dispatch.batch_mode(trial.epoch)
            numbers = [n for n, op in zip(numbers, ops, strict=True) if op.action in (Action.WAIT, Action.CROSS_WAIT)]
            numbers = numbers if finding.notes else numbers[:1]
            for number in numbers:
                yield from Mismatches(editor, trial, number)
            for number in numbers[:1]:
                yield from all_primed(editor, trial, number)
        else:
            numbers = [number for number, op in zip(numbers, ops, strict=True) if op.action in FLAG_ACTIONS][-1:]
        for counts in fitting(Counts, ((editor, trial, number) for number in numbers)):
            yield from counts
        # A cycle that an earlier change may have closed is no reason to take the user's sync apart.
        is_own_cycle = finding.kind is Kind.DEADLOCK and finding.notes and key_of(finding) in self._start.findings
        for propose in (moved_sets, removed_pairs) if is_own_cycle else ():
            for number in numbers:
                yield from propose(editor, trial, number)
