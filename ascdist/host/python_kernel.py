"""One launch of a config whose kernel is a Python function."""

import inspect
import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ascdist.asc.dtypes import from_numpy
from ascdist.asc.tensor import GlobalAddress
from ascdist.config.schema import Config, KernelLaunch
from ascdist.config.spelling import suggestion
from ascdist.errors import InputError, Unsupported
from ascdist.host.device import Device
from ascdist.host.program import PlacedTensor
from ascdist.host.python_call import KernelFunction, PythonCall, kernel_type_of
from ascdist.host.user_code import compile_file, run_as_module, stack_of, users_imports
from ascdist.machine.core import KernelCall


class PythonKernel:
    def __init__(self, config: Config, launch: KernelLaunch) -> None:
        self.launch = launch
        if callable(launch.kernel):
            self._prepare(launch.kernel)
            return
        path, _, name = launch.kernel.rpartition(":")
        path = os.path.abspath(path)
        code, module_name = compile_file(path), Path(path).stem
        with users_imports(path, module_name, f"{module_name}_"):
            try:
                # A file may be named like a library that is in use, such as `queue.py`.
                module = run_as_module(code, f"{module_name}_" if module_name in sys.modules else module_name)
            except InputError:
                raise
            except (Exception, SystemExit, Unsupported) as error:
                where = next((f"{frame.file}:{frame.line}" for frame in stack_of(error)), path)
                raise InputError(f"{where}: loading the file raised {type(error).__name__}: {error}") from error
            self._prepare(_find_kernel(vars(module), path, name))

    def _prepare(self, kernel: Callable[..., Any]) -> None:
        function, launch = KernelFunction(kernel), self.launch
        self.name, self._options = function.name, function.options
        self.kernel_type = kernel_type_of(launch.type or function.default_type(function.options))
        self.batch_mode = bool(launch.batchmode)
        self.auto_sync = bool(function.options.get("auto_sync", True))
        given = ((), launch.args) if isinstance(launch.args, dict) else (launch.args, {})
        arguments = function.name_arguments(*given)
        self._tensors = {name: value for name, value in arguments.items() if isinstance(value, str)}
        for name in arguments:
            function.check_kind(name, is_tensor=name in self._tensors)
        values = {name: value for name, value in arguments.items() if name not in self._tensors}
        self._packed = function.pack({name: function.as_declared(name, value) for name, value in values.items()})

    def bind(self, device: Device, tensors: Mapping[str, PlacedTensor]) -> KernelCall:
        placed = {parameter: tensors[name] for parameter, name in self._tensors.items()}
        addresses = {name: GlobalAddress(tensor.address, from_numpy(tensor.dtype)) for name, tensor in placed.items()}
        return PythonCall(self._packed, addresses, self._options)


def _find_kernel(members: dict[str, Any], path: str, name: str) -> Callable[..., Any]:
    kernel: Callable[..., Any] | None = members.get(name)
    if not callable(kernel):
        functions = [key for key, value in members.items() if inspect.isfunction(getattr(value, "fn", value))]
        raise InputError(f"{path} has no function `{name}`{suggestion(name, functions)}")
    return kernel
