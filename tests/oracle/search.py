"""Tries the interleavings of a protocol's steps, and collects every fault that one of them reaches.

`search_everything` tries them all. `search` gives the same answer much sooner, from two facts:

- Only a dispatch, or a wait on a counter that another pipe also waits on, can take anything away from another step.
  Any other step can be taken at once without losing a later state, so hangs and leftovers need branch on these alone.
- A race needs one access to be slow, and an overflow one wait. So each is made a further choice, one at a time.
"""

from dataclasses import dataclass, field

from tests.oracle.model import Model

COUNTER_LIMIT = 15
MAX_STATES = 10_000
FREE = 0


class TooLargeError(Exception):
    pass


@dataclass
class Faults:
    errors: set[str] = field(default_factory=set)
    warnings: set[str] = field(default_factory=set)
    pairs: set[tuple[str, frozenset]] = field(default_factory=set)
    """The kind and the two places of each race and same-pipe hazard."""

    def add(self, kind, severity="error"):
        (self.errors if severity == "error" else self.warnings).add(kind)


def search(protocol, max_states=MAX_STATES):
    model = Model(protocol)
    contested, dispatches = model.contested_waits, model.dispatches
    crowded = {counter for counter in model.all_counters if counter.increments(model.everything) > COUNTER_LIMIT}
    slow_waits = [step.bit for step in model.steps if step.consumes in crowded and not step.bit & contested]
    return _search(
        model,
        max_states,
        control_choices=[contested | dispatches | slow for slow in (0, *slow_waits)],
        data_choices=[contested | access.completion for access in model.accesses if access.rivals],
    )


def search_everything(protocol, max_states):
    model = Model(protocol)
    return _search(model, max_states, [model.everything], [model.everything])


def can_overlap_on_chip(protocol, places):
    """Whether two racing accesses can be under way at once. If not, their blocks only ever take turns."""
    model = Model(protocol)
    explorer = Explorer(model, MAX_STATES, protocol.ai_cores)
    for access in model.accesses:
        if access.place in places:
            explorer.explore(model.contested_waits | model.dispatches | access.completion)
    return any({first.place, second.place} == places for first, second, *_ in explorer.overlaps)


def _search(model, max_states, control_choices, data_choices):
    on_chip = Explorer(model, max_states, model.protocol.ai_cores)
    for choices in control_choices:
        on_chip.explore(choices)
    # Taking turns on a core orders nothing, so races are sought on a chip with room for every block.
    with_room = Explorer(model, max_states, ai_cores=None)
    for choices in data_choices:
        with_room.explore(choices)
    faults = on_chip.faults
    for first, second, kind, severity in with_room.overlaps:
        if on_chip.ever_taken & first.start and on_chip.ever_taken & second.start:  # R24
            faults.add(kind, severity)
            faults.pairs.add((kind, frozenset((first.place, second.place))))
    return faults


class Explorer:
    def __init__(self, model, max_states, ai_cores):
        self.model = model
        self.states_left = max_states
        self.empty_chip = None if ai_cores is None else ((FREE, FREE, FREE),) * ai_cores
        self.fatal = sum(step.bit for step in model.steps if step.fault and step.fault.fatal)
        self.faults = Faults()
        self.overlaps = set()
        self.ever_taken = 0

    def explore(self, choices):
        """Branches on the steps in `choices`, and takes every other as soon as it can be."""
        chosen = [step for step in self.model.steps if step.bit & choices]
        prompt = [step for step in self.model.steps if not step.bit & choices]
        pending = [(self._settle(0, prompt), self.empty_chip)]
        seen = set(pending)
        while pending:
            self.states_left -= 1
            if self.states_left < 0:
                raise TooLargeError
            taken, chip = pending.pop()
            self.ever_taken |= taken
            successors = set()
            for step in chosen:
                if self._can_take(step, taken):
                    for placed in placements(chip, step.places) if chip else [None]:
                        after = self._settle(self._take(step, taken), prompt)
                        successors.add((after, placed and without_ended(placed, after)))
            if not successors and taken != self.model.everything and not taken & self.fatal:
                self.faults.add("deadlock")
            pending += successors - seen
            seen |= successors

    def _settle(self, taken, steps):
        before = None
        while taken != before:
            before = taken
            steps = [step for step in steps if not taken & step.bit]
            for step in steps:
                if self._can_take(step, taken):
                    taken = self._take(step, taken)
        return taken

    @staticmethod
    def _can_take(step, taken):
        ready = taken & step.needs == step.needs and not taken & step.bit
        return ready and (step.consumes is None or step.consumes.value(taken) > 0)

    def _take(self, step, taken):
        taken |= step.bit
        if step.starts:
            for rival, kind, severity in step.starts.rivals:
                if taken & rival.start and not taken & rival.completion:
                    self.overlaps.add((step.starts, rival, kind, severity))
        for counter in step.feeds:
            if counter.cross_core and counter.value(taken) > COUNTER_LIMIT:  # H18
                self.faults.add("counter-overflow")
        if step.fault:
            self.faults.add(step.fault.kind)
        if step.ends_launch is not None:
            self._check_leftovers(step.ends_launch, taken)
        return taken

    def _check_leftovers(self, launch, taken):
        """R17."""
        for counter in self.model.counters[launch].values():
            if counter.value(taken):
                self.faults.add("leftover-flag", "warning" if counter.cross_core and not counter.waits else "error")
        if any(sets.is_half_finished(taken) for sets in self.model.rounds[launch].values()):
            self.faults.add("leftover-flag")


def placements(chip, blocks):
    """Every way to give the blocks free cores (R20). A group is (AIC, AIV, AIV), each the step that frees it."""
    if not blocks:
        return {chip}
    (kind, end), *others = blocks
    options = {"aic": [(0,)], "aiv": [(1,), (2,)], "group": [(0, 1, 2)]}[kind]
    ways = set()
    for number, group in enumerate(chip):
        for wanted in options:
            if all(group[core] == FREE for core in wanted):
                filled = tuple(end if core in wanted else group[core] for core in range(3))
                ways |= placements((*chip[:number], filled, *chip[number + 1 :]), others)
    return {without_ended(way, 0) for way in ways}


def without_ended(chip, taken):
    """Also sorts the groups, and the AIVs of each, since they are interchangeable."""
    groups = [[FREE if end & taken else end for end in group] for group in chip]
    return tuple(sorted((aic, *sorted(aivs)) for aic, *aivs in groups))
