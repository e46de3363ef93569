"""Keeps kernels from flooding the terminal or computing for ever between two instructions."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from types import FrameType
from typing import Any, TextIO

from ascdist.errors import Unsupported
from ascdist.machine.core import CORE, Core

_TICK_SECONDS = 0.5


class _KernelOutput:
    """Counts what a kernel prints, and either keeps it for the host or lets it through."""

    def __init__(self, stream: TextIO, keep: bool) -> None:
        self._stream, self._keep = stream, keep

    def write(self, text: str) -> int:
        if core := CORE.get(None):
            core.count_output(text)
            if self._keep or core.is_reading_on:
                core.output.append(text)
                return len(text)
        return self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class _Watchdog:
    """Runs on processor time, so neither a loaded machine nor a debugger's prompt sets it off."""

    def __init__(self) -> None:
        self._last_seen: tuple[Core | None, int, int] | None = None
        self._seconds = 0.0

    def __call__(self, _signal: int, _frame: FrameType | None) -> None:
        core = CORE.get(None)
        seen = (core, len(core.recorder.program), core.repeats) if core else None
        self._seconds = self._seconds + _TICK_SECONDS if seen == self._last_seen else 0.0
        self._last_seen = seen
        if core and self._seconds >= core.limits.silent_seconds:
            self._last_seen = None
            raise Unsupported(f"ran for {self._seconds:g} s without issuing an instruction (limits.silent_seconds)")


@contextmanager
def guarded(keep_output: bool) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield  # Signals and the standard streams belong to the main thread.
        return
    previous = signal.signal(signal.SIGVTALRM, _Watchdog())
    signal.setitimer(signal.ITIMER_VIRTUAL, _TICK_SECONDS, _TICK_SECONDS)
    try:
        with (
            redirect_stdout(_KernelOutput(sys.stdout, keep_output)),
            redirect_stderr(_KernelOutput(sys.stderr, keep_output)),
        ):
            yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
