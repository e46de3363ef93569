"""A pyasc script as the host program."""

import os
import sys
from contextlib import ExitStack, suppress
from operator import index
from typing import Any

import numpy as np

from ascdist.asc import dtypes
from ascdist.asc.runtime.jit import OPTION_NAMES, JitFunction, LaunchOptions
from ascdist.asc.runtime.session import SESSION
from ascdist.asc.structs import Struct
from ascdist.asc.tensor import GlobalAddress
from ascdist.config.schema import Config
from ascdist.errors import InputError, Unsupported
from ascdist.findings import Finding, Frame, Kind, Reason, Severity, Site
from ascdist.hardware.chips import Chip
from ascdist.host.device import DEFAULT_STREAM, Device, RunEnded
from ascdist.host.host_arrays import HostArray, Region, host_array, regions_of
from ascdist.host.python_call import KernelFunction, PythonCall, kernel_type_of
from ascdist.host.user_code import compile_file, run_as_module, stack_of, users_imports
from ascdist.isa.instruction import Array

_USAGE_ERROR = 2
_NO_LAUNCH = "A script launches its own kernels. Run a kernel-only file from a config, with `kernel: FILE:NAME`."


class ScriptProgram:
    def __init__(self, config: Config) -> None:
        self._path = os.path.abspath(config.program or "")
        self._argv = [self._path, *config.argv]
        self._code = compile_file(self._path)

    def run(self, device: Device) -> dict[str, Array]:
        """The tensors are the arguments of its launches, by parameter, as the last launch left them."""
        with ExitStack() as stack, suppress(RunEnded):
            session = _ScriptSession(device, stack)
            stack.enter_context(users_imports(self._path, "__main__"))
            stack.callback(SESSION.reset, SESSION.set(session))
            stack.callback(setattr, sys, "argv", sys.argv)
            sys.argv = self._argv[:]
            try:
                run_as_module(self._code, "__main__")
                if not device.ledger.stats.launches:
                    device.ledger.note(_NO_LAUNCH)
            except InputError as error:
                where = next((f"{frame.file}:{frame.line}: " for frame in stack_of(error)), "")
                raise InputError(f"{where}{error}") from None
            except (Exception, SystemExit, Unsupported) as error:
                self._report(device, error)
            device.synchronize()
        return session.tensors

    def _report(self, device: Device, error: BaseException) -> None:
        frame, *callers = stack_of(error) or (Frame(self._path, 0),)
        if isinstance(error, Unsupported):
            device.ledger.incomplete(Reason(f"the script {error}", frame.file, frame.line))
            return
        if isinstance(error, SystemExit):
            if not error.code:
                return
            if error.code == _USAGE_ERROR and not device.ledger.stats.launches:
                raise InputError(f"{self._path} refused its arguments; give them after `--`") from None
            kind, message = Kind.WRONG_RESULT, f"the script exited with {error.code!r}"
        elif isinstance(error, AssertionError):
            kind, message = Kind.WRONG_RESULT, f"an assertion of the script failed: {error}".strip().removesuffix(":")
        else:
            kind, message = Kind.KERNEL_ERROR, f"the script raised {type(error).__name__}: {error}"
        site = Site(file=frame.file, line=frame.line, core="host", stack=callers)
        device.ledger.add(Finding(kind=kind, severity=Severity.ERROR, observed=True, message=message, sites=[site]))


class _ScriptSession:
    """As in pyasc, a launch copies its arrays to GM, waits for the kernel and copies them back."""

    def __init__(self, device: Device, cleanup: ExitStack) -> None:
        self.uses_npu = False
        self.tensors: dict[str, Array] = {}
        self._device, self._cleanup = device, cleanup

    @property
    def chip(self) -> Chip:
        return self._device.chip

    def choose_platform(self, chip: Chip, npu: bool) -> None:
        self._device.suggest_chip(chip)
        if npu and not self.uses_npu and "torch" in sys.modules:
            from ascdist.host.torch_npu import npu_on_cpu

            self._cleanup.enter_context(npu_on_cpu(sys.modules["torch"]))
        self.uses_npu |= npu

    def launch(
        self, kernel: JitFunction, where: LaunchOptions, args: tuple[Any, ...], keywords: dict[str, Any]
    ) -> None:
        device, function = self._device, KernelFunction(kernel)
        options = kernel.options | {
            name: keywords.pop(name) for name in OPTION_NAMES if name in keywords and not function.takes(name)
        }
        arrays, values = _split(function, function.name_arguments(args, keywords))
        regions = {self._upload(region): region for region in regions_of(arrays)}
        addresses = {
            array.name: GlobalAddress(start + array.pointer - region.pointer, array.dtype)
            for start, region in regions.items()
            for array in region.arrays
        }
        device.launch(
            PythonCall(function.pack(values), addresses, options, follows_c=True),
            function.name,
            kernel_type_of(function.default_type(options)),
            index(where.core_num),
            str(where.stream or DEFAULT_STREAM),
            auto_sync=bool(options.get("auto_sync", True)),
        )
        device.synchronize()
        for start, region in regions.items():
            if region.size:
                device.download(start, region.bytes)
        for array in arrays:
            self._hand_back(array, device.view(addresses[array.name].address, array.size))
        for start in regions:
            device.free(start)

    def _upload(self, region: Region) -> int:
        start = self._device.allocate(region.size, "/".join(array.name for array in region.arrays), initialised=True)
        if region.size:
            self._device.upload(start, region.bytes)
        return start

    def _hand_back(self, array: HostArray, data: Array) -> None:
        self.tensors[array.name] = data.view(array.dtype.numpy).reshape(array.shape).copy()
        if array.write_back:
            array.write_back()


def _split(function: KernelFunction, arguments: dict[str, Any]) -> tuple[list[HostArray], dict[str, Any]]:
    arrays, values = [], {}
    for name, value in arguments.items():
        if function.annotation(name) == "ConstExpr":
            values[name] = value
            continue
        array = host_array(name, value)
        function.check_kind(name, is_tensor=array is not None)
        if array is not None:
            arrays.append(array)
        elif isinstance(value, np.generic):
            values[name] = value.item()
        elif isinstance(value, int | Struct):
            values[name] = value
        elif isinstance(value, float):
            values[name] = dtypes.float32.convert(value)
        else:
            raise InputError(
                f"argument `{name}` of kernel `{function.name}` is a {type(value).__name__}; "
                "a kernel takes arrays, tensors, numbers and structs, or anything as a ConstExpr"
            )
    return arrays, values
