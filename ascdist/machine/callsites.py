"""Finds the user's source line, and its callers, for each instruction."""

import os
from collections.abc import Iterable
from types import CodeType, FrameType
from typing import Any

from ascdist.findings import Frame

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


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


class PythonSites:
    """Walks the stack once for each Python frame, and resolves lines once for each site."""

    def __init__(self) -> None:
        self._frame: FrameType | None = None
        self._sites: dict[int, CallSite] = {}
        self._by_callers: dict[tuple[int, ...], dict[int, CallSite]] = {}
        self._codes: list[CodeType] = []
        """Kept alive, so that their ids stay theirs."""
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
        self._frame, self._sites = frame, self._by_callers.setdefault(tuple(path), {})

    def _resolve(self, frame: FrameType) -> CallSite:
        frames = []
        caller: FrameType | None = frame
        while caller is not None:
            frames.append((caller, caller.f_lineno))
            self._codes.append(caller.f_code)
            caller = caller.f_back
        site = self._sites[frame.f_lasti] = CallSite(user_frames(frames))
        return site
