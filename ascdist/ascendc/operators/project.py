"""The files of an operator project that its kernel does not include: the definition, and the host's tiling structs."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ascdist.ascendc.cache import cached, digest
from ascdist.config.spelling import loose

KERNEL_FOLDER = "op_kernel"
_SUFFIXES = (".h", ".hpp", ".cpp", ".cc", ".inc")
_COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_INCLUDE = re.compile(r'#\s*include\s*"([^"\n]+)"')
_STRUCT = re.compile(r"\bBEGIN_TILING_DATA_DEF\s*\(\s*(\w+)\s*\)(.*?)\bEND_TILING_DATA_DEF", re.DOTALL)
_FIELD = re.compile(r"\bTILING_DATA_FIELD_DEF\w*\s*\(\s*([\w: ]+?)\s*,(?:((?:[^,()]|\([^,]*?\))+?),)??\s*(\w+)\s*\)")
_REGISTRATION = re.compile(r"\bREGISTER_TILING_DATA_CLASS\s*\(\s*(\w+)\s*,\s*(\w+)\s*\)")
_CONSTANT = re.compile(r"\bconst(?:expr)?\b[\w\s:]*?\b(\w+)\s*=([^;{]+);|#\s*define[ \t]+(\w+)[ \t]+(.+)")
_OPERAND = re.compile(r'\b(Input|Output)\s*\(\s*"(\w+)"\s*\)')
_DEFINITION = re.compile(r"\bclass\s+(\w+)\s*:\s*public\s+(?:\w+::)?OpDef\b")
_ARCH_FOLDER = "arch35"
_LEVELS = 3
"""How far an operator lies below its repository's root."""
_DEEPEST_INCLUDE = 6
"""In steps of `../`."""


class Field(NamedTuple):
    type: str
    length: str
    """A C++ expression, or empty if this is not an array."""
    name: str


class _Struct(NamedTuple):
    file: Path
    line: int
    fields: list[Field]


def read_code(file: Path) -> str:
    """Without its comments, each line in its place."""
    return _COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), file.read_text("utf-8", "replace"))


def operator_folder(file: str) -> Path | None:
    return next((folder.parent for folder in Path(file).parents if folder.name == KERNEL_FOLDER), None)


def host_folders(kernel_files: Iterable[str]) -> list[Path]:
    folders = dict.fromkeys(folder / "op_host" for file in kernel_files if (folder := operator_folder(file)))
    return [folder for folder in folders if folder.is_dir()]


