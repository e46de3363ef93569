"""Splits an epoch into groups of cores that exchange signals. A clock spans one group, so size stays linear."""

from collections.abc import Iterator

from ascdist.analysis.lanes import Group
from ascdist.analysis.links import MOST_JOINED_CORES, Links
from ascdist.analysis.trace import Core
from ascdist.analysis.wiring import Wiring


def split(wiring: Wiring, links: Links) -> list[list[Core]]:
    """In an order that agrees with the order of their launches."""
    trace = wiring.trace
    leaders = [next(iter(core.block.values())).number for core in trace.cores]

    def leader(core: int) -> int:
        while leaders[core] != core:
            leaders[core] = leaders[leaders[core]]
            core = leaders[core]
        return core

    for launch in {launch for launch, route in wiring.senders if route.block is None}:
        cores = trace.cores_of[launch]
        for core in cores:
            leaders[leader(core.number)] = leader(cores[0].number)
    for one, other in links.pairs():
        leaders[leader(trace.core(one).number)] = leader(trace.core(other).number)
    members: dict[int, list[Core]] = {}
    for core in trace.cores:
        members.setdefault(leader(core.number), []).append(core)
    return sorted(members.values(), key=lambda cores: cores[-1].number)


def groups_of(wiring: Wiring, links: Links) -> Iterator[Group]:
    """A signal between launches also orders what precedes one with what follows the other, so then all are one."""
    cores = wiring.trace.cores
    groups = [cores] if links.across_launches and len(cores) <= MOST_JOINED_CORES else split(wiring, links)
    return (Group(number, cores, wiring, links.steps) for number, cores in enumerate(groups))
