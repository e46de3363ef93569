"""What ascdist reads from the user's source: file names in rules, names of buffers, and loops that may poll."""

import linecache
import os
import re
from contextlib import suppress

from ascdist.findings import Frame
from ascdist.loops import Loop, loops_in
from ascdist.outline import end_of_statement

_DECLARATION = re.compile(r"\s*(?:(?:[^=(]*[\s>*&])?([\w.]+)\s*=(?!=)|[\w:]+<[^=(]*>\s+(\w+)\s*[({])")
_CALL_STATEMENT = re.compile(r"\s*[\w.:]+(<[^()]*>)?\(")
_INNERMOST_BRACKETS = re.compile(r"\[[^][]*\]|(?<=\w)\((?=[^()]*,)[^()]*\)")
_PLAIN_ARGUMENT = re.compile(r"\s*([A-Za-z_][\w.]*(?:\(\w*\))?)\0*\s*")
_ATOMIC_STATEMENT = re.compile(r"\s*(?:\(void\)\s*|_ = )?[\w.:]*atomic\w*(<[^()]*>)?\(", re.IGNORECASE)


def source_lines(file: str) -> list[str]:
    """Empty if the file cannot be read. linecache alone gives up on a file with one comment in GBK."""
    if not linecache.getlines(file):
        with suppress(OSError), open(file, encoding="utf-8-sig", errors="replace") as stream:
            status = os.fstat(stream.fileno())
            lines = [line.removesuffix("\n") + "\n" for line in stream]
            linecache.cache[file] = status.st_size, status.st_mtime, lines, file
    return linecache.getlines(file)


def source_line(file: str, line: int) -> str:
    """Without its line break. Empty if there is no such line."""
    lines = source_lines(file)
    return lines[line - 1].rstrip() if 1 <= line <= len(lines) else ""


def is_same_file(written: str, path: str) -> bool:
    """Whether a rule's `file`, which may be only the end of a path, names this one."""
    return path == written or path.endswith("/" + written.removeprefix("./"))


def assigned_name(frame: Frame) -> str:
    """The variable that a line declares or assigns, if it plainly has one."""
    found = _DECLARATION.match(source_line(frame.file, frame.line))
    return (found[1] or found[2]) if found else ""


def argument_name(frame: Frame, position: int) -> str:
    """What the call that a statement consists of names as one of its arguments, without any offset."""
    text = "".join(source_lines(frame.file)[frame.line - 1 : frame.line + 5])
    if not (call := _CALL_STATEMENT.match(text)):
        return ""
    arguments = text[call.end() : end_of_statement(text, call.end() - 1) - 1]
    while (flat := _INNERMOST_BRACKETS.sub("\0", arguments)) != arguments:
        arguments = flat
    found = _PLAIN_ARGUMENT.fullmatch("".join(arguments.split(",")[position : position + 1]))
    return found[1] if found else ""


def discards_result(frame: Frame) -> bool:
    """Whether this line calls an atomic as a statement of its own."""
    before = source_line(frame.file, frame.line - 1)
    is_call = _ATOMIC_STATEMENT.match(source_line(frame.file, frame.line))
    return bool(is_call) and not before.endswith(("=", "(", ","))


def conditional_loops(stack: tuple[Frame, ...]) -> set[Loop]:
    """The loops around a call that a value from memory could end.

    A poll that succeeds at its first try looks like any other read, so only the source can tell them apart.
    """
    return {
        loop
        for frame in stack
        for loop in loops_in(frame.file, "".join(source_lines(frame.file)))
        if any(first <= frame.line <= last for first, last in loop.spans)
    }
