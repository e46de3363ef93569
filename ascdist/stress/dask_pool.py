"""The executor for a Dask cluster. Dask queues the jobs, and runs again those that a lost worker had."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Executor, Future
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ascdist.remote.dask import allowing_large_tasks, on_same_release, release, require_installed, workers_of

if TYPE_CHECKING:
    from ascdist.stress.cargo import Cargo

PATIENCE_SECONDS = 60.0
"""How long a cluster may go without a worker, or without an answer."""
_ASK_EVERY_SECONDS = 1.0
_BYTES_IN_EACH_JOB = 1 << 17
"""More is sent once. Jobs then start where it lies, and reach other workers only as these steal them."""


class DaskPool(Executor):
    def __init__(self, client: Any, cargo: "Cargo") -> None:
        require_installed(client, workers_of(client))
        self.threads = max(sum(client.nthreads().values()), 1)
        """Of all workers, as last counted: workers may come and go."""
        self._client, self._executor, self._release = client, client.get_executor(pure=False), release()
        self._cargo: Any = cargo
        if sum(map(len, cargo.files.values())) > _BYTES_IN_EACH_JOB:
            # The result of a task, unlike scattered data, can be made again if the workers that hold it are lost.
            with allowing_large_tasks():
                self._cargo = client.submit(on_same_release, self._release, _same, cargo, pure=False)
        self._served_at, self._closed = time.monotonic(), threading.Event()
        threading.Thread(target=self._count_threads, daemon=True).start()

    @property
    def trouble(self) -> str:
        if time.monotonic() - self._served_at < PATIENCE_SECONDS:
            return ""
        return f"the Dask cluster had no worker, or was out of reach, for {PATIENCE_SECONDS:g} s"

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **_: Any) -> Future[Any]:
        from ascdist.stress.dask_bench import run_on_bench

        try:
            with allowing_large_tasks():
                future: Future[Any] = self._executor.submit(
                    on_same_release, self._release, run_on_bench, self._cargo, function, *arguments
                )
        except Exception as error:
            raise CancelledError from error  # As Dask ends the jobs that are out when it loses its scheduler.
        return future

    @staticmethod
    def cause_of(error: BaseException) -> str:
        """In the report's words, why Dask gave a job up. Empty for any other error."""
        from distributed import KilledWorker

        if isinstance(error, KilledWorker):
            return "one job ended each Dask worker that took it"
        return "the Dask scheduler was lost" if isinstance(error, CancelledError) else ""

    def close(self) -> None:
        self._closed.set()
        self._cargo = None

    def _count_threads(self) -> None:
        """In a thread, since a scheduler behind a partition does not answer at all."""
        while not self._closed.wait(_ASK_EVERY_SECONDS):
            with suppress(Exception):
                if threads := sum(self._client.nthreads().values()):
                    self.threads, self._served_at = threads, time.monotonic()


def _same(cargo: "Cargo") -> "Cargo":
    return cargo
