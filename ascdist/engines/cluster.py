"""The process engine, as the host sees it. Its processes stay warm from one run to the next."""

import os
import resource
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe

import msgspec

from ascdist.engines.wire import Request
from ascdist.errors import InputError
from ascdist.findings import Reason
from ascdist.machine.arena import Arena
from ascdist.machine.messages import Batch, Outcome

_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_KERNEL_MODULES = ("ascdist.asc", "ascdist.c_api", "ascdist.host.", "cloudpickle", "ml_dtypes")
_LONGEST_TEMPORARY_PATH = 80
"""A socket's path holds 107 bytes."""
_DESCRIPTORS_A_GROUP, _SPARE_DESCRIPTORS = 6, 32


class Cluster:
    def __init__(self, fork: bool = False) -> None:
        self.arena = Arena()
        self._tree: _ProcessTree | None = _ProcessTree(self.arena, fork and len(os.listdir("/proc/self/task")) == 1)

    def execute(self, batch: Batch) -> Outcome:
        check_descriptors(batch.setup.ai_cores)
        tree = self._tree = self._tree or _ProcessTree(self.arena, fork=False)
        outcome = Outcome([], [], finished=False, lost=Reason("the scheduler's process died"))
        try:
            with suppress(EOFError, ConnectionError):
                tree.scheduler.send_bytes(msgspec.msgpack.encode(Request(batch, kernel_modules())))
                outcome = msgspec.msgpack.decode(tree.scheduler.recv_bytes(), type=Outcome)
        finally:
            # After a loss or an interrupt the other cores are in mid-block; the next run starts afresh.
            if outcome.lost:
                self._end_processes()
        return outcome

    def count_processes(self, cores: int) -> int:
        return cores + 1

    def close(self) -> None:
        self._end_processes()
        self.arena.close()

    def _end_processes(self) -> None:
        tree, self._tree = self._tree, None
        if tree:
            tree.end()


class _ProcessTree:
    def __init__(self, arena: Arena, fork: bool) -> None:
        is_short = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMPORARY_PATH
        self._folder = tempfile.mkdtemp(prefix="ascdist-", dir=None if is_short else "/tmp")
        self._lifeline, far_lifeline = socket.socketpair()
        self.scheduler, far_scheduler = Pipe()
        self._process: subprocess.Popen[bytes] | None = None
        with far_lifeline, far_scheduler:
            if fork:
                self._pid = self._fork(arena, far_lifeline, far_scheduler)
                return
            descriptors = (arena.fd, far_lifeline.fileno(), far_scheduler.fileno())
            numbers = map(str, (arena.fd, arena.base, *descriptors[1:]))
            self._process = start_module("ascdist.engines.supervisor", [self._folder, *numbers], descriptors)

    def end(self) -> None:
        # Closing alone would not be heard while a fork of this process still had the descriptor.
        with self._lifeline, self.scheduler, suppress(OSError):
            self._lifeline.shutdown(socket.SHUT_RDWR)
        if self._process:
            self._process.wait()
        else:
            with suppress(ChildProcessError):
                os.waitpid(self._pid, 0)
        shutil.rmtree(self._folder, ignore_errors=True)

    def _fork(self, arena: Arena, lifeline: socket.socket, host: Connection) -> int:
        from ascdist.engines.supervisor import Supervisor

        sys.stdout.flush()
        if not (pid := os.fork()):
            os.setsid()
            self._lifeline.close()
            self.scheduler.close()
            Supervisor(arena, self._folder, Connection(lifeline.detach()), host).run()
        return pid


def start_module(module: str, arguments: list[str], descriptors: tuple[int, ...]) -> subprocess.Popen[bytes]:
    """Runs one of our modules in a new interpreter, out of reach of Ctrl-C."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        pass_fds=descriptors,
        stdin=subprocess.DEVNULL,
        start_new_session=True,
        env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
    )


def kernel_modules() -> list[str]:
    return [name for name in sys.modules.copy() if name.startswith(_KERNEL_MODULES)]


def check_descriptors(ai_cores: int) -> None:
    needed = _DESCRIPTORS_A_GROUP * ai_cores + _SPARE_DESCRIPTORS
    if (allowed := resource.getrlimit(resource.RLIMIT_NOFILE)[1]) < needed:
        raise InputError(f"{ai_cores} AI Cores need {needed} open files, and `ulimit -Hn` allows {allowed}")
