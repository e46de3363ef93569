"""New pairs of a set and a wait: a free ID, and the priming and draining that balance them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import product
from typing import NamedTuple, TypeVar

from ascdist.advice.calls import EVENTS, Unfit, event_of, named
from ascdist.advice.changes import Change
from ascdist.advice.editor import Editor
from ascdist.advice.program import Path, Run
from ascdist.advice.statements import Gap, Shape
from ascdist.advice.trial import Trial
from ascdist.analysis.trace import Core
from ascdist.hardware.flags import AIV1_OFFSET, bank_of, route_of
from ascdist.hardware.pipes import Arch, Pipe, Role
from ascdist.isa import sync
from ascdist.phrases import counted
from ascdist.record import AUTO_SYNC, CROSS_CORE, Op

T = TypeVar("T")

_KERNELS_EVENT_IDS = range(6)
"""6 and 7 are set aside (H36)."""
_KERNELS_FLAG_IDS = range(11)
"""The rest belong to libraries (H32)."""


def fitting(make: Callable[..., T], options: Iterable[tuple[object, ...]]) -> Iterator[T]:
    """What `make` gives for each tuple of arguments, but for those that are `Unfit`."""
    for arguments in options:
        with suppress(Unfit):
            yield make(*arguments)


class Side(NamedTuple):
    """The sets or the waits of a pair, and the cores that issue them."""

    ops: tuple[Op, ...]
    runs: Sequence[Run]


def alike(trial: Trial, run: Run) -> list[Run]:
    """The cores of its launch and kind."""
    return [other for other in trial.program.runs if other.launch is run.launch and other.role.kind == run.role.kind]


def free_event(ops: Iterable[Op], source: Pipe, destination: Pipe) -> tuple[Op, Op]:
    """A set and a wait whose ID none of `ops` uses. A `TPipe` hands out IDs from the lowest, so keep clear of those."""
    uses = [op for op in ops if op.action in EVENTS]
    used = {op.flag for op in uses if event_of(op) == (source, destination)}
    is_pooled = any(op.library not in ("", AUTO_SYNC) for op in uses)
    flag = _first_free(_KERNELS_EVENT_IDS[:: -1 if is_pooled else 1], used)
    return sync.set_event(source, destination, flag).op, sync.wait_event(source, destination, flag).op


def _first_free(flags: Iterable[int], used: set[int]) -> int:
    if (flag := next((flag for flag in flags if flag not in used), None)) is None:
        raise Unfit
    return flag


def cross_core_sides(
    trial: Trial, sender: Core, source: Pipe, receiver: Core, held: Pipe
) -> Iterator[tuple[Side, Side]]:
    """The ways to signal from one core to another on a free ID, with every core that then has to take part."""
    kernel_type, record, arch = sender.launch.kernel_type, sender.record, trial.epoch.arch
    runs = [trial.run_of(core) for core in trial.wiring.trace.cores_of[sender.launch.number]]
    ops = [step.op for step in trial.wiring.trace.steps if step.op.action in CROSS_CORE]
    for mode in (2, 4, 1, 0) if arch is Arch.A5 else (2, 1, 0):
        used = {op.flag % AIV1_OFFSET for op in ops if bank_of(op.mode) is bank_of(mode)}
        flag = _first_free(_KERNELS_FLAG_IDS, used)
        sent = flag + AIV1_OFFSET * (mode == 4 and receiver.record.role is Role.AIV1)
        route = route_of(kernel_type, record.block, record.role, mode, sent)
        if record.role not in route.senders or receiver.record.role not in route.receivers:
            continue
        if route.block not in (None, receiver.record.block):
            continue
        # S is done with its work when it issues the set, so any pipe will do where S may not set (R3).
        pipe = usual_pipe(record.role) if source is Pipe.S and mode != 4 else source
        wait = sync.cross_wait(mode, held if arch is Arch.A5 else Pipe.S, route.flag).op
        yield (
            Side((sync.arrive(mode, pipe, sent).op,), [run for run in runs if run.role in route.senders]),
            Side((wait,), [run for run in runs if run.role in route.receivers]),
        )


def usual_pipe(role: Role) -> Pipe:
    """The pipe on which a core writes its results."""
    return Pipe.FIX if role is Role.AIC else Pipe.MTE3


def around_loops(path: Path) -> list[tuple[Gap, Gap]]:
    """The gaps before and after each loop on a path, innermost first, then around its outermost statement."""
    loops = [statement for statement in reversed(path) if statement.shape is Shape.LOOP]
    outermost = path[: path.index(loops[-1])] if loops else ()
    return [(statement.before, statement.after) for statement in (*loops[-1:], *reversed(outermost), *loops[:-1])]


def paired(
    editor: Editor, sets: Side, set_gap: Gap, waits: Side, wait_gap: Gap, depth: int, paths: tuple[Path, Path]
) -> Change:
    """The k-th set releases wait k + `depth`. `paths` lead to the set's place and the wait's."""
    counts = _most_passes(editor, set_gap, sets.runs), _most_passes(editor, wait_gap, waits.runs)
    surplus = counts[0] + depth - counts[1]
    if surplus < 0 or surplus > max(depth, 0) or not all(counts):
        raise Unfit
    if sets.ops[0].action in CROSS_CORE and not (_in_step(editor, set_gap, sets) and _in_step(editor, wait_gap, waits)):
        raise Unfit
    change = editor.insert(set_gap, sets.ops, sets.runs) + editor.insert(wait_gap, waits.ops, waits.runs)
    (set_op,), (wait_op,) = sets.ops, waits.ops
    on_pipes = [f" on {op.pipe.name}" if op.action in CROSS_CORE else "" for op in (set_op, wait_op)]
    as_id = f", as ID {wait_op.flag}," if wait_op.flag != set_op.flag else ""
    where = "straight after" if set_gap == wait_gap else wait_gap.described(as_before=True)
    sentence = (
        f"set {named(set_op)}{on_pipes[0]} {set_gap.described(as_before=set_gap == wait_gap)}, "
        f"and wait for it{as_id}{on_pipes[1]} {where}."
    )
    if depth:
        gap = _passed_once(editor, [before for before, _ in around_loops(paths[0])], sets.runs)
        change += editor.insert(gap, sets.ops, sets.runs, depth)
        sentence += f" Prime it with {counted(depth, 'set')} {gap.described(as_before=True)}"
    if surplus:
        gap = _passed_once(editor, [after for _, after in around_loops(paths[1])], waits.runs)
        change += editor.insert(gap, waits.ops, waits.runs, surplus)
        sentence += f", and drain it with {counted(surplus, 'wait')} {gap.described()}"
    return change.saying(sentence + "." * bool(depth))


def gap_pairs(first: Path, second: Path) -> list[tuple[Gap, Gap]]:
    """Gaps after one call and before another: first where their paths part, since inner frames are often shared."""
    parting = next((d for d, (a, b) in enumerate(zip(first, second, strict=False)) if a is not b), len(first) - 1)

    def nearest_first(path: Path) -> list[int]:
        function = path[min(parting, len(path) - 1)].block.function
        inside = [d for d in range(parting, len(path)) if path[d].block.function is function]
        return [*reversed(inside), *(d for d in range(parting, len(path)) if d not in inside)]

    ranked = product(enumerate(nearest_first(first)), enumerate(nearest_first(second)))
    return [(first[a].after, second[b].before) for (_, a), (_, b) in sorted(ranked, key=lambda p: p[0][0] + p[1][0])]


def _most_passes(editor: Editor, gap: Gap, runs: Sequence[Run]) -> int:
    return max(editor.count(gap, run) for run in runs)


def _in_step(editor: Editor, gap: Gap, side: Side) -> bool:
    """Whether the cores that make a round together pass a gap equally often."""
    counts = {(side.ops[0].mode and run.record.block, editor.count(gap, run)) for run in side.runs}
    return len(counts) == len(dict(counts))


def _passed_once(editor: Editor, gaps: list[Gap], runs: Sequence[Run]) -> Gap:
    def once(gap: Gap) -> Gap:
        if _most_passes(editor, gap, runs) != 1:
            raise Unfit
        return gap

    if (gap := next(fitting(once, zip(gaps)), None)) is None:
        raise Unfit
    return gap
