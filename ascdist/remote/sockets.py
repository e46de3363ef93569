"""TCP sockets that admit only the holders of one run's keys, and that never outlive a broken connection."""

import os
import socket
import threading
from dataclasses import dataclass
from typing import TypeVar

import msgspec
import psutil
import zmq
from zmq.auth.thread import ThreadAuthenticator

from ascdist.engines.wire import Endpoints, Socket
from ascdist.errors import InputError

T = TypeVar("T")

CUT_OFF = 75
"""The exit status of a process whose connection broke."""
_DEAD_SECONDS = 10
_LARGEST_FRAME = (1 << 31) - 1
_BACKLOG = 256
_DOMAIN = "ascdist"


class ServerKeys(msgspec.Struct, frozen=True):
    secret: bytes
    admitted: bytes
    """The one public key that may connect."""

    def callback(self, _domain: str, key: bytes) -> bool:
        """The authenticator asks this of each peer."""
        return key == self.admitted


class ClientKeys(msgspec.Struct, frozen=True):
    server: bytes
    public: bytes
    secret: bytes

    def __repr__(self) -> str:
        return "<keys>"  # Dask logs the arguments of a task that fails.


def new_keys() -> tuple[ServerKeys, ClientKeys]:
    if not zmq.has("curve"):
        raise InputError("`hosts` needs CURVE, which this build of ZeroMQ lacks; the pyzmq wheels have it")
    (server_public, server_secret), (public, secret) = zmq.curve_keypair(), zmq.curve_keypair()
    return ServerKeys(server_secret, public), ClientKeys(server_public, public, secret)


def address_of(interface: str) -> str:
    """Only an address that an interface has, so never one that stands for all of them."""
    known = {
        name: addresses
        for name, entries in psutil.net_if_addrs().items()
        if (addresses := [entry.address for entry in entries if entry.family == socket.AF_INET])
    }
    for name, addresses in known.items():
        if interface == name or interface in addresses:
            return addresses[0] if interface == name else interface
    choices = ", ".join(f"{name} ({addresses[0]})" for name, addresses in known.items())
    raise InputError(f"hosts.interface: this machine has no `{interface}`; it has {choices}")


def listen(address: str, keys: ServerKeys, *servers: Socket) -> ThreadAuthenticator:
    """Binds sockets of one context, each to a free port. Stop the authenticator only after they are closed."""
    authenticator = ThreadAuthenticator(servers[0].context)
    authenticator.start()
    authenticator.configure_curve_callback(_DOMAIN, keys)
    for server in servers:
        server.curve_secretkey, server.curve_server, server.zap_domain = keys.secret, True, _DOMAIN.encode()
        server.maxmsgsize, server.backlog = _LARGEST_FRAME, _BACKLOG
        server.bind(f"tcp://{address}:*")
    return authenticator


def endpoint_of(server: Socket) -> str:
    return server.getsockopt_string(zmq.LAST_ENDPOINT)


def join(keys: ClientKeys, *links: tuple[Socket, str]) -> None:
    """Connects sockets, and ends this process if a connection fails.

    To reconnect would hide lost messages, and a lost arrive looks like a deadlock. The kernel's own probes decide,
    since they are answered however busy the other machine is.
    """
    failures = zmq.Poller()
    for client, endpoint in links:
        client.curve_serverkey, client.curve_publickey, client.curve_secretkey = keys.server, keys.public, keys.secret
        client.tcp_keepalive = client.tcp_keepalive_idle = client.tcp_keepalive_intvl = 1
        client.tcp_maxrt = client.connect_timeout = _DEAD_SECONDS * 1000
        client.reconnect_ivl = -1
        failures.register(client.get_monitor_socket(zmq.EVENT_DISCONNECTED | zmq.EVENT_CLOSED), zmq.POLLIN)
        client.connect(endpoint)

    def leave_on_failure() -> None:
        failures.poll()
        os._exit(CUT_OFF)

    threading.Thread(target=leave_on_failure, daemon=True).start()


@dataclass(frozen=True)
class KeyedEndpoints(Endpoints):
    """The scheduler module, as a remote core reaches it."""

    keys: ClientKeys

    def connect(self, statuses: Socket, orders: Socket) -> None:
        join(self.keys, (statuses, self.statuses), (orders, self.orders))


def decoded(decoder: msgspec.msgpack.Decoder[T], frame: bytes) -> T | None:
    """None for a malformed frame."""
    try:
        return decoder.decode(frame)
    except (msgspec.DecodeError, ValueError, RecursionError):
        return None
