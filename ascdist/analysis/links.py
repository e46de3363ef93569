"""Order that passes through GM: from a write to the poll that it ends, and through software sync (H57, H58)."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ascdist.analysis.regions import Regions
from ascdist.analysis.scalars import ScalarWindows
from ascdist.analysis.trace import Core, Trace
from ascdist.hardware.memory import SLOT_BYTES, Space
from ascdist.hardware.pipes import Pipe
from ascdist.record import Action, Step, Use
from ascdist.source import conditional_loops

MOST_JOINED_CORES = 1024
"""Clocks that span more cores than this take too much memory."""


class Link(NamedTuple):
    sources: tuple[int, ...]


@dataclass
class Links:
    steps: set[Step] = field(default_factory=set)
    needs: dict[int, Link] = field(default_factory=dict)
    feeds: dict[int, list[Link]] = field(default_factory=dict)
    must_follow: dict[int, int] = field(default_factory=dict)
    """A slot's users pair up the same way in every schedule if each of these follows its predecessor."""
    irregular: list[int] = field(default_factory=list)
    """Software barriers whose slots were not used as one barrier needs."""
    across_launches: dict[int, int] = field(default_factory=dict)
    """For each launch that waits for another, or for the host, one instruction at which it does."""
    _known: set[Link] = field(default_factory=set)

    def add(self, trace: Trace, sources: Iterable[int], target: int) -> None:
        core = trace.core(target)
        link = Link(tuple(sorted(source for source in sources if not core.is_ordered_with(trace.core(source)))))
        if not link.sources:
            return
        self.needs[target] = link
        if any(trace.core(source).host is not core.host for source in link.sources):
            self.across_launches.setdefault(core.launch.number, target)
        self.steps.add(trace.step(target))
        if link not in self._known:
            self._known.add(link)
            for source in link.sources:
                self.feeds.setdefault(source, []).append(link)
                self.steps.add(trace.step(source))

    def pairs(self) -> Iterable[tuple[int, int]]:
        """Instructions whose cores must share clocks."""
        yield from ((link.sources[0], target) for target, link in self.needs.items())
        yield from ((link.sources[0], source) for link in self._known for source in link.sources)
        yield from self.must_follow.items()


def software_sync(trace: Trace) -> Links:
    links = Links()
    slot_users: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
    rounds: defaultdict[tuple[int, int, int], list[tuple[int, int]]] = defaultdict(list)
    counts: defaultdict[tuple[Core, int], int] = defaultdict(int)
    numbers = trace.where([step.op.action in (Action.SLOT_POST, Action.SLOT_WAIT) for step in trace.steps]).tolist()
    for previous, number in zip([-1, *numbers], numbers, strict=False):
        op, address, logged = trace.step(number).op, trace.operands_of(number)[0], trace.logged(number)
        if logged is None:
            continue
        if op.flag:
            core = trace.core(number)
            counts[core, address] += 1
            rounds[core.launch.number, address, counts[core, address]].append((previous, number))
        else:
            slot_users[address].append((logged.began if op.action is Action.SLOT_POST else logged.done, number))
    for users in slot_users.values():
        _link_handovers(trace, links, [number for _, number in sorted(users)])
    # A barrier's slot belongs to one core. Another may take it over only in a launch that cannot run beside it.
    posts = {post for members in rounds.values() for post, _ in members}
    handovers = {slot: {trace.core(n) for _, n in users if n not in posts} for slot, users in slot_users.items()}
    owners: defaultdict[int, set[Core]] = defaultdict(set)
    for (_, workspace, _), members in rounds.items():
        _link_barrier(trace, links, workspace, members)
        for post, wait in members:
            core, slot = trace.core(post), trace.operands_of(post)[0]
            if not all(map(core.is_ordered_with, owners[slot] - {core} | handovers.get(slot, set()))):
                links.irregular.append(wait)
            owners[slot] = {core} | {other for other in owners[slot] if not core.host.follows(other.host)}
    return links


def _link_handovers(trace: Trace, links: Links, users: list[int]) -> None:
    """`IBSet` and `IBWait` each wait for the slot and then flip it."""
    last_post: int | None = None
    post_of_value: dict[int, int] = {}
    for number in users:
        value = trace.operands_of(number)[1]
        if trace.step(number).op.action is Action.SLOT_POST:
            last_post = post_of_value[value] = number
            continue
        if last_post is not None:
            links.add(trace, [last_post], number)
        rival = post_of_value.get(1 - value)
        if rival is not None and not trace.core(number).is_ordered_with(trace.core(rival)):
            links.must_follow[number] = rival
            links.steps.add(trace.step(number))
    # Two waits for one value in a row both passed on one post.
    waits = [number for number in users if trace.step(number).op.action is Action.SLOT_WAIT]
    values = [trace.operands_of(number)[1] for number in waits]
    links.irregular += [wait for wait, before, now in zip(waits[1:], values, values[1:], strict=False) if before == now]


