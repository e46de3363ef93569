"""Packs a kernel call for the cores. The user's own code goes by value, so cores never import the user's files."""

import io
import marshal
import os
import site
import sys
import sysconfig
import threading
from functools import cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from ascdist.errors import InputError
from ascdist.machine.callsites import load_code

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


def _is_users(name: str) -> bool:
    module = sys.modules.get(name)
    return type(module) is ModuleType and is_users_file(vars(module).get("__file__")) and module.__name__ == name


def users_modules() -> list[str]:
    """The imported modules that belong to neither Python, an installed package nor ascdist."""
    return list(filter(_is_users, sys.modules.copy()))


def pack(value: object, kernel: str) -> bytes:
    """`kernel` is the name that an error gives."""
    packed = io.BytesIO()
    pickler = _Pickler(packed)
    with _registry_lock:
        try:
            pickler.dump(value)
        except Exception as error:
            raise InputError(f"kernel `{kernel}` uses an object that cannot be sent to a core: {error}") from error
        finally:
            for module in pickler.registered:
                cloudpickle.unregister_pickle_by_value(module)
    return packed.getvalue()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.registered: list[ModuleType] = []

    def reducer_override(self, value: object) -> Any:
        # cloudpickle blanks the file names in code, and every finding needs them.
        if type(value) is CodeType:
            return load_code, (marshal.dumps(value),)
        if isinstance(value, ModuleType | FunctionType | type):
            name = value.__name__ if isinstance(value, ModuleType) else value.__module__
            if _is_users(name) and name not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(sys.modules[name])
                self.registered.append(sys.modules[name])
        return super().reducer_override(value)
