"""A real `dask scheduler` and `dask worker` processes on 127.0.0.1, with no dashboard."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
from distributed import Client

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class DaskCluster:
    """With `hidden`, workers see that folder as empty wherever this machine lets a user make a mount namespace."""

    def __init__(self, folder, names=("a", "b"), hidden=None):
        self.folder, self.processes, self._prefix = Path(folder), {}, []
        if hidden:
            prefix = ["unshare", "-Urm", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', str(hidden)]
            with suppress(OSError, subprocess.CalledProcessError):
                subprocess.run([*prefix, "true"], check=True, capture_output=True)
                self._prefix = prefix
        self._file = self.folder / "scheduler.json"
        self._start("scheduler", [], "scheduler", "--port", "0")
        try:
            for name in names:
                self.add(name)
            self.client = Client(scheduler_file=self._file, set_as_default=False)
            self.client.wait_for_workers(len(names), timeout=120)
        except BaseException:
            self._end_all()
            raise
        self.address = json.loads(self._file.read_text())["address"]

    def add(self, name):
        self._start(name, self._prefix, "worker", "--name", name, "--nthreads", "1", "--no-nanny")

    def family(self, name):
        return psutil.Process(self.processes[name].pid).children(recursive=True)

    def kill(self, name):
        process = self.processes.pop(name)
        process.send_signal(signal.SIGKILL)
        process.wait()

    def close(self):
        self.client.close()
        self._end_all()

    def _end_all(self):
        for name in list(self.processes):
            self.kill(name)

    def _start(self, name, prefix, *arguments):
        with (self.folder / f"{name}.log").open("a") as log:
            self.processes[name] = subprocess.Popen(
                [*prefix, sys.executable, "-m", "dask", *arguments, *LOOPBACK, "--scheduler-file", self._file],
                cwd=self.folder,
                stdout=log,
                stderr=log,
                env=os.environ | {"TMPDIR": str(self.folder)},
            )
