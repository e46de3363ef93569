"""Reads `sweep`."""

import math
import re
from collections.abc import Iterator
from typing import Any

from ascdist.config import bounds
from ascdist.config.document import CONFIG_KEYS, Document
from ascdist.config.entry import Entry
from ascdist.config.spelling import loose, suggestion

_RANGE = re.compile(r"\s*(-?\d{1,18})\s*\.\.\s*(-?\d{1,18})\s*")
_TOO_MANY = f"a sweep may have at most {bounds.SWEEP_POINTS:,} points"


def read_sweep(document: Document) -> dict[str, list[Any]]:
    """Needs no other key to be right, since a point of the sweep may be what gives it."""
    given = Entry(document, (), document.data).keyed(CONFIG_KEYS)
    if "sweep" not in given:
        return {}
    params = {name: entry.value for name, entry in given["params"].named().items()} if "params" in given else {}
    sweep: dict[str, list[Any]] = {}
    swept_keys = [key for key in CONFIG_KEYS if key not in ("sweep", "seed")]
    for key, entry in _axes(given["sweep"], ""):
        first = re.split(r"[.\[]", key)[0]
        if loose(first) == "seed":
            raise entry.wrong("seeds are not swept; `ascdist stress --seed FIRST --runs N` chooses them")
        if loose(first) not in map(loose, swept_keys):
            guess = f"; did you mean `params.{key}`?" if key in params else ""
            choices = [*(f"params.{name}" for name in params), *swept_keys]
            raise entry.wrong(f"unknown key{guess or suggestion(key, choices)}")
        if key in sweep:
            raise entry.wrong("this key is repeated")
        if isinstance(entry.value, str) and entry.value.startswith("$"):
            entry = entry.holding(params.get(entry.value[1:], entry.value))
        sweep[key] = [value for item in entry.listed() for value in _values(item)]
        if not sweep[key]:
            raise entry.wrong("there are no values to sweep")
        if math.prod(map(len, sweep.values())) > bounds.SWEEP_POINTS:
            raise entry.wrong(_TOO_MANY)
    return sweep


def _axes(section: Entry, prefix: str) -> Iterator[tuple[str, Entry]]:
    """`params: {tiles: [1, 2]}` means `params.tiles: [1, 2]`."""
    for key, entry in section.named().items():
        if isinstance(entry.value, dict):
            yield from _axes(entry, f"{prefix}{key}.")
        elif entry.value is not None:
            yield prefix + key, entry


def _values(entry: Entry) -> list[Any]:
    """`1..32` stands for each of those numbers."""
    if not (isinstance(entry.value, str) and (ends := _RANGE.fullmatch(entry.value))):
        return [entry.value]
    numbers = range(int(ends[1]), int(ends[2]) + 1)
    if not numbers:
        raise entry.wrong(f"`{entry.value}` is empty; write the smaller number first")
    if len(numbers) > bounds.SWEEP_POINTS:
        raise entry.wrong(_TOO_MANY)
    return list(numbers)
