"""Priority scheduling, after PCT (Burckhardt et al., "A Randomized Scheduler with Probabilistic Guarantees of
Finding Bugs", ASPLOS 2010).

Each pipe, each arrive in flight and each waiting block has a random priority, and whenever the chip is idle the
highest goes. It departs from the paper in two ways. A pipe gives way only at its first instruction and at its waits,
since each hand-over costs a round trip. And a run's length is not known in advance, so a pipe's n-th chance to drop to
the lowest priority is taken with a probability that falls as 1 / n.
"""

from random import Random

from ascdist.chaos.seeded import FULLY_SHAKEN, Seeded
from ascdist.hardware.pipes import Pipe, Role
from ascdist.machine.timing import Pause, Plan
from ascdist.record import Action, Launch, Step

_CHANGE_CHANCE = 0.15
_WAITS = (Action.WAIT, Action.CROSS_WAIT, Action.ACQUIRE)
# Below zero, so that chaos lets go before any rule of the config does.
_HIGHEST, _DROPPED = -3, -2


class Priorities(Seeded):
    def for_core(self, launch: Launch, block: int, role: Role) -> "_CorePriorities":
        return _CorePriorities(self.random_for(launch, block, role))

    def dispatch(self, launch: Launch, block: int) -> Pause | None:
        random = self.dispatch_random.random
        return Pause(rank=_HIGHEST + random()) if random() * block < FULLY_SHAKEN else None


class _CorePriorities:
    def __init__(self, random: Random) -> None:
        self.matched: set[int] = set()
        self._random = random.random
        self._ranks: dict[Pipe, float] = {}
        self._chances = 0

    def plan(self, step: Step) -> Plan | None:
        random, op = self._random, step.op
        action = op.action
        if (
            op.pipe in self._ranks
            and action not in _WAITS
            and action is not Action.ARRIVE
            and action is not Action.WORK
        ):
            return None
        self._chances += 1
        if op.pipe not in self._ranks:
            self._ranks[op.pipe] = _HIGHEST + random()
        elif random() * self._chances < _CHANGE_CHANCE * 4:
            self._ranks[op.pipe] = _DROPPED + random()
            if action is Action.WORK and op.pipe is not Pipe.S:
                return Plan(complete=Pause(rank=self._ranks[op.pipe]))
        elif action is Action.WORK or random() * self._chances > FULLY_SHAKEN / 2:
            return None
        if action is Action.ARRIVE:
            return Plan(arrive=Pause(rank=_HIGHEST + random()))
        return Plan(start=Pause(rank=self._ranks[op.pipe]))
