"""What the runner needs from a front end."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

import numpy as np

from ascdist.config.schema import KernelLaunch
from ascdist.hardware.kernel_types import KernelType
from ascdist.host.device import Device
from ascdist.isa.instruction import Array
from ascdist.machine.core import KernelCall


class HostProgram(Protocol):
    """Making one checks and builds all that can be, and raises `InputError`, before any process starts."""

    def run(self, device: Device) -> dict[str, Array]:
        """Runs to its end, synchronised, and returns its tensors by name.

        It catches `RunEnded`, and tells `device.ledger` of a wrong result or a crash of its own.
        """


class PlacedTensor(NamedTuple):
    address: int
    dtype: np.dtype[np.generic]
    size: int
    """In elements."""


class ConfiguredKernel(Protocol):
    """One launch of a config, in either language. Making one checks the kernel and its arguments."""

    launch: KernelLaunch
    name: str
    kernel_type: KernelType
    """The config's, else the kernel's own."""
    batch_mode: bool
    auto_sync: bool

    def bind(self, device: Device, tensors: Mapping[str, PlacedTensor]) -> KernelCall:
        """The call that each core makes."""
