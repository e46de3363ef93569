"""Hangs that come from dispatch: blocks that hold cores while they wait for blocks that cannot get one (H10, H12).

Blocks start in index order. A launch can be stuck holding any number of cores up to its count of waiting blocks
before the last that they wait for, and only such launches keep cores for good. So some order hangs exactly when
launches that can run together can hold every AIV, or every AIC, in this way.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from ascdist.analysis.links import Links
from ascdist.analysis.sites import reason_at, site_of, warning
from ascdist.analysis.trace import Trace
from ascdist.analysis.wiring import Wiring
from ascdist.analysis.witnesses import hold_block
from ascdist.findings import Delay, Finding, Kind, Reason, Severity, Site
from ascdist.hardware.dispatch import capacity
from ascdist.hardware.pipes import Role
from ascdist.phrases import counted
from ascdist.record import HostStep, Launch

_MOST_COMBINATIONS = 100_000
_BATCH_MODE = "Launch with batch mode: `batchmode: true` in the config, or `__schedmode__(1)` on the kernel."


@dataclass(eq=False)
class _Claim:
    """A launch whose blocks wait for each other."""

    launch: Launch
    host: HostStep
    wait: int
    waiters: list[int]
    """The blocks that can be kept waiting for a later one."""
    is_exact: bool = True
    """False where we know only that they may."""


Weight = Callable[[Launch], int]


def _waiting_blocks(claim: _Claim) -> int:
    return len(claim.waiters)


def _aivs(launch: Launch) -> int:
    return 2 if launch.kernel_type.takes_group else len(launch.kernel_type.aivs)


def _aics(launch: Launch) -> int:
    return int(Role.AIC in launch.kernel_type.roles)


class Starvation:
    def __init__(self, wiring: Wiring, links: Links) -> None:
        self._trace, self._cores = wiring.trace, wiring.trace.epoch.ai_cores
        self._claims = _claims(wiring, links)
        self._budget = _MOST_COMBINATIONS
        self._across_launches = links.across_launches

    def check(self) -> Iterator[Finding | Reason]:
        if self._across_launches and not self._streams_fit():
            text = "launches wait for each other through GM, and may not all fit on the chip"
            yield reason_at(self._trace, min(self._across_launches.values()), text)
        if not self._claims:
            return
        holders = [claim for claim in self._claims if not self._starts_whole(claim.launch)]
        exact = [claim for claim in holders if claim.is_exact]
        if stuck := self._filling(exact, _waiting_blocks):
            yield self._deadlock(self._shares(*stuck))
        elif stuck := self._filling(holders, _waiting_blocks):
            text = "blocks wait for each other through GM, and may not all fit on the chip"
            yield reason_at(self._trace, stuck[0][0].wait, text)
        elif (crowd := self._filling(exact, lambda claim: claim.launch.blocks, spare=1)) and len(crowd[0]) > 1:
            message = "launches with all-core barriers on different streams want more cores than the chip has (H12)"
            yield warning(Kind.ADVICE, message, _BATCH_MODE, self._sites(crowd[0]))
        if self._budget <= 0:
            yield reason_at(
                self._trace, self._claims[0].wait, "too many launches can run together to cover every dispatch order"
            )

    def explain(self, hang: Finding) -> None:
        """Adds to a hang of this run why its blocks never got a core, and how to bring it about again."""
        trace = self._trace
        started = {number: len({core.record.block for core in cores}) for number, cores in trace.cores_of.items()}
        stuck = {trace.launches[n]: count for n, count in started.items() if 0 < count < trace.launches[n].blocks}
        hang.notes += [_holding(launch, count) for launch, count in stuck.items()]
        if too_large := [launch for launch in stuck if launch.blocks > capacity(launch.kernel_type, self._cores)]:
            hang.fix = self._fewer_blocks(too_large[0])
        elif len(stuck) > 1:
            hang.fix, hang.witness = _BATCH_MODE, _witness(stuck)

    def _streams_fit(self) -> bool:
        """Whether the largest launches of all streams can run at once, however the others scatter over the groups."""
        launches = self._trace.launches.values()
        has_groups = any(launch.kernel_type.takes_group for launch in launches)
        pools: list[tuple[Weight, int]] = (
            [(lambda _: 1, self._cores)] if has_groups else [(_aivs, 2 * self._cores), (_aics, self._cores)]
        )
        for weight, pool in pools:
            largest: dict[str, int] = {}
            for launch in launches:
                largest[launch.stream] = max(largest.get(launch.stream, 0), weight(launch) * launch.blocks)
            if sum(largest.values()) > pool:
                return False
        return True

    def _starts_whole(self, launch: Launch) -> bool:
        return launch.batch_mode and launch.blocks <= capacity(launch.kernel_type, self._cores)

    def _filling(
        self, claims: list[_Claim], blocks: Callable[[_Claim], int], spare: int = 0
    ) -> tuple[list[_Claim], Weight, int] | None:
        """Launches whose blocks can take every AIV or every AIC at once, with that pool's weight and size."""
        for weight, pool in ((_aivs, 2 * self._cores), (_aics, self._cores)):
            sizes = {claim: weight(claim.launch) * blocks(claim) for claim in claims}
            if found := self._together(claims, sizes.__getitem__, pool + spare):
                return found, weight, pool
        return None

    def _together(self, claims: list[_Claim], size: Callable[[_Claim], int], needed: int) -> list[_Claim]:
        """Launches that can all be running at once and whose sizes reach `needed`."""
        streams: dict[str, list[_Claim]] = {}
        for claim in sorted(filter(size, claims), key=size, reverse=True):
            streams.setdefault(claim.host.stream, []).append(claim)
        options = sorted(streams.values(), key=lambda claims: -size(claims[0]))

        def extend(chosen: list[_Claim], stream: int, lacking: int) -> list[_Claim]:
            if lacking <= 0:
                return chosen
            for later in range(stream, len(options)):
                rest = sum(size(claims[0]) for claims in options[later + 1 :])
                for claim in options[later]:
                    self._budget -= 1
                    if size(claim) + rest < lacking or self._budget <= 0:
                        break
                    apart = any(claim.host.follows(other.host) or other.host.follows(claim.host) for other in chosen)
                    if not apart and (found := extend([*chosen, claim], later + 1, lacking - size(claim))):
                        return found
            return []

        return extend([], 0, needed)

    def _shares(self, stuck: list[_Claim], weight: Weight, pool: int) -> dict[_Claim, int]:
        """How many waiting blocks each holds. Whole groups are filled first, so that none is left half used."""
        shares = {}
        for claim in sorted(stuck, key=lambda claim: not claim.launch.kernel_type.takes_group):
            if share := min(len(claim.waiters), pool // weight(claim.launch)):
                shares[claim] = share
                pool -= share * weight(claim.launch)
        return shares

    def _deadlock(self, shares: dict[_Claim, int]) -> Finding:
        first = next(iter(shares)).launch
        started = {claim.launch: claim.waiters[share - 1] + 1 for claim, share in shares.items()}
        return Finding(
            kind=Kind.DEADLOCK,
            severity=Severity.ERROR,
            message="blocks that wait at an all-core barrier can fill the chip while the blocks that they wait for "
            "have not started (H12)",
            fix=_BATCH_MODE if len(shares) > 1 else self._fewer_blocks(first),
            sites=self._sites(shares),
            notes=[_holding(launch, count) for launch, count in started.items()],
            witness=_witness(started),
        )

    def _sites(self, claims: Iterable[_Claim]) -> list[Site]:
        label = "waits for all {} of `{}` on stream `{}`"
        return [
            site_of(
                self._trace, c.wait, label.format(counted(c.launch.blocks, "block"), c.launch.name, c.launch.stream)
            )
            for c in claims
        ]

    def _fewer_blocks(self, launch: Launch) -> str:
        most = capacity(launch.kernel_type, self._cores)
        return f"Launch at most {counted(most, 'block')}: a barrier needs every block on a core at once (H10)."


def surplus_blocks(trace: Trace) -> Iterator[Finding]:
    cores = trace.epoch.ai_cores
    for launch in trace.launches.values():
        if launch.kernel_type.takes_group and launch.blocks > cores:
            message = f"mixed kernel `{launch.name}` has {launch.blocks} blocks for {counted(cores, 'AI Core')} (R18)"
            yield warning(Kind.ADVICE, message, f"Launch at most {counted(cores, 'block')}.", [])


def _claims(wiring: Wiring, links: Links) -> list[_Claim]:
    trace = wiring.trace
    waits: dict[int, dict[int, int]] = {}
    awaited: dict[int, int] = {}
    for launch, route in wiring.senders:
        for counter in wiring.receivers(launch, route) if route.block is None else ():
            if len(uses := wiring.uses(counter)):
                waits.setdefault(launch, {}).setdefault(counter.core.record.block, int(uses[0]))
                awaited[launch] = trace.launches[launch].blocks - 1
    loose: dict[int, int] = {}
    for target, link in links.needs.items():
        core = trace.core(target)
        launch = core.launch.number
        if trace.step(target).op.flag and launch not in loose:
            waits.setdefault(launch, {}).setdefault(core.record.block, target)
            awaited[launch] = max(awaited.get(launch, 0), trace.core(link.sources[-1]).record.block)
        else:
            loose.setdefault(launch, target)
    claims = []
    for number, whole in trace.launches.items():
        if number in waits and trace.is_whole(whole):
            waiters = sorted(block for block in waits[number] if block < awaited[number])
            claims.append(_Claim(whole, trace.cores_of[number][0].host, next(iter(waits[number].values())), waiters))
        if number in loose:
            host = trace.cores_of[number][0].host
            claims.append(_Claim(whole, host, loose[number], list(range(whole.blocks - 1)), is_exact=False))
    return claims


def _holding(launch: Launch, started: int) -> str:
    return f"`{launch.name}` on stream `{launch.stream}` has started {started} of its {counted(launch.blocks, 'block')}"


def _witness(started: dict[Launch, int]) -> list[Delay]:
    """Lets the launches take their shares one after another, and holds each one's next block."""
    launches = sorted(started, key=lambda launch: not launch.kernel_type.takes_group)
    return [hold_block(launch, 0) for launch in launches] + [hold_block(each, started[each]) for each in launches]
