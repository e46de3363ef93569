"""The scheduler module's process, listening on TCP. It runs on the launcher's machine."""

import os
import traceback
from dataclasses import dataclass
from multiprocessing.connection import Connection

import msgspec

from ascdist.engines.scheduler_process import SchedulerProcess
from ascdist.engines.wire import Endpoints, Socket, real_surroundings
from ascdist.hardware.flags import MODES
from ascdist.machine.arena import Arena
from ascdist.machine.messages import Status
from ascdist.machine.scheduler import Scheduler
from ascdist.remote.children import inherited
from ascdist.remote.sockets import ServerKeys, decoded, endpoint_of, listen

_STATUS = msgspec.msgpack.Decoder(Status)


@dataclass(frozen=True)
class _FreePorts(Endpoints):
    """Both endpoints are the address to listen on. The launcher is told the ports."""

    keys: ServerKeys
    launcher: Connection

    def bind(self, statuses: Socket, orders: Socket) -> None:
        listen(self.statuses, self.keys, statuses, orders)
        self.launcher.send_bytes(msgspec.msgpack.encode(Endpoints(endpoint_of(statuses), endpoint_of(orders))))


class _WaryScheduler(SchedulerProcess):
    def _deliver(self, scheduler: Scheduler, frame: bytes) -> None:
        status = decoded(_STATUS, frame)
        is_expected = status and scheduler.launch_on(status.physical) == status.launch
        if status and is_expected and all(mode in MODES for mode, _ in status.arrives):
            scheduler.receive(status)


def _main() -> None:
    launcher, (hosts,) = inherited()
    address, keys = msgspec.msgpack.decode(launcher.recv_bytes(), type=tuple[str, ServerKeys])
    # Each host clears its own cores' memory, so this arena is never used.
    surroundings = real_surroundings(Arena())
    _WaryScheduler(_FreePorts(address, address, keys, launcher), surroundings, Connection(hosts)).serve(launcher)


if __name__ == "__main__":
    try:
        _main()
    except (EOFError, ConnectionError):
        pass
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)
