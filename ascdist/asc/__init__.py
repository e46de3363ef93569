"""The kernel API, with pyasc's names and signatures and the C++ API's rules."""

# ruff: noqa: F403
from ascdist.asc.copy import *
from ascdist.asc.cube import *
from ascdist.asc.dtypes import *
from ascdist.asc.enums import *
from ascdist.asc.tensor import *
from ascdist.asc.vector import *
