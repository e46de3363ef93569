"""What the page and the trace both draw: instructions by pipe, their names, and where a finding's sites lie."""

from collections import Counter
from enum import StrEnum
from math import prod

import numpy as np
from numpy.typing import NDArray

from ascdist.findings import Site
from ascdist.hardware.pipes import SERVED_PIPES, Pipe
from ascdist.phrases import counted
from ascdist.record import MATMUL_CHANNELS, UNIT_EMPTY, UNIT_FULL, USE_VERBS, WAIT_ACTIONS, Action, Launch, Op, Use
from ascdist.report.wording import harmless
from ascdist.timeline import NEVER, CoreTimes, Timeline

TIME_AXIS = (
    "One legal schedule, not always the one that ran. "
    "Time counts instructions along the longest path, and is not a cycle estimate."
)
TRUNCATED = "Later launches were left out of the timeline, to bound its size."
_RUN_ON = 3


class Category(StrEnum):
    WORK = "work"
    SET = "set"
    WAIT = "wait"
    BARRIER = "barrier"
    DROPPED = "dropped"


_CATEGORIES = (
    dict.fromkeys((Action.SET, Action.ARRIVE, Action.RELEASE, Action.SLOT_POST), Category.SET)
    | dict.fromkeys(WAIT_ACTIONS, Category.WAIT)
    | {Action.BARRIER: Category.BARRIER, Action.DRAIN: Category.BARRIER, Action.DROPPED: Category.DROPPED}
)


def category(op: Op) -> Category:
    return _CATEGORIES.get(op.action, Category.WORK)


def title(op: Op) -> str:
    match op.action:
        case Action.SET:
            return f"set {op.pipe.name}_{op.peer.name} {op.flag}"
        case Action.WAIT:
            return f"wait {op.peer.name}_{op.pipe.name} {op.flag}"
        case Action.ARRIVE:
            return f"set flag {op.flag}, mode {op.mode}"
        case Action.CROSS_WAIT:
            return f"wait flag {op.flag}" + (", mode 4" if op.mode == 4 else "")
        case Action.BARRIER:
            return f"barrier {op.pipe.name}"
        case Action.DRAIN:
            return "barrier ALL"
        case Action.RELEASE | Action.ACQUIRE if op.flag in (UNIT_FULL, UNIT_EMPTY):
            return f"{category(op)} unit flag"
        case Action.RELEASE | Action.ACQUIRE if op.flag >= MATMUL_CHANNELS:
            return f"{category(op)} within Matmul"
        case Action.RELEASE | Action.ACQUIRE:
            return f"{op.name} mutex {op.flag}"
        case Action.DROPPED:
            return f"dropped {op.name} {op.flag}"
        case _:
            return op.name


def detail(op: Op) -> str:
    """What the instruction touches, and the library call that it is part of."""
    parts = []
    for access in op.accesses:
        size = sum(length for _, length in access.runs) * prod(count for count, _ in access.repeats)
        if access.use is not Use.LINE:
            parts.append(f"{USE_VERBS[access.use]} {f'{size:,} B of ' if size else ''}{access.space.name}")
    if op.library:
        parts.append(f"{'dropped' if op.action is Action.DROPPED else 'part of'} {op.library}")
    return ", ".join(parts)


def by_pipe(core: CoreTimes) -> dict[Pipe, NDArray[np.intp]]:
    """The instructions of each pipe that has any, in program order. Pipes are in the order that data flows."""
    pipes = np.array([step.op.pipe for step in core.record.steps], np.int8)[core.record.program]
    flow = (Pipe.S, Pipe.MTE2, Pipe.MTE1, Pipe.M, Pipe.V, Pipe.FIX, Pipe.MTE3, *SERVED_PIPES)
    return {pipe: indices for pipe in flow if len(indices := np.flatnonzero(pipes == pipe))}


def is_stuck(core: CoreTimes) -> bool:
    return bool((core.end == NEVER).any()) or core.record.spinning is not None


def last_step(timeline: Timeline) -> int:
    """When the last instruction that ever ends is done."""
    return max((int(core.end.max(initial=0)) for core in timeline.cores), default=0)


def horizon(timeline: Timeline) -> int:
    """Where the drawing ends: far enough beyond the last step that what never ends is seen to run on."""
    return last_step(timeline) + _RUN_ON * any(map(is_stuck, timeline.cores))


def seats(timeline: Timeline) -> list[tuple[int, int]]:
    """When each core was held. A block keeps all its cores for as long as one of them is stuck."""
    stuck = {(core.record.launch, core.record.block) for core in timeline.cores if is_stuck(core)}
    end = horizon(timeline)
    return [
        (int(core.seated[0]), end if (core.record.launch, core.record.block) in stuck else int(core.seated[1]))
        for core in timeline.cores
    ]


def launch_title(launch: Launch) -> str:
    return harmless(f"launch {launch.number}, {launch.name}")


def unstarted(timeline: Timeline) -> list[tuple[Launch, str]]:
    """The launches with blocks that never got a core, each with a sentence that says so."""
    started = Counter(launch for launch, _ in {(core.record.launch, core.record.block) for core in timeline.cores})
    return [
        (launch, f"{launch_title(launch)}: {missing:,} of {counted(launch.blocks, 'block')} never started")
        for number, launch in timeline.launches.items()
        if (missing := launch.blocks - started[number])
    ]


def locate(site: Site, timeline: Timeline) -> tuple[int, int] | None:
    """A site's core and instruction. None if it is not on the timeline, as for the host or a call that failed."""
    for number, core in enumerate(timeline.cores):
        record = core.record
        if site.launch not in (None, record.launch) or record.name != site.core:
            continue
        at_line = np.array([(step.frame.file, step.frame.line) == (site.file, site.line) for step in record.steps])
        if site.index is not None and 0 <= site.index < len(core.start) and at_line[record.program[site.index]]:
            return number, site.index
    return None