class HostCode:
    """Where two files define one name, the earlier place wins, and then the file for this architecture."""

    def __init__(self, places: Iterable[Path], is_3510: bool) -> None:
        self._code: dict[Path, str] = {}
        for place in places:
            files = [place] if place.is_file() else [file for file in place.rglob("*") if file.suffix in _SUFFIXES]
            for file in sorted(files, key=lambda file: ((_ARCH_FOLDER in str(file)) != is_3510, file)):
                self._code.setdefault(file.resolve(), read_code(file))
        waiting = list(self._code)
        while waiting:
            for file in self._included(waiting.pop()):
                if file not in self._code:
                    self._code[file] = read_code(file)
                    waiting.append(file)
        self.structs: dict[str, _Struct] = {}
        for file, code in self._code.items():
            for found in _STRUCT.finditer(code):
                fields = [Field(*parts) for parts in _FIELD.findall(found[2])]
                self.structs.setdefault(found[1], _Struct(file, 1 + code.count("\n", 0, found.start()), fields))

    def _included(self, file: Path) -> Iterator[Path]:
        for name in _INCLUDE.findall(self._code[file]):
            candidates = (folder / name for folder in file.parents[: _LEVELS + 2])
            yield from [each.resolve() for each in candidates if each.suffix in _SUFFIXES and each.is_file()][:1]

    def operands(self, kernel: str) -> tuple[list[str], list[str]] | None:
        """The names of the inputs and of the outputs, from the operator's definition."""
        definitions = {loose(found[1]): code for code in self._code.values() if (found := _DEFINITION.search(code))}
        if (code := definitions.get(loose(kernel))) is None:
            return None
        named = dict.fromkeys(_OPERAND.findall(code))
        return [name for side, name in named if side == "Input"], [name for side, name in named if side == "Output"]

    def registered_struct(self, kernel: str, key: int) -> str | None:
        registered: dict[str, str] = {}
        for code in self._code.values():
            for operator, struct in _REGISTRATION.findall(code):
                name, suffix = re.fullmatch(r"(\w+?)(?:_(\d+))?", operator).groups()  # type: ignore[union-attr]
                registered.setdefault(f"{loose(name)} {suffix or ''}", struct)
        return registered.get(f"{loose(kernel)} {key}") or registered.get(f"{loose(kernel)} ")

    def declarations(self, names: Iterable[str]) -> str:
        """These structs as a kernel sees them: plain, and in the global namespace."""
        declared: dict[str, str] = {}
        for name in names:
            self._declare(name, declared)
        return "".join(declared.values())

    def _declare(self, name: str, declared: dict[str, str]) -> None:
        if name in declared or name not in self.structs:
            return
        file, line, fields = self.structs[name]
        declared[name] = ""
        members = []
        for field in fields:
            self._declare(field.type, declared)
            bounds = f"[{' '.join(self._worked_out(field.length, file, 0).split())}]" if field.length else ""
            members.append(f"{field.type} {field.name}{bounds};")
        del declared[name]
        place = str(file).replace("\\", "\\\\").replace('"', '\\"')
        declared[name] = f'#line {line} "{place}"\nstruct {name} {{ {" ".join(members)} }};\n'

    def _worked_out(self, expression: str, home: Path, depth: int) -> str:
        """With the host's constants replaced by their values, since the kernel may use their names for others."""

        def value_of(word: re.Match[str]) -> str:
            for file in dict.fromkeys([home, *self._included(home), *self._code]):
                for found in _CONSTANT.finditer(self._code[file]):
                    if word[1] in (found[1], found[3]) and depth < 16:
                        return f"({self._worked_out(found[2] or found[4], file, depth + 1)})"
            return word[0]

        return re.sub(r"\b(?:\w+::)*([A-Za-z_]\w*)", value_of, expression)


def installed_folders(source: str) -> list[str]:
    """Include folders from which `../NAME/` is a neighbouring operator's kernel folder, as once installed."""
    if (home := operator_folder(source)) is None:
        return []
    neighbours: dict[str, Path] = {}
    for depth, root in enumerate(home.parents[:_LEVELS]):
        for pattern in ("*/" * (level + 1) + KERNEL_FOLDER for level in range(depth + 1)):
            for folder in sorted(root.glob(pattern)):
                neighbours.setdefault(folder.parent.name, folder)
        if (shared := root / "common" / "inc").is_dir():
            neighbours["inc"] = shared / KERNEL_FOLDER if (shared / KERNEL_FOLDER).is_dir() else shared
            break
    view = cached("neighbours", digest(str(_DEEPEST_INCLUDE), str(neighbours)), partial(_link, neighbours))
    return [str(view.joinpath("installed", *["_"] * depth)) for depth in range(1, _DEEPEST_INCLUDE + 1)]


def _link(neighbours: dict[str, Path], folder: Path) -> None:
    os.makedirs(folder.joinpath("installed", *["_"] * _DEEPEST_INCLUDE), exist_ok=True)
    for name, target in neighbours.items():
        if not os.path.lexists(link := folder / "installed" / name):
            link.symlink_to(target)


def with_real_paths(preprocessed: str, folders: list[str]) -> str:
    """Reports name a neighbour's file itself, not the link through which it was found."""
    for folder in folders[:1]:
        marker = re.compile(rf'^(# \d+ ")({re.escape(folder)}[^"\n]*)', re.MULTILINE)
        return marker.sub(lambda found: found[1] + os.path.realpath(found[2]), preprocessed)
    return preprocessed
