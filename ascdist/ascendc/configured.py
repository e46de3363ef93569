"""A C++ kernel that a config launches, as `kernel: file.cpp:name`."""

import re
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial
from typing import Any, TypeVar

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

Notes = TypeVar("Notes")


class CppKernel:
    def __init__(self, config: Config, launch: KernelLaunch) -> None:
        if (target := _TARGET.fullmatch(launch.kernel)) is None:
            raise InputError(f"`{launch.kernel}` does not name a kernel; write it as FILE:NAME")
        chosen = find_kernel_type(launch.type) if launch.type else None
        self.launch, self.name, self.auto_sync = launch, target["name"], True
        self.kernel_type, self.batch_mode = chosen or KernelType.VECTOR, bool(launch.batchmode)
        self._missing: list[Reason] = []
        try:
            self._build, chosen = self._compile(target["file"], config, chosen)
        except MissingApi as missing:
            self._missing = missing.reasons
            return
        self._kernel = _describe(self._build, self.name, config)
        self.kernel_type = chosen or self._kernel.kernel_type
        self.batch_mode = self._kernel.batch_mode if launch.batchmode is None else launch.batchmode
        config, args = self._complete(config)
        self._values = [
            _encode(f"argument `{name}` of `{self.name}`", value, parameter, config)
            for (name, value), parameter in zip(self._in_order(args), self._kernel.arguments, strict=True)
        ]

    def _compile(self, file: str, config: Config, chosen: KernelType | None) -> tuple[Build, KernelType | None]:
        main = f'extern "C" int __wrap_main() {{ ::ascdist::Describe(&{self.name}); return 0; }}'
        return build(file, config, main, chosen), chosen

    def _complete(self, config: Config) -> tuple[Config, dict[str, Any] | list[Any]]:
        """All of the arguments, and a config that has their tensors."""
        return config, self.launch.args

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


def interview(built: Build, words: list[str], config: Config, make_notes: Callable[[HostProcess], Notes]) -> Notes:
    """Runs the executable with these arguments, and lets it describe something to the notes."""
    with closing(HostProcess(built.executable, ["ascdist", *words], config.limits.host_seconds)) as process:
        notes = make_notes(process)
        while (message := process.next_message(config.limits.seconds)) is not None:
            try:
                forwarded(message, process).run(process, notes, memoryview(message).cast("B"))
            except (AttributeError, RuntimeError):
                break  # It is running a body, so this is no kernel.
            process.reply(message)
    return notes


def _describe(built: Build, name: str, config: Config) -> NotedKernel:
    if (noted := interview(built, [], config, partial(KernelNotes, built)).noted) is None:
        raise InputError(f"`{name}` is not a `__global__` function")
    return noted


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
    return encode_number(what, value, kind)


def encode_number(what: str, value: Any, kind: str) -> bytes:
    dtype = DataType(kind)
    if not isinstance(value, int | float | np.number) or (dtype.is_int() and value != int(value)):
        raise InputError(f"{what} has the type {kind}, and cannot take {value!r}")
    try:
        return np.array(int(value) if dtype.is_int() else value, dtype.numpy).tobytes()
    except OverflowError:
        raise InputError(f"{what} has the type {kind}, in which {value} does not fit") from None
