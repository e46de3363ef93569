"""Packs a kernel call for the cores. The user's own code goes by value, so cores never import the user's files."""

import io
import marshal
import os
import site
import sys
import sysconfig
import threading
from functools import cache
from types import CodeType, ModuleType
from typing import Any

import cloudpickle

from ascdist.errors import InputError
from ascdist.machine.core import KernelCall

_INSTALLED = tuple(
    folder + os.sep
    for folder in (
        sysconfig.get_path("stdlib"),
        *site.getsitepackages(),
        site.getusersitepackages(),
        os.path.dirname(os.path.dirname(__file__)),
    )
)
_registry_lock = threading.Lock()


@cache
def is_users_file(file: str | None) -> bool:
    return file is not None and file.endswith(".py") and not file.startswith(_INSTALLED) and "site-packages" not in file


def users_modules() -> dict[str, ModuleType]:
    """The imported modules that belong to neither Python, an installed package nor ascdist."""
    return {
        name: module
        for name, module in sys.modules.copy().items()
        if type(module) is ModuleType and is_users_file(vars(module).get("__file__")) and module.__name__ == name
    }


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: object) -> Any:
        # cloudpickle blanks the file names in code, and every finding needs them.
        if type(value) is CodeType:
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


class Packer:
    def __init__(self) -> None:
        self._modules: list[ModuleType] = []
        self._imported = 0

    def pack(self, call: KernelCall, name: str) -> bytes:
        if self._imported != len(sys.modules):
            self._imported, self._modules = len(sys.modules), list(users_modules().values())
        packed = io.BytesIO()
        with _registry_lock:
            already = cloudpickle.list_registry_pickle_by_value()
            ours = [m for m in self._modules if m.__name__ not in already and sys.modules.get(m.__name__) is m]
            for module in ours:
                cloudpickle.register_pickle_by_value(module)
            try:
                _Pickler(packed).dump(call)
            except Exception as error:
                raise InputError(f"kernel `{name}` uses an object that cannot be sent to a core: {error}") from error
            finally:
                for module in ours:
                    cloudpickle.unregister_pickle_by_value(module)
        return packed.getvalue()
