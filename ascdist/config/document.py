"""A config as it was written: plain values, where each came from, and the overrides laid over them."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from msgspec import Struct, structs

from ascdist.config import bounds
from ascdist.config.schema import Config
from ascdist.config.spelling import loose, shown
from ascdist.config.storing import stored_config
from ascdist.config.yaml_text import KeyPath, dotted, input_error, parse_yaml, slip_in
from ascdist.errors import InputError

Target = str | os.PathLike[str] | Mapping[str, Any]

PROGRAM_SUFFIXES = (".py", ".asc", ".cpp", ".cc", ".cxx")
CONFIG_KEYS = tuple(key for key in Config.__struct_fields__ if key != "places")

_NAMED_BY_THE_USER = (
    "params",
    "tensors",
    "streams",
    "args",
    "tiling",
    "tiling_key",
    "defines",
    "declare",
    "expect",
    "sweep",
)
_MAY_BE_EMPTY = (*_NAMED_BY_THE_USER, "argv", "include", "sources", "delays", "faults", "allow", "limits", "files")
_MERGED = ("params", "tensors", "defines", "limits")
"""Overriding one of these with a mapping changes only the names in it."""


@dataclass(frozen=True)
class Document:
    data: dict[str, Any]
    folder: str
    """What relative paths start from."""
    places: dict[KeyPath, str] = field(default_factory=dict)
    """Where each value was given: `file:line`, or the name of an override."""
    pinned: frozenset[str] = frozenset()
    """The dotted keys that were overridden, which a sweep then leaves alone."""
    added_params: frozenset[str] = frozenset()
    """Parameters that only an override gave. One that nothing uses is a misspelling."""

    @staticmethod
    def of(config: Config) -> "Document":
        """Reads back as this config, with its functions and arrays."""
        return Document(stored_config(config, describe=lambda value: value), os.getcwd())

    def place(self, path: KeyPath) -> str:
        return next((self.places[path[:n]] for n in range(len(path), -1, -1) if path[:n] in self.places), "")

    def wrong(self, path: KeyPath, problem: str) -> InputError:
        return input_error(self.place(path), path, problem)

    def overridden(self, overrides: Mapping[str, Any], place: str = "") -> "Document":
        """Keys may be dotted, and reach into lists by position. `None` restores a key's default."""
        document = self
        for key, value in overrides.items():
            value = _plain(value, (key,))
            is_merged = key in _MERGED and isinstance(value, dict) and value
            parts = key.split(".", 1) if key.startswith("sweep.") else key.replace("[", ".").replace("]", "").split(".")
            if not all(parts) or len(parts) > bounds.NESTING:
                raise input_error(place, (), f"{shown(key)} is not a key such as `params.tiles`")
            for more, item in [([name], item) for name, item in value.items()] if is_merged else [([], value)]:
                document = document._with(parts + more, item, place)
        return document

    def _with(self, parts: list[str], value: Any, place: str) -> "Document":
        """Copies only the containers on the way to the key; the rest is shared with this document."""
        data = dict(self.data)
        node: Any = data
        path: KeyPath = (_key_in(node, (), parts[0], place),)
        first_new: KeyPath = ()
        for part in parts[1:]:
            key: Any = path[-1]
            child = node[key] if isinstance(node, list) else node.get(key)
            if child is None:
                child, first_new = {}, first_new or path
            elif not isinstance(child, dict | list):
                raise input_error(place, path, f"{shown(child)} has no key `{part}`")
            node[key] = node = child.copy()
            path += (_key_in(node, path, part, place),)
        node[path[-1]] = value
        places = {known: where for known, where in self.places.items() if known[: len(path)] != path}
        added = {str(name) for name in path[1:2] if path[0] == "params" and name not in (self.data.get("params") or ())}
        places[first_new or path] = place
        return Document(data, self.folder, places, self.pinned | {dotted(path)}, self.added_params | added)


