"""Delays, faults and seeded strategies: everything that chooses timing."""

from ascdist.chaos.noise import Noise
from ascdist.chaos.priorities import Priorities
from ascdist.chaos.rules import Rules
from ascdist.machine.messages import Setup
from ascdist.machine.timing import Timing

_STRATEGIES = (Noise, Priorities)


def timing_for(setup: Setup) -> Timing | None:
    """Consecutive seeds take the strategies in turn."""
    chaos = None if setup.seed is None else _STRATEGIES[setup.seed % len(_STRATEGIES)](setup.seed)
    return Rules(setup.delays, setup.faults, chaos) if setup.delays or setup.faults else chaos
