"""The parent of one host's cores. It is the local supervisor, with a relay where the scheduler would be."""

import os
from functools import cached_property
from multiprocessing.connection import Connection

import msgspec
import zmq
from setproctitle import setproctitle

from ascdist.engines.supervisor import Supervisor
from ascdist.engines.wire import Death, Socket, Spawn, open_socket
from ascdist.remote.children import inherited
from ascdist.remote.memory import HostArena, RemoteMemory
from ascdist.remote.messages import Alive, Died, Reply, ToMemory
from ascdist.remote.sockets import decoded, join
from ascdist.remote.tasks import Invitation

_ALIVE_EVERY_MS = 500
_encode = msgspec.msgpack.Encoder().encode
_REPLY, _SPAWN = msgspec.msgpack.Decoder(Reply), msgspec.msgpack.Decoder(Spawn)


class HostSupervisor(Supervisor):
    def __init__(self, invitation: Invitation, arena_fd: int, folder: str, lifeline: Connection) -> None:
        arena = HostArena(arena_fd, self._exchange)
        super().__init__(arena, folder, lifeline, Connection(os.open(os.devnull, os.O_RDWR)))
        self._invitation, self._endpoints = invitation, invitation.scheduler
        self._surroundings = self._surroundings._replace(stamp=arena.served.stamp, memory=RemoteMemory)

    @cached_property
    def _launcher(self) -> Socket:
        """Only children use it, each its own: a socket brings threads, and this process must fork."""
        link = open_socket(zmq.Context(), zmq.DEALER)
        join(self._invitation.scheduler.keys, (link, self._invitation.launcher))
        return link

    def _exchange(self, request: ToMemory) -> Reply:
        self._launcher.send(_encode(request))
        while (reply := decoded(_REPLY, self._launcher.recv())) is None:
            pass
        return reply

    def _serve_scheduler(self, supervisor: Connection) -> None:
        setproctitle("ascdist relay")
        launcher, poller = self._launcher, zmq.Poller()
        for source in (launcher, supervisor.fileno()):
            poller.register(source, zmq.POLLIN)
        while True:
            launcher.send(_encode(Alive(self._invitation.host)))
            ready = dict(poller.poll(_ALIVE_EVERY_MS))
            if launcher in ready and (spawn := decoded(_SPAWN, launcher.recv())):
                supervisor.send_bytes(_encode(spawn))
            if supervisor.fileno() in ready:
                launcher.send(_encode(Died(msgspec.msgpack.decode(supervisor.recv_bytes(), type=Death))))


def _main() -> None:
    lifeline, (arena_fd,) = inherited()
    invitation, folder = msgspec.msgpack.decode(lifeline.recv_bytes(), type=tuple[Invitation, str])
    os.chdir(folder)
    HostSupervisor(invitation, arena_fd, folder, lifeline).run()


if __name__ == "__main__":
    _main()
