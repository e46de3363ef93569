"""Makes the simple changes from which fixes are built. Each acts wherever its lines run, or raises `Unfit`."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from ascdist.advice import calls
from ascdist.advice.calls import Unfit
from ascdist.advice.changes import SIDE_EFFECT, Addition, Change, Rewrite, is_only_control
from ascdist.advice.program import INSIDE, Passes, Path, Program, Run
from ascdist.advice.statements import Gap, Shape, Statement
from ascdist.analysis.trace import Numbers
from ascdist.hardware.pipes import Role
from ascdist.record import FLAG_ACTIONS, Action, Op

_MOST_LISTED = 4


class _Guard(NamedTuple):
    kind: str
    test: str
    admits: Callable[[Run], bool]


class Editor:
    def __init__(self, program: Program) -> None:
        self.program = program
        self._dialect = cache(calls.dialect_of)

    def count(self, gap: Gap, run: Run) -> int:
        """How often a core passed a gap."""
        return self.passes(gap, run).total

    def passes(self, gap: Gap, run: Run) -> Passes:
        if not gap.takes_lines or (passes := self.program.passes(gap, run)) is None:
            raise Unfit
        return passes

    def insert(
        self,
        gap: Gap,
        ops: Sequence[Op],
        runs: Collection[Run],
        times: int = 1,
        kept: Mapping[str, str] | None = None,
    ) -> Change:
        """Adds calls for these cores, under a condition if others pass the gap too."""
        if not times:
            return Change()
        dialect = self._dialect(gap.block.function)
        if dialect.api is not None and any(op.library for op in ops):
            dialect = replace(dialect, is_c_api=False)
        guard = self._guard(gap, set(runs), by_group=dialect.api is None)
        lines = dialect.repeated(times, [dialect.call(op, kept) for op in ops])
        additions = [
            Addition(run, gap, passes, issued)
            for run in filter(guard.admits, self.program.runs)
            if (passes := self._passes_or_none(gap, run)).total
            for op in list(ops) * times
            for issued in self._issued(op, dialect.is_c_api, run)
        ]
        lines = dialect.on_cores(guard.kind, guard.test, lines)
        return Change(inserted=((gap, tuple(lines)),), additions=tuple(additions))

    def insert_like(self, gap: Gap, model: Statement, convert: Callable[[Op], Op] | None = None) -> Change:
        """Adds a set or wait of the same block again, or what `convert` makes of it, with the same ID expression."""
        kept, is_c_api = calls.arguments(model)
        kept = {"flag": kept["flag"]} if "flag" in kept else {}
        _require_steady(kept.get("flag", ""), model, gap)
        additions, shapes = [], set()
        for run in self.program.runs:
            passes, indices = self.passes(gap, run), run.issued_by(model)
            if passes.total != len(indices):
                raise Unfit
            for op, which in _by_op(run, indices):
                call = convert(op) if convert else op
                shapes.add(structs.replace(call, flag=0))
                chosen = Passes(passes.positions[which], passes.phases[which], passes.depth)
                additions += [Addition(run, gap, chosen, issued) for issued in self._issued(call, is_c_api, run)]
        if len(shapes) != 1:
            raise Unfit
        dialect = replace(self._dialect(gap.block.function), is_c_api=is_c_api)
        line = dialect.call(shapes.pop(), kept) if convert else " ".join(model.text.split())
        return Change(inserted=((gap, (line,)),), additions=tuple(additions))

    def delete(self, statement: Statement) -> Change:
        if not self.is_only_sync(statement):
            raise Unfit
        rewrites = (Rewrite(run, run.issued_by(statement), None) for run in self.program.runs)
        return Change(replaced=((statement, None),), rewrites=tuple(r for r in rewrites if len(r.indices)))

    def substitute(self, statement: Statement, ops: Sequence[Op]) -> Change:
        """Puts other calls in the place of a barrier."""
        if statement not in self.program.ops:
            return Change()
        if self.program.callees(statement) or not statement.block.takes_lines:
            raise Unfit
        dialect = replace(self._dialect(statement.block.function), is_c_api="asc_sync" in statement.text)
        change = self.delete(statement)
        additions = [
            Addition(run, statement.after, Passes(indices, np.full(len(indices), INSIDE)), issued)
            for run, indices, _ in change.rewrites
            for op in ops
            for issued in self._issued(op, dialect.is_c_api, run)
        ]
        lines = tuple(map(dialect.call, ops))
        return change + Change(inserted=((statement.after, lines),), additions=tuple(additions))

    def move(self, statement: Statement, gap: Gap) -> Change:
        """Within its block."""
        if any(SIDE_EFFECT.search(text) for text in calls.arguments(statement)[0].values()):
            raise Unfit
        _require_steady(" ".join(calls.arguments(statement)[0].values()), statement, gap)
        return self.insert_like(gap, statement) + self.delete(statement)

    def retune(self, statement: Statement, **fields: Any) -> Change:
        """Gives a set or wait another `pipe`, `peer`, `flag` or `mode`."""
        return self._rewritten(statement, fields.keys(), {}, lambda run, indices: [(fields, indices)])

    def offset(self, statement: Statement, amount: int) -> Change:
        """Adds to the ID of a set or wait, whatever its expression."""
        text = calls.arguments(statement)[0].get("flag", "0")
        if text.isdigit():
            return self.retune(statement, flag=int(text) + amount)

        def shifted(run: Run, indices: Numbers) -> list[tuple[dict[str, Any], Numbers]]:
            return [({"flag": op.flag + amount}, indices[which]) for op, which in _by_op(run, indices)]

        text = text if re.fullmatch(r"[\w\s.+*%/-]+", text) and " if " not in text else f"({text})"
        return self._rewritten(statement, (), {"flag": f"{text} {'+-'[amount < 0]} {abs(amount)}"}, shifted)

    def borrow_id(self, statement: Statement, model: Statement) -> Change:
        """Gives a set or wait the ID expression of another in its block."""
        text = calls.arguments(model)[0].get("flag", "0")
        _require_steady(text, model, statement.before)

        def borrowed(run: Run, indices: Numbers) -> list[tuple[dict[str, Any], Numbers]]:
            if len(run.issued_by(model)) != len(indices):
                raise Unfit
            return [({"flag": op.flag}, indices[which]) for op, which in _by_op(run, run.issued_by(model))]

        return self._rewritten(statement, (), {"flag": text}, borrowed)

    def is_only_sync(self, statement: Statement, callers: tuple[Statement, ...] = ()) -> bool:
        """Whether deleting it takes away the user's own sync and nothing else."""
        if not statement.is_alone or statement not in self.program.ops or statement in callers:
            return False
        if statement.arms:
            is_plain, blocks = is_only_control(statement), statement.arms
        else:
            is_plain = statement.shape is Shape.CALL and not SIDE_EFFECT.search(statement.text)
            blocks = self.program.callees(statement)
        inner = (member for block in blocks for member in block.statements if member.shape is not Shape.END)
        return (
            is_plain
            and all(map(is_own_sync, self.program.ops[statement]))
            and all(self.is_only_sync(member, (*callers, statement)) for member in inner)
        )

    def deletable(self, path: Path) -> list[Statement]:
        """The calls along a path that only synchronise, outermost first."""
        return [statement for statement in path if not statement.arms and self.is_only_sync(statement)]

    def _rewritten(
        self,
        statement: Statement,
        changed: Iterable[str],
        written: dict[str, str],
        new_fields: Callable[[Run, Numbers], list[tuple[dict[str, Any], Numbers]]],
    ) -> Change:
        kept, is_c_api = calls.arguments(statement)
        if not statement.is_alone or SIDE_EFFECT.search(statement.text):
            raise Unfit
        for name in changed:
            for argument in ("pipe", "tpipe", "event") if name in ("pipe", "peer") else (name,):
                kept.pop(argument, None)
        rewrites, call = [], None
        for run in self.program.runs:
            for fields, indices in new_fields(run, run.issued_by(statement)):
                for op, which in _by_op(run, indices):
                    call = structs.replace(calls.as_written(op), **fields)
                    issued = self._issued(call, is_c_api, run) if call.flag >= 0 else []
                    if len(issued) != 1:
                        raise Unfit
                    rewrites.append(Rewrite(run, indices[which], issued[0]))
        if call is None or all(r.run.op(index) == r.op for r in rewrites for index in r.indices[:1]):
            raise Unfit
        line = replace(self._dialect(statement.block.function), is_c_api=is_c_api).call(call, kept | written)
        return Change(replaced=((statement, line),), rewrites=tuple(rewrites))

    def _issued(self, call: Op, is_c_api: bool, run: Run) -> list[Op]:
        return calls.issued(call, is_c_api, self.program.epoch.arch, run.role, run.launch.kernel_type)

    def _passes_or_none(self, gap: Gap, run: Run) -> Passes:
        """A core of a kind that a test in the source keeps out of the block does not pass."""
        if self.program.passes(gap, run) is None and self.program.is_kept_out(gap.block, run):
            return Passes(np.empty(0, np.int64), np.empty(0, np.int64))
        return self.passes(gap, run)

    def _guard(self, gap: Gap, wanted: set[Run], by_group: bool) -> _Guard:
        """The plainest condition that picks these cores from those that pass. Launches of one kernel act alike."""
        places = {(run.record.block, run.role) for run in wanted}
        launches = {run.launch.number for run in wanted}
        unwanted = [
            run
            for run in self.program.runs
            if run.launch.number in launches and (run.record.block, run.role) not in places
            if not self.program.is_kept_out(gap.block, run)
            if (passes := self.program.passes(gap, run)) is None or passes.total
        ]
        kinds = {run.role.kind for run in (*wanted, *unwanted)}
        for guard in _guards(wanted, by_group):
            # An AIC and an AIV number their blocks differently, so an index alone would pick them by luck.
            if guard.test and not guard.kind and len(kinds) > 1:
                continue
            if all(map(guard.admits, wanted)) and not any(map(guard.admits, unwanted)):
                return guard
        raise Unfit


