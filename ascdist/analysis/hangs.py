"""Explains a hang: the root cause first, then the cores that are only stuck behind it, folded by source line."""

from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter

from ascdist.analysis.blockage import Blockage, Blocked, Place
from ascdist.analysis.sites import line_of, names_of, site_of
from ascdist.analysis.trace import Core, Trace
from ascdist.analysis.wiring import Wiring
from ascdist.findings import Finding, Kind, Severity, Site
from ascdist.hardware.pipes import Pipe
from ascdist.phrases import fold_cores
from ascdist.record import Action

_MOST_FOLLOWERS = 12


def stops_of(cores: Iterable[Core]) -> dict[Place, int]:
    """Where each pipe stood when the run ended."""
    stops: dict[Place, int] = {}
    for core in cores:
        stops |= {(core, Pipe(pipe)): core.first + index for pipe, index in sorted(core.record.stops.items())}
        if core.record.spinning is not None:
            stops[core, Pipe.S] = core.first + core.record.spinning
    return stops


class Hang:
    def __init__(self, wiring: Wiring, stops: dict[Place, int]) -> None:
        self._trace = wiring.trace
        self._blockage = Blockage(wiring, stops)
        self._blocked = {place: self._blockage.explain(number) for place, number in stops.items()}
        self.is_starved = any(blocked.starved for blocked in self._blocked.values())

    def findings(self) -> list[Finding]:
        """One for each root cause. The first also lists the pipes that wait behind them."""
        blocked = self._blocked
        roots = [place for place, wait in blocked.items() if wait.cause and (wait.is_certain or not wait.behind)]
        explained = self._reaching(roots)
        roots += [place for place, wait in blocked.items() if wait.cause and place not in explained]
        findings = [self._unanswered(places) for places in self._fold(roots)]
        shown = set(roots)
        while cycle := self._cycle(self._reaching(shown)):
            findings.append(self._circular(cycle))
            lines = {self._line(place) for place in cycle}
            alike = [place for place in blocked if self._line(place) in lines]
            findings[-1].cores = names_of(core for core, _ in alike)
            shown.update(alike)
        # A pipe that only waits for another pipe of its own core says little, so it gets a line and not an excerpt.
        for places in self._fold(place for place in blocked if place not in shown)[:_MOST_FOLLOWERS]:
            wait, cores = blocked[places[0]], fold_cores(names_of(core for core, _ in places))
            if all(core is places[0][0] for core, _ in wait.behind):
                where = f"{places[0][1].name} at {line_of(self._trace, wait.number)}"
                findings[0].notes.append(f"also blocked: {cores} on {where}, waiting for {wait.awaits}")
            else:
                findings[0].sites.append(self._site(places[0], f" (alike: {cores})" if len(places) > 1 else ""))
        return findings

    def _line(self, place: Place) -> object:
        step = self._trace.step(self._blocked[place].number)
        return step.stack, step.op.action, place[1]

    def _fold(self, places: Iterable[Place]) -> list[list[Place]]:
        alike: dict[object, list[Place]] = {}
        for place in places:
            alike.setdefault(self._line(place), []).append(place)
        return list(alike.values())

    def _reaching(self, roots: Iterable[Place]) -> set[Place]:
        """The roots, and every pipe that waits behind one."""
        waiters: dict[Place, list[Place]] = {}
        for place, wait in self._blocked.items():
            for ahead in wait.behind:
                waiters.setdefault(ahead, []).append(place)
        reached, frontier = set(roots), list(roots)
        while frontier:
            fresh = [place for place in waiters.pop(frontier.pop(), ()) if place not in reached]
            reached.update(fresh)
            frontier += fresh
        return reached

    def _cycle(self, explained: set[Place]) -> list[Place]:
        graph = {place: wait.behind for place, wait in self._blocked.items() if place not in explained}
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            cycle: list[Place] = error.args[1][:0:-1]
            return cycle
        return list(graph)[:1]

    def _site(self, place: Place, suffix: str = "") -> Site:
        wait = self._blocked[place]
        label = f"waits for {wait.awaits}"
        if wait.behind:
            stuck = fold_cores(names_of(core for core, _ in wait.behind))
            where = f"{wait.behind[0][1].name} at {line_of(self._trace, self._blockage.stops[wait.behind[0]])}"
            label += f"; {stuck} {'is' if len(wait.behind) == 1 else 'are'} blocked on {where}"
        return site_of(self._trace, wait.number, label + suffix)

    def _unanswered(self, places: list[Place]) -> Finding:
        core, pipe = places[0]
        wait = self._blocked[places[0]]
        is_poll = self._trace.step(wait.number).op.action is Action.WORK
        return Finding(
            kind=Kind.LIVELOCK if is_poll else Kind.DEADLOCK,
            severity=Severity.ERROR,
            message=f"{core.name} {pipe.name} waits for ever for {_object(wait)}: {wait.cause}",
            fix=wait.fix,
            sites=[self._site(places[0]), *_clues(self._trace, wait)],
            cores=names_of(core for core, _ in places),
            count=len(places),
        )

    def _circular(self, cycle: list[Place]) -> Finding:
        steps = [self._blockage.describe(place) for place in (*cycle, cycle[0])]
        if len(cycle) == 1:
            core, pipe = cycle[0]
            message = f"{core.name} {pipe.name} waits for {_object(self._blocked[cycle[0]])} before its own set of it"
        else:
            message = f"{', '.join(f'{core.name} {pipe.name}' for core, pipe in cycle)} wait for each other"
        sites = [self._site(place) for place in cycle]
        for place in cycle:
            if (held := self._blocked[place].held_set) is not None:
                label = f"would release {self._blockage.describe(place)}, but cannot run"
                sites.append(site_of(self._trace, held, label))
        return Finding(
            kind=Kind.DEADLOCK,
            severity=Severity.ERROR,
            message=message,
            fix="Break the cycle: issue one of the sets before the wait that holds it back, or skip the first wait.",
            sites=sites + [site for place in cycle for site in _clues(self._trace, self._blocked[place])],
            notes=["the wait cycle: " + "\nwaits for ".join(steps)],
        )


def _object(wait: Blocked) -> str:
    return wait.awaits.partition(",")[0]


def _clues(trace: Trace, wait: Blocked) -> list[Site]:
    return [site_of(trace, number, label) for number, label in wait.clues.items()]
