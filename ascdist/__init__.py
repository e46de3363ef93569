"""Run Ascend NPU kernels with no NPU, and get one verdict for every schedule."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ascdist.errors import InputError
    from ascdist.result import Result
    from ascdist.runner import run

__all__ = ["InputError", "Result", "run"]

# Imported on use, so that `--help` and the pytest plugin do not pay for NumPy.
_HOMES = {"InputError": "ascdist.errors", "Result": "ascdist.result", "run": "ascdist.runner"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ascdist' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
