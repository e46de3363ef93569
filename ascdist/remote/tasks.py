"""The Dask tasks that make a worker a host. They return at once, and so hold none of its threads during a run."""

import os
import shutil
import tempfile
import threading
from pathlib import Path

import msgspec

from ascdist.machine.arena import ARENA_BYTES, GM_START
from ascdist.remote.children import Child
from ascdist.remote.sockets import KeyedEndpoints


class Invitation(msgspec.Struct, frozen=True):
    session: str
    host: int
    launcher: str
    """The endpoint that serves GM and hears from hosts."""
    scheduler: KeyedEndpoints


_guests: dict[tuple[str, int], tuple[int, str]] = {}
"""The arena and the folder of each supervisor that this worker has started."""
_lock = threading.Lock()


def start_host(invitation: Invitation) -> None:
    """The supervisor ends with this worker, or with its connection to the launcher."""
    key, arena, folder = (invitation.session, invitation.host), os.memfd_create("ascdist"), tempfile.mkdtemp("-ascdist")
    os.ftruncate(arena, ARENA_BYTES)
    supervisor = Child("ascdist.remote.supervisor", arena)
    _guests[key] = arena, folder

    def see_off() -> None:
        with supervisor.pipe:
            supervisor.pipe.send_bytes(msgspec.msgpack.encode((invitation, folder)))
            supervisor.wait()
        with _lock:
            del _guests[key]
            os.close(arena)
            shutil.rmtree(folder, ignore_errors=True)

    threading.Thread(target=see_off, daemon=True).start()


def load_host(session: str, host: int, image: bytes, files: dict[str, bytes]) -> None:
    with _lock:
        if (session, host) not in _guests:
            raise ConnectionError("its processes have ended")
        arena, folder = _guests[session, host]
        for name, content in files.items():
            if not (path := Path(folder, name)).exists():  # Dask may run a task twice, and a core may have it mapped.
                path.parent.mkdir(exist_ok=True)
                path.write_bytes(content)
        with open(arena, "r+b", closefd=False) as memory:
            memory.seek(GM_START)
            memory.write(image)
