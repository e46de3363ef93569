"""The kernel API, with pyasc's names and signatures and the C++ API's rules."""

# ruff: noqa: F403
import sys as _sys
from typing import Any as _Any

from ascdist.asc import adv as adv
from ascdist.asc import unmodelled as _unmodelled
from ascdist.asc.constants import *
from ascdist.asc.control import *
from ascdist.asc.copy import *
from ascdist.asc.cube import *
from ascdist.asc.dtypes import *
from ascdist.asc.enums import *
from ascdist.asc.lib import runtime as _runtime  # noqa: F401
from ascdist.asc.printing import *
from ascdist.asc.queues import *
from ascdist.asc.runtime.jit import *
from ascdist.asc.scalar_memory import *
from ascdist.asc.soc_state import *
from ascdist.asc.structs import *
from ascdist.asc.sync.all_cores import *
from ascdist.asc.sync.cross_core import *
from ascdist.asc.sync.events import *
from ascdist.asc.sync.mutex import *
from ascdist.asc.sync.software import *
from ascdist.asc.system import *
from ascdist.asc.tensor import *
from ascdist.asc.tpipe import *
from ascdist.asc.vector import *  # type: ignore[no-redef,unused-ignore]


def __getattr__(name: str) -> _Any:
    if name in ("language", "basic", "core", "fwk"):
        return _sys.modules[__name__]  # pyasc's sub-packages, whose names are all here.
    return _unmodelled.missing(name, globals())
