"""Runs the user's Python files, and leaves the interpreter as it found it."""

import linecache
import os
import sys
import threading
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from ascdist import asc
from ascdist.asc import lib
from ascdist.asc.unmodelled import NotModelled
from ascdist.errors import InputError
from ascdist.findings import Frame
from ascdist.host.packing import is_users_file, users_modules
from ascdist.machine.callsites import user_frames

# pyasc spreads its names over these; here one module has them all.
_LANGUAGE_MODULES = """
    language language.basic language.core language.fwk language.fwk.tpipe language.core.array language.core.constexpr
    language.core.dtype language.core.enums language.core.ir_value language.core.struct language.core.tensor
    language.core.types
"""
_import_state = threading.RLock()


def compile_file(path: str) -> CodeType:
    """Always from the source: bytecode would be stale after an edit within the same second."""
    linecache.cache.pop(path, None)
    try:
        return _compiled(Path(path).read_bytes(), path)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (SyntaxError, ValueError) as error:
        line = f":{error.lineno}" if isinstance(error, SyntaxError) and error.lineno else ""
        raise InputError(f"{path}{line}: {getattr(error, 'msg', error)}") from None


@lru_cache(maxsize=64)
def _compiled(source: bytes, path: str) -> CodeType:
    return compile(source, path, "exec", dont_inherit=True, optimize=0)


def run_as_module(code: CodeType, name: str) -> ModuleType:
    """Call it inside `users_imports`."""
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = code.co_filename
    exec(code, vars(module))
    return module


def stack_of(error: BaseException) -> tuple[Frame, ...]:
    """The frames in the user's own files, innermost first."""
    return tuple(f for f in reversed(user_frames(traceback.walk_tb(error.__traceback__))) if is_users_file(f.file))


class _FreshLoader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        return compile_file(self.path)


class _UsersFinder(MetaPathFinder):
    """Loads the user's own modules with no bytecode cache, and remembers their names."""

    def __init__(self) -> None:
        self.names: set[str] = set()

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec is None:
            return None
        if spec.origin and is_users_file(spec.origin):
            spec.loader = _FreshLoader(name, spec.origin)
            self.names.add(name)
        elif not spec.origin and all(is_users_file(f"{p}/__init__.py") for p in spec.submodule_search_locations or ()):
            self.names.add(name)
        return spec


def _aliases() -> dict[str, Any]:
    ours = {
        name.removeprefix("ascdist."): module
        for name, module in sys.modules.copy().items()
        if _within(name, "ascdist.asc")
    }
    language = {f"asc.{name}": asc for name in _LANGUAGE_MODULES.split()}
    # A script imports `torch_npu` only to make the device known to torch, which `set_platform` does here.
    return (
        {
            "torch_npu": NotModelled("torch_npu"),
            "asc.adv": asc.adv,
            "asc.language.adv": asc.adv,
            "asc.lib.host": lib.host,
        }
        | language
        | ours
    )


def _within(name: str, package: str) -> bool:
    return name == package or name.startswith(package + ".")


@contextmanager
def users_imports(path: str, *replaced: str) -> Iterator[None]:
    """Inside, `asc` is ours and the folder of `path` is importable. The `replaced` modules are put back too."""
    folder = os.path.dirname(path)
    with _import_state:
        beside = {entry.removesuffix(".py") for entry in os.listdir(folder)} - {"__main__"}
        hidden = {name for name in users_modules() if name.partition(".")[0] in beside}
        hidden |= {name for name in list(sys.modules) if _within(name, "asc")}
        aliases, finder = _aliases(), _UsersFinder()
        modules, search_path = sys.modules.copy(), sys.path[:]
        for name in hidden:
            del sys.modules[name]
        sys.modules.update(aliases)
        sys.path.insert(0, folder)
        sys.meta_path.insert(sys.meta_path.index(PathFinder), finder)
        for cached in [entry for entry in sys.path_importer_cache if f"{entry}/".startswith(f"{folder}/")]:
            if is_users_file(f"{cached}/__init__.py"):
                del sys.path_importer_cache[cached]
        try:
            yield
        finally:
            sys.meta_path.remove(finder)
            sys.path[:] = search_path
            for name in {*hidden, *aliases, *finder.names, *replaced}:
                sys.modules.pop(name, None)
                if name in modules:
                    sys.modules[name] = modules[name]
