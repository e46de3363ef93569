"""Reads an operator's keys of a launch, and `declare`."""

import re
from typing import Any

from ascdist.config import bounds
from ascdist.config.entry import Entry, Reader
from ascdist.config.rules import read_pipe
from ascdist.config.schema import DeclaredCall
from ascdist.config.spelling import number_in, truth_in
from ascdist.hardware.pipes import Pipe

_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_FIELD = re.compile(rf"{_NAME.pattern}(\.{_NAME.pattern}|\[\d{{1,9}}\])*", re.ASCII)
_TYPE = re.compile(rf"(::)?{_NAME.pattern}(::{_NAME.pattern})*(<[\w:, <>]*>)?", re.ASCII)
_LARGEST_KEY = (1 << 64) - 1
_MOST_ARGUMENTS = 64


def _tiling(entry: Entry) -> dict[str, Any] | str:
    if isinstance(entry.value, dict):
        return _fields(entry)
    if not isinstance(entry.value, str):
        raise entry.expected("a mapping of fields to values, or a file with the struct's bytes")
    return entry.file()


def _fields(section: Entry) -> dict[str, Any]:
    for name, entry in section.named().items():
        if not _FIELD.fullmatch(name):
            raise entry.wrong("this is not the name of a field")
    return {name: _field(entry) for name, entry in section.named().items()}


def _field(entry: Entry) -> Any:
    if isinstance(entry.value, dict):
        return _fields(entry)
    if isinstance(entry.value, list):
        return [_field(item) for item in entry.listed()]
    if not isinstance(value := _plain(entry.value), int | float):
        raise entry.expected("a number, a list or a mapping")
    return value


def _plain(value: Any) -> Any:
    """Text that spells a number or a truth value stands for it."""
    spelled = (number_in(value), truth_in(value)) if isinstance(value, str) else ()
    return next((each for each in spelled if each is not None), value)


def _tiling_key(entry: Entry) -> int | dict[str, Any]:
    if not isinstance(entry.value, dict):
        return entry.integer(0, _LARGEST_KEY)
    values = {name: item.holding(_plain(item.value)) for name, item in entry.named().items()}
    return {name: item.text() if isinstance(item.value, str) else _whole(item) for name, item in values.items()}


def _whole(entry: Entry) -> int:
    return int(entry.value) if isinstance(entry.value, bool) else entry.integer(0, _LARGEST_KEY)


def _type_name(entry: Entry) -> str:
    if not _TYPE.fullmatch(name := entry.text().strip()):
        raise entry.expected("the name of a C++ type")
    return name


OPERATOR_READERS: dict[str, Reader] = {
    "tiling": _tiling,
    "tiling_key": _tiling_key,
    "tiling_struct": _type_name,
    "workspace": lambda entry: entry.integer(0, bounds.TENSOR_BYTES),
    "op_host": lambda section: tuple(map(Entry.file_or_folder, section.listed())),
}


def read_declarations(section: Entry) -> dict[str, DeclaredCall]:
    calls = {}
    for name, entry in section.named().items():
        if not _NAME.fullmatch(name):
            raise entry.wrong("this is not the name of a function; leave out `AscendC::` and any template arguments")
        calls[name] = call = entry.section(DeclaredCall, _CALL_READERS, required=("pipe",))
        tensors = {*call.reads, *call.writes, *call.scratch}
        if not tensors:
            raise entry.wrong("say which arguments it `reads` and `writes`, counting from 1")
        if call.count in tensors:
            raise entry.wrong(f"argument {call.count} cannot be both a tensor and the `count`")
    return calls


def _working_pipe(entry: Entry) -> str:
    if (pipe := read_pipe(entry)) == Pipe.ALL.name:
        raise entry.wrong("a call runs on one pipe")
    return pipe


def _position(entry: Entry) -> int:
    return entry.integer(1, _MOST_ARGUMENTS)


def _positions(section: Entry) -> tuple[int, ...]:
    return tuple(map(_position, section.listed()))


def _types(section: Entry) -> dict[str, tuple[str, ...]]:
    if not isinstance(section.value, dict):
        return {_plain_name(entry): () for entry in section.listed()}
    return {
        _plain_name(fields.holding(name)): tuple(map(_plain_name, fields.listed()))
        for name, fields in section.named().items()
    }


def _plain_name(entry: Entry) -> str:
    if not _NAME.fullmatch(name := entry.text().strip()):
        raise entry.expected("a name with no namespace")
    return name


_CALL_READERS: dict[str, Reader] = {
    "pipe": _working_pipe,
    "reads": _positions,
    "writes": _positions,
    "scratch": _positions,
    "count": _position,
    "types": _types,
}
