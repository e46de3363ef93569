"""Reads `streams`."""

import re
from functools import partial
from typing import Any

from ascdist.config import bounds
from ascdist.config.document import PROGRAM_SUFFIXES
from ascdist.config.entry import Entry, Reader
from ascdist.config.operators import OPERATOR_READERS
from ascdist.config.schema import KernelLaunch, Tensor
from ascdist.config.spelling import number_in, shown, suggestion, truth_in
from ascdist.config.storing import is_array
from ascdist.config.tensors import no_such_tensor
from ascdist.config.yaml_text import slip_in
from ascdist.hardware.kernel_types import MOST_BLOCKS, KernelType, find_kernel_type

KERNEL_NAME = re.compile(rf"(?P<file>.+(?:{'|'.join(map(re.escape, PROGRAM_SUFFIXES))})) ?::? ?(?P<name>[^:].*)")


def read_streams(section: Entry, tensors: dict[str, Tensor]) -> dict[str, list[KernelLaunch]]:
    readers: dict[str, Reader] = {
        "kernel": _kernel,
        "type": _kernel_type,
        "blocks": lambda entry: entry.integer(1, MOST_BLOCKS),
        "batchmode": Entry.truth,
        "args": partial(_arguments, tensors=tensors),
        **OPERATOR_READERS,
    }
    if isinstance(section.value, list):
        raise section.wrong("expected each stream's name above its launches, as in `main: [{kernel: ...}]`")
    streams = {
        name: [_launch(launch, readers) for launch in stream.listed()]
        for name, stream in section.named().items()
        if stream.value is not None
    }
    if sum(map(len, streams.values())) > bounds.LAUNCHES:
        raise section.wrong(f"a config may have at most {bounds.LAUNCHES:,} launches")
    return streams


def _launch(entry: Entry, readers: dict[str, Reader]) -> KernelLaunch:
    launch = entry.section(KernelLaunch, readers, required=("kernel",))
    if not launch.is_cpp:
        for key, given in entry.keyed(readers).items():
            if key in OPERATOR_READERS and given.value != []:
                raise given.wrong("this is for an Ascend C kernel; a Python kernel takes its values under `args`")
    return launch


def _kernel(entry: Entry) -> Any:
    if not isinstance(entry.value, str | int | float | list | dict):
        return entry.value
    if not (parts := KERNEL_NAME.fullmatch(entry.text().strip())):
        problem = f"expected `file.py:name` or `file.asc:name`, but found {shown(entry.value)}{slip_in(entry.text())}"
        raise entry.wrong(problem)
    return f"{entry.holding(parts['file']).file()}:{parts['name']}"


def _kernel_type(entry: Entry) -> str:
    word = entry.word()
    if (kernel_type := find_kernel_type(word.rpartition(".")[2])) is None:
        raise entry.wrong(f"{shown(word)} is not a kernel type{suggestion(word, KernelType)}")
    return kernel_type.value


def _arguments(entry: Entry, tensors: dict[str, Tensor]) -> dict[str, Any] | list[Any]:
    if isinstance(entry.value, dict):
        return {name: _argument(item, tensors) for name, item in entry.named().items()}
    return [_argument(item, tensors) for item in entry.listed()]


def _argument(entry: Entry, tensors: dict[str, Tensor]) -> Any:
    value = entry.value
    if isinstance(value, dict | list):
        return _arguments(entry, tensors)
    if is_array(value):
        raise entry.wrong("put this array under `tensors`, and give its name here")
    if type(value) is not str or value in tensors:
        return value
    for quoted in (number_in(value), truth_in(value)):
        if quoted is not None:
            return quoted
    raise entry.wrong(no_such_tensor(value, tensors))
