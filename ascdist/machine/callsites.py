"""Finds the user's source line, and its callers, for each instruction."""

import marshal
import os
import traceback
from collections.abc import Iterable
from functools import lru_cache
from types import CodeType, FrameType
from typing import Any

from ascdist.findings import Frame

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_STACKS_KEPT = 50_000


class CallSite:
    """One place in the user's source. It belongs to one `Core`, which keeps its steps here."""

    __slots__ = ("raw", "stack", "steps")

    def __init__(self, stack: tuple[Frame, ...], raw: bool = False) -> None:
        self.stack, self.raw = stack, raw
        self.steps: dict[Any, Any] = {}


class _Ours(dict[str, bool]):
    def __missing__(self, file: str) -> bool:
        self[file] = file.startswith(_PACKAGE)
        return self[file]


_ours = _Ours()


def user_frames(frames: Iterable[tuple[FrameType, int]]) -> tuple[Frame, ...]:
    return tuple(
        Frame(frame.f_code.co_filename, line, frame.f_code.co_name)
        for frame, line in frames
        if not _ours[frame.f_code.co_filename]
    )


@lru_cache(maxsize=4096)
def load_code(marshalled: bytes) -> CodeType:
    """Each block gets fresh functions but the same code objects, so that what is known of their lines is kept."""
    code: CodeType = marshal.loads(marshalled)
    return code


_stacks: dict[tuple[int, ...], tuple[tuple[Frame, ...], list[CodeType]]] = {}
"""By the id and offset of each frame's code. The code is kept alive, so that its id stays its own."""


class PythonSites:
    """Walks the stack once for each Python frame, and resolves lines once for each site."""

    def __init__(self) -> None:
        self._frame: FrameType | None = None
        self._path: tuple[int, ...] = ()
        self._sites: dict[int, CallSite] = {}
        self._by_callers: dict[tuple[int, ...], dict[int, CallSite]] = {}
        self._codes: list[list[CodeType]] = []
        self._outside = CallSite(())

    def locate(self, frame: FrameType | None) -> CallSite:
        while frame is not self._frame or frame is None:
            if frame is None:
                return self._outside
            if _ours[frame.f_code.co_filename]:
                frame = frame.f_back
            else:
                self._enter(frame)
        return self._sites.get(frame.f_lasti) or self._resolve(frame)

    def _enter(self, frame: FrameType) -> None:
        path = [id(frame.f_code)]
        caller = frame.f_back
        while caller is not None:
            path += id(caller.f_code), caller.f_lasti
            caller = caller.f_back
        self._frame, self._path = frame, tuple(path)
        self._sites = self._by_callers.setdefault(self._path, {})

    def _resolve(self, frame: FrameType) -> CallSite:
        key = frame.f_lasti, *self._path
        if (known := _stacks.get(key)) is None:
            if len(_stacks) > _STACKS_KEPT:
                _stacks.clear()
            frames = list(traceback.walk_stack(frame))
            known = _stacks[key] = user_frames(frames), [caller.f_code for caller, _ in frames]
        self._codes.append(known[1])
        site = self._sites[frame.f_lasti] = CallSite(known[0])
        return site
