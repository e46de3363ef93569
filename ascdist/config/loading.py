"""Builds the config from a YAML file, a mapping or a program's path. A wrong one raises `InputError`."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

from ascdist.config import bounds
from ascdist.config.document import CONFIG_KEYS, PROGRAM_SUFFIXES, Document, Target, read_document
from ascdist.config.entry import Entry, Reader
from ascdist.config.machines import MACHINE_READERS, check_machines
from ascdist.config.operators import read_declarations
from ascdist.config.params import Substitution
from ascdist.config.rules import read_allowances, read_delays, read_faults
from ascdist.config.schema import Config, Limits
from ascdist.config.spelling import shown, suggestion
from ascdist.config.streams import read_streams
from ascdist.config.sweep import read_sweep
from ascdist.config.tensors import read_expectations, read_tensors
from ascdist.config.yaml_text import KeyPath, dotted
from ascdist.hardware.chips import CHIPS, MOST_AI_CORES, find_chip

SEED_VARIABLE = "ASCDIST_SEED"
"""Overrides the config's `seed`. It is how the pytest marker reaches every run of a test."""
ENGINES = ("processes", "inline")


def load_config(target: Target, overrides: Mapping[str, Any] | None = None) -> Config:
    """`overrides` has keys or dotted keys, such as `seed` or `streams.main.0.blocks`."""
    return build_config(open_document(target).overridden(overrides or {}))


def open_document(target: Target) -> Document:
    document = read_document(target)
    seed = os.environ.get(SEED_VARIABLE)
    return document.overridden({"seed": seed}, f"${SEED_VARIABLE}") if seed else document


def build_config(document: Document) -> Config:
    substitution = Substitution(document)
    root = Entry(substitution.document, (), substitution.document.data)
    given = root.keyed(CONFIG_KEYS)
    keys = {key: read(given[key]) for key, read in _READERS.items() if key in given}
    keys["sweep"] = read_sweep(document)
    tensors = keys.get("tensors", {})
    if "streams" in given:
        keys["streams"] = read_streams(given["streams"], tensors)
    _check_what_runs(root, given, keys)
    check_machines(given, keys)
    if "expect" in given:
        keys["expect"] = read_expectations(given["expect"], tensors)
    streams = None if _sweeps_launches(keys["sweep"], substitution.uses) else keys.get("streams") or None
    if "delays" in given:
        keys["delays"] = read_delays(given["delays"], streams)
    if "faults" in given:
        keys["faults"] = read_faults(given["faults"], streams)
    return Config(**keys, places=_places(document, keys))


def _check_what_runs(root: Entry, given: dict[str, Entry], keys: dict[str, Any]) -> None:
    program = keys.get("program", "")
    for key in ("tensors", "streams", "expect"):
        if program and key in given and given[key].value:
            raise given[key].wrong(
                "this cannot stand beside `program`, which allocates, launches and checks for itself"
            )
    if not program and not any(keys.get("streams", {}).values()):
        raise given.get("streams", root).wrong("there is nothing to run: give a launch under `streams`, or a `program`")
    if not program and keys.get("argv"):
        raise given["argv"].wrong("only a `program` takes arguments; a kernel's go under `args`")
    if "chip" not in keys and not program.endswith(".py"):
        raise root.wrong("`chip` is missing: give a2, a3, 950 or a SKU, in the config or with --chip")


def _sweeps_launches(sweep: dict[str, list[Any]], uses: dict[KeyPath, str]) -> bool:
    """If so, a rule may name a core that only some points have."""
    shaping = {f"params.{name}" for path, name in uses.items() if path[0] == "streams" and _shapes(path)}
    return any(key in shaping or (key.startswith("streams") and _shapes(key.split("."))) for key in sweep)


def _shapes(path: Iterable[str | int]) -> bool:
    return {"args", "tiling"}.isdisjoint(path)


def _places(document: Document, keys: dict[str, Any]) -> dict[str, str]:
    paths: list[KeyPath] = [("program",)]
    paths += [("tensors", name, "init") for name in keys.get("tensors", ())]
    paths += [("expect", name) for name in keys.get("expect", ())]
    paths += [("streams", name, n) for name, launches in keys.get("streams", {}).items() for n in range(len(launches))]
    return {dotted(path): place for path in paths if (place := document.place(path))}


def _chip(entry: Entry) -> str:
    word = entry.word()
    if (chip := find_chip(re.sub(r"(?i)^atlas\s*", "", word))) is None:
        choices = suggestion(word.lower().removeprefix("ascend"), (chip.name for chip in CHIPS.values()))
        raise entry.wrong(f"{shown(word)} is not a chip{choices.partition(' (')[0]} (`ascdist chips` lists them)")
    return chip.name


def _program(entry: Entry) -> str:
    if not entry.text().strip().endswith(PROGRAM_SUFFIXES):
        raise entry.expected("a .py, .asc or .cpp file")
    return entry.file()


def _argv(entry: Entry) -> tuple[str, ...]:
    return tuple(str(word.value).lower() if isinstance(word.value, bool) else word.text() for word in entry.listed())


def _defines(section: Entry) -> dict[str, Any]:
    """A macro with no value is 1, as with -D."""
    defines = {}
    for name, entry in section.named().items():
        if not (name.isidentifier() and name.isascii()):
            raise entry.wrong("this is not the name of a macro")
        is_number = isinstance(entry.value, int | float)
        defines[name] = 1 if entry.value is None else entry.value + 0 if is_number else entry.text()
    return defines


def _include_folder(entry: Entry) -> str:
    if not os.path.isdir(folder := entry.location()):
        raise entry.wrong(f"there is no folder {folder}")
    return folder


_LIMIT_READERS: dict[str, Reader] = {
    "instructions": lambda entry: entry.integer(1),
    "seconds": lambda entry: entry.number(0.001, bounds.SECONDS),
    "silent_seconds": lambda entry: entry.number(0.001, bounds.SECONDS),
    "host_seconds": lambda entry: entry.number(0.001, bounds.SECONDS),
    "output": Entry.integer,
}
_READERS: dict[str, Reader] = {
    "chip": _chip,
    "ai_cores": lambda entry: entry.integer(1, MOST_AI_CORES),
    "auto_sync": Entry.truth,
    "engine": lambda entry: entry.choice("an engine", ENGINES),
    "seed": Entry.integer,
    "params": lambda section: {name: entry.value for name, entry in section.named().items()},
    "tensors": read_tensors,
    "program": _program,
    "argv": _argv,
    "defines": _defines,
    "include": lambda section: tuple(map(_include_folder, section.listed())),
    "sources": lambda section: tuple(map(Entry.file, section.listed())),
    "declare": read_declarations,
    "allow": read_allowances,
    "limits": lambda section: section.section(Limits, _LIMIT_READERS),
    **MACHINE_READERS,
}
"""The keys that can be read without looking at another."""
