"""Reads `delays`, `faults` and `allow`."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import translate
from functools import partial

from ascdist.config import bounds
from ascdist.config.entry import Entry, Reader
from ascdist.config.schema import Allowance, Fault, KernelLaunch
from ascdist.config.spelling import shown, suggestion
from ascdist.findings import Delay, Kind
from ascdist.hardware.kernel_types import MOST_BLOCKS, KernelType
from ascdist.hardware.pipes import Pipe, Role, core_name

Streams = dict[str, list[KernelLaunch]]

STEPS = ("dispatch", "instruction", "wait", "complete", "arrive")
_PIPES = tuple(pipe.name for pipe in Pipe)
_PIPE_ALIASES = {f"pipe{name.lower()}": name for name in _PIPES} | {"fixpipe": "FIX"}
_SUGGESTED_BLOCKS = 64
_SOURCE_READERS: dict[str, Reader] = {
    "file": lambda entry: entry.text().strip().replace("\\", "/"),
    "line": lambda entry: entry.integer(1),
}


def read_pipe(entry: Entry) -> str:
    return entry.choice("a pipe", _PIPES, _PIPE_ALIASES)


def read_delays(section: Entry, streams: Streams | None) -> tuple[Delay, ...]:
    """`streams` is None where the launches are not known before the run."""
    readers = _match_readers(streams) | {
        "ms": lambda entry: entry.number(0, bounds.DELAY_MS),
        "until": lambda entry: entry.choice("something to wait for", ("idle",)),
    }
    delays = []
    for entry in section.listed():
        delays.append(delay := entry.section(Delay, readers))
        if (delay.ms is None) == (delay.until is None):
            raise entry.wrong("a delay takes exactly one of `ms` and `until: idle`")
    return tuple(delays)


def read_faults(section: Entry, streams: Streams | None) -> tuple[Fault, ...]:
    readers = {"do": lambda entry: entry.choice("a fault", ("drop", "duplicate", "kill"))} | _match_readers(streams)
    readers["at"] = lambda entry: entry.choice("a step that a fault can strike", STEPS[1:])
    return tuple(entry.section(Fault, readers, required=("do",)) for entry in section.listed())


def read_allowances(section: Entry) -> tuple[Allowance, ...]:
    """A kind alone stands for `{kind: ...}`."""
    readers = {"kind": lambda entry: Kind(entry.choice("a kind of finding", list(Kind))), **_SOURCE_READERS}
    entries = (
        entry.holding({"kind": entry.value}) if isinstance(entry.value, str) else entry for entry in section.listed()
    )
    return tuple(entry.section(Allowance, readers, required=("kind",)) for entry in entries)


def _match_readers(streams: Streams | None) -> dict[str, Reader]:
    launches = None if streams is None else [launch for stream in streams.values() for launch in stream]
    return {
        "core": partial(_core, launches=launches),
        "pipe": read_pipe,
        "at": lambda entry: entry.choice("a kind of step", STEPS),
        "flag": Entry.integer,
        "nth": lambda entry: entry.integer(1),
        "stream": partial(_stream, streams=streams),
        "launch": lambda entry: entry.integer(0, len(launches) - 1) if launches else entry.integer(),
        **_SOURCE_READERS,
    }


def _stream(entry: Entry, streams: Streams | None) -> str:
    name = entry.text()
    if streams is not None and name not in streams:
        raise entry.wrong(f"there is no stream {shown(name)}{suggestion(name, streams)}")
    return name


def _core(entry: Entry, launches: Sequence[KernelLaunch] | None) -> str:
    glob = entry.word().lower()
    if any(map(re.compile(translate(glob)).match, _core_names(launches, MOST_BLOCKS))):
        return glob
    whose = "that a launch can have" if launches is None else "of this config"
    choices = suggestion(glob, _core_names(launches, _SUGGESTED_BLOCKS))
    raise entry.wrong(f"{shown(glob)} names no core {whose}{choices}")


def _core_names(launches: Sequence[KernelLaunch] | None, most_blocks: int) -> Iterator[str]:
    blocks = dict.fromkeys(Role, most_blocks if launches is None else 0)
    for launch in launches or ():
        for role in KernelType(launch.type).roles if launch.type else Role:
            blocks[role] = max(blocks[role], min(launch.blocks, most_blocks))
    return (core_name(block, role) for block in range(max(blocks.values())) for role in Role if block < blocks[role])
