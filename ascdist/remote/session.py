"""The launcher's end of a spread chip: one set of keys, ports and processes, from their start to their first loss."""

import time
import uuid
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from multiprocessing.connection import Pipe
from typing import Any

import msgspec
import zmq
from msgspec import structs

from ascdist.engines.cluster import kernel_modules
from ascdist.engines.wire import Death, Endpoints, Request, Socket, Spawn, has_message, open_socket
from ascdist.errors import InputError
from ascdist.hardware.dispatch import GROUP_SIZE
from ascdist.machine.arena import Arena
from ascdist.machine.messages import Batch, Outcome
from ascdist.remote.children import Child
from ascdist.remote.dask import allowing_large_tasks, on_same_release, release
from ascdist.remote.kernels import Shipment
from ascdist.remote.memory_server import MemoryServer
from ascdist.remote.messages import Alive, Died, ToLauncher
from ascdist.remote.sockets import CUT_OFF, KeyedEndpoints, decoded, endpoint_of, listen, new_keys
from ascdist.remote.tasks import Invitation, load_host, start_host

SILENT_SECONDS = 5.0
"""A host that has not been heard for this long is lost."""
_SECONDS_TO_START = 30.0
_TICK_SECONDS = 0.25
_TASK_POLL_SECONDS = 0.002
_MESSAGES_A_TURN = 256
_PRIORITY = 100
_MESSAGE = msgspec.msgpack.Decoder[ToLauncher](ToLauncher)
_encode = msgspec.msgpack.Encoder().encode


class Lost(Exception):
    """The batch cannot end. The text says which part has gone."""


@dataclass
class _Host:
    name: str
    worker: Any
    peer: bytes = b""
    """Its relay's connection, once that has spoken."""
    heard_at: float = 0.0


