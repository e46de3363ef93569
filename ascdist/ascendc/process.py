"""The user's `main` as a child process (runtime/host.cpp): its messages, its memory and its output."""

import codecs
import ctypes
import os
import selectors
import socket
import struct
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from enum import IntEnum
from pathlib import Path
from typing import Any

from ascdist.ascendc.wire import Message


class _Order(IntEnum):
    REPLY, READ, WRITE, MEASURE = range(4)


class ProgramGone(Exception):
    """The process ended in the middle of a call."""


class HostProcess:
    """A `Peer`. The program's output goes to `sys.stdout` and `sys.stderr`, in order with the kernels'."""

    def __init__(self, executable: Path, argv: Sequence[str], silent_seconds: float) -> None:
        self.objects: list[Any] = [None]
        self._channel, theirs = socket.socketpair()
        with theirs:
            settings = {
                "ASCDIST_CHANNEL": str(theirs.fileno()),
                "ASCDIST_SILENT_MICROSECONDS": str(int(min(silent_seconds, 1e9) * 1e6)),
            }
            self._child = subprocess.Popen(
                argv,
                executable=executable,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                env=os.environ | settings,
            )
        self._events = selectors.DefaultSelector()
        self._events.register(self._channel, selectors.EVENT_READ)
        for pipe, name in ((self._child.stdout, "stdout"), (self._child.stderr, "stderr")):
            assert pipe is not None
            self._events.register(pipe, selectors.EVENT_READ, (name, codecs.getincrementaldecoder("utf-8")("replace")))

    def next_message(self, seconds: float) -> Message | None:
        """None once the program has ended. Raises `TimeoutError` if it does nothing at all for this long."""
        while ready := self._events.select(min(seconds, 1e6)):
            if not self._relay(ready):
                message = Message()
                with suppress(ProgramGone):
                    self._receive(memoryview(message).cast("B"))
                    return message
                return None
        raise TimeoutError

    def reply(self, message: Message) -> None:
        self._order(_Order.REPLY, 0, 0, bytes(message.reply))

    def read_into(self, address: int, buffer: memoryview) -> None:
        self._order(_Order.READ, address, len(buffer))
        self._receive(buffer)

    def read(self, address: int, size: int) -> bytes:
        self.read_into(address, memoryview(data := bytearray(size)))
        return bytes(data)

    def write(self, address: int, data: memoryview) -> None:
        self._order(_Order.WRITE, address, len(data), data)

    def string(self, address: int) -> str:
        if not address:
            return ""
        self._order(_Order.MEASURE, address, 0)
        self._receive(memoryview(size := ctypes.c_uint64()).cast("B"))
        return self.read(address, size.value).decode(errors="replace")

    def wait(self) -> int:
        """The exit status, or minus the signal."""
        status = self._child.wait()
        while self._relay(self._events.select(0)):
            pass
        return status

    def close(self) -> None:
        with self._child, self._channel, self._events:
            self._child.kill()

    def _relay(self, ready: list[tuple[selectors.SelectorKey, int]]) -> bool:
        outputs = [key for key, _ in ready if key.data]
        for key in outputs:
            name, decoder = key.data
            if data := os.read(key.fd, 1 << 16):
                print(decoder.decode(data), end="", file=getattr(sys, name), flush=True)
            else:
                self._events.unregister(key.fileobj)
        return bool(outputs)

    def _order(self, order: _Order, address: int, size: int, data: bytes | memoryview = b"") -> None:
        try:
            self._channel.sendall(struct.pack("3Q", order, address, size))
            if data:
                self._channel.sendall(data)
        except ConnectionError:
            raise ProgramGone from None

    def _receive(self, buffer: memoryview) -> None:
        with suppress(ConnectionError):
            while buffer and (size := self._channel.recv_into(buffer)):
                buffer = buffer[size:]
        if buffer:
            raise ProgramGone
