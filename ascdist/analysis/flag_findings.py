"""Findings for what a walk saw of flags and queues."""

from collections.abc import Iterator

from ascdist.analysis.counters import Overflow
from ascdist.analysis.sites import site_of, warning
from ascdist.analysis.walk import Walk
from ascdist.analysis.wiring import wire_of
from ascdist.analysis.witnesses import bring_about
from ascdist.findings import Finding, Kind, Severity
from ascdist.hardware.flags import COUNTER_LIMIT
from ascdist.hardware.pipes import QUEUE_DEPTH

_CONFLICTS = {
    "modes": (
        "flag {flag} is used in a new mode while the earlier mode may not have finished with it (H26)",
        "Give each mode its own ID.",
    ),
    "pipes": (
        "mode 4 flag {flag} is used on two pipes of {core} that can be in flight together (R8)",
        "Give each pipe its own ID.",
    ),
    "pending": (
        f"{{core}} can have over {COUNTER_LIMIT} sets of flag {{flag}} pending in unfinished rounds (R5)",
        f"Make it wait for a reply at least every {COUNTER_LIMIT} sets.",
    ),
}


class FlagReporter:
    """Keeps one finding for each source line."""

    def __init__(self) -> None:
        self._findings: dict[object, Finding] = {}

    def __iter__(self) -> Iterator[Finding]:
        return iter(self._findings.values())

    def add(self, walk: Walk) -> None:
        trace = walk.trace
        for overflow in walk.seen.overflows.values():
            counter = overflow.counter
            key = Kind.COUNTER_OVERFLOW, trace.step(overflow.set).stack
            if key not in self._findings:
                self._findings[key] = _overflow(walk, overflow)
            finding = self._findings[key]
            finding.cores.append(counter.core.name)
            finding.observed |= (counter.bank, counter.flag) in counter.core.record.overflows
        for rule, number, other in walk.seen.conflicts.values():
            if (rule, trace.step(number).stack) not in self._findings:
                message, fix = _CONFLICTS[rule]
                flag = trace.step(number).op.flag
                sites = [site_of(trace, n, f"uses flag {flag}") for n in (number, other) if n is not None]
                message = message.format(flag=flag, core=sites[0].core)
                self._findings[rule, trace.step(number).stack] = warning(Kind.FLAG_CONFLICT, message, fix, sites)
        if walk.too_deep is not None and walk.is_finished and Kind.QUEUE_DEPTH not in self._findings:
            site = site_of(trace, walk.too_deep, "cannot be issued if the queue is full")
            self._findings[Kind.QUEUE_DEPTH] = warning(
                Kind.QUEUE_DEPTH,
                f"the kernel can only finish with over {QUEUE_DEPTH} instructions waiting on {site.pipe} of "
                f"{site.core}; a full queue stalls the scalar unit (H4)",
                "Issue the set that this pipe waits for before so much later work.",
                [site],
            )


def _overflow(walk: Walk, overflow: Overflow) -> Finding:
    trace, wiring, counter = walk.trace, walk.group.wiring, overflow.counter
    waits = wiring.uses(counter).tolist()
    consumed = overflow.increment - COUNTER_LIMIT - 1
    sites = [site_of(trace, overflow.set, f"increment {overflow.increment} of {counter} on {counter.core.name}")]
    witness = []
    if consumed < len(waits):
        own = [wait for wait in walk.seen.winners if wire_of(trace.core(wait), trace.step(wait).op) == counter]
        late = own[consumed] if consumed < len(own) else waits[consumed]
        sites.append(site_of(trace, late, f"wait {consumed + 1}, which need not have run by then"))
        witness = bring_about(walk.seen, {late: "wait"})
    return Finding(
        kind=Kind.COUNTER_OVERFLOW,
        severity=Severity.ERROR,
        observed=consumed >= len(waits),
        message=f"{counter} on {counter.core.name} can reach {COUNTER_LIMIT + 1}: increment {overflow.increment} "
        f"can land before wait {consumed + 1}, and a counter holds {COUNTER_LIMIT} (H18)",
        fix=f"Make the sender wait for a reply at least every {COUNTER_LIMIT} sets, sent from the pipe that waits.",
        sites=sites,
        witness=witness,
    )
