"""Runs a stress job for a Dask worker, in a child process that stays warm.

A worker's threads cannot do it themselves: a run needs the main thread, the working folder and the import state,
and a kernel that crashes must not take the worker with it.
"""

import shutil
import tempfile
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from typing import Any

from ascdist.remote.children import Child, inherited
from ascdist.stress.cargo import Cargo
from ascdist.stress.jobs import BENCH
from ascdist.stress.pool import become_worker

_IDLE_SECONDS = 10.0
_LOOK_SECONDS = 0.5


class _Process:
    def __init__(self, key: str) -> None:
        self.key, self.folder = key, tempfile.mkdtemp("-ascdist")
        self.child = Child(__name__)
        self.farewell: threading.Timer | None = None

    def end(self) -> None:
        self.child.end()
        shutil.rmtree(self.folder, ignore_errors=True)


_idle: list[_Process] = []
_lock = threading.Lock()


def run_on_bench(cargo: Cargo, function: Callable[..., Any], *arguments: Any) -> Any:
    process = _claim(lambda idle: idle.key == cargo.key)
    is_new, process = process is None, process or _Process(cargo.key)
    pipe = process.child.pipe
    try:
        if is_new:
            pipe.send((cargo, process.folder))
        pipe.send((function, arguments))
        while not pipe.poll(_LOOK_SECONDS):
            if _is_cancelled():
                process.end()
                return None
        value, error = pipe.recv()
    except (EOFError, ConnectionError):
        process.end()
        raise BrokenExecutor from None
    if error:
        process.end()
        raise error
    process.farewell = threading.Timer(_IDLE_SECONDS, _dismiss, (process,))
    process.farewell.daemon = True
    process.farewell.start()
    with _lock:
        _idle.append(process)
    return value


def _claim(wanted: Callable[[_Process], bool]) -> _Process | None:
    with _lock:
        if process := next(filter(wanted, _idle), None):
            _idle.remove(process)
            if process.farewell:
                process.farewell.cancel()
        return process


def _dismiss(process: _Process) -> None:
    if _claim(lambda idle: idle is process):
        process.end()


def _is_cancelled() -> bool:
    """Dask cannot stop a thread, and only marks its task."""
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks.get(worker.get_current_task())
    return task is None or task.state == "cancelled"


def _serve() -> None:
    pipe, _ = inherited()
    cargo, folder = pipe.recv()
    try:
        while True:
            function, arguments = pipe.recv()
            try:
                if cargo:
                    become_worker(cargo, folder)
                    cargo = None
                pipe.send((function(*arguments), None))
            except Exception as error:
                error.add_note(traceback.format_exc())
                pipe.send((None, error))
    finally:
        BENCH.close()
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):
        _serve()
