"""Ties an epoch's instructions to the statements that issued them, and finds when control passed a gap.

The record holds only what was issued. A pass through a block that issued nothing leaves no trace, so a gap is used
only where the source rules that out.
"""

import linecache
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from ascdist.advice.cpp_syntax import cpp_functions
from ascdist.advice.python_syntax import python_functions
from ascdist.advice.statements import Block, Gap, Shape, Statement
from ascdist.analysis.trace import Numbers
from ascdist.findings import Frame
from ascdist.hardware.pipes import Role
from ascdist.record import AUTO_SYNC, CoreRecord, Epoch, Launch, Op
from ascdist.source import source_lines

Path = tuple[Statement, ...]
"""The statements around a call, through all of its callers, outermost first."""

LEAVING, INSIDE, ENTERING = range(3)
_STRAIGHT = (Shape.CALL, Shape.PLAIN, Shape.SCOPE, Shape.RETURN)
_KIND_TEST = re.compile(r"is_ai[cv]\b", re.IGNORECASE)
_UNREAD = Block("", takes_lines=False).add(Shape.OPAQUE, 0, 0)


class Source:
    """The user's files, each read once."""

    def __init__(self) -> None:
        self.functions = cache(_functions)
        self.path = cache(self._path)

    def _path(self, stack: tuple[Frame, ...]) -> Path:
        return tuple(statement for frame in reversed(stack) for statement in self._around(frame))

    def _around(self, frame: Frame) -> list[Statement]:
        bodies = [body for body in self.functions(frame.file) if _covers(body, frame.line)]
        if not bodies or frame.function.startswith("<"):
            return [_UNREAD]
        around: list[Statement] = []
        blocks = [max(bodies, key=lambda body: body.statements[0].first)]
        while inner := [s for block in blocks for s in block.statements if s.first <= frame.line <= s.last]:
            if sum(statement.shape is not Shape.END for statement in inner) > 1:
                return [*around, inner[0], _UNREAD]
            around.append(inner[0])
            blocks = inner[0].arms
        return around or [_UNREAD]


def _functions(file: str) -> list[Block]:
    linecache.checkcache(file)
    return (python_functions if file.endswith(".py") else cpp_functions)(file, source_lines(file))


def _covers(body: Block, line: int) -> bool:
    return bool(body.statements) and body.statements[0].first <= line <= body.statements[-1].last


@dataclass(eq=False)
class Run:
    """One core's share of one block."""

    record: CoreRecord
    launch: Launch
    paths: list[Path]
    """For each of its steps."""
    _issued: dict[Statement, Numbers] = field(default_factory=dict)

    @property
    def role(self) -> Role:
        return self.record.role

    def op(self, index: int) -> Op:
        return self.record.steps[self.record.program.item(index)].op

    def path(self, index: int) -> Path:
        return self.paths[self.record.program.item(index)]

    def steps(self) -> Iterator[tuple[Op, Path]]:
        return ((step.op, path) for step, path in zip(self.record.steps, self.paths, strict=True))

    def issued_by(self, statement: Statement) -> Numbers:
        if statement not in self._issued:
            marks = np.array([statement in path for path in self.paths], np.bool_)
            self._issued[statement] = np.flatnonzero(marks[self.record.program])
        return self._issued[statement]

    def issued_by_any(self, paths: list[Path]) -> bool:
        return not set(paths).isdisjoint(self.paths)

    @cached_property
    def successions(self) -> tuple[list[tuple[int, int]], Numbers]:
        """The distinct pairs of consecutive steps, and which of them each instruction but the first ends."""
        codes, width = self.record.program.astype(np.int64), len(self.paths)
        pairs, which = np.unique(codes[:-1] * width + codes[1:], return_inverse=True)
        return [divmod(pair, width) for pair in pairs.tolist()], which


class Passes(NamedTuple):
    """The times that one core passed a gap."""

    positions: Numbers
    """The instruction that came next."""
    phases: Numbers
    """Whether the block had issued its last instruction, or not yet its first. With `depth`, it breaks ties."""
    depth: int = 0

    @property
    def total(self) -> int:
        return len(self.positions)


_NEVER = Passes(np.empty(0, np.int64), np.empty(0, np.int64))


