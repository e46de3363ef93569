"""The files that travel with a stress run, and a worker's copy of them.

A copy mirrors the absolute paths under a root of its own. Relative paths therefore hold, and a report from there
becomes the local one when the root is struck out.
"""

import io
import os
import pickle
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType
from typing import Any, TypeVar

from msgspec import Struct, structs

from ascdist.ascendc.cache import cached, digest
from ascdist.ascendc.operators.project import host_folders, installed_folders
from ascdist.config.schema import Config
from ascdist.config.streams import KERNEL_NAME
from ascdist.errors import InputError
from ascdist.host.packing import is_users_file, pack
from ascdist.remote.kernels import Sources, lend_sources, sources_in, unpickled
from ascdist.stress.mentions import CPP_SUFFIXES, Mentions

T = TypeVar("T")

_MOST_BYTES = 1 << 30
_NO_PATHS = ("params", "sweep", "defines", "args", "dask", "hosts")


@dataclass(frozen=True, repr=False)
class Cargo:
    key: str
    """A hash of the rest."""
    files: dict[str, bytes]
    folders: frozenset[str]
    workdir: str
    search_path: tuple[str, ...]
    nameless: Sources
    """The text of code that never was in a file, as from a prompt."""

    def __repr__(self) -> str:
        return f"<{len(self.files)} files>"


def cargo_for(configs: list[Config]) -> Cargo:
    workdir = os.getcwd()
    search_path = tuple(path for path in map(os.path.abspath, sys.path) if is_users_file(f"{path}/__init__.py"))
    named: set[str] = set()
    for config in configs:
        _with_paths(structs.replace(config, places={}, delays=(), faults=(), allow=()), _noting(named))
        named |= {os.path.abspath(word.rpartition("=")[2]) for word in config.argv}
    by_value = sources_in(pack([config.streams for config in configs], "config"))
    roots = sorted(file for file in (*named, *by_value) if os.path.isfile(file))
    include = {folder for config in configs for folder in config.include}
    include |= {folder for file in roots if file.endswith(CPP_SUFFIXES) for folder in installed_folders(file)}
    mentions = Mentions(workdir, include, search_path)
    for file in roots:
        mentions.follow(file)
    folders = {workdir, *filter(os.path.isdir, named)}
    for folder, _, names in _walk(*(path for config in configs for path in config.files)):
        folders.add(folder)
        mentions.files.update(filter(os.path.isfile, (os.path.join(folder, name) for name in names)))
    launches = [launch for config in configs for stream in config.streams.values() for launch in stream]
    for folder, _, names in _walk(*host_folders(mentions.files), *{p for launch in launches for p in launch.op_host}):
        for name in (name for name in names if name.endswith(CPP_SUFFIXES)):
            mentions.follow(os.path.join(folder, name))
    files = {file: "".join(lines).encode() for file, lines in by_value.items() if os.path.isabs(file)}
    files |= _contents(mentions.files)
    nameless = {file: lines for file, lines in by_value.items() if not os.path.isabs(file)}
    folders |= mentions.folders
    layout = repr((sorted(folders), workdir, search_path, nameless))
    key = digest(layout, *(part for item in sorted(files.items()) for part in item))
    return Cargo(key, files, frozenset(folders), workdir, search_path, nameless)


def _noting(paths: set[str]) -> Callable[[str], str]:
    def note(path: str) -> str:
        paths.add(kernel["file"] if (kernel := KERNEL_NAME.fullmatch(path)) else path)
        return path

    return note


def _walk(*folders: str | Path) -> Iterator[tuple[str, list[str], list[str]]]:
    for folder in set(folders):
        yield from os.walk(folder, followlinks=True)


def _contents(files: set[str]) -> dict[str, bytes]:
    try:
        sizes = {file: os.path.getsize(file) for file in files}
        if sum(sizes.values()) > _MOST_BYTES:
            largest = max(sizes, key=sizes.__getitem__)
            raise InputError(f"at most {_MOST_BYTES:,} bytes can travel with a job; {largest} has {sizes[largest]:,}")
        return {file: Path(file).read_bytes() for file in files}
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from None


def _with_paths(value: Any, change: Callable[[str], str]) -> Any:
    """The loader makes every path of a config absolute, which is how they are told from other text."""
    if isinstance(value, str):
        return change(value) if value.startswith("/") else value
    if isinstance(value, Struct):
        fields = (name for name in value.__struct_fields__ if name not in _NO_PATHS)
        return structs.replace(value, **{name: _with_paths(getattr(value, name), change) for name in fields})
    if type(value) is dict:
        return {key: _with_paths(item, change) for key, item in value.items()}
    return type(value)(_with_paths(item, change) for item in value) if type(value) in (list, tuple) else value


@dataclass
class Mirror:
    """Making one moves this process into it. Only sources that are built are shared, so that builds are too."""

    cargo: Cargo
    parent: str
    """A folder that the caller removes afterwards."""
    _shared: str = field(init=False)
    _own: str = field(init=False)

    def __post_init__(self) -> None:
        self._shared = os.path.realpath(cached("files", self.cargo.key, self._unpack) / "root")
        self._own = os.path.realpath(tempfile.mkdtemp(dir=self.parent))
        shutil.copytree(self._shared, self._own, dirs_exist_ok=True)
        os.chdir(self._own + self.cargo.workdir)
        sys.path[:0] = [self._own + folder for folder in self.cargo.search_path]
        lend_sources(self.cargo.nameless)

    def config_from(self, pickled: bytes) -> Config:
        config: Config = unpickled(pickled, self._moved_code)
        argv = tuple(map(self._moved_argument, config.argv))
        moved: Config = _with_paths(config, self._moved)
        return structs.replace(moved, argv=argv)

    def as_at_home(self, value: T) -> T:
        """A copy in which no text has either root."""
        shared, own, packed = self._shared, self._own, io.BytesIO()

        class Striker(pickle.Pickler):
            def persistent_id(self, item: object) -> str | None:
                return item.replace(shared, "").replace(own, "") if type(item) is str else None

        class Restorer(pickle.Unpickler):
            def persistent_load(self, text: str) -> str:
                return text

        Striker(packed).dump(value)
        restored: T = Restorer(io.BytesIO(packed.getvalue())).load()
        return restored

    def _unpack(self, folder: Path) -> None:
        root = f"{folder}/root"
        for path in {*self.cargo.folders, *map(os.path.dirname, self.cargo.files)}:
            os.makedirs(root + path, exist_ok=True)
        for path, content in self.cargo.files.items():
            Path(root + path).write_bytes(content)

    def _moved(self, path: str) -> str:
        file = kernel["file"] if (kernel := KERNEL_NAME.fullmatch(path)) else path
        return (self._shared if file.endswith(CPP_SUFFIXES) or file in self.cargo.folders else self._own) + path

    def _moved_argument(self, word: str) -> str:
        option, equals, path = word.rpartition("=")
        is_known = os.path.normpath(path) in self.cargo.files or os.path.normpath(path) in self.cargo.folders
        return option + equals + self._own + path if is_known else word

    def _moved_code(self, code: CodeType) -> CodeType:
        constants = tuple(self._moved_code(each) if isinstance(each, CodeType) else each for each in code.co_consts)
        return code.replace(co_filename=_with_paths(code.co_filename, self._moved), co_consts=constants)
