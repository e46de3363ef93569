"""The search is the judge of ascdist, so it is itself held to known answers and to its unreduced form."""

import random
from contextlib import suppress

import pytest

from tests.oracle.generator import draw_protocol
from tests.oracle.model import Model
from tests.oracle.protocol import (
    ROLES,
    Arrive,
    Await,
    Barrier,
    Core,
    Launch,
    Lock,
    Move,
    Protocol,
    SetEvent,
    Span,
    Unlock,
    WaitEvent,
)
from tests.oracle.search import TooLargeError, search, search_everything

STORE = Move("MTE3", Span("shared"), Span("mark"))
CUBE_LOAD = Move("MTE2", Span("L1"), Span("shared"))
LOAD = Move("MTE2", Span("UB"), Span("out"))
COMPUTE = Move("V", Span("UB", 1), Span("UB"))
ROUND_TRIP = [SetEvent("MTE2", "V", 0), WaitEvent("MTE2", "V", 0)]


def group(chip="950", **programs):
    by_core = {Core(0, role): programs.get(role, []) for role in ROLES["mix(1,2)"]}
    return Protocol(chip, 1, [Launch("mix(1,2)", 1, by_core)])


def barriers(ai_cores, *block_counts, batch_mode=False):
    program = [Arrive("FIX", 0, 0), Await("S", 0, 0)]
    launches = [
        Launch("mix(1,0)", blocks, {Core(block, "aic"): program for block in range(blocks)}, stream, batch_mode)
        for stream, blocks in enumerate(block_counts)
    ]
    return Protocol("a2", ai_cores, launches)


def both_to_cube(chip, arrive_on="MTE3", wait_on="MTE2"):
    arrive = Arrive(arrive_on, 2, 0)
    return group(chip, aiv0=[STORE, arrive], aiv1=[arrive], aic=[Await(wait_on, 2, 0), CUBE_LOAD])


def burst(count):
    return group(aic=[Arrive("FIX", 4, 0)] * count, aiv0=[Await("V", 4, 0)] * count)


def atomics(first, second):
    stores = [[Move("MTE3", Span("shared"), Span("mark"), atomic)] for atomic in (first, second)]
    return group(aiv0=stores[0], aiv1=stores[1])


def section(move):
    return [Lock(move.pipe, 0), move, Unlock(move.pipe, 0)]


KNOWN = {
    "hand-over": (both_to_cube("950"), set()),
    "a set vouches for one pipe": (both_to_cube("950", arrive_on="V"), {"race"}),
    "a wait holds one pipe": (both_to_cube("950", wait_on="M"), {"race"}),
    "a wait holds every pipe": (both_to_cube("a2", wait_on="M"), set()),
    "one sender is not two": (group(aiv0=[Arrive("V", 2, 0)] * 2, aic=[Await("S", 2, 0)]), {"deadlock"}),
    "half a round": (group(aiv0=[Arrive("V", 2, 0)]), {"leftover-flag"}),
    "banks are apart": (group(aic=[Arrive("FIX", 4, 0)], aiv0=[Await("S", 0, 0)]), {"deadlock"}),
    "15 ahead": (burst(15), set()),
    "16 ahead": (burst(16), {"counter-overflow"}),
    "the wrong wait can win": (
        group(
            aic=[Arrive("FIX", 4, 0), Await("FIX", 4, 1), Arrive("FIX", 4, 0)],
            aiv0=[Await("V", 4, 0), Arrive("V", 4, 1), Await("MTE2", 4, 0)],
        ),
        {"deadlock"},
    ),
    "event": (group(aiv0=[LOAD, *ROUND_TRIP, COMPUTE]), set()),
    "double set": (group(aiv0=sorted(ROUND_TRIP * 2, key=ROUND_TRIP.index)), {"double-set"}),
    "barrier": (group(aiv0=[LOAD, Barrier("MTE2"), LOAD]), set()),
    "16 entries apart": (group(aiv0=[LOAD, *ROUND_TRIP * 15, LOAD]), {"same-pipe-hazard"}),
    "17 entries apart": (group(aiv0=[LOAD, *ROUND_TRIP * 16, LOAD]), set()),
    "mutex": (group(aiv0=section(LOAD) + section(COMPUTE)), set()),
    "mutex on one pipe": (group(aiv0=section(LOAD) * 2), {"same-pipe-hazard"}),
    "nested mutex": (group(aiv0=[Lock("V", 0), *section(LOAD)]), {"queue-misuse"}),
    "like atomics": (atomics("add", "add"), set()),
    "unlike atomics": (atomics("add", "max"), {"race"}),
    "one core over": (barriers(4, 3, 2), set()),
    "two cores over": (barriers(4, 3, 3), {"deadlock"}),
    "batch mode": (barriers(4, 3, 3, batch_mode=True), set()),
}


@pytest.mark.parametrize(("protocol", "errors"), KNOWN.values(), ids=KNOWN)
def test_known_answers(protocol, errors):
    assert search(protocol).errors == errors


def test_the_reductions_lose_nothing():
    drawn = (draw_protocol(random.Random(seed)) for seed in range(150))
    compared = 0
    for protocol in (*(protocol for protocol, _ in KNOWN.values()), *drawn):
        if len(Model(protocol).steps) <= 60:
            with suppress(TooLargeError):
                assert search_everything(protocol, max_states=2000) == search(protocol), protocol
                compared += 1
    assert compared >= 80
