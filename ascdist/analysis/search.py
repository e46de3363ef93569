"""Settles the clocks of a group, and covers every order in which its competing waits can win."""

from collections import deque
from collections.abc import Callable, Iterator
from functools import partial

from ascdist.analysis.counters import BoundedOrder, ChosenOrder
from ascdist.analysis.lanes import Group
from ascdist.analysis.links import Links
from ascdist.analysis.trace import NEVER
from ascdist.analysis.walk import MemoryObserver, Walk

MOST_ORDERS = 3000
MOST_SEARCHED_INSTRUCTIONS = 400_000
_MOST_PASSES = 24
_COST_OF_FEEDERS = 8
"""Settling takes several walks, each slower than a plain one."""

Script = dict[int, int]
"""The decisions, by their number, at which an order leaves the first option, with the option that it takes."""


class Order:
    """Chooses the winners of one walk.

    The lowest counter with an increment to give is decided first: one of its waiting pipes wins, or all of them are
    passed over for a pipe that has not got there yet. So each combination of winners is met once.
    """

    def __init__(self, script: Script) -> None:
        self.script = script
        self.options: list[int] = []
        self.is_real = True
        """False if the walk ended with a wait that could run: it is a legal beginning, but no hang."""

    def run(self, walk: Walk) -> Walk:
        counters = [state for state in walk.cross.counters.values() if isinstance(state, ChosenOrder)]
        self.options = []
        walk.run(partial(self._choose, counters) if counters else None)
        self.is_real = not any(counter.parked and counter.increments for counter in counters)
        for counter in counters:
            for lane in counter.parked.values():
                counter.check_forced(lane, lane.queue[0][0])
        return walk

    def alternatives(self) -> Iterator[Script]:
        for decision in range(max(self.script, default=-1) + 1, len(self.options)):
            for option in range(1, self.options[decision]):
                yield self.script | {decision: option}

    def _choose(self, counters: list[ChosenOrder]) -> bool:
        for counter in counters:
            if not (counter.increments and counter.parked):
                continue
            awake = [lane for slot, lane in counter.parked.items() if slot not in counter.passed_over]
            if not awake:
                continue
            awake.sort(key=lambda lane: lane.queue[0][0])
            options = len(awake) + any(left and slot not in counter.parked for slot, left in counter.left.items())
            option = 0
            if options > 1:
                option = self.script.get(len(self.options), 0)
                self.options.append(options)
            if option < len(awake):
                counter.choose(awake[option])
                return True
            counter.passed_over.update(counter.parked)
        return False


def settle(group: Group, run: Callable[[MemoryObserver | None], Walk], memory: MemoryObserver | None) -> Walk:
    """Walks until counters with several feeders have their final clocks, and then once more to check memory."""
    group.feeds.clear()
    if group.has_several_feeders:
        for _ in range(_MOST_PASSES):
            walk = run(None)
            if not any(feed.changed for feed in group.feeds.values()):
                break
        else:
            group.is_settled = False
        if memory is None:
            return walk
    return run(memory)


def walk_in_order(
    group: Group, links: Links, memory: MemoryObserver | None, order: Order, search: bool = False
) -> Walk:
    def run(observer: MemoryObserver | None) -> Walk:
        walk = Walk(group, links, observer)
        if search:
            walk.depth = NEVER
        return order.run(walk)

    return settle(group, run, memory)


def other_orders(group: Group, first: Order, cover: Callable[[Order], bool]) -> bool:
    """Calls `cover`, which walks an order, until it returns True. Says whether the bound was enough.

    Orders with the fewest departures from the first come first, since a fault seldom needs many.
    """
    cost = group.size * (_COST_OF_FEEDERS if group.has_several_feeders else 1)
    budget = max(4, min(MOST_ORDERS, MOST_SEARCHED_INSTRUCTIONS // cost))
    pending = deque([first.alternatives()])
    while pending:
        for script in pending.popleft():
            if not budget:
                return False
            budget -= 1
            order = Order(script)
            if cover(order):
                return True
            pending.append(order.alternatives())
    return True


def is_safe_at_bounds(first: Walk, links: Links, memory: MemoryObserver) -> bool:
    """Whether no order can overflow, hang or have a conflict that the first lacks.

    The caller then asks `memory` whether any can race. Each wait at its earliest rank orders least;
    each at its latest needs most.
    """
    group = first.group

    def run(observer: MemoryObserver | None, ranks: list[dict[int, int]] | None = None) -> Walk:
        walk = Walk(group, links, observer, shared=BoundedOrder)
        for counter, given in zip(_bounded(walk), ranks or (), strict=False):
            counter.ranks = given
        return walk.run()

    earliest = settle(group, run, memory)
    if not earliest.is_finished or earliest.seen.overflows or earliest.unordered_slots:
        return False
    if earliest.seen.conflicts.keys() - first.seen.conflicts.keys():
        return False
    return run(None, [counter.latest_ranks() for counter in _bounded(earliest)]).is_finished


def _bounded(walk: Walk) -> list[BoundedOrder]:
    return [state for state in walk.cross.counters.values() if isinstance(state, BoundedOrder)]