def is_own_sync(op: Op) -> bool:
    return not op.library and op.action in (*FLAG_ACTIONS, Action.BARRIER, Action.DRAIN)


def _guards(wanted: set[Run], by_group: bool) -> Iterator[_Guard]:
    def index(run: Run) -> int:
        width = 1 if by_group or run.role is Role.AIC else len(run.launch.kernel_type.aivs)
        return run.record.block * width + (0 if by_group else run.role.sub_block)

    example = min(wanted, key=index)
    kind, sub_block = example.role.kind, example.role.sub_block
    indices = sorted(set(map(index, wanted)))
    tests: list[tuple[str, Callable[[Run], bool]]] = [
        ("", lambda run: True),
        (f"{{sub_block}} == {sub_block}", lambda run: run.role.sub_block == sub_block),
    ]
    ranges: list[tuple[str, Callable[[Run], bool]]] = [
        (f"{{block}} >= {indices[0]}", lambda run: index(run) >= indices[0]),
        (f"{{block}} < {indices[-1] + 1}", lambda run: index(run) <= indices[-1]),
    ]
    listed = [(" or ".join(f"{{block}} == {number}" for number in indices), lambda run: index(run) in indices)]
    tests += listed + ranges if len(indices) == 1 else ranges + listed * (len(indices) <= _MOST_LISTED)
    for text, test in tests:
        yield _Guard("", text, test)
        yield _Guard(kind, text, lambda run, test=test: run.role.kind == kind and test(run))  # type: ignore[misc]


def _by_op(run: Run, indices: Numbers) -> Iterator[tuple[Op, Numbers]]:
    """Each op among some instructions, with its places in `indices`."""
    codes = run.record.program[indices]
    for code in np.unique(codes).tolist():
        yield run.record.steps[code].op, np.flatnonzero(codes == code)


def _require_steady(expression: str, model: Statement, gap: Gap) -> None:
    """The expression must mean at the gap what it means in `model`."""
    if gap.block is not model.block or SIDE_EFFECT.search(expression):
        raise Unfit
    first, end = sorted((model.index, gap.at))
    between = [inner for outer in model.block.statements[first:end] if outer is not model for inner in outer.walk()]
    for name in set(re.findall(r"(?<![\w.])[A-Za-z_]\w*", expression)):
        assigned = re.compile(rf"\b{name}\b[\w\s,.\[\]]*(?:\+\+|--|[-+^*/%|&:]?=(?!=))|(?:\+\+|--)\s*{name}\b")
        if any(assigned.search(other.text) for other in between if other.shape is not Shape.CALL or "++" in other.text):
            raise Unfit
