"""The thread-free parent of a cluster: it forks the scheduler and the cores, reports deaths, and cleans up.

It leads its own session, so Ctrl-C reaches only the launcher. However the launcher ends, its lifeline closes.
"""

import gc
import os
import resource
import shutil
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from multiprocessing.connection import Connection, Pipe, wait
from typing import NoReturn

import msgspec
import psutil
from setproctitle import setproctitle

from ascdist.engines.core_process import serve_core
from ascdist.engines.orphans import die_with_parent
from ascdist.engines.scheduler_process import SchedulerProcess
from ascdist.engines.wire import Death, Endpoints, Spawn, real_surroundings
from ascdist.machine.arena import Arena

CORE_MEMORY_BYTES = 4 << 30
"""What one core's kernel may allocate on the host."""
_DESCRIPTORS = 1024


class Supervisor:
    def __init__(self, arena: Arena, folder: str, lifeline: Connection, host: Connection) -> None:
        self._folder, self._lifeline, self._host = folder, lifeline, host
        self._endpoints, self._surroundings = Endpoints.in_folder(folder), real_surroundings(arena)
        self._cores: dict[int, int] = {}

    def run(self) -> NoReturn:
        try:
            self._supervise()
        except (EOFError, ConnectionError):
            pass
        except Exception:
            traceback.print_exc()
        finally:
            children = psutil.Process().children(recursive=True)
            for child in children:
                with suppress(psutil.NoSuchProcess):
                    child.kill()
            shutil.rmtree(self._folder, ignore_errors=True)
            with suppress(ChildProcessError):
                while True:
                    os.wait()
            os._exit(0)

    def _supervise(self) -> None:
        setproctitle("ascdist supervisor")
        _raise_limit(resource.RLIMIT_NOFILE, _DESCRIPTORS)
        woken, waker = os.pipe2(os.O_NONBLOCK)
        signal.set_wakeup_fd(waker)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        gc.freeze()  # A collection would write to every page, and so copy it into each core.
        scheduler, schedulers_end = Pipe()
        self._fork(partial(self._serve_scheduler, schedulers_end))
        schedulers_end.close()
        self._host.close()
        while True:
            ready = wait([self._lifeline, scheduler, woken])
            if self._lifeline in ready:
                return
            if scheduler in ready:
                self._spawn(msgspec.msgpack.decode(scheduler.recv_bytes(), type=Spawn))
            if woken in ready:
                os.read(woken, 4096)
                while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                    if ended[0] not in self._cores:
                        return
                    scheduler.send_bytes(msgspec.msgpack.encode(Death(self._cores.pop(ended[0]), _cause(ended[1]))))

    def _spawn(self, spawn: Spawn) -> None:
        for module in spawn.modules:
            import_module(module)
        gc.freeze()
        allowance = psutil.Process().memory_info().data + CORE_MEMORY_BYTES
        for physical in spawn.cores:
            self._cores[self._fork(partial(self._serve_core, physical, allowance))] = physical

    def _serve_scheduler(self, supervisor: Connection) -> None:
        SchedulerProcess(self._endpoints, self._surroundings, supervisor).serve(self._host)

    def _serve_core(self, physical: int, allowance: int) -> None:
        with suppress(ValueError):  # The user's own limit is lower.
            resource.setrlimit(resource.RLIMIT_DATA, (allowance, allowance))
        serve_core(physical, self._endpoints, self._surroundings)

    def _fork(self, serve: Callable[[], None]) -> int:
        if pid := os.fork():
            return pid
        try:
            die_with_parent()
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            serve()
        except (EOFError, ConnectionError):
            pass
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)


def _raise_limit(which: int, wanted: int) -> None:
    soft, hard = resource.getrlimit(which)
    resource.setrlimit(which, (max(soft, min(wanted, hard)), hard))


def _cause(status: int) -> str:
    code = os.waitstatus_to_exitcode(status)
    return f"was ended by {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"


if __name__ == "__main__":
    fd, base, lifeline, host = map(int, sys.argv[2:])
    Supervisor(Arena(fd, base), sys.argv[1], Connection(lifeline), Connection(host)).run()
