"""Turns instructions into what a report shows: sites, reasons and the names of buffers."""

from collections.abc import Iterable

import numpy as np

from ascdist.analysis.regions import LOCAL_START, Regions
from ascdist.analysis.trace import Core, Trace
from ascdist.findings import Finding, Kind, Reason, Severity, Site
from ascdist.hardware.dispatch import physical_name
from ascdist.source import argument_name, assigned_name


def site_of(trace: Trace, number: int, label: str) -> Site:
    core, step = trace.core(number), trace.step(number)
    site = Site(file=step.frame.file, line=step.frame.line, core=core.name, stack=list(step.stack[1:]), label=label)
    if core.is_host:
        return site
    trips = [(other.stack, other.op.action, other.op.pipe) for other in core.record.steps]
    same = np.array([trip == (step.stack, step.op.action, step.op.pipe) for trip in trips])[core.record.program]
    site.pipe, site.index = step.op.pipe.name, number - core.first
    if np.count_nonzero(same) > 1:
        site.iteration = int(np.count_nonzero(same[: site.index + 1]))
    if len(trace.launches) > 1 or core.launch.number:
        site.launch, site.physical = core.launch.number, physical_name(core.record.physical)
    return site


def reason_at(trace: Trace, number: int, text: str) -> Reason:
    frame = trace.step(number).frame
    return Reason(text, frame.file, frame.line, trace.core(number).name)


def line_of(trace: Trace, number: int) -> str:
    """The user's innermost line and, if that is in a helper, the outermost."""
    stack = trace.step(number).stack
    names = [f"{frame.file.rpartition('/')[2]}:{frame.line}" for frame in stack[:1] + stack[1:][-1:]]
    return " from ".join(names) or "the end of the kernel"


def warning(kind: Kind, message: str, fix: str, sites: list[Site]) -> Finding:
    return Finding(kind=kind, severity=Severity.WARNING, message=message, fix=fix, sites=sites)


def names_of(cores: Iterable[Core]) -> list[str]:
    return list(dict.fromkeys(core.name for core in sorted(cores, key=lambda core: core.number)))


def describe_bytes(regions: Regions, start: int, end: int, accesses: Iterable[int]) -> str:
    """Such as "bytes 0 to 1024 of `x`". A local buffer is named by its declaration, or else by these accesses."""
    if start < LOCAL_START:
        for buffer in regions.trace.epoch.allocations:
            if buffer.start <= start < buffer.start + buffer.size:
                return f"bytes {start - buffer.start} to {end - buffer.start} of `{buffer.name}`"
        return "GM"
    core, space, offset = regions.local_owner(start)
    span = f"bytes {offset} to {offset + end - start} of {space.name}"
    holders = [b for b in core.record.buffers if b.space is space and b.start <= offset < b.start + b.size]
    for buffer in sorted(holders, key=lambda buffer: buffer.size):
        if name := buffer.name or (buffer.origin and assigned_name(buffer.origin)):
            return f"`{name}` ({span})"
    for index in accesses:
        number = regions.instruction.item(index)
        step, steps = regions.trace.step(number), regions.trace.core(number).record.steps
        # A call that expands into several kinds of instruction has operands that are not its arguments.
        is_plain = len({(other.op.name, other.op.pipe) for other in steps if other.stack == step.stack}) == 1
        if is_plain and not step.op.library and (name := argument_name(step.frame, regions.access(index).operand)):
            return f"`{name}` ({span})"
    return span
