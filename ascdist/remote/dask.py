"""Reaching a Dask cluster. Nothing else imports `distributed` before this has found it."""

import logging
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from importlib.metadata import version
from typing import Any, TypeVar

from ascdist.errors import InputError

T = TypeVar("T")

_SECONDS_TO_CONNECT, _SECONDS_TO_ANSWER, _SECONDS_TO_CLOSE = 10, 5, 2
_PACKAGE = "ascdist"


@contextmanager
def connected(dask: Any) -> Iterator[Any]:
    """The `Client` for a config's `dask`. One that the caller made stays open."""
    if not isinstance(dask, str):
        if dask.status != "running":
            raise InputError(f"dask: the client is {dask.status}")
        yield dask
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("`dask` and `hosts` need Dask: pip install 'ascdist[dask]'") from None
    try:
        client: Any = Client(dask, timeout=_SECONDS_TO_CONNECT, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {dask}: {error}") from None
    try:
        yield client
    finally:
        # If the scheduler is out of reach, the report says so, and Dask's tracebacks would bury it.
        log = logging.getLogger("distributed.client")
        was_disabled, log.disabled = log.disabled, True
        with suppress(OSError):
            client.close(timeout=_SECONDS_TO_CLOSE)
        log.disabled = was_disabled


def workers_of(client: Any) -> dict[str, Any]:
    """The name of each worker, by its address."""
    try:
        identity = client.sync(client.scheduler.identity, n_workers=-1, callback_timeout=_SECONDS_TO_CONNECT)
    except OSError as error:
        raise InputError(f"the Dask scheduler does not answer: {error}") from None
    return {address: worker["name"] for address, worker in identity["workers"].items()}


def require_installed(client: Any, workers: dict[str, Any]) -> None:
    """Dask itself cannot read a task whose module it lacks, and says so less plainly."""
    with suppress(TimeoutError):  # A machine that is out of reach is the run's to report.
        try:
            client.run_on_scheduler(version, _PACKAGE, callback_timeout=_SECONDS_TO_ANSWER)
        except ImportError:
            raise InputError(f"{_PACKAGE} is not installed where the Dask scheduler runs") from None
        options = {"workers": list(workers), "on_error": "return", "callback_timeout": _SECONDS_TO_ANSWER}
        for address, answer in client.run(version, _PACKAGE, **options).items():
            if isinstance(answer, ImportError):
                raise InputError(f"{_PACKAGE} is not installed on the Dask worker `{workers[address]}`")


def allowing_large_tasks() -> AbstractContextManager[object]:
    """Dask advises scattering large arguments, but scattered data is lost with its worker."""
    return warnings.catch_warnings(action="ignore", category=UserWarning)


def release() -> str:
    """Kernels travel as bytecode, which only the same Python can run."""
    return f"ascdist {version(_PACKAGE)} on Python {sys.version_info.major}.{sys.version_info.minor}"


def on_same_release(wanted: str, task: Callable[..., T], *arguments: Any) -> T:
    """Submit this in place of the task."""
    if release() != wanted:
        raise InputError(f"a Dask worker has {release()}, but this machine has {wanted}")
    return task(*arguments)
