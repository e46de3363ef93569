"""Loads and stores by the scalar unit (H53 to H56)."""

from functools import cache
from typing import Any

import numpy as np

from ascdist.hardware.memory import CACHE_LINE, Space
from ascdist.hardware.pipes import Pipe
from ascdist.isa.instruction import Array, Effect, Instruction, View, work
from ascdist.record import Use


def _read(source: Array) -> Any:
    return source[0]


def _write(destination: Array, value: Any) -> None:
    destination[0] = value


def _write_in_line(destination: Array, _line: Array, value: Any) -> None:
    destination[0] = value


@cache
def load(space: Space, dtype: np.dtype[Any], bypass_cache: bool = False) -> Instruction:
    """Issue it with the address. It returns the value as a NumPy scalar."""
    view = View(space, Use.READ, 0, dtype, (1,), alignment=1)
    return work("get_value", Pipe.S, (view,), _read, cached=space is Space.GM and not bypass_cache)


@cache
def store(space: Space, dtype: np.dtype[Any], bypass_cache: bool = False) -> Instruction:
    """Issue it with `store_operands(address)` and one scalar, the value."""
    view = View(space, Use.WRITE, 0, dtype, (1,), alignment=1)
    if space is not Space.GM or bypass_cache:
        unused = View(space, Use.READ, 1, dtype, (0,), alignment=1)
        return work("set_value", Pipe.S, (view, unused), _write_in_line)
    line = View(space, Use.LINE, 1, np.dtype(np.uint8), (CACHE_LINE,))
    return work("set_value", Pipe.S, (view, line), _write_in_line, cached=True)


def store_operands(address: int) -> tuple[int, int]:
    return address, address - address % CACHE_LINE


@cache
def atomic(name: str, dtype: np.dtype[Any], update: Effect) -> Instruction:
    """A scalar atomic on GM. It stores `update(old, *scalars)` and returns the old value."""

    def effect(word: Array, *scalars: Any) -> Any:
        old = word[0]
        _write(word, update(old, *scalars))
        return old

    view = View(Space.GM, Use.ATOMIC, 0, dtype, (1,), alignment=dtype.itemsize, atomic=f"scalar {dtype.name}")
    return work(f"atomic_{name}", Pipe.S, (view,), effect)
