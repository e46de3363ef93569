"""The `until: idle` holds under which a fault happens every time."""

import os
from collections import deque
from collections.abc import Sequence

import numpy as np

from ascdist.analysis.counters import ChosenOrder, Observations
from ascdist.analysis.trace import NEVER, Core, Trace
from ascdist.analysis.walk import Walk
from ascdist.analysis.wiring import wire_of
from ascdist.findings import Delay
from ascdist.hardware.pipes import core_name
from ascdist.matching import selects_step
from ascdist.record import Action, Launch


def hold(trace: Trace, number: int, at: str = "instruction") -> Delay:
    """The rule that holds just this instruction until nothing else can move."""
    core, step = trace.core(number), trace.step(number)
    fields = {"core": core.name, "pipe": step.op.pipe.name, "at": at, "launch": core.launch.number, "until": "idle"}
    if step.stack:
        fields |= {"file": os.path.basename(step.frame.file), "line": step.frame.line}
    rule = Delay(**fields)  # type: ignore[arg-type]
    selected = np.array([selects_step(rule, other) for other in core.record.steps])
    nth = int(np.count_nonzero(selected[core.record.program[: number - core.first + 1]]))
    return Delay(nth=nth, **fields)  # type: ignore[arg-type]


def hold_block(launch: Launch, block: int) -> Delay:
    return Delay(launch=launch.number, core=core_name(block, launch.kernel_type.roles[0]), at="dispatch", until="idle")


def with_both_seated(trace: Trace, accesses: tuple[int, int], holds: list[Delay]) -> list[Delay]:
    """Lets two launches reach their accesses together, on a chip that may be too small for all of their blocks.

    Both start once all that precedes them has ended: first the one that needs the most room to get there, and each
    with no more blocks than it needs.
    """
    cores = [trace.core(number) for number in accesses]
    if cores[0].launch is cores[1].launch:
        return holds
    whole = {core for core, number in zip(cores, accesses, strict=True) if _needs_every_block(core, number)}
    reach = {core: core.record.block * _meets_others(core) for core in cores}
    # Where both need every block, the second can start only on the cores that the first gives back.
    cores.sort(key=lambda core: (0, reach[core]) if core in whole else (1, -reach[core]))
    capped = [core for core in cores if core not in whole and core.record.block + 1 < core.launch.blocks]
    starts = [hold_block(core.launch, 0) for core in cores]
    return starts + holds + [hold_block(core.launch, core.record.block + 1) for core in capped]


def _meets_others(core: Core) -> bool:
    steps = (step for mate in core.block.values() for step in mate.record.steps)
    return any(step.op.action is Action.ARRIVE and step.op.mode == 0 for step in steps)


def _needs_every_block(core: Core, number: int) -> bool:
    is_wait = np.array([step.op.action in (Action.CROSS_WAIT, Action.SLOT_WAIT) for step in core.record.steps])
    waits_first = bool(is_wait[core.record.program[: number - core.first]].any())
    return core.launch.batch_mode or (waits_first and _meets_others(core))


def bring_about(seen: Observations, held: dict[int, str]) -> list[Delay]:
    """Holds these instructions, each `at` some point, in a schedule whose competing waits win as in this walk.

    The waits that can win meanwhile go first. Their rivals are kept back until the rest has let go.
    """
    group = seen.group
    trace = group.wiring.trace
    if not seen.contested:
        return [hold(trace, number, at) for number, at in held.items()]
    frozen = [number for number, at in held.items() if at != "complete"]
    winners = _winners_without(seen, frozen) if frozen else seen.winners
    rivals, won = [], set(winners)
    for counter, pipes in group.wait_pipes.items():
        waits = group.wiring.uses(counter)
        for pipe in sorted(pipes) if len(pipes) > 1 else ():
            rivals += [wait for wait in waits[trace.pipe[waits] == pipe.value].tolist() if wait not in won][:1]
    holds = dict.fromkeys(winners, "wait") | held | dict.fromkeys(rivals, "wait")
    return [hold(trace, number, at) for number, at in holds.items()]


def _winners_without(seen: Observations, frozen: Sequence[int]) -> list[int]:
    """Walks again, in the same order for each counter, but never past the frozen instructions."""
    walk = Walk(seen.group, seen.links)
    walk.depth, trace = NEVER, walk.trace
    for number in frozen:
        for scalar in walk.scalars:
            if scalar.core is trace.core(number):
                lane = scalar.lanes[trace.step(number).op.pipe]
                lane.limit = min(lane.limit, number)
    turns: dict[object, deque[int]] = {}
    for wait in seen.winners:
        turns.setdefault(wire_of(trace.core(wait), trace.step(wait).op), deque()).append(wait)
    counters = [state for state in walk.cross.counters.values() if isinstance(state, ChosenOrder)]

    def choose() -> bool:
        for counter in counters:
            for lane in counter.parked.values() if counter.increments else ():
                if (turn := turns.get(counter.counter)) and lane.queue[0][0] == turn[0]:
                    turn.popleft()
                    counter.choose(lane)
                    return True
        return False

    return walk.run(choose).seen.winners
