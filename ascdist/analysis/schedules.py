"""Covers every schedule of one epoch's cores: races, overflows, and hangs that need another order of waits."""

from functools import partial

import numpy as np

from ascdist.analysis.flag_findings import FlagReporter
from ascdist.analysis.groups import groups_of
from ascdist.analysis.hangs import Hang
from ascdist.analysis.lanes import Group
from ascdist.analysis.links import MOST_JOINED_CORES, Links, can_poll
from ascdist.analysis.search import Order, is_safe_at_bounds, other_orders, walk_in_order
from ascdist.analysis.shadow import Clash, Hazard, Memory, Shadow
from ascdist.analysis.sites import reason_at
from ascdist.analysis.walk import Walk
from ascdist.analysis.wiring import Wiring
from ascdist.analysis.witnesses import bring_about
from ascdist.findings import Delay, Finding, Reason
from ascdist.record import Action, Step, Use
from ascdist.source import discards_result

_SLOT_ORDER = "the users of this software sync slot are not ordered, so they can pair up in another way"


class Schedules:
    def __init__(self, wiring: Wiring, links: Links, memory: Memory, polls: frozenset[Step]) -> None:
        self._wiring, self._trace, self._links, self._memory, self._polls = wiring, wiring.trace, links, memory, polls
        self.shadow = Shadow(memory, polls)
        self.flags = FlagReporter()
        self.hangs: list[Finding] = []
        self.unproved: list[Reason] = [reason_at(self._trace, number, _SLOT_ORDER) for number in links.irregular]
        if len(self._trace.cores) > MOST_JOINED_CORES:
            text = "launches signal each other through GM, among too many blocks to follow the order that this gives"
            self.unproved += [reason_at(self._trace, number, text) for number in links.across_launches.values()]
        self.hang_witness: list[Delay] = []
        """If the run hung because of the order in which competing waits won: that order."""
        self._hung_at: set[object] = set()
        self._other_shadows: list[Shadow] = []
        orders = [np.empty(0, np.int32)]
        for group in groups_of(wiring, links):
            orders.append(np.frombuffer(self._cover(group).order, np.int32))
        self.order = np.concatenate(orders)
        """One legal order of all that can run."""

    def clashes(self) -> list[Clash]:
        found: dict[object, Clash] = {}
        for shadow in (*reversed(self._other_shadows), self.shadow):
            found |= shadow.clashes
        # Of two clashes between the same lines, the first stands for both, and one across cores needs the larger fix.
        return sorted(found.values(), key=lambda clash: not clash.spans_cores)

    def possible_polls(self) -> frozenset[Step]:
        """The unordered reads that the source shows to be polls."""
        trace, instruction = self._trace, self._memory.regions.instruction
        numbers = set(self.shadow.contending)
        for clash in self.shadow.clashes.values():
            pair = instruction.item(clash.earlier), instruction.item(clash.later)
            if clash.hazard is Hazard.RACE and trace.core(pair[0]) is not trace.core(pair[1]):
                numbers.update(
                    pair, *(self._reads_before(access, clash.cell) for access in (clash.earlier, clash.later))
                )
        by_step = {trace.step(number): number for number in numbers}
        return frozenset(step for step, number in by_step.items() if can_poll(trace, number))

    def _reads_before(self, access: int, cell: int) -> list[int]:
        """Its core's earlier reads of the cell. A poller that resets or rereads the word hides them from the shadow."""
        regions = self._memory.regions
        own = slice(regions.first_access.item(self._trace.core(regions.instruction.item(access)).first), access)
        is_read = regions.touches(cell, own) & (regions.use[own] == Use.READ.value)
        reads: list[int] = regions.instruction[own][is_read].tolist()
        return reads

    def possible_tickets(self) -> frozenset[Step]:
        """If cores seem to race: the contended atomics whose result may tell a core that the others have finished."""
        trace = self._trace
        if len(trace.cores) > MOST_JOINED_CORES or not any(c.spans_cores for c in self.shadow.clashes.values()):
            return frozenset()
        steps = {trace.step(number) for number in self.shadow.contending}
        return frozenset(step for step in steps if step.op.action is Action.WORK and not discards_result(step.frame))

    def _cover(self, group: Group) -> Walk:
        order, errors = Order({}), self.shadow.errors
        walk = walk_in_order(group, self._links, self.shadow, order)
        is_whole = all(core.record.returned and not core.record.stops for core in group.cores)
        has_failed = self._take_in(walk, order, is_whole) or self.shadow.errors > errors
        if walk.seen.contested and not is_whole:
            self._find_hung_order(group, walk, order)
        elif walk.seen.contested and not has_failed:
            self._cover_other_orders(group, walk, order)
        if not group.is_settled:
            self.unproved.append(
                self._reason(group, "signals from several pipes or modes share a flag in too tangled a way")
            )
        return walk

    def _take_in(self, walk: Walk, order: Order, is_whole: bool) -> bool:
        """Notes what a walk found, and says whether it overflows or hangs."""
        self.flags.add(walk)
        self.unproved += [reason_at(self._trace, number, _SLOT_ORDER) for number in walk.unordered_slots]
        if not is_whole or walk.is_finished or not order.is_real:
            return bool(walk.seen.overflows)
        stops = {(lane.core, lane.pipe): lane.queue[0][0] for lane in walk.blocked}
        if self._polls or not self._links.needs.keys().isdisjoint(stops.values()):
            self.unproved.append(reason_at(self._trace, min(stops.values()), _SLOT_ORDER))
            return False
        if (lines := frozenset(self._trace.step(number).stack for number in stops.values())) not in self._hung_at:
            self._hung_at.add(lines)
            for finding in Hang(self._wiring, stops).findings():
                finding.witness = bring_about(walk.seen, {})
                self.hangs.append(finding)
        return True

    def _cover_other_orders(self, group: Group, walk: Walk, first: Order) -> None:
        loosest = Shadow(self._memory, self._polls)
        is_safe = is_safe_at_bounds(walk, self._links, loosest)
        known = self.shadow.clashes.keys()
        if is_safe and loosest.clashes.keys() <= known and loosest.contended.keys() <= self.shadow.contended.keys():
            return
        if not other_orders(group, first, partial(self._cover_order, group)):
            text = "several pipes compete for this flag, in more orders than can be searched"
            self.unproved.append(reason_at(self._trace, walk.seen.winners[0], text))

    def _cover_order(self, group: Group, order: Order) -> bool:
        shadow = Shadow(self._memory, self._polls)
        walk = walk_in_order(group, self._links, shadow, order, search=True)
        walk.seen.contested = True
        self.shadow.contended |= shadow.contended
        has_failed = self._take_in(walk, order, is_whole=True)
        if any(
            all(key not in other.clashes for other in (self.shadow, *self._other_shadows)) for key in shadow.clashes
        ):
            self._other_shadows.append(shadow)
        return has_failed or bool(shadow.errors)

    def _find_hung_order(self, group: Group, walk: Walk, first: Order) -> None:
        def matches_run(walk: Walk) -> bool:
            if any(lane.queue[0][0] < lane.limit for lane in walk.blocked):
                return False
            walk.seen.contested = True
            self.hang_witness += bring_about(walk.seen, {})
            return True

        if not matches_run(walk):
            other_orders(
                group, first, lambda order: matches_run(walk_in_order(group, self._links, None, order, search=True))
            )

    def _reason(self, group: Group, text: str) -> Reason:
        return reason_at(self._trace, int(self._wiring.uses(next(iter(group.set_pipes)))[0]), text)
