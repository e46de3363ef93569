"""What hosts and their cores say to the launcher. The scheduler module's own messages are as on one machine."""

from typing import Annotated

from msgspec import Meta, Struct

from ascdist.engines.wire import Death
from ascdist.machine.arena import ARENA_BYTES

Size = Annotated[int, Meta(ge=0, le=ARENA_BYTES)]
Stride = Annotated[int, Meta(ge=-ARENA_BYTES, le=ARENA_BYTES)]


class Region(Struct, frozen=True, array_like=True):
    """A strided array of bytes in GM."""

    address: Size
    shape: tuple[Size, ...]
    strides: tuple[Stride, ...]


class Message(Struct, frozen=True, array_like=True, tag=True):
    pass


class Stamp(Message, frozen=True):
    """Asks only for the time."""


class Fetch(Message, frozen=True):
    regions: list[Region]
    lock: bool = False
    """Waits for other cores' atomics, and holds them off until this core's next `Store`."""


class Piece(Struct, frozen=True, array_like=True):
    region: Region
    data: bytes
    mask: bytes | None = None
    """A byte for each byte of the data: only those that are not zero are stored."""


class Store(Message, frozen=True):
    pieces: list[Piece]


class Alive(Message, frozen=True):
    host: int


class Died(Message, frozen=True):
    death: Death


class Reply(Struct, frozen=True, array_like=True):
    stamp: int
    """The place of this request in the one order of all requests."""
    data: list[bytes] = []
    refusal: str = ""


ToMemory = Stamp | Fetch | Store
ToLauncher = ToMemory | Alive | Died
