"""A child interpreter that is told what to do through a pipe, so that no key shows in a command line."""

import os
import socket
import subprocess
import sys
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe

from ascdist.engines.cluster import start_module

_SECONDS_TO_LEAVE = 3


class Child:
    """The module must leave when its pipe closes, as it does however this process ends."""

    def __init__(self, module: str, *descriptors: int) -> None:
        self.pipe, far = Pipe()
        with far:
            passed = (far.fileno(), *descriptors)
            self._process = start_module(module, list(map(str, passed)), passed)

    def end(self) -> None:
        # Closing alone would not be heard while a fork of this process still had the descriptor.
        with self.pipe, socket.socket(fileno=os.dup(self.pipe.fileno())) as end, suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
        try:
            self._process.wait(_SECONDS_TO_LEAVE)
        except subprocess.TimeoutExpired:
            self.kill()

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        self.pipe.close()

    def wait(self) -> None:
        self._process.wait()


def inherited() -> tuple[Connection, list[int]]:
    """In the child: its pipe, and the other descriptors."""
    pipe, *descriptors = map(int, sys.argv[1:])
    return Connection(pipe), descriptors
