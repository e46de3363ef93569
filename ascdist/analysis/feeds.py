"""Clocks, and what the k-th of several unordered signals is sure to follow."""

from collections.abc import Hashable, Mapping

import numpy as np
from numpy.typing import NDArray

from ascdist.analysis.trace import NEVER

Clock = NDArray[np.int32]
"""For each pipe, a number below which all of its instructions are complete. A clock is never changed once shared."""


def stamped(clock: Clock, slot: int, value: int) -> Clock:
    later = clock.copy()
    later[slot] = value
    return later


class Feed:
    """Signals that reach one place from several sources, each source in order.

    The k-th to land follows an instruction in every schedule exactly when fewer than k can land without it. So in
    each component its clock is the k-th smallest over all the signals, including those that a walk has yet to
    reach. These start at "never" and are kept from walk to walk, falling to a fixed point.
    """

    def __init__(self, sizes: Mapping[Hashable, int], width: int) -> None:
        ends = np.cumsum([size + 1 for size in sizes.values()])
        self._firsts = dict(zip(sizes, [0, *ends[:-1].tolist()], strict=True))
        self._rows = np.full((ends[-1], width), NEVER, np.int32)
        self._columns = np.arange(width)
        self.rewind()

    def rewind(self) -> None:
        self.changed = False
        self._next = dict(self._firsts)
        self._heads = np.repeat(np.array([*self._firsts.values()])[:, None], len(self._columns), axis=1)
        self._last: Clock = np.zeros(len(self._columns), np.int32)

    def put(self, source: Hashable, clock: Clock) -> None:
        row = self._rows[self._next[source]]
        self._next[source] += 1
        if (clock < row).any():
            np.minimum(row, clock, out=row)
            self.changed = True

    def take(self) -> Clock:
        heads = self._rows[self._heads, self._columns]
        self._heads[heads.argmin(axis=0), self._columns] += 1
        clock: Clock = np.maximum(self._last, heads.min(axis=0))
        self._last = clock
        return clock
