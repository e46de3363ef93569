"""Delays, faults and seeded strategies: everything that chooses timing."""

from ascdist.machine.messages import Setup
from ascdist.machine.timing import Timing


def timing_for(setup: Setup) -> Timing | None:
    return None
