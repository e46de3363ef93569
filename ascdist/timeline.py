"""One legal schedule of a run, laid out for drawing. Time counts instructions along the longest path, not cycles."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ascdist.record import CoreRecord, Launch

NEVER = -1


@dataclass(frozen=True)
class CoreTimes:
    """When each instruction of one core ran. Instruction i is `record.steps[record.program[i]]`."""

    record: CoreRecord
    start: NDArray[np.int64]
    """When it reached the head of its pipe; `NEVER` if it did not."""
    end: NDArray[np.int64]
    """When it was done; `NEVER` if it was not. A wait is blocked from `start` to `end` - 1."""
    seated: tuple[int, int]
    """From when to when its block held the physical core."""


@dataclass(frozen=True)
class CounterTrack:
    core: int
    """Its place in `Timeline.cores`."""
    name: str
    times: NDArray[np.int64]
    values: NDArray[np.int64]


@dataclass(frozen=True)
class Timeline:
    launches: dict[int, Launch]
    cores: list[CoreTimes]
    """Blocks that never started have no entry."""
    arrows: NDArray[np.int64]
    """Rows of (core, set, core, wait): for each wait, the last set that it needed."""
    counters: list[CounterTrack]
    ai_cores: int
    duration: int
    truncated: bool = False
    """Later launches were left out, to bound memory."""
