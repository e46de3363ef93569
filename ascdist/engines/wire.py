"""How the processes of one cluster reach each other. Every frame is msgpack, checked against its type when read."""

import time
from dataclasses import dataclass

import zmq
import zmq.backend
from msgspec import Struct

from ascdist.chaos import timing_for
from ascdist.hardware.dispatch import GROUP_SIZE
from ascdist.machine.arena import Arena
from ascdist.machine.messages import Batch
from ascdist.machine.worker import Surroundings

Socket = zmq.Socket[bytes]
TOPIC_BYTES = 2
_EVENTS, _READABLE = int(zmq.EVENTS), int(zmq.POLLIN)


@dataclass(frozen=True)
class Endpoints:
    statuses: str
    """Cores push, the scheduler pulls."""
    orders: str
    """The scheduler publishes, cores subscribe."""

    @classmethod
    def in_folder(cls, folder: str) -> "Endpoints":
        return cls(f"ipc://{folder}/up", f"ipc://{folder}/down")

    def bind(self, statuses: Socket, orders: Socket) -> None:
        statuses.bind(self.statuses)
        orders.bind(self.orders)

    def connect(self, statuses: Socket, orders: Socket) -> None:
        statuses.connect(self.statuses)
        orders.connect(self.orders)


class Request(Struct, array_like=True):
    """Host to scheduler."""

    batch: Batch
    modules: list[str]
    """What new cores will import, so that it is imported once before they are forked."""


class Spawn(Struct, array_like=True):
    """Scheduler to supervisor."""

    cores: list[int]
    modules: list[str]


class Death(Struct, array_like=True):
    """Supervisor to scheduler."""

    physical: int
    cause: str


def own_topic(physical: int) -> bytes:
    return bytes((1, physical))


def kind_topic(physical: int) -> bytes:
    """All AICs share one topic, and all AIVs another."""
    return bytes((2, physical % GROUP_SIZE > 0))


def open_socket(context: zmq.Context[Socket], kind: int) -> Socket:
    socket = context.socket(kind)
    socket.hwm = 0  # At a high-water mark, a publisher drops messages without a word.
    socket.linger = 0
    return socket


send = zmq.backend.Socket.send
"""Skips the Python wrapper, which costs as much as the send."""


def has_message(socket: Socket) -> bool:
    return bool(socket.get(_EVENTS) & _READABLE)  # type: ignore[operator]


def now_ms() -> float:
    return time.monotonic() * 1000


def real_surroundings(arena: Arena) -> Surroundings:
    return Surroundings(arena, timing_for, now_ms, time.monotonic_ns)


def sleep_towards(wake_at: float) -> int:
    """The whole milliseconds until a time, for a poll. Polls cannot wait for less than one, so that is slept here."""
    left = wake_at - now_ms()
    if 0 < left < 1:
        time.sleep(left / 1000)
    return max(0, int(left))
