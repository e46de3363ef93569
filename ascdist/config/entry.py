"""One value of a document with its place, and the forgiving ways to read it as each type."""

import math
import os
from collections.abc import Callable, Collection, Mapping
from enum import Enum
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct

from ascdist.config import bounds
from ascdist.config.document import Document, missing_file
from ascdist.config.spelling import loose, number_in, shown, suggestion, truth_in
from ascdist.config.storing import DESCRIBED
from ascdist.config.yaml_text import KeyPath, slip_in
from ascdist.errors import InputError

S = TypeVar("S", bound=Struct)
Reader = Callable[["Entry"], Any]


class Entry(NamedTuple):
    document: Document
    path: KeyPath
    value: Any

    def wrong(self, problem: str) -> InputError:
        return self.document.wrong(self.path, problem)

    def expected(self, what: str) -> InputError:
        return self.wrong(f"expected {what}, but found {shown(self.value)}")

    def child(self, key: str | int, value: Any = None) -> "Entry":
        if isinstance(value, str) and value.startswith(DESCRIBED):
            problem = f"{value} was given from Python and is not stored; call `ascdist.replay(result)` there instead"
            raise self.document.wrong((*self.path, key), problem)
        return Entry(self.document, (*self.path, key), value)

    def holding(self, value: Any) -> "Entry":
        return self._replace(value=value)

    def named(self) -> dict[str, "Entry"]:
        if not isinstance(self.value, dict):
            raise self.expected("a mapping of names to values")
        return {key: self.child(key, value) for key, value in self.value.items()}

    def listed(self) -> list["Entry"]:
        """One item needs no list around it."""
        if not isinstance(self.value, list):
            return [self]
        return [self.child(index, value) for index, value in enumerate(self.value)]

    def keyed(self, keys: Collection[str]) -> dict[str, "Entry"]:
        """The entries under their proper spellings. A key with no value counts as left out."""
        if not isinstance(self.value, dict):
            raise self.expected(f"a mapping with keys such as `{next(iter(keys))}`")
        proper = {loose(key): key for key in keys}
        entries: dict[str, Entry] = {}
        for written, entry in self.named().items():
            if (key := proper.get(loose(written))) is None:
                raise entry.wrong(f"unknown key{slip_in(written) or suggestion(written, keys)}")
            if entries.setdefault(key, entry) is not entry:
                raise entry.wrong(f"this key is repeated; it is also written as `{entries[key].path[-1]}`")
        return {key: entry for key, entry in entries.items() if entry.value is not None}

    def section(self, kind: type[S], readers: Mapping[str, Reader], required: tuple[str, ...] = ()) -> S:
        entries = self.keyed(readers)
        for key in required:
            if key not in entries:
                raise self.wrong(f"`{key}` is missing")
        return kind(**{key: readers[key](entry) for key, entry in entries.items()})

    def text(self) -> str:
        if isinstance(self.value, bool) or not isinstance(self.value, str | int | float) or "\0" in str(self.value):
            raise self.expected("text")
        return str(self.value)

    def word(self) -> str:
        """Text that names something; from Python, also a member of an enumeration."""
        is_member = isinstance(self.value, Enum) and not isinstance(self.value, str)
        return self.value.name if is_member else self.text().strip()

    def choice(self, what: str, choices: Collection[str], aliases: Mapping[str, str] | None = None) -> str:
        word = self.word()
        spellings = {loose(choice): choice for choice in choices} | dict(aliases or {})
        if loose(word) not in spellings:
            raise self.wrong(f"{shown(word)} is not {what}{suggestion(word, choices)}")
        return spellings[loose(word)]

    def truth(self) -> bool:
        truth = truth_in(self.value) if isinstance(self.value, str) else self.value
        if not isinstance(truth, int) or truth not in (0, 1):
            raise self.expected("true or false")
        return bool(truth)

    def number(self, least: float = 0, most: float = math.inf) -> float:
        number = self._numeric()
        if number is None or not least <= number <= min(most, bounds.INTEGER):
            raise self.expected(f"a number {_span(least, most)}")
        return float(number)

    def integer(self, least: int = 0, most: int = bounds.INTEGER) -> int:
        number = self._numeric()
        if number is None or not least <= number <= most or number != int(number):
            raise self.expected(
                f"a whole number {_span(least, most if most < bounds.INTEGER or (number or 0) > most else math.inf)}"
            )
        return int(number)

    def location(self) -> str:
        """An absolute path, whether or not anything is there."""
        written = os.path.expanduser(self.text().strip().replace("\\", "/"))
        return os.path.normpath(os.path.join(self.document.folder, written))

    def file(self) -> str:
        if not os.path.isfile(path := self.location()):
            raise self.wrong(missing_file(path))
        if not os.access(path, os.R_OK):
            raise self.wrong(f"{path} may not be read")
        return path

    def file_or_folder(self) -> str:
        return self.location() if os.path.isdir(self.location()) else self.file()

    def _numeric(self) -> int | float | None:
        number = number_in(self.value) if isinstance(self.value, str) else self.value
        return number if isinstance(number, int | float) and not isinstance(number, bool) else None


def _span(least: float, most: float) -> str:
    return f"of at least {least:,}" if most == math.inf else f"from {least:,} to {most:,}"
