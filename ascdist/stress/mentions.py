"""Finds the files that sources name, in imports, includes and quoted paths.

It errs towards too many: a file that travels in vain costs little, and one that is left behind fails the run.
"""

import ast
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ascdist.host.packing import is_users_file

CPP_SUFFIXES = (".asc", ".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".inc", ".inl", ".tpp")
_INCLUDE = re.compile(r'#\s*include\s*[<"]([^">\n]+)')
_QUOTED = re.compile(r'"([^"\\\n]+)"')
_LONGEST_PATH = 1024


class Mentions:
    def __init__(self, workdir: str, include: Iterable[str], search_path: Iterable[str]) -> None:
        self.files: set[str] = set()
        self.folders: set[str] = set()
        """Folders that a program may write into, or pass through. Only their named files are taken."""
        self._workdir, self._include, self._search_path = workdir, list(include), dict.fromkeys(search_path)
        self._scanned: set[str] = set()

    def follow(self, file: str) -> None:
        """Takes a file, and if it is source code, all that it names."""
        self.files.add(file)
        waiting = [(file, False)] if file.endswith((".py", *CPP_SUFFIXES)) else []
        while waiting:
            source, is_included = waiting.pop()
            if source not in self._scanned:
                self._scanned.add(source)
                self.files.add(source)
                text = Path(source).read_text(errors="replace")
                is_python = source.endswith(".py") and not is_included
                named = self._imported(source, text) if is_python else self._included(source, text)
                waiting += [(each, not is_python) for each in named]

    def _imported(self, file: str, text: str) -> Iterator[str]:
        modules, words = [], []
        with suppress(SyntaxError, ValueError):
            for node in ast.walk(ast.parse(text)):
                if isinstance(node, ast.Import):
                    modules += [alias.name for alias in node.names]
                elif isinstance(node, ast.ImportFrom):
                    modules += [f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names]
                elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                    words.append(node.value)
        # A script may put any folder that it names, or any above it, on its own search path.
        self._search_path |= dict.fromkeys(self._take_paths(file, words))
        stems = set()
        for name in (*modules, *(word for word in words if word.replace(".", "_").isidentifier())):
            parts = name.strip(".").split(".")
            stems |= {"/".join(parts[:depth]) for depth in range(1, len(parts) + 1)}
        names = [stem + ending for stem in stems for ending in (".py", "/__init__.py")]
        return filter(is_users_file, _existing([*_above(file), *self._search_path], names))

    def _included(self, file: str, text: str) -> Iterator[str]:
        words = _QUOTED.findall(text)
        self._take_paths(file, words)
        names = _INCLUDE.findall(text) + [word for word in words if word.endswith(CPP_SUFFIXES)]
        return _existing([*_above(file), *self._include], names)

    def _take_paths(self, file: str, words: list[str]) -> set[str]:
        """Takes what the words name from the working folder or the file's own, alone or as a folder and a name."""
        paths = {word for word in words if 0 < len(word) < _LONGEST_PATH and not word.startswith("/")}
        bases = {self._workdir, os.path.dirname(file)}
        named = {os.path.join(base, each) for base in bases for path in paths for each in (path, os.path.dirname(path))}
        folders = {os.path.normpath(folder) for folder in named if os.path.isdir(folder)}
        folders |= {os.path.normpath(os.path.join(f, p)) for f in folders for p in paths if os.path.isdir(f"{f}/{p}")}
        self.folders |= folders
        self.files.update(_existing(bases | folders, paths))
        return folders


def _above(file: str) -> list[str]:
    return [str(folder) for folder in Path(file).parents]


def _existing(folders: Iterable[str], names: Iterable[str]) -> Iterator[str]:
    for path in {f"{folder}/{name}" for folder in set(folders) for name in names if not name.startswith("/")}:
        if os.path.isfile(path) and os.access(path, os.R_OK):
            # Through a link, a file has two names, and the run may use either.
            yield from filter(os.path.isfile, {"/" + os.path.normpath(path).lstrip("/"), os.path.realpath(path)})
