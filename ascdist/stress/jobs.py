"""A share of the work, and what a worker keeps warm from one share to the next."""

import pickle
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from msgspec import structs

from ascdist.config.schema import Config
from ascdist.errors import InputError
from ascdist.host.program import HostProgram
from ascdist.runner import WarmEngines, execute, prepare
from ascdist.stress.tally import Run, Tally, tally_of, tally_of_refusal

if TYPE_CHECKING:
    from ascdist.stress.cargo import Mirror

_WARM_POINTS = 32


@dataclass(frozen=True)
class Job:
    point: int
    config: bytes
    """Pickled, with the user's Python functions by value."""
    seeds: range
    stop_at_first: bool = False
    check_fixes: bool = False
    """Only for a run that is made again because a finding is reported from it."""


class Bench(threading.local):
    """One worker's engines and prepared programs."""

    def __init__(self) -> None:
        self.running = False
        self.interrupted = False
        """Set from a signal handler. The run in hand is then dropped, since the signal may have caused its faults."""
        self.mirror: Mirror | None = None
        """Where the user's files lie, if this worker has its own copy."""
        self._engines = WarmEngines(fork=True)
        self._prepared: Callable[[bytes], tuple[Config, HostProgram]] = lru_cache(_WARM_POINTS)(self._prepare)

    def run(self, job: Job, into: Tally) -> None:
        for seed in job.seeds:
            if self.interrupted or (job.stop_at_first and into.failed_points):
                return
            tally = self._run_one(job, Run(job.point, seed))
            if not self.interrupted:
                into.absorb(tally)

    def close(self) -> None:
        self._engines.close()

    def _prepare(self, pickled: bytes) -> tuple[Config, HostProgram]:
        config = self.mirror.config_from(pickled) if self.mirror else pickle.loads(pickled)
        return config, prepare(config)

    def _run_one(self, job: Job, run: Run) -> Tally:
        try:
            self.running = True
            config, program = self._prepared(job.config)
            seeded, engine = structs.replace(config, seed=run.seed), self._engines.engine_for(config)
            return tally_of(run, execute(seeded, engine, program=program, check_fixes=job.check_fixes))
        except InputError as error:
            return tally_of_refusal(run, str(error))
        finally:
            self.running = False


BENCH = Bench()


def run_job(job: Job) -> Tally:
    """What an executor calls. An interrupt keeps the runs that had ended."""
    tally = Tally()
    try:
        BENCH.run(job, tally)
    except KeyboardInterrupt:
        BENCH.close()
    return BENCH.mirror.as_at_home(tally) if BENCH.mirror else tally
