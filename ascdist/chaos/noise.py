"""Uniform noise: jitter everywhere, a few slow cores and stalled pipes, and arrives that overtake each other."""

from random import Random

from ascdist.chaos.seeded import FULLY_SHAKEN, Seeded
from ascdist.hardware.pipes import Pipe, Role
from ascdist.machine.timing import Pause, Plan
from ascdist.record import Action, Launch, Step

_JITTER_MS = 0.3
_JITTER_CHANCE = 0.3
_SLOW_CORE_CHANCE, _SLOW_CORE_FACTOR = 0.2, 4
_STALL_CHANCE = 0.04


class Noise(Seeded):
    def for_core(self, launch: Launch, block: int, role: Role) -> "_CoreNoise":
        return _CoreNoise(self.random_for(launch, block, role))

    def dispatch(self, launch: Launch, block: int) -> Pause | None:
        random = self.dispatch_random.random
        return (
            Pause(random() * _JITTER_MS) if random() < _JITTER_CHANCE * FULLY_SHAKEN / (block + FULLY_SHAKEN) else None
        )


class _CoreNoise:
    def __init__(self, random: Random) -> None:
        self.matched: set[int] = set()
        self._random = random.random
        self._jitter = _JITTER_MS * (_SLOW_CORE_FACTOR if random.random() < _SLOW_CORE_CHANCE else 1)
        self._steps = 0

    def plan(self, step: Step) -> Plan | None:
        random, op = self._random, step.op
        self._steps += 1
        if random() * self._steps > FULLY_SHAKEN:
            return None
        draw = random()
        if draw < _STALL_CHANCE:
            # A stall lasts until all else has stopped, which no fixed time could promise on a busy machine.
            pause = Pause(rank=-1 - random())
        elif draw < _JITTER_CHANCE * (2 if op.action is Action.ARRIVE else 1):
            pause = Pause(random() * self._jitter)
        else:
            return None
        if op.action is Action.ARRIVE:
            return Plan(arrive=pause)
        if op.action is Action.WORK and op.pipe is not Pipe.S and random() < 0.5:
            return Plan(complete=pause)
        return Plan(start=pause)