class Program:
    def __init__(self, epoch: Epoch, source: Source) -> None:
        self.epoch, self.source = epoch, source
        launches = epoch.launches
        self.runs = [
            Run(record, launches[record.launch], [source.path(step.stack) for step in record.steps])
            for record in epoch.cores
        ]
        self.ops: dict[Statement, dict[Op, None]] = {}
        """What each statement issued, on any core."""
        self._tails: dict[Block, set[Path]] = {}
        self._heads: dict[Block, set[Path]] = {}
        self._kinds: dict[Block, set[str]] = {}
        self._kernels = {run.launch.number: run.paths[0][0].block for run in self.runs if run.paths and run.paths[0]}
        for kind, op, path in dict.fromkeys((run.role.kind, *step) for run in self.runs for step in run.steps()):
            for depth, statement in enumerate(path):
                self._kinds.setdefault(statement.block, set()).add(kind)
                self.ops.setdefault(statement, {})[op] = None
                self._heads.setdefault(statement.block, set()).add(path[:depth])
                self._tails.setdefault(statement.block, set()).add(path[depth:])
        self.passes = cache(self._passes)
        self._sure = cache(self._sure_statements)

    def kernel(self, run: Run) -> Block | None:
        return self._kernels.get(run.launch.number)

    def callees(self, statement: Statement) -> list[Block]:
        """The bodies of the user's functions through which it issued something."""
        tails = self._tails.get(statement.block, ())
        return list({tail[1].block for tail in tails if tail[0] is statement and len(tail) > 1})

    def is_kept_out(self, block: Block, run: Run) -> bool:
        """Whether the block lies under a test of the core's kind, and only cores of the other kind were seen in it."""
        heads = self._heads.get(block, ())
        is_tested = all(any(s.arms and _KIND_TEST.search(s.text) for s in head) for head in heads)
        return bool(heads) and is_tested and run.role.kind not in self._kinds[block]

    def _sure_statements(self, block: Block) -> list[int]:
        """Those that issue something whenever they run."""
        tails = self._tails.get(block, ())
        return sorted({tail[0].index for tail in tails if tail[0].shape in _STRAIGHT and all(map(_is_sure, tail[1:]))})

    def _passes(self, gap: Gap, run: Run) -> Passes | None:
        """None if the record cannot tell."""
        block, kernel = gap.block, self.kernel(run)
        is_early_return = block.owner and gap.following and gap.following.shape is Shape.RETURN
        if is_early_return and block.function is kernel and block not in self._heads:
            return self._returns(block.statements[gap.at], run)
        heads = self._heads.get(block, set())
        if any(statement.block is block for head in heads for statement in head):
            return None
        sure = self._sure(block)
        shows = any(index < gap.at or not _can_leave(block, gap.at, index) for index in sure)
        depths = [next((d for d, statement in enumerate(path) if statement.block is block), -1) for path in run.paths]
        if block is kernel:
            indices = [path[0].index if path else len(block.statements) for path in run.paths]
            return self._within(gap, run, indices, np.zeros(1, np.int64), np.array([len(run.record.program)]), 0)
        if not shows and any(statement.can_repeat for head in heads for statement in head):
            return None
        if max(depths, default=-1) < 0:
            return _NEVER if shows or not any(self.kernel(run) is head[0].block for head in heads if head) else None
        pairs, which = run.successions
        is_joined = np.array([_is_one_pass(run, *pair, depths, len(sure) > 1) for pair in pairs], np.bool_)[which]
        is_inside = np.array(depths)[run.record.program] >= 0
        starts = np.flatnonzero(is_inside & ~np.r_[False, is_joined])
        ends = np.flatnonzero(is_inside & ~np.r_[is_joined, False]) + 1
        indices = [path[depth].index if depth >= 0 else gap.at for path, depth in zip(run.paths, depths, strict=True)]
        return self._within(gap, run, indices, starts, ends, max(depths))

    def _within(
        self, gap: Gap, run: Run, indices: list[int], starts: Numbers, ends: Numbers, depth: int
    ) -> Passes | None:
        """`indices` has each step's statement in the block, and each pass through the block has a start and an end."""
        block = gap.block
        statement = np.array(indices, np.int64)[run.record.program]
        earlier = np.r_[0, np.cumsum(statement < gap.at)]
        positions = starts + earlier[ends] - earlier[starts]
        phases = np.where(positions == ends, LEAVING, np.where(positions == starts, ENTERING, INSIDE))
        # A pass that issued nothing after the gap may have left the block before it.
        last = np.where(positions > starts, np.r_[0, statement][positions], 0)
        went_on = np.r_[statement, len(block.statements)][positions] < _length(block)
        is_open = (positions == ends) | ~went_on
        unsure = [index for index in np.unique(last[is_open]).tolist() if _can_leave(block, index, gap.at)]
        if unsure and not any(index >= gap.at and not _can_leave(block, gap.at, index) for index in self._sure(block)):
            return None
        passed = ~(is_open & np.isin(last, unsure))
        return Passes(positions[passed], phases[passed] if depth else np.full(passed.sum(), INSIDE), depth)

    def _returns(self, statement: Statement, run: Run) -> Passes | None:
        """A core took the kernel's one early `return` exactly if it never came to the statements that follow."""
        kernel = statement.block.function
        returns = [other for other in kernel.walk() if other.shape is Shape.RETURN]
        around = next(outer for outer in kernel.statements if statement in outer.walk())
        if returns != [statement] or (later := self.passes(around.after, run)) is None:
            return None
        if later.total:
            return _NEVER
        issued = np.array([bool(path) and path[0].shape is not Shape.END for path in run.paths], np.bool_)
        return Passes(np.array([np.count_nonzero(issued[run.record.program])]), np.array([ENTERING]))


def _length(block: Block) -> int:
    return sum(statement.shape is not Shape.END for statement in block.statements)


def _can_leave(block: Block, first: int, end: int) -> bool:
    return any(statement.can_leave for statement in block.statements[first:end])


def _is_sure(statement: Statement) -> bool:
    return statement.shape in _STRAIGHT and not _can_leave(statement.block, 0, statement.index)


def _is_one_pass(run: Run, first: int, second: int, depths: list[int], has_two_statements: bool) -> bool:
    """Whether two consecutive steps belong to one pass through the block that lies at these depths of their paths."""
    one, other, depth = run.paths[first], run.paths[second], depths[first]
    if depth < 0 or depths[second] != depth or one[:depth] != other[:depth]:
        return False
    if one[depth] is not other[depth]:
        return one[depth].index < other[depth].index
    if has_two_statements or not any(statement.can_repeat for statement in one[:depth]):
        return True
    for earlier, later in zip(one[depth:], other[depth:], strict=False):
        if earlier is not later:
            return earlier.index < later.index if earlier.block is later.block else not earlier.block.owner
        if earlier.can_repeat:
            return True
    ops = run.record.steps[first].op, run.record.steps[second].op
    if ops[0].library == AUTO_SYNC or ops[1].library == AUTO_SYNC:
        return ops[0].library == AUTO_SYNC
    return first < second and (ops[0].name != ops[1].name or bool(ops[0].library))
