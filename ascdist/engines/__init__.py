"""What drives the machine: processes over ZeroMQ, or greenlets in this process."""

from typing import Protocol

from ascdist.machine.arena import Arena
from ascdist.machine.messages import Batch, Outcome


class Engine(Protocol):
    arena: Arena

    def execute(self, batch: Batch) -> Outcome:
        """Runs launches until they have all ended, or nothing can move."""

    def count_processes(self, cores: int) -> int:
        """How many processes serve a run that uses this many physical cores."""

    def close(self) -> None: ...
