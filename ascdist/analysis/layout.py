"""Lays a run out on a time axis for drawing: one legal schedule, in which each instruction takes one tick."""

from collections import defaultdict

import numpy as np

from ascdist.analysis.groups import groups_of
from ascdist.analysis.links import software_sync
from ascdist.analysis.search import Order
from ascdist.analysis.trace import Core, Trace
from ascdist.analysis.walk import Walk
from ascdist.analysis.wiring import Counter, Wiring
from ascdist.hardware.pipes import SERVED_PIPES, Pipe
from ascdist.record import Action, Epoch, Launch
from ascdist.timeline import NEVER, CoreTimes, CounterTrack, Timeline


def lay_out(epochs: list[Epoch], truncated: bool = False) -> Timeline:
    layout = _Layout()
    for epoch in epochs:
        layout.add(epoch)
    return Timeline(
        launches=layout.launches,
        cores=layout.cores,
        arrows=np.array(layout.arrows, np.int64).reshape(-1, 4),
        counters=layout.counters,
        ai_cores=epochs[0].ai_cores if epochs else 0,
        duration=layout.duration,
        truncated=truncated,
    )


class _Layout:
    def __init__(self) -> None:
        self.launches: dict[int, Launch] = {}
        self.cores: list[CoreTimes] = []
        self.arrows: list[tuple[int, int, int, int]] = []
        self.counters: list[CounterTrack] = []
        self.duration = 0

    def add(self, epoch: Epoch) -> None:
        trace = Trace(epoch, [step for step in epoch.host if isinstance(step.work, Launch)])
        wiring, links = Wiring(trace), software_sync(trace)
        links.across_launches.clear()  # Groups are placed in turn, which is what keeps a stream's launches apart.
        self.launches |= trace.launches
        self._trace, self._base, self._origin = trace, len(self.cores), self.duration
        self._start, self._end = [NEVER] * trace.size, [NEVER] * trace.size
        self._free_at: dict[int, int] = {}
        self._launch_ends: dict[int, int] = {}
        self._seats: dict[Core, tuple[int, int]] = {}
        # What never ends keeps its cores, so it is placed last.
        groups = sorted(groups_of(wiring, links), key=lambda group: any(core.record.stops for core in group.cores))
        for group in groups:
            self._place(Order({}).run(Walk(group, links, trace_causes=True)))
        self.duration += epoch.hung * max(4, (self.duration - self._origin) // 4)
        start, end = np.array(self._start, np.int64), np.array(self._end, np.int64)
        for core in trace.cores:
            seated, left = self._seats[core]
            is_stuck = any(mate.record.stops or not mate.record.returned for mate in core.block.values())
            span = slice(core.first, core.end)
            self.cores.append(
                CoreTimes(core.record, start[span], end[span], (seated, self.duration if is_stuck else left))
            )

    def _place(self, walk: Walk) -> None:
        trace, cores, start, end = self._trace, walk.group.cores, self._start, self._end
        causes = walk.seen.causes or {}
        begins = {core: self._begin(core) for core in cores}
        free = {core.number: dict.fromkeys(Pipe, begins[core]) for core in cores}
        issued = self._last_on_scalar(cores)
        ops = [step.op for step in trace.steps]
        code, core_of = trace.code.data, trace.core_of.data
        blocked = [lane.queue[0][0] for lane in walk.blocked]
        for rank, number in enumerate([*walk.order, *blocked]):
            op, pipes = ops[code[number]], free[core_of[number]]
            start[number] = time = max(pipes[op.pipe], end[issued[number]] if number in issued else 0)
            if rank >= len(walk.order):
                continue
            if op.action is Action.DRAIN:
                time = max(free_at for pipe, free_at in pipes.items() if pipe not in SERVED_PIPES)
            elif number in causes:
                source = max(causes[number], key=end.__getitem__)
                time = max(time, end[source])
                self.arrows.append((*self._address(source), *self._address(number)))
            end[number] = pipes[op.pipe] = time + 1
        for core in cores:
            left = max(max(free[mate.number].values()) for mate in core.block.values())
            self._seats[core] = begins[core], left
            self._free_at[core.record.physical] = left
            self._launch_ends[core.launch.number] = max(left, self._launch_ends.get(core.launch.number, 0))
            self.duration = max(self.duration, left)
        self._count(walk)

    def _begin(self, core: Core) -> int:
        free = [self._free_at.get(mate.record.physical, 0) for mate in core.block.values()]
        return max(self._origin, *free, *(self._launch_ends.get(number, 0) for number in core.launch.after))

    def _last_on_scalar(self, cores: list[Core]) -> dict[int, int]:
        """For each instruction, the last before it that S itself ran."""
        last: dict[int, int] = {}
        for core in cores:
            numbers = np.arange(core.first, core.end)
            on_scalar = np.maximum.accumulate(
                np.where(self._trace.pipe[core.first : core.end] == Pipe.S.value, numbers, -1)
            )
            known = np.flatnonzero(on_scalar[:-1] >= 0)
            last |= dict(zip(numbers[known + 1].tolist(), on_scalar[known].tolist(), strict=True))
        return last

    def _count(self, walk: Walk) -> None:
        changes: defaultdict[Counter, list[tuple[int, int]]] = defaultdict(list)
        for counter, sets in walk.seen.increments:
            changes[counter].append((max(self._end[number] for number in sets), 1))
        for counter, steps in changes.items():
            steps += [
                (self._end[wait], -1) for wait in walk.group.wiring.uses(counter).tolist() if self._end[wait] != NEVER
            ]
            times, deltas = np.array(sorted(steps), np.int64).T
            self.counters.append(CounterTrack(self._base + counter.core.number, str(counter), times, deltas.cumsum()))

    def _address(self, number: int) -> tuple[int, int]:
        core = self._trace.core(number)
        return self._base + core.number, number - core.first
