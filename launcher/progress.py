"""Shows on a terminal that a long run is alive. Anywhere else it shows nothing."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO

_QUIET_SECONDS = 1.0
_ERASE = "\r\x1b[K"


def on_terminal() -> bool:
    return sys.stderr.isatty() and os.environ.get("TERM") != "dumb"


@contextmanager
def ticking(activity: str) -> Iterator[None]:
    """Starts a thread, so anything that forks must come first."""
    if not on_terminal():
        yield
        return
    line = _StatusLine(sys.stderr, activity)
    thread = threading.Thread(target=line.tick, daemon=True)
    thread.start()
    try:
        with redirect_stdout(_Sharing(sys.stdout, line)), redirect_stderr(_Sharing(sys.stderr, line)):
            yield
    finally:
        line.ended.set()
        thread.join()
        line.erase()


class _StatusLine:
    def __init__(self, terminal: TextIO, activity: str) -> None:
        self.ended = threading.Event()
        self.turn = threading.RLock()
        self.is_free = True
        """False while the user's program is in the middle of a line, as at a prompt."""
        self._terminal, self._activity, self._is_shown = terminal, activity, False

    def tick(self) -> None:
        started = time.monotonic()
        while not self.ended.wait(_QUIET_SECONDS):
            with self.turn:
                if self.is_free and "pdb" not in sys.modules:
                    self._show(f"{self._activity}: {time.monotonic() - started:.0f} s (Ctrl-C stops it)\r")

    def erase(self) -> None:
        if self._is_shown:
            self._show("")

    def _show(self, text: str) -> None:
        self._is_shown = bool(text)
        print(_ERASE + text, end="", file=self._terminal, flush=True)


class _Sharing:
    """A stream that clears the status line before it writes."""

    def __init__(self, stream: TextIO, line: _StatusLine) -> None:
        self._stream, self._line, self._is_terminal = stream, line, stream.isatty()

    def write(self, text: str) -> int:
        with self._line.turn:
            if text and self._is_terminal:
                self._line.erase()
                self._line.is_free = text.endswith("\n")
            return self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
