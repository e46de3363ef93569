"""The process of one physical core: a loop between its sockets and its worker."""

import os
import signal
from typing import NoReturn

import msgspec
import numpy as np
import zmq
from setproctitle import setproctitle

from ascdist.engines.guards import guarded
from ascdist.engines.wire import (
    TOPIC_BYTES,
    Endpoints,
    has_message,
    kind_topic,
    open_socket,
    own_topic,
    send,
    sleep_towards,
)
from ascdist.hardware.pipes import core_name
from ascdist.machine.messages import AnyOrder, Start
from ascdist.machine.worker import Surroundings, Worker

_decode = msgspec.msgpack.Decoder(AnyOrder).decode
_encode = msgspec.msgpack.Encoder().encode


def serve_core(physical: int, endpoints: Endpoints, surroundings: Surroundings) -> NoReturn:
    context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
    statuses, orders = open_socket(context, zmq.PUSH), open_socket(context, zmq.SUB)
    endpoints.connect(statuses, orders)
    # The scheduler takes the second subscription to mean that the core is ready.
    orders.subscribe(kind_topic(physical))
    orders.subscribe(own_topic(physical))
    worker = Worker(physical, surroundings)
    with guarded(keep_output=True), np.errstate(all="ignore"):
        while True:
            if worker.can_move:
                has_order = has_message(orders)
            elif (wake_at := worker.wake_at) is not None:
                has_order = bool(orders.poll(sleep_towards(wake_at)))
            else:
                has_order = True
            if has_order:
                order = _decode(orders.recv()[TOPIC_BYTES:])
                if type(order) is Start:
                    setproctitle(f"ascdist {core_name(order.block, order.role)}")
                worker.receive(order)
            status = worker.step()
            if worker.is_dead:
                os.kill(os.getpid(), signal.SIGKILL)
            # That it is blocked is no news if its next order has already come.
            if status and (status.arrives or status.record or status.killed_by or not has_message(orders)):
                send(statuses, _encode(status))
