"""A remote core's memory against the server, with no sockets between them."""

from contextlib import closing

import msgspec
import numpy as np
import pytest

from ascdist.hardware.memory import Space
from ascdist.hardware.pipes import Arch, Pipe, Role
from ascdist.isa import scalar
from ascdist.isa.instruction import View, work
from ascdist.machine.arena import ARENA_BYTES, GM_START, Arena
from ascdist.record import Buffer, Use
from ascdist.remote.memory import HostArena, RemoteMemory
from ascdist.remote.memory_server import MemoryServer
from ascdist.remote.messages import Fetch, Piece, Region, Stamp, Store, ToMemory

START = 4 * GM_START
ALLOCATIONS = (Buffer("x", Space.GM, START, 256),)
INT = np.dtype(np.int32)


class Pair:
    def __init__(self):
        self.gm, self.host = Arena(), HostArena(None, self.exchange)
        self.server = MemoryServer(self.gm)
        self.server.admit(ALLOCATIONS)
        self.memory = RemoteMemory(self.host, Arch.A5, 1, Role.AIV0, ALLOCATIONS)
        self.words = self.gm.bytes[START : START + 256].view(INT)
        self.words[:] = np.arange(64)

    def exchange(self, request):
        ((_, reply),) = self.server.serve(
            b"core", msgspec.msgpack.decode(msgspec.msgpack.encode(request), type=ToMemory)
        )
        return reply

    def run(self, instruction, addresses=(START,), scalars=()):
        return self.memory.run(self.memory.prepare(instruction), addresses, scalars, 0)

    def close(self):
        self.gm.close()
        self.host.close()


@pytest.fixture
def pair():
    with closing(Pair()) as pair:
        yield pair


def every_other(array):
    array[::2] = -1
    return {0: np.arange(0, len(array), 2)}


@pytest.mark.parametrize(
    ("view", "effect"),
    [
        (View(Space.GM, Use.UPDATE, 0, INT, (32,), (8,)), lambda array: array.fill(-1)),
        (View(Space.GM, Use.UPDATE, 0, INT, (64,), mask=np.arange(64) % 2 == 0), every_other),
        (View(Space.GM, Use.WRITE, 0, INT, (1,), indexed=True), every_other),
    ],
    ids=["strided", "masked", "indexed"],
)
def test_bytes_that_another_core_writes_in_between_are_left_alone(pair, view, effect):
    def with_a_neighbour(array):
        pair.words[1::2] = 7
        return effect(array)

    pair.run(work("write", Pipe.MTE3, (view,), with_a_neighbour))
    assert pair.words.tolist() == [-1, 7] * 32


def test_a_strided_read_gets_its_elements(pair):
    view = View(Space.GM, Use.READ, 0, INT, (2, 2), (-64, 4), offset=128)
    assert pair.run(work("read", Pipe.S, (view,), np.copy)).tolist() == [[32, 33], [16, 17]]


def test_the_scalar_cache_stays_stale_and_writes_back_whole_lines(pair):
    load = scalar.load(Space.GM, INT)
    assert pair.run(load, (START + 4,)) == 1
    pair.words[1] = pair.words[40] = 50
    pair.run(scalar.store(Space.GM, INT), scalar.store_operands(START), (9,))
    assert (pair.run(load, (START + 4,)), pair.words[0]) == (1, 0)
    assert [pair.memory.peek(Space.GM, START + at, 1) for at in (0, 160)] == [b"\x09", b"\x32"]
    pair.memory.clean(None)
    assert pair.words[:2].tolist() == [9, 1]


def test_atomics_take_turns_and_each_sees_the_one_before(pair):
    word = Region(START + 4, (4,), (1,))
    assert [peer for peer, _ in pair.server.serve(b"first", Fetch([word], lock=True))] == [b"first"]
    assert not list(pair.server.serve(b"second", Fetch([word], lock=True)))
    assert [peer for peer, _ in pair.server.serve(b"third", Store([]))] == [b"third"]
    (_, stored), (peer, fetched) = pair.server.serve(b"first", Store([Piece(word, b"done")]))
    assert (peer, fetched.data) == (b"second", [b"done"])
    assert stored.stamp < fetched.stamp < pair.exchange(Stamp()).stamp


@pytest.mark.parametrize(
    "piece",
    [
        Piece(Region(GM_START, (4,), (1,)), b"code"),
        Piece(Region(START, (2,), (-1,)), b"no"),
        Piece(Region(ARENA_BYTES - 1, (2,), (1,)), b"no"),
        Piece(Region(START, (4,), (1,)), b"no"),
        Piece(Region(START, (2,), (1, 1)), b"no"),
        Piece(Region(START, (2,), (1,)), b"no", b"\x01"),
    ],
)
def test_a_store_with_one_wrong_piece_changes_nothing(pair, piece):
    assert pair.exchange(Store([Piece(Region(START, (4,), (1,)), b"fine"), piece])).refusal
    assert pair.words.tolist() == list(range(64))
    assert not any(pair.gm.read(GM_START, 4))


def test_a_read_that_would_fill_the_launchers_memory_is_refused(pair):
    assert "at most" in pair.exchange(Fetch([Region(START, (1 << 36,), (0,))])).refusal
