"""The executor for one machine: a process for each CPU, none of which outlives the caller."""

import multiprocessing
import multiprocessing.util
import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import suppress
from types import FrameType
from typing import TYPE_CHECKING, Any

from setproctitle import setproctitle

from ascdist.engines.orphans import die_with_parent
from ascdist.stress.jobs import BENCH

if TYPE_CHECKING:
    from ascdist.stress.cargo import Cargo

_SECONDS_TO_LEAVE = 3.0


class LocalPool(ProcessPoolExecutor):
    def __init__(self, workers: int, cargo: "Cargo | None" = None) -> None:
        """With `cargo`, each worker runs in its own copy of those files."""
        self._folder = tempfile.mkdtemp("-ascdist") if cargo else ""
        # A fork starts with every import done, but is unsafe beside other threads.
        context = multiprocessing.get_context("fork" if threading.active_count() == 1 else "spawn")
        super().__init__(workers, context, _start_worker, (os.getpid(), cargo, self._folder))

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        # Workers start in here and inherit the mask, so that Ctrl-C waits until their handler is in place.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            return super().submit(function, *args, **kwargs)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def interrupt(self) -> None:
        """Makes every job, begun or not, return what it has."""
        self._signal(self._pids(), signal.SIGINT)

    def close(self) -> None:
        """A worker that is deaf to the interrupt, as in a C++ loop, is killed."""
        self.interrupt()
        last_resort = threading.Timer(_SECONDS_TO_LEAVE, self._signal, (self._pids(), signal.SIGKILL))
        last_resort.start()
        try:
            self.shutdown()
        finally:
            last_resort.cancel()
            last_resort.join()
            if self._folder:
                shutil.rmtree(self._folder, ignore_errors=True)

    def _pids(self) -> list[int]:
        return [pid for pid, process in (self._processes or {}).items() if process.is_alive()]

    @staticmethod
    def _signal(pids: list[int], number: int) -> None:
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, number)


def become_worker(cargo: "Cargo | None", folder: str) -> None:
    setproctitle("ascdist stress worker")
    # What a kernel prints is worth reading once, under `launch`, and not once a seed.
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)
    if cargo:
        from ascdist.stress.cargo import Mirror

        BENCH.mirror = Mirror(cargo, folder)


def _start_worker(parent: int, cargo: "Cargo | None", folder: str) -> None:
    die_with_parent()
    if os.getppid() != parent:
        os._exit(1)
    become_worker(cargo, folder)
    multiprocessing.util.Finalize(None, BENCH.close, exitpriority=0)
    signal.signal(signal.SIGINT, _interrupt)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})


def _interrupt(_signal: int, _frame: FrameType | None) -> None:
    """Raises only inside a run; anywhere else it would tear the executor's own messages."""
    is_first, BENCH.interrupted = not BENCH.interrupted, True
    if is_first and BENCH.running:
        raise KeyboardInterrupt
