"""`--trace`: Chrome trace JSON for Perfetto. A core is a process, a pipe a thread, and a step one microsecond."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import msgspec

from ascdist.findings import Report
from ascdist.hardware.dispatch import physical_name
from ascdist.hardware.pipes import Pipe
from ascdist.record import Step
from ascdist.report import lanes, wording
from ascdist.timeline import NEVER, CoreTimes, Timeline

Event = dict[str, Any]

# Perfetto takes a thread whose ID equals its process's for the main one, so no two tracks share a number.
_IDS_PER_CORE = 16
_FINDINGS, _CHIP = 1, 2
_FIRST_ID = 1024


def render(report: Report, timeline: Timeline) -> bytes:
    horizon = lanes.horizon(timeline)
    cores = (_core(number, timeline, horizon) for number in range(len(timeline.cores)))
    events = chain(
        _findings(report, timeline), _occupancy(timeline, horizon), *cores, _flows(timeline), _counters(timeline)
    )
    about = {"verdict": report.verdict, "time": lanes.TIME_AXIS, "truncated": timeline.truncated}
    rows = b",\n".join(map(msgspec.json.encode, events))
    return b'{"traceEvents":[\n%b\n],"otherData":%b}\n' % (rows, msgspec.json.encode(about))


def _process_id(core: int) -> int:
    return _FIRST_ID + core * _IDS_PER_CORE


def _track(core: int, pipe: Pipe) -> Event:
    return {"pid": _process_id(core), "tid": _process_id(core) + 1 + pipe}


def _named(what: str, name: str, rank: int, track: Event) -> Iterator[Event]:
    yield {"ph": "M", "name": f"{what}_name", "args": {"name": name}, **track}
    yield {"ph": "M", "name": f"{what}_sort_index", "args": {"sort_index": rank}, **track}


def _step(core: CoreTimes, index: int) -> Step:
    return core.record.steps[int(core.record.program[index])]


def _findings(report: Report, timeline: Timeline) -> Iterator[Event]:
    summary = {"pid": _FINDINGS, "tid": _FINDINGS}
    yield from _named("process", f"ascdist: {report.verdict} (time is in steps, not cycles)", -2, summary)
    yield from _named("thread", "findings", 0, summary)
    for number, finding in enumerate(report.findings):
        mark = {"ph": "i", "s": "t", "cat": "finding", "name": f"{finding.severity}[{finding.kind}]"}
        about = {"finding": number, "message": wording.harmless(finding.message), "fix": wording.harmless(finding.fix)}
        times = []
        for site in finding.sites:
            if found := lanes.locate(site, timeline):
                core, index = timeline.cores[found[0]], found[1]
                times.append(timeline.duration if core.start[index] == NEVER else int(core.start[index]))
                args = about | {"site": wording.harmless(wording.caption(site))}
                yield mark | _track(found[0], _step(core, index).op.pipe) | {"ts": times[-1] + 0.5, "args": args}
        yield mark | summary | {"ts": min(times, default=timeline.duration), "args": about}


def _occupancy(timeline: Timeline, horizon: int) -> Iterator[Event]:
    def track(row: int) -> Event:
        return {"pid": _CHIP, "tid": _process_id(len(timeline.cores)) + row}

    yield from _named("process", "physical cores", -1, {"pid": _CHIP})
    physical = sorted({core.record.physical for core in timeline.cores})
    for number in physical:
        yield from _named("thread", physical_name(number), number, track(number))
    for core, (start, end) in zip(timeline.cores, lanes.seats(timeline), strict=True):
        launch = timeline.launches[core.record.launch]
        args = {"launch": lanes.launch_title(launch), "core": core.record.name}
        seat = {"ph": "X", "cat": "block", "name": wording.harmless(f"stream {launch.stream}"), "args": args}
        yield seat | track(core.record.physical) | {"ts": start, "dur": end - start}
    for row, (_, sentence) in enumerate(lanes.unstarted(timeline), max(physical, default=0) + 1):
        yield from _named("thread", "no core", row, track(row))
        yield {"ph": "X", "cat": "block", "name": sentence, "ts": 0, "dur": horizon} | track(row)


def _core(number: int, timeline: Timeline, horizon: int) -> Iterator[Event]:
    core = timeline.cores[number]
    record = core.record
    launch = f" ({lanes.launch_title(timeline.launches[record.launch])})" if len(timeline.launches) > 1 else ""
    yield from _named("process", record.name + launch, number, {"pid": _process_id(number)})
    slices = [_slice(step) | _track(number, step.op.pipe) for step in record.steps]
    for rank, (pipe, indices) in enumerate(lanes.by_pipe(core).items()):
        yield from _named("thread", pipe.name, rank, _track(number, pipe))
        ran = indices[core.start[indices] != NEVER]
        columns = (record.program[ran].tolist(), core.start[ran].tolist(), core.end[ran].tolist())
        for step, start, end in zip(*columns, strict=True):
            yield from _spans(slices[step], start, end, horizon)


def _spans(event: Event, start: int, end: int, horizon: int) -> Iterator[Event]:
    """Time spent blocked is a slice of its own: Perfetto reverses an arrow into a slice older than its source."""
    if end == NEVER:
        yield event | {"cat": "blocked", "name": f"never done: {event['name']}", "ts": start, "dur": horizon - start}
        return
    if end - start > 1:
        yield event | {"cat": "blocked", "name": f"blocked: {event['name']}", "ts": start, "dur": end - 1 - start}
    yield event | {"ts": end - 1, "dur": 1}


def _slice(step: Step) -> Event:
    source = " < ".join(wording.place(frame.file, frame.line) for frame in step.stack)
    args = {
        name: wording.harmless(text) for name, text in (("source", source), ("does", lanes.detail(step.op))) if text
    }
    return {"ph": "X", "cat": lanes.category(step.op), "name": lanes.title(step.op), "args": args}


def _flows(timeline: Timeline) -> Iterator[Event]:
    for flow, (sender, sent, receiver, waited) in enumerate(timeline.arrows.tolist(), 1):
        for phase, number, index in (("s", sender, sent), ("f", receiver, waited)):
            core = timeline.cores[number]
            # An end binds to the slice around it, so it lies in the middle of that slice's last step.
            end = {"ph": phase, "bp": "e", "id": flow, "cat": "signal", "name": "releases"}
            yield end | _track(number, _step(core, index).op.pipe) | {"ts": int(core.end[index]) - 0.5}


def _counters(timeline: Timeline) -> Iterator[Event]:
    for counter in timeline.counters:
        for time, value in zip(counter.times.tolist(), counter.values.tolist(), strict=True):
            yield {
                "ph": "C",
                "name": counter.name,
                "pid": _process_id(counter.core),
                "ts": time,
                "args": {"count": value},
            }
