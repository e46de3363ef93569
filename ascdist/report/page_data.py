"""The timeline as the page's script reads it: small tables, and one compressed block of integer columns."""

import base64
import zlib
from collections import defaultdict
from collections.abc import Iterable
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ascdist.findings import Frame, Reason, Report, Site
from ascdist.hardware.dispatch import physical_name
from ascdist.hardware.flags import COUNTER_LIMIT
from ascdist.record import Step
from ascdist.report import lanes, wording
from ascdist.source import source_lines
from ascdist.timeline import NEVER, CoreTimes, Timeline

Json = dict[str, Any]
Column = NDArray[np.int64]

_UNREACHED_SHOWN = 3
"""How many of the instructions behind a stuck one are drawn, beside those that a finding names."""


class State(IntEnum):
    DONE = 0
    STUCK = 1
    UNREACHED = 2


def page_data(report: Report, timeline: Timeline) -> Json:
    located = [[lanes.locate(site, timeline) for site in finding.sites] for finding in report.findings]
    page = _Page(timeline, filter(None, (found for sites in located for found in sites)))
    cores: list[Json] = [page.add_core(number) | {"seated": seat} for number, seat in enumerate(lanes.seats(timeline))]
    for counter in timeline.counters:
        cores[counter.core]["counters"].append(page.add_counter(counter.name, counter.times, counter.values))
    page.add_arrows()
    streams = list(dict.fromkeys(launch.stream for launch in timeline.launches.values()))
    data = {
        "findings": [
            {"kind": finding.kind, "sites": list(map(page.site, finding.sites, found))}
            for finding, found in zip(report.findings, located, strict=True)
        ],
        "reasons": [page.frames([reason]) for reason in report.unproved],
        "cores": cores,
        "steps": [
            {
                "title": lanes.title(step.op),
                "category": lanes.category(step.op),
                "detail": lanes.detail(step.op),
                "frames": page.frames(step.stack),
            }
            for step in page.steps
        ],
        "streams": list(map(wording.harmless, streams)),
        "launches": {
            number: {"title": lanes.launch_title(launch), "stream": streams.index(launch.stream)}
            for number, launch in timeline.launches.items()
        },
        "unstarted": [{"launch": launch.number, "text": text} for launch, text in lanes.unstarted(timeline)],
        "physical": list(map(physical_name, range(max((core["physical"] + 1 for core in cores), default=0)))),
        "horizon": page.horizon,
        "lastStep": lanes.last_step(timeline),
        "counterLimit": COUNTER_LIMIT,
    }
    return data | {"files": list(map(_source, page.files)), **page.packed()}


def _source(file: str) -> Json:
    lines = [wording.harmless(line.rstrip()) for line in source_lines(file)]
    return {"path": wording.harmless(wording.short_path(file)), "lines": lines}


class _Page:
    """Numbers the drawn instructions core by core and pipe by pipe, so that each lane is one range of a column."""

    def __init__(self, timeline: Timeline, named: Iterable[tuple[int, int]]) -> None:
        self.timeline = timeline
        self.horizon = lanes.horizon(timeline)
        self.steps: dict[Step, int] = {}
        self.files: dict[str, int] = {}
        self._named: defaultdict[int, list[int]] = defaultdict(list)
        for core, index in named:
            self._named[core].append(index)
        self._columns: dict[str, list[Column]] = {
            name: [] for name in ("step", "start", "end", "state", "sender", "waiter", "time", "count")
        }
        self._lengths = dict.fromkeys(self._columns, 0)
        self._numbers: list[Column] = []
        """For each core and instruction, its place in the columns, or `NEVER` if it is not drawn."""
        self._behaviours: dict[object, int] = {}

    def frames(self, stack: Iterable[Frame | Site | Reason]) -> list[tuple[int, int]]:
        return [(self.files.setdefault(frame.file, len(self.files)), frame.line) for frame in stack if frame.file]

    def site(self, site: Site, found: tuple[int, int] | None) -> Json:
        return {
            "label": wording.harmless(site.label).replace("`", ""),
            "frames": self.frames([site, *site.stack]),
            "instruction": int(self._numbers[found[0]][found[1]]) if found else None,
        }

    def add_core(self, number: int) -> Json:
        core = self.timeline.cores[number]
        record = core.record
        known = np.array([self.steps.setdefault(step, len(self.steps)) for step in record.steps], np.int64)
        steps = known[record.program]
        self._numbers.append(np.full(len(steps), NEVER, np.int64))
        behaviour = (record.launch, record.role, steps.tobytes(), (core.end == NEVER).tobytes())
        return {
            "name": record.name,
            "launch": record.launch,
            "block": record.block,
            "physical": record.physical,
            "stuck": lanes.is_stuck(core),
            "leader": self._behaviours.setdefault(behaviour, number),
            "lanes": [
                {"pipe": pipe.name, **self._add_lane(number, core, indices, steps)}
                for pipe, indices in lanes.by_pipe(core).items()
            ],
            "counters": [],
        }

    def _add_lane(self, number: int, core: CoreTimes, indices: NDArray[np.intp], steps: Column) -> Json:
        """What never ran has no time, so the first of it is queued up beyond the horizon."""
        ran, unreached = indices[core.start[indices] != NEVER], indices[core.start[indices] == NEVER]
        ranks = np.flatnonzero((np.arange(len(unreached)) < _UNREACHED_SHOWN) | np.isin(unreached, self._named[number]))
        queued = self.horizon - 1 + np.cumsum(np.minimum(np.diff(ranks, prepend=-1), 2))
        stuck = core.end[ran] == NEVER
        drawn = np.concatenate((ran, unreached[ranks]))
        span = self._append(
            step=steps[drawn],
            start=np.concatenate((core.start[ran], queued)),
            end=np.concatenate((np.where(stuck, self.horizon, core.end[ran]), queued + 1)),
            state=np.concatenate((np.where(stuck, State.STUCK, State.DONE), np.full(len(ranks), State.UNREACHED))),
        )
        self._numbers[number][drawn] = np.arange(span["first"], span["last"])
        return span | {"omitted": len(unreached) - len(ranks)}

    def add_counter(self, name: str, times: Column, values: Column) -> Json:
        return {"name": name, "peak": int(values.max(initial=0)), **self._append(time=times, count=values)}

    def add_arrows(self) -> None:
        if len(arrows := self.timeline.arrows):
            numbers, firsts = np.concatenate(self._numbers), np.cumsum([0, *map(len, self._numbers)])
            senders, waiters = (numbers[firsts[arrows[:, end]] + arrows[:, end + 1]] for end in (0, 2))
            drawn = (senders != NEVER) & (waiters != NEVER)
            self._append(sender=senders[drawn], waiter=waiters[drawn])

    def _append(self, **columns: Column) -> dict[str, int]:
        """Adds rows to columns that are of one length, and gives their range."""
        for name, values in columns.items():
            self._columns[name].append(values)
            first = self._lengths[name]
            last = self._lengths[name] = first + len(values)
        return {"first": first, "last": last}

    def packed(self) -> Json:
        """Each value is stored as its difference from the one before, which compresses far better."""
        values = np.concatenate([np.zeros(0, np.int64), *(part for parts in self._columns.values() for part in parts)])
        block = zlib.compress(np.diff(values, prepend=0).astype("<i4").tobytes())
        return {"columns": list(self._lengths.items()), "block": base64.b64encode(block).decode()}
