"""The bytes of a tiling struct, from fields given by name. g++ supplies the layout, so values need no build."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ascdist.ascendc.build import Build
from ascdist.ascendc.configured import encode_number, interview
from ascdist.ascendc.process import HostProcess
from ascdist.ascendc.symbols import Lines
from ascdist.config.schema import Config
from ascdist.config.spelling import suggestion
from ascdist.errors import InputError
from ascdist.phrases import counted

_NOTER = "_ZN7ascdist10NoteTilingI"


class _Place(NamedTuple):
    kind: str
    offset: int
    elements: int


@dataclass
class Layout:
    name: str
    address: int
    defaults: bytes
    places: dict[str, _Place] = field(default_factory=dict)

    @property
    def plain_name(self) -> str:
        return self.name.partition("<")[0].rpartition("::")[2]


class _LayoutNotes:
    def __init__(self, process: HostProcess) -> None:
        self._process = process
        self.layouts: list[Layout] = []

    def note_struct(self, function: str, address: int, size: int) -> None:
        name = function.partition("Struct = ")[2].removesuffix("]")
        self.layouts.append(Layout(name, address, self._process.read(address, size)))

    def note_field(self, path: str, kind: str, address: int, elements: int) -> None:
        layout = self.layouts[-1]
        layout.places[path] = _Place(kind, address - layout.address, elements)


def flattened(fields: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each field's path in C++, with its number or its list of numbers."""
    for name, value in fields.items():
        if isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
            yield from flattened({f"{name}[{index}]": item for index, item in enumerate(value)}, prefix)
        elif isinstance(value, dict):
            yield from flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def field_notes(fields: Mapping[str, Any]) -> str:
    """C++ that tells the host where each of these fields lies, in any struct that has it."""
    lines = []
    for path in sorted(fields):
        indices = re.finditer(r"\[(\d+)\]", path)
        bounds = "".join(f"requires {i[1]} < std::extent_v<Plain<decltype(s.{path[: i.start()]})>>; " for i in indices)
        lines.append(f'if constexpr (requires {{ &s.{path}; {bounds}}}) NoteField("{path}", s.{path});')
    return (
        "namespace ascdist { template <typename T> using Plain = std::remove_reference_t<T>; "
        f"template <typename Struct> void NoteFields(const Struct& s) {{ {' '.join(lines)} }} }}\n"
    )


def layouts_of(built: Build, config: Config) -> list[Layout]:
    """Of each struct that the kernel may read its tiling data as."""
    addresses = [
        str(start) for name, (start, _) in Lines.beside(built.executable).symbols.items() if name.startswith(_NOTER)
    ]
    return interview(built, addresses, config, _LayoutNotes).layouts if addresses else []


def choose_layout(layouts: list[Layout], fields: Mapping[str, Any], members: Callable[[str], list[str]]) -> Layout:
    """The struct that has these fields. `members` gives the names of a struct's fields."""
    if not layouts:
        raise InputError("the kernel reads no tiling struct that ascdist can see; name it with `tiling_struct`")
    best = max(layouts, key=lambda layout: (len(layout.places), -len(layout.defaults)))
    for path in (path for path in fields if path not in best.places):
        guess = suggestion(path, members(best.plain_name)) if path.isidentifier() else ""
        raise InputError(f"`{best.name}` has no field `{path}`{guess}")
    if rivals := [each.name for each in layouts if len(each.places) == len(fields) and each.places != best.places]:
        raise InputError(f"`tiling` fits both `{best.name}` and `{rivals[0]}`; choose one with `tiling_struct`")
    return best


def pack_fields(layout: Layout, fields: Mapping[str, Any]) -> bytes:
    """A field that is left out keeps its default, or is zero. So do the last elements of an array."""
    data = bytearray(layout.defaults)
    for path, value in fields.items():
        kind, offset, elements = layout.places[path]
        values, what = np.ravel(np.array(value, object)), f"field `{path}` of `{layout.name}`"
        if kind == "struct":
            raise InputError(f"{what} is not a number or an array of numbers; give its own fields by name")
        if len(values) > elements:
            raise InputError(f"{what} holds {counted(elements, 'value')}, but is given {len(values):,}")
        packed = b"".join(encode_number(what, number, kind) for number in values)
        data[offset : offset + len(packed)] = packed
    return bytes(data)
