"""Faults that show in counts alone: double sets, leftovers, and IDs shared with a library."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from ascdist.analysis.sites import names_of, site_of, warning
from ascdist.analysis.trace import Core, Trace
from ascdist.analysis.wiring import Counter, Sender, Wiring
from ascdist.findings import Finding, Kind, Severity
from ascdist.hardware.flags import Route, bank_of
from ascdist.phrases import counted, fold_cores
from ascdist.record import CROSS_CORE


class _Merged:
    """Builds one finding for each source line, however many cores have it."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self.findings: dict[object, Finding] = {}

    def is_new(self, rule: str, core: Core, *numbers: int) -> bool:
        self._key = rule, *(self._trace.step(number).stack for number in numbers)
        self._core = core
        if known := self.findings.get(self._key):
            known.cores.append(core.name)
            known.count += 1
        return known is None

    def add(
        self, kind: Kind, message: str, fix: str, labels: dict[int, str], severity: Severity = Severity.ERROR
    ) -> None:
        sites = [site_of(self._trace, number, label) for number, label in labels.items()]
        self.findings[self._key] = Finding(
            kind=kind, severity=severity, observed=True, message=message, fix=fix, sites=sites, cores=[self._core.name]
        )


def imbalances(wiring: Wiring) -> list[Finding]:
    trace = wiring.trace
    whole = {number for number, launch in trace.launches.items() if trace.is_whole(launch)}
    found = _Merged(trace)
    _check_events(wiring, whole, found)
    fed: defaultdict[Counter, list[tuple[Route, int]]] = defaultdict(list)
    for launch, route in wiring.senders:
        if launch in whole:
            rounds = wiring.rounds(launch, route)
            _check_round(wiring, launch, route, rounds, found)
            for counter in wiring.receivers(launch, route) if rounds else ():
                fed[counter].append((route, rounds))
    for counter, routes in fed.items():
        _check_counter(wiring, counter, routes, found)
    for finding in found.findings.values():
        finding.cores = list(dict.fromkeys(finding.cores))
    return list(found.findings.values())


def _check_events(wiring: Wiring, whole: set[int], found: _Merged) -> None:
    for event in wiring.events:
        sets, waits = wiring.sets_and_waits(event)
        if unissued := event.core.record.unissued:
            sets = sets[sets < event.core.end - unissued]
        # In program order, set k + 1 needs wait k before it (R6).
        paired = min(len(sets) - 1, len(waits))
        early = np.flatnonzero(sets[1 : paired + 1] < waits[: max(paired, 0)])
        if len(early) or len(sets) > len(waits) + 1:
            at = int(early[0]) if len(early) else len(waits)
            first, second = sets[at : at + 2].tolist()
            if found.is_new("double", event.core, first, second):
                found.add(
                    Kind.DOUBLE_SET,
                    f"{event.core.name} sets {event} twice with no wait between, and a flag is one bit (H35)",
                    "Wait for the first set before the second, or give them different IDs.",
                    {second: "sets it again", first: f"sets {event}"},
                )
        if (
            event.core.launch.number in whole
            and len(sets) > len(waits)
            and found.is_new("raised", event.core, sets[-1])
        ):
            found.add(
                Kind.LEFTOVER_FLAG,
                f"{event.core.name} ends with {event} still raised ({counted(len(sets), 'set')}, "
                f"{counted(len(waits), 'wait')}), which disturbs the next kernel on that core (H37)",
                f"Wait for {event} before the kernel returns.",
                {int(sets[-1]): "nothing waits for this set"},
            )


def _check_round(wiring: Wiring, launch: int, route: Route, rounds: int, found: _Merged) -> None:
    trace = wiring.trace
    ahead = [core for core in wiring.senders[launch, route] if len(wiring.uses(Sender(core, route))) > rounds]
    for core in ahead:
        sets = wiring.uses(Sender(core, route))
        if found.is_new("round", core, sets[rounds]):
            members = (trace.blocks[launch, block] for block in route.blocks(core.launch.blocks))
            behind = {block[role] for block in members for role in route.senders}.difference(ahead)
            found.add(
                Kind.LEFTOVER_FLAG,
                f"a mode {route.mode} round on flag {route.flag} is left half done: {core.name} sets it "
                f"{counted(len(sets), 'time')}, {fold_cores(names_of(behind))} only {counted(rounds, 'time')} (H16)",
                "Make every core of the round set the flag equally often.",
                {int(sets[rounds]): "no round completes with this set"},
            )


def _check_counter(wiring: Wiring, counter: Counter, routes: list[tuple[Route, int]], found: _Merged) -> None:
    core, waits = counter.core, wiring.uses(counter)
    increments = sum(rounds for _, rounds in routes)
    if increments <= len(waits):
        return
    route, rounds = routes[-1]
    last_set = int(wiring.uses(Sender(wiring.senders[core.launch.number, route][0], route))[rounds - 1])
    labels = {last_set: "nothing waits for this set"} | {int(wait): "the last wait" for wait in waits[-1:]}
    if found.is_new("counter", core, *labels):
        left = increments - len(waits)
        found.add(
            Kind.LEFTOVER_FLAG,
            f"{core.name} ends with {counter} at {left} ({counted(increments, 'increment')}, "
            f"{counted(len(waits), 'wait')}); sets and waits must pair up (H29)",
            f"Add {counted(left, 'wait')} for {counter} on {core.name} before the kernel returns.",
            labels,
            Severity.ERROR if len(waits) else Severity.WARNING,
        )


def library_conflicts(trace: Trace) -> Iterator[Finding]:
    """An ID that a library call uses, and other code of the same launch too (R1)."""
    if not any(step.op.library and step.op.action in CROSS_CORE for step in trace.steps):
        return
    for cores in trace.cores_of.values():
        users: defaultdict[tuple[int, int], dict[str, tuple[Core, int]]] = defaultdict(dict)
        for core in cores:
            for code, step in enumerate(core.record.steps):
                if step.op.action in CROSS_CORE:
                    users[bank_of(step.op.mode), step.op.flag].setdefault(step.op.library, (core, code))
        for (_, flag), by_library in users.items():
            if len(by_library) > 1:
                (own, one), (library, other) = sorted(by_library.items())[:2]
                numbers = [core.first + int(np.argmax(core.record.program == code)) for core, code in (one, other)]
                yield warning(
                    Kind.FLAG_CONFLICT,
                    f"flag {flag} is used by {own or 'the kernel'} and by {library} in one launch (H32)",
                    f"Use an ID that {library} leaves free.",
                    [site_of(trace, number, f"uses flag {flag}") for number in numbers],
                )
