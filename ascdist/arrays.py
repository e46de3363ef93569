"""Small NumPy idioms."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T", bound=np.generic)


def distinct(values: NDArray[T]) -> NDArray[T]:
    """As `np.unique`, which hashes (slow for sorted addresses) and imports `numpy.ma` (slow to start)."""
    ordered = np.sort(values, axis=None)
    is_first = np.ones(len(ordered), np.bool_)
    np.not_equal(ordered[1:], ordered[:-1], out=is_first[1:])
    return ordered[is_first]


def starts_of(counts: NDArray[np.integer[Any]]) -> NDArray[np.int64]:
    """Where each of some consecutive groups starts, and then where the last ends."""
    starts = np.zeros(len(counts) + 1, np.int64)
    counts.cumsum(out=starts[1:])
    return starts


def expand(
    firsts: NDArray[np.integer[Any]], counts: NDArray[np.integer[Any]]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For ranges given by their first members and lengths: each member's range, and the member."""
    owner = np.arange(len(counts)).repeat(counts)
    return owner, np.arange(len(owner)) + (firsts - starts_of(counts)[:-1])[owner]


def unpack_nibbles(packed: NDArray[Any]) -> NDArray[Any]:
    """Doubles the last axis. The low half of a byte comes first."""
    return np.stack([packed & 15, packed >> 4], axis=-1).reshape(*packed.shape[:-1], -1)


def pack_nibbles(nibbles: NDArray[Any]) -> NDArray[Any]:
    packed: NDArray[Any] = nibbles[..., ::2] | nibbles[..., 1::2] << 4
    return packed
