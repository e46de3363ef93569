"""From addresses in a built file to the user's lines and to symbols. Both tables are made once, at build time."""

import os
import re
from bisect import bisect_right
from collections.abc import Iterable
from pathlib import Path
from typing import Self

import msgspec

from ascdist.ascendc.toolchain import run_tool
from ascdist.findings import Frame

_ROW = re.compile(r"^(\S.*?)\s+(\d+|-)\s+(0x[0-9a-f]+)", re.MULTILINE)
_BRACKETS = re.compile(r"<[^<>]*>|\([^()]*\)|\[[^][]*\]")


class Lines(msgspec.Struct):
    starts: list[int]
    frames: list[Frame | None]
    """What lies from each start to the next: a line of the user's, or other code."""
    symbols: dict[str, tuple[int, int]]
    """The address and size of each function."""

    @classmethod
    def beside(cls, binary: Path) -> Self:
        return msgspec.msgpack.decode(binary.with_suffix(".lines").read_bytes(), type=cls)

    def stack(self, return_addresses: Iterable[int]) -> tuple[Frame, ...]:
        found = (bisect_right(self.starts, address - 1) - 1 for address in return_addresses)
        return tuple(frame for row in found if row >= 0 and (frame := self.frames[row]))

    def symbol_at(self, address: int) -> str:
        return next(name for name, (start, size) in self.symbols.items() if start <= address < start + size)


def write_lines(binary: Path, users_files: set[str]) -> None:
    names = {os.path.basename(file) for file in users_files}
    is_users: dict[int, bool] = {}
    for file, line, address in _ROW.findall(run_tool("readelf", "--wide", "--debug-dump=decodedline", binary)):
        # A row with no line ends a function, at an address where the next one may start.
        if line != "-" or int(address, 16) not in is_users:
            is_users[int(address, 16)] = line != "-" and os.path.basename(file) in names
    wanted = [address for address, flag in is_users.items() if flag]
    answers = run_tool("addr2line", "-fC", "-e", binary, stdin="".join(f"{a:#x}\n" for a in wanted)).splitlines()
    frames = {
        address: _frame(function, place, users_files)
        for address, function, place in zip(wanted, answers[::2], answers[1::2], strict=True)
    }
    lines = Lines([], [], {})
    for start in sorted(is_users):
        if not lines.frames or frames.get(start) != lines.frames[-1]:
            lines.starts.append(start)
            lines.frames.append(frames.get(start))
    for row in run_tool("nm", "--portability", "--defined-only", "--numeric-sort", binary).splitlines():
        name, kind, *place = row.split()
        if kind in "TtWw" and len(place) == 2:
            while name in lines.symbols:  # Static functions of two files, which every link keeps in one order.
                name += "'"
            lines.symbols[name] = int(place[0], 16), int(place[1], 16)
    binary.with_suffix(".lines").write_bytes(msgspec.msgpack.encode(lines))


def _frame(function: str, place: str, users_files: set[str]) -> Frame | None:
    file, _, line = place.partition(" (discriminator")[0].rpartition(":")
    if file not in users_files or not line.isdigit():
        return None
    removed = 1
    while removed:
        function, removed = _BRACKETS.subn("", function)
    name = function.removesuffix(" const").rpartition(" ")[2].removeprefix("::")
    return Frame(os.path.normpath(file), int(line), name)
