"""Sets of bytes as rows of (start, end)."""

import numpy as np

from ascdist.analysis.trace import Numbers
from ascdist.record import Access

EMPTY: Numbers = np.empty((0, 2), np.int64)


def of_access(access: Access) -> Numbers:
    """Relative to its operand, in the order in which it touches them."""
    starts = np.zeros(1, np.int64)
    for count, stride in access.repeats:
        starts = np.add.outer(starts, np.arange(count) * stride).ravel()
    return of_runs(np.array(access.runs, np.int64), starts)


def of_runs(runs: Numbers, starts: Numbers) -> Numbers:
    """Each (offset, length) run from each start."""
    spans = runs.reshape(-1, 2).cumsum(axis=1)
    placed: Numbers = starts[:, None, None] + spans
    return placed.reshape(-1, 2)


def without(intervals: Numbers, start: int, end: int) -> Numbers:
    if not len(intervals):
        return intervals
    pieces = np.concatenate([np.minimum(intervals, start), np.maximum(intervals, end)])
    kept: Numbers = pieces[pieces[:, 0] < pieces[:, 1]]
    return kept


def joined(starts: Numbers, ends: Numbers) -> Numbers:
    """Merges sorted intervals that touch."""
    if not len(starts):
        return EMPTY
    breaks = np.flatnonzero(starts[1:] != ends[:-1])
    return np.stack([starts[np.r_[0, breaks + 1]], ends[np.r_[breaks, -1]]], axis=1)
