"""What the seeded strategies share: a stream of random numbers for each core that no other core's timing can shift."""

from functools import cached_property
from random import Random

from ascdist.hardware.pipes import Role
from ascdist.record import Launch

FULLY_SHAKEN = 24
"""The n-th chance after this many is taken with probability this / n, so that long kernels stay quick."""


class Seeded:
    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.matched: set[int] = set()

    def random_for(self, launch: Launch, block: int, role: Role) -> Random:
        return Random(hash((self.seed, launch.number, block, role.value)))

    @cached_property
    def dispatch_random(self) -> Random:
        return Random(self.seed)

    def pick(self, count: int) -> int:
        return self.dispatch_random.randrange(count) if count > 1 else 0
