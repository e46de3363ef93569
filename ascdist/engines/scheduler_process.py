"""The scheduler module's process: a loop between its sockets and the scheduler."""

from collections import defaultdict
from collections.abc import Iterable
from multiprocessing.connection import Connection

import msgspec
import zmq
from msgspec.structs import astuple
from setproctitle import setproctitle

from ascdist.engines.wire import (
    Death,
    Endpoints,
    Request,
    Spawn,
    has_message,
    kind_topic,
    now_ms,
    open_socket,
    own_topic,
    send,
    sleep_towards,
)
from ascdist.machine.messages import AnyOrder, Outcome, Status
from ascdist.machine.scheduler import Scheduler
from ascdist.machine.worker import Surroundings

_decode_status = msgspec.msgpack.Decoder(Status).decode
_encode = msgspec.msgpack.Encoder().encode
_LOOK_EVERY_MS = 50
_BACKLOG = 256
_SUBSCRIBED = b"\x01"


class SchedulerProcess:
    def __init__(self, endpoints: Endpoints, surroundings: Surroundings, supervisor: Connection) -> None:
        setproctitle("ascdist scheduler")
        context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
        self._statuses, self._orders = open_socket(context, zmq.PULL), open_socket(context, zmq.XPUB)
        self._orders.setsockopt(zmq.XPUB_VERBOSE, 1)
        self._statuses.backlog = self._orders.backlog = _BACKLOG
        self._statuses.rcvtimeo = _LOOK_EVERY_MS
        endpoints.bind(self._statuses, self._orders)
        self._surroundings, self._supervisor = surroundings, supervisor
        self._poller = zmq.Poller()
        for source in (self._statuses, self._orders, supervisor.fileno()):
            self._poller.register(source, zmq.POLLIN)
        self._subscribers: defaultdict[bytes, set[int]] = defaultdict(set)
        """The cores that have a process, by the topic of their kind."""
        self._unsent: dict[int, list[bytes]] = {}
        """Orders for cores that have not subscribed yet, and so would miss them."""

    def serve(self, host: Connection) -> None:
        while True:
            request = msgspec.msgpack.decode(host.recv_bytes(), type=Request)
            while self._supervisor.poll():
                self._bury()
            host.send_bytes(_encode(self._run(request)))

    def _run(self, request: Request) -> Outcome:
        scheduler = Scheduler(request.batch, self._surroundings)
        next_look = now_ms() + _LOOK_EVERY_MS
        deadline = now_ms() + request.batch.setup.limits.seconds * 1000
        while True:
            scheduler.step()
            if scheduler.outcome:
                return scheduler.outcome
            if scheduler.outbox:
                self._publish(scheduler.outbox, request.modules)
                scheduler.outbox.clear()
            now = now_ms()
            if now > deadline:
                return scheduler.time_out()
            # Polling costs more than a status does, so it is kept for when something else may need attention.
            if self._unsent or scheduler.pauses.timed or now > next_look:
                next_look = now + _LOOK_EVERY_MS
                ready = dict(self._poller.poll(sleep_towards(min(scheduler.pauses.wake_at or next_look, next_look))))
                if self._orders in ready:
                    self._welcome()
                if self._supervisor.fileno() in ready and (outcome := scheduler.lose(*astuple(self._bury()))):
                    return outcome
                if self._statuses not in ready:
                    continue
            try:
                frame = self._statuses.recv()
            except zmq.Again:
                continue
            self._deliver(scheduler, frame)

    def _deliver(self, scheduler: Scheduler, frame: bytes) -> None:
        scheduler.receive(_decode_status(frame))

    def _publish(self, outbox: Iterable[tuple[list[int], AnyOrder]], modules: list[str]) -> None:
        new = []
        for cores, order in outbox:
            frame, kind = _encode(order), kind_topic(cores[0])
            if len(cores) > 1 and not self._unsent and self._subscribers[kind] == set(cores):
                send(self._orders, kind + frame)
                continue
            for physical in cores:
                if physical not in self._subscribers[kind_topic(physical)]:
                    self._subscribers[kind_topic(physical)].add(physical)
                    self._unsent[physical] = []
                    new.append(physical)
                if physical in self._unsent:
                    self._unsent[physical].append(frame)
                else:
                    send(self._orders, own_topic(physical) + frame)
        if new:
            self._supervisor.send_bytes(_encode(Spawn(new, modules)))

    def _welcome(self) -> None:
        while has_message(self._orders):
            notice = self._orders.recv()
            physical = int.from_bytes(notice[-1:])
            if notice == _SUBSCRIBED + own_topic(physical):
                for frame in self._unsent.pop(physical, ()):
                    send(self._orders, own_topic(physical) + frame)

    def _bury(self) -> Death:
        death = msgspec.msgpack.decode(self._supervisor.recv_bytes(), type=Death)
        self._subscribers[kind_topic(death.physical)].discard(death.physical)
        return death