class Session:
    def __init__(
        self, client: Any, address: str, workers: dict[str, Any], turns: tuple[str, ...], arena: Arena
    ) -> None:
        self._client, self._arena, self._id = client, arena, uuid.uuid4().hex
        hosts = {name: _Host(name, worker) for name, worker in workers.items()}
        self._hosts, self._turns = list(hosts.values()), [hosts[name] for name in turns]
        self._memory = MemoryServer(arena)
        self._carried: set[str] = set()
        self._listened, self._looked_at = 0.0, time.monotonic()
        with ExitStack() as stack:
            self._start(address, stack)
            self._held = stack.pop_all()

    def execute(self, batch: Batch) -> Outcome:
        shipment = Shipment(self._arena, batch.launches)
        files = {name: path.read_bytes() for name, path in shipment.files.items() if name not in self._carried}
        self._on_each_host(lambda number: (load_host, self._id, number, bytes(shipment.image), files))
        self._carried.update(files)
        self._memory.admit(batch.setup.allocations)
        scheduler = self._scheduler.pipe
        scheduler.send_bytes(_encode(Request(structs.replace(batch, launches=shipment.launches), kernel_modules())))
        while scheduler.fileno() not in (ready := self._listen(_TICK_SECONDS)):
            if self._spawns.fileno() in ready:
                self._spawn(msgspec.msgpack.decode(self._spawns.recv_bytes(), type=Spawn))
        return msgspec.msgpack.decode(scheduler.recv_bytes(), type=Outcome)

    def close(self) -> None:
        """Each host ends its own processes when its connection closes."""
        self._held.close()

    def _start(self, address: str, stack: ExitStack) -> None:
        server_keys, client_keys = new_keys()
        self._spawns, far = Pipe()
        with far:
            self._scheduler = Child("ascdist.remote.scheduler", far.fileno())
        stack.callback(self._scheduler.kill)
        stack.enter_context(self._spawns)
        self._scheduler.pipe.send_bytes(_encode((address, server_keys)))
        context: zmq.Context[Socket] = zmq.Context()
        stack.callback(context.destroy)
        self._socket = open_socket(context, zmq.ROUTER)
        stack.callback(listen(address, server_keys, self._socket).stop)
        stack.enter_context(self._socket)
        ports = msgspec.msgpack.decode(self._scheduler.pipe.recv_bytes(), type=Endpoints)
        self._poller = zmq.Poller()
        for source in (self._socket, self._scheduler.pipe.fileno(), self._spawns.fileno()):
            self._poller.register(source, zmq.POLLIN)
        here, scheduler = endpoint_of(self._socket), KeyedEndpoints(ports.statuses, ports.orders, client_keys)
        self.endpoints = here, ports.statuses, ports.orders
        self._on_each_host(lambda number: (start_host, Invitation(self._id, number, here, scheduler)))
        self._wait(
            lambda: [host for host in self._hosts if not host.peer], f"did not connect to {address} (hosts.interface)"
        )

    def _on_each_host(self, call_for: Callable[[int], tuple[Any, ...]]) -> None:
        with allowing_large_tasks():
            try:
                tasks = [
                    self._client.submit(
                        on_same_release, release(), *call_for(n), workers=[host.worker], pure=False, priority=_PRIORITY
                    )
                    for n, host in enumerate(self._hosts)
                ]
            except Exception as error:
                raise Lost(f"the Dask scheduler was lost: {error}") from None
        self._wait(
            lambda: [host for host, task in zip(self._hosts, tasks, strict=True) if not task.done()],
            "did not take a task from Dask",
        )
        for host, task in zip(self._hosts, tasks, strict=True):
            if task.status != "finished":
                failure = "the Dask scheduler is out of reach" if task.cancelled() else task.exception(SILENT_SECONDS)
                if isinstance(failure, InputError | ImportError):
                    raise InputError(f"host `{host.name}`: {failure}")
                raise Lost(f"host `{host.name}` was lost: {failure}")

    def _wait(self, late: Callable[[], list[_Host]], complaint: str) -> None:
        deadline = self._listened + _SECONDS_TO_START
        while hosts := late():
            if self._listened > deadline:
                raise Lost(f"{_named(hosts)} {complaint} within {_SECONDS_TO_START:g} s")
            self._listen(_TASK_POLL_SECONDS)

    def _listen(self, seconds: float) -> dict[Any, int]:
        """Serves what has come, and gives the sources that are ready."""
        ready = dict(self._poller.poll(round(seconds * 1000)))
        for _ in range(_MESSAGES_A_TURN if self._socket in ready else 0):
            peer, *frames = self._socket.recv_multipart()
            if len(frames) == 1 and (message := decoded(_MESSAGE, frames[0])):
                self._take(peer, message)
            if not has_message(self._socket):
                break
        # Time in which this process was stopped, or busy with the host program, is held against no host.
        now = time.monotonic()
        self._listened += min(now - self._looked_at, 2 * _TICK_SECONDS)
        self._looked_at = now
        if silent := [host for host in self._hosts if host.peer and self._listened - host.heard_at > SILENT_SECONDS]:
            raise Lost(f"{_named(silent)} went down or out of reach: nothing was heard for {SILENT_SECONDS:g} s")
        return ready

    def _take(self, peer: bytes, message: ToLauncher) -> None:
        if isinstance(message, Alive):
            if message.host in range(len(self._hosts)) and (host := self._hosts[message.host]).peer in (b"", peer):
                host.peer, host.heard_at = peer, self._listened
        elif isinstance(message, Died):
            physical, cause = message.death.physical, message.death.cause
            if physical >= 0 and (host := self._host_of(physical)).peer == peer:
                cause = "lost its connection" if cause.endswith(f" {CUT_OFF}") else cause
                self._spawns.send_bytes(_encode(Death(physical, f"on host `{host.name}` {cause}")))
        else:
            for receiver, reply in self._memory.serve(peer, message):
                self._socket.send(receiver, zmq.SNDMORE)
                self._socket.send(_encode(reply))

    def _spawn(self, spawn: Spawn) -> None:
        for host in self._hosts:
            if cores := [physical for physical in spawn.cores if self._host_of(physical) is host]:
                self._socket.send_multipart([host.peer, _encode(Spawn(cores, spawn.modules))])

    def _host_of(self, physical: int) -> _Host:
        return self._turns[physical // GROUP_SIZE % len(self._turns)]


def _named(hosts: list[_Host]) -> str:
    return " and ".join(f"host `{host.name}`" for host in hosts)
