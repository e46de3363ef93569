"""The host program that a config's `tensors`, `streams` and `expect` describe."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FunctionType

import numpy as np

from ascdist.config.schema import Config, KernelLaunch
from ascdist.errors import InputError
from ascdist.host.device import Device, RunEnded
from ascdist.host.expectation import ExpectedTensor
from ascdist.host.program import ConfiguredKernel, PlacedTensor
from ascdist.host.tensors import initial_values
from ascdist.isa.instruction import Array


class ConfiguredProgram:
    """Reads every file and checks every kernel once; it can then run any number of times."""

    def __init__(self, config: Config, make_kernel: Callable[[Config, KernelLaunch], ConfiguredKernel]) -> None:
        self._config = config
        self._initial: dict[str, Array] = {}
        self._expected: list[ExpectedTensor] = []
        self._kernels: list[tuple[str, str, ConfiguredKernel]] = []
        for name, tensor in config.tensors.items():
            with self._blaming(f"tensors.{name}.init"):
                self._initial[name] = initial_values(name, tensor)
        for name, expectation in config.expect.items():
            with self._blaming(key := f"expect.{name}"):
                self._expected.append(
                    ExpectedTensor(name, config.tensors[name], expectation, config.places.get(key, ""))
                )
        made: dict[str, ConfiguredKernel] = {}
        for stream, launches in config.streams.items():
            for position, launch in enumerate(launches):
                # Only a launch that its text describes in full can stand for another.
                text = repr(launch) if _is_plain(launch) else f"{stream}.{position}"
                with self._blaming(key := f"streams.{stream}.{position}"):
                    made[text] = made.get(text) or make_kernel(config, launch)
                self._kernels.append((key, stream, made[text]))

    def run(self, device: Device) -> dict[str, Array]:
        placed = {name: self._place(device, name) for name in self._initial}
        finished = False
        with suppress(RunEnded):
            for key, stream, kernel in self._kernels:
                with self._blaming(key):
                    call, blocks = kernel.bind(device, placed), kernel.launch.blocks
                    device.launch(
                        call, kernel.name, kernel.kernel_type, blocks, stream, kernel.batch_mode, kernel.auto_sync
                    )
            device.synchronize()
            finished = True
        tensors = {name: self._fetch(device, name, tensor, finished) for name, tensor in placed.items()}
        if finished:
            device.synchronize()
            for expected in self._expected:
                if finding := expected.check(tensors[expected.name]):
                    device.ledger.add(finding)
        return tensors

    def _place(self, device: Device, name: str) -> PlacedTensor:
        values, shape = self._initial[name], self._config.tensors[name].shape
        size = math.prod(shape)
        address = device.allocate(size * values.itemsize, name, initialised=True)
        # A fresh allocation holds zeros already, and costs no memory until it is touched.
        if size and (values.ndim or any(values.tobytes())):
            device.upload(address, _bytes_of(np.ascontiguousarray(np.broadcast_to(values, shape))))
        return PlacedTensor(address, values.dtype, size)

    def _fetch(self, device: Device, name: str, tensor: PlacedTensor, finished: bool) -> Array:
        """After a run that was cut short, this is whatever GM holds."""
        values = np.empty(self._config.tensors[name].shape, tensor.dtype)
        if finished and values.size:
            device.download(tensor.address, _bytes_of(values))
            device.free(tensor.address)
        else:
            _bytes_of(values)[:] = device.view(tensor.address, values.nbytes)
        return values

    @contextmanager
    def _blaming(self, key: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise self._config.mistake(key, error) from None


def _is_plain(launch: KernelLaunch) -> bool:
    args = launch.args.values() if isinstance(launch.args, dict) else launch.args
    return isinstance(launch.kernel, str | FunctionType) and all(isinstance(arg, str | int | float) for arg in args)


def _bytes_of(values: Array) -> Array:
    return values.reshape(-1).view(np.uint8)
