"""Run Ascend NPU kernels with no NPU, and get one verdict for every schedule."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ascdist.errors import InputError
    from ascdist.replaying import replay
    from ascdist.result import Result
    from ascdist.runner import run
    from ascdist.stress.campaign import run_stress

__all__ = ["InputError", "Result", "replay", "run", "run_stress"]

# Imported on use, so that `--help` and the pytest plugin do not pay for NumPy.
_HOMES = {
    "InputError": "ascdist.errors",
    "Result": "ascdist.result",
    "replay": "ascdist.replaying",
    "run": "ascdist.runner",
    "run_stress": "ascdist.stress.campaign",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ascdist' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
