"""`asc.adv`: `Matmul`, and the high-level math calls of the vector unit."""

# ruff: noqa: F403
from typing import Any as _Any

from ascdist.asc.adv.config import *
from ascdist.asc.adv.matmul import *
from ascdist.asc.adv.registration import *
from ascdist.asc.adv.tiling import *
from ascdist.asc.vector import adv as _math


def __getattr__(name: str) -> _Any:
    if name.startswith("_"):
        raise AttributeError(name)
    return getattr(_math, name)