def _key_in(node: dict[str, Any] | list[Any], path: KeyPath, part: str, place: str) -> str | int:
    if isinstance(node, list):
        if part not in map(str, range(len(node))):
            raise input_error(place, path, f"there is no item `{part}`: this list has {len(node)}, counted from 0")
        return int(part)
    if path and path[-1] in _NAMED_BY_THE_USER:
        return part
    return next((key for key in node if loose(key) == loose(part)), part)


def read_document(target: Target) -> Document:
    if isinstance(target, Mapping):
        return Document(_plain(target, ()), os.getcwd())
    if not isinstance(target, str | os.PathLike):
        raise InputError(f"a config is a path or a mapping, not a {type(target).__name__}")
    file = os.fspath(target)
    if file.endswith(PROGRAM_SUFFIXES):
        return Document({"program": os.path.abspath(file)}, os.getcwd())
    data, lines, anchor_holders, blanks = parse_yaml(read_file(file, bounds.CONFIG_BYTES, "a config"), file)
    if not isinstance(data, dict):
        slip = slip_in(data) if isinstance(data, str) else ""
        raise InputError(
            f"{file}:1: a config is a mapping with keys such as `chip`, but this file holds {shown(data)}{slip}"
        )
    if "verdict" in data and "findings" in data:
        raise InputError(f"{file} is a report, not a config; `ascdist replay` runs it again")
    for key in list(data):
        if key.startswith("x-") or (key in anchor_holders and loose(key) not in map(loose, CONFIG_KEYS)):
            del data[key]
    for path in blanks:
        # An empty `core:` or `blocks:` is a slip, which a default would hide.
        if path[0] in data and path[0] != "defines" and loose(str(path[-1])) not in _MAY_BE_EMPTY:
            raise input_error(f"{file}:{lines[path]}", path, f"this has no value{slip_in(str(path[-1]))}")
    places = {path: f"{file}:{line}" for path, line in lines.items()}
    return Document(data, os.path.dirname(os.path.abspath(file)), places)


def missing_file(path: str) -> str:
    """Says that there is no such file, with the nearest one in its folder."""
    from difflib import get_close_matches

    if os.path.isdir(path):
        return f"{path} is a folder, not a file"
    folder, name = os.path.split(path)
    names = os.listdir(folder or ".") if os.access(os.path.join(folder, "."), os.R_OK) else []
    nearest = get_close_matches(name, [other for other in names if other != name], n=1, cutoff=0.75)
    return f"there is no file {path}" + (f"; did you mean `{nearest[0]}`?" if nearest else "")


def read_file(file: str, most_bytes: int, what: str) -> bytes:
    try:
        with open(file, "rb") as stream:
            content = stream.read(most_bytes + 1)
    except (FileNotFoundError, IsADirectoryError):
        raise InputError(missing_file(file)) from None
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {file}: {error}") from None
    if len(content) > most_bytes:
        raise InputError(f"{file}: {what} may have at most {most_bytes:,} bytes")
    return content


def _plain(value: Any, path: KeyPath) -> Any:
    """A copy of a Python value in the types that YAML gives. Arrays and functions stay as they are."""
    if len(path) > bounds.NESTING:
        raise InputError(f"{dotted(path[:2])}: {bounds.TOO_DEEP}")
    if isinstance(value, Struct):
        value = {key: item for key, item in structs.asdict(value).items() if item is not None}
    if isinstance(value, Mapping):
        return {str(key): _plain(item, (*path, str(key))) for key, item in value.items()}
    if isinstance(value, range) and len(value) > bounds.VALUES:
        raise InputError(f"{dotted(path)}: {bounds.TOO_MANY_VALUES}")
    if isinstance(value, list | tuple | range) and not hasattr(value, "_fields"):
        return [_plain(item, (*path, index)) for index, item in enumerate(value)]
    if isinstance(value, PurePath):
        return str(value)
    is_numpy_scalar = any(base.__module__ == "numpy" and base.__name__ == "generic" for base in type(value).__mro__)
    return value.item() if is_numpy_scalar else value
