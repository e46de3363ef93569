"""An operator's kernel that a config launches. Its workspace, tiling data and tensor lists are made here."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from ascdist.ascendc.bindings.pointers import WINDOW
from ascdist.ascendc.build import Build
from ascdist.ascendc.configured import CppKernel
from ascdist.ascendc.operators.project import operator_folder
from ascdist.ascendc.operators.tiling import choose_layout, layouts_of, pack_fields
from ascdist.ascendc.operators.variant import OperatorVariant
from ascdist.config.bounds import CONFIG_BYTES
from ascdist.config.document import read_file
from ascdist.config.operators import OPERATOR_READERS
from ascdist.config.schema import Config, KernelLaunch, Tensor
from ascdist.errors import InputError
from ascdist.hardware.kernel_types import KernelType
from ascdist.host.device import Device
from ascdist.host.program import PlacedTensor
from ascdist.machine.core import KernelCall

_SYSTEM_WORKSPACE = 16 << 20
_BYTE = np.dtype(np.uint8)
_WORKSPACE, _TILING = "<workspace>", "<tiling>"


def is_operator(launch: KernelLaunch) -> bool:
    has_key = any(getattr(launch, key) not in (None, ()) for key in OPERATOR_READERS)
    return has_key or operator_folder(launch.kernel) is not None


class OperatorKernel(CppKernel):
    def __init__(self, config: Config, launch: KernelLaunch) -> None:
        self._config = config
        self._tiling: bytes | None = None
        self._lists: dict[str, list[str]] = {}
        self._has_workspace = False
        self._notes: list[str] = []
        super().__init__(config, launch)

    def _compile(self, file: str, config: Config, chosen: KernelType | None) -> tuple[Build, KernelType | None]:
        self._variant = OperatorVariant(file, self.name, config, self.launch)
        return self._variant.build(chosen)

    def _complete(self, config: Config) -> tuple[Config, dict[str, Any]]:
        variant, launch = self._variant, self.launch
        args, sizes = dict(variant.arguments), dict[str, int]()
        for name, value in variant.arguments.items():
            if isinstance(value, list):
                if not value or not all(isinstance(item, str) for item in value):
                    raise InputError(f"argument `{name}` of `{self.name}` is a list, so it takes names of tensors")
                args[name] = f"<{name} list>"
                self._lists[args[name]], sizes[args[name]] = value, 0
        for key, which in (("workspace", "last but one"), ("tiling", "last")):
            if getattr(launch, key) is not None and not variant.supplies(key):
                raise InputError(f"`{key}` fills the {which} parameter of `{self.name}`, so leave that out of `args`")
        if workspace := variant.supplies("workspace"):
            self._has_workspace, args[workspace], sizes[_WORKSPACE] = True, _WORKSPACE, 0
        if tiling := variant.supplies("tiling"):
            self._tiling = self._tiling_bytes(config)
            args[tiling], sizes[_TILING] = _TILING, len(self._tiling)
        made = {name: Tensor(dtype="uint8", shape=(size,)) for name, size in sizes.items()}
        return replace(config, tensors=config.tensors | made), args

    def _tiling_bytes(self, config: Config) -> bytes:
        layouts, given, fields = layouts_of(self._build, config), self.launch.tiling, self._variant.fields
        sizes = [len(layout.defaults) for layout in layouts]
        if named := self.launch.tiling_struct:
            plain = named.partition("<")[0].rpartition("::")[2]
            layouts = [layout for layout in layouts if layout.plain_name == plain] or layouts
        if given is None and layouts:
            names = ", ".join(self._variant.members(layouts[0].plain_name))
            raise InputError(f"`tiling` is missing: the kernel reads `{layouts[0].name}`{names and f' ({names})'}")
        if isinstance(given, str):
            data = read_file(given, CONFIG_BYTES, "tiling data")
            if layouts and len(data) < len((least := min(layouts, key=lambda each: len(each.defaults))).defaults):
                sized = f"{len(data):,} bytes, but `{least.name}` has {len(least.defaults):,}"
                raise InputError(f"{Path(given).name} has {sized}")
        elif layouts or fields:
            layout = choose_layout(layouts, fields, self._variant.members)
            data = pack_fields(layout, fields)
            tops = {path.partition(".")[0].partition("[")[0] for path in fields}
            if left := [f"`{name}`" for name in self._variant.members(layout.plain_name) if name not in tops]:
                self._notes.append(
                    f"`tiling` leaves these fields of `{layout.name}` at their defaults or 0: {', '.join(left)}."
                )
        else:
            data = b""
        # One source often reads the struct of another key first, and then ignores it.
        return data.ljust(max(sizes, default=0), b"\0")

    def bind(self, device: Device, tensors: Mapping[str, PlacedTensor]) -> KernelCall:
        made = {
            name: _place(device, name[1:-1], self._list_bytes(names, tensors)) for name, names in self._lists.items()
        }
        if self._tiling is not None:
            made[_TILING] = _place(device, "tiling", self._tiling)
        if self._has_workspace:
            size = self.launch.workspace or 0
            address = device.allocate(_SYSTEM_WORKSPACE + size, "workspace")
            made[_WORKSPACE] = PlacedTensor(address + _SYSTEM_WORKSPACE, _BYTE, size)
        for note in self._notes:
            device.ledger.note(note)
        return super().bind(device, {**tensors, **made})

    def _list_bytes(self, names: list[str], tensors: Mapping[str, PlacedTensor]) -> bytes:
        """As `ListTensorDesc` reads them: the offset of the pointers, each tensor's rank and shape, the pointers."""
        words: list[int] = []
        for index, name in enumerate(names):
            shape = self._config.tensors[name].shape or (1,)
            words += [len(shape) | index << 32, *shape]
        pointers = [WINDOW + tensors[name].address for name in names]
        return np.array([8 * (1 + len(words)), *words, *pointers], np.uint64).tobytes()


def _place(device: Device, name: str, data: bytes) -> PlacedTensor:
    """These bytes travel with the launch, so no copy is recorded."""
    address = device.allocate(len(data), name, initialised=True)
    device.view(address, len(data)).data[:] = data
    return PlacedTensor(address, _BYTE, len(data))