def _link_barrier(trace: Trace, links: Links, workspace: int, members: list[tuple[int, int]]) -> None:
    participants = trace.step(members[0][1]).op.flag
    posts = [trace.operands_of(post) for post, _ in members]
    slots = {workspace + SLOT_BYTES * slot for slot in range(participants)}
    if len(posts) == participants and {slot for slot, _ in posts} == slots and len({value for _, value in posts}) == 1:
        links.add(trace, [post for post, _ in members], members[0][1])
        for _, wait in members[1:] if members[0][1] in links.needs else ():
            links.needs[wait] = links.needs[members[0][1]]
            links.steps.add(trace.step(wait))
        return
    for _, wait in members:
        links.irregular.append(wait)
        links.add(trace, [post for post, _ in members if _began(trace, post) < _done(trace, wait)], wait)


def can_poll(trace: Trace, number: int) -> bool:
    """Whether this instruction reads shared memory in a loop that the value, once on S, could end."""
    step = trace.step(number)
    reads = [access.space for access in step.op.accesses if access.use in (Use.READ, Use.ATOMIC)]
    if step.op.action is not Action.WORK or not reads or (step.op.pipe is not Pipe.S and Space.GM not in reads):
        return False
    loops = conditional_loops(step.stack)
    if step.op.cached and loops and all(loop.only_reads for loop in loops):
        # It would never see a change. A run that hung here says so; in any other, the read is a race.
        cores = (core for core in trace.cores if core.record.spinning is not None)
        return any(trace.step(core.first + (core.record.spinning or 0)) == step for core in cores)
    if step.op.pipe is Pipe.S:
        return bool(loops)
    return any(
        other.op.pipe is Pipe.S
        and any(access.use is Use.READ for access in other.op.accesses)
        and loops & conditional_loops(other.stack)
        for other in trace.core(number).record.steps
    )


def link_reads(
    links: Links, regions: Regions, windows: ScalarWindows, polls: frozenset[Step], uses: tuple[Use, ...]
) -> None:
    """Each of these reads follows the writes, with one of these uses, that it saw in this run."""
    trace = regions.trace
    is_poll = trace.per_instruction([step in polls for step in trace.steps]).view(np.bool_)[regions.instruction]
    reads = np.flatnonzero(is_poll & np.isin(regions.use, (Use.READ, Use.ATOMIC)))
    is_polled = np.zeros(regions.cell_count, np.bool_)
    is_polled[regions.pair_cell[np.isin(regions.pair_region, regions.region[reads])]] = True
    touching = regions.pair_region[is_polled[regions.pair_cell]]
    writes = np.flatnonzero(np.isin(regions.region, touching) & np.isin(regions.use, uses))
    history: defaultdict[int, dict[tuple[Core, Pipe], list[tuple[int, int]]]] = defaultdict(dict)
    for index in writes.tolist():
        number = regions.instruction.item(index)
        effect = windows.end[number] if number in windows.fill else number
        # Transfers go first whenever nothing orders them.
        if trace.logged(effect) or trace.core(number).is_host:
            for cell in regions.cells_of(regions.region.item(index)).tolist():
                lane = trace.core(number), trace.step(number).op.pipe
                history[cell].setdefault(lane, []).append((_began(trace, effect), effect))
    for index in reads.tolist():
        number = regions.instruction.item(index)
        reader = trace.core(number), trace.step(number).op.pipe
        seen_at = _done(trace, windows.fill.get(number, number))
        sources = {
            effects[seen - 1][1]
            for cell in regions.cells_of(regions.region.item(index)).tolist()
            for writer, effects in history[cell].items()
            if writer != reader and (seen := bisect_left(effects, (seen_at, 0)))
        }
        links.add(trace, sources, number)


def _began(trace: Trace, number: int) -> int:
    logged = trace.logged(number)
    return logged.began if logged else 0


def _done(trace: Trace, number: int) -> int:
    logged = trace.logged(number)
    return logged.done if logged else 0
