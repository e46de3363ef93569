"""A C++ kernel that a config launches, as `kernel: file.cpp:name`."""

import re
from collections.abc import Mapping
from contextlib import closing
from typing import Any

import numpy as np

from ascdist.asc.dtypes import DataType
from ascdist.ascendc.bindings.pointers import WINDOW
from ascdist.ascendc.build import Build, build
from ascdist.ascendc.diagnostics import MissingApi
from ascdist.ascendc.kernels import Argument, KernelNotes, NotedKernel, kernel_call
from ascdist.ascendc.process import HostProcess
from ascdist.ascendc.wire import forwarded
from ascdist.config.schema import Config, KernelLaunch
from ascdist.errors import InputError
from ascdist.findings import Reason
from ascdist.hardware.kernel_types import KernelType, find_kernel_type
from ascdist.host.device import Device, RunEnded
from ascdist.host.program import PlacedTensor
from ascdist.machine.core import KernelCall

_TARGET = re.compile(r"(?P<file>.*?\.\w+):(?P<name>[\w:]+(<.*>)?)")


class CppKernel:
    def __init__(self, config: Config, launch: KernelLaunch) -> None:
        if (target := _TARGET.fullmatch(launch.kernel)) is None:
            raise InputError(f"`{launch.kernel}` does not name a kernel; write it as FILE:NAME")
        chosen = find_kernel_type(launch.type) if launch.type else None
        self.launch, self.name, self.auto_sync = launch, target["name"], True
        self.kernel_type, self.batch_mode = chosen or KernelType.VECTOR, bool(launch.batchmode)
        self._missing: list[Reason] = []
        main = f'extern "C" int __wrap_main() {{ ::ascdist::Describe(&{self.name}); return 0; }}'
        try:
            self._build = build(target["file"], config, main, chosen)
        except MissingApi as missing:
            self._missing = missing.reasons
            return
        self._kernel = _describe(self._build, self.name, config)
        self.kernel_type = chosen or self._kernel.kernel_type
        self.batch_mode = self._kernel.batch_mode if launch.batchmode is None else launch.batchmode
        self._values = [
            _encode(f"argument `{name}` of `{self.name}`", value, parameter, config)
            for (name, value), parameter in zip(self._in_order(launch.args), self._kernel.arguments, strict=True)
        ]

    def bind(self, device: Device, tensors: Mapping[str, PlacedTensor]) -> KernelCall:
        if self._missing:
            for reason in self._missing:
                device.ledger.incomplete(reason)
            raise RunEnded
        if self.launch.type is None and self._kernel.inference:
            device.ledger.note(self._kernel.inference)
        arguments = []
        for value, parameter in zip(self._values, self._kernel.arguments, strict=True):
            if isinstance(value, bytes):
                arguments.append(value)
            elif parameter.kind == "pointer":
                arguments.append((WINDOW + tensors[value].address).to_bytes(8, "little"))
            else:
                device.download(tensors[value].address, contents := np.empty(len(parameter.value), np.uint8))
                arguments.append(contents.tobytes())
        return kernel_call(self._build, self._kernel, self.kernel_type, arguments)

    def _in_order(self, given: dict[str, Any] | list[Any]) -> list[tuple[str, Any]]:
        names = self._kernel.parameters
        takes = f"`{self.name}` takes ({', '.join(names)})"
        if isinstance(given, dict):
            if wrong := [f"`{name}` is not one of them" for name in given if name not in names] + [
                f"`{name}` is missing" for name in names if name not in given
            ]:
                raise InputError(f"{takes}: {', and '.join(wrong)}")
            given = [given[name] for name in names]
        if len(given) != len(self._kernel.arguments):
            raise InputError(f"{takes}, but is given {len(given)} arguments")
        return [(names[min(number, len(names) - 1)], value) for number, value in enumerate(given)]


def _describe(built: Build, name: str, config: Config) -> NotedKernel:
    with closing(HostProcess(built.executable, [name], config.limits.silent_seconds)) as process:
        notes = KernelNotes(built, process)
        while (message := process.next_message(config.limits.seconds)) is not None:
            try:
                forwarded(message, process).run(process, notes, memoryview(message).cast("B"))
            except (AttributeError, RuntimeError):
                break  # It is running a body, so this is no kernel.
            process.reply(message)
    if notes.noted is None:
        raise InputError(f"`{name}` is not a `__global__` function")
    return notes.noted


def _encode(what: str, value: Any, parameter: Argument, config: Config) -> bytes | str:
    """The argument's bytes, or the name of the tensor that will give them."""
    kind, size = parameter.kind, len(parameter.value)
    if kind == "pointer" and value in (None, 0):
        return bytes(size)
    if kind in ("pointer", "struct"):
        if not isinstance(value, str) or value not in config.tensors:
            raise InputError(f"{what} is a {kind}, so it takes the name of a tensor, not {value!r}")
        tensor = config.tensors[value]
        if kind == "struct" and (held := np.prod(tensor.shape) * DataType(tensor.dtype).sizeof()) != size:
            raise InputError(f"{what} is a struct of {size} bytes, but tensor `{value}` has {held}")
        return value
    dtype = DataType(kind)
    if not isinstance(value, int | float | np.number) or (dtype.is_int() and value != int(value)):
        raise InputError(f"{what} has the type {kind}, and cannot take {value!r}")
    try:
        return np.array(int(value) if dtype.is_int() else value, dtype.numpy).tobytes()
    except OverflowError:
        raise InputError(f"{what} has the type {kind}, in which {value} does not fit") from None
