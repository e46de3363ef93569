"""The whole chip in this process, on greenlets and in virtual time. A run repeats exactly."""

import heapq
import time
from itertools import count

import numpy as np

from ascdist.chaos import timing_for
from ascdist.engines.guards import guarded
from ascdist.machine.arena import Arena
from ascdist.machine.messages import Batch, Outcome
from ascdist.machine.scheduler import Scheduler
from ascdist.machine.worker import Surroundings, Worker


class InlineEngine:
    def __init__(self) -> None:
        self.arena = Arena()
        self._now = 0.0
        self._stamps = count(1)

    def execute(self, batch: Batch) -> Outcome:
        self._now = 0.0
        surroundings = Surroundings(self.arena, timing_for, lambda: self._now, self._stamps.__next__)
        workers: dict[int, Worker] = {}
        try:
            with guarded(keep_output=False), np.errstate(all="ignore"):
                return self._drive(batch, surroundings, workers)
        finally:
            for worker in workers.values():
                if worker.core:
                    worker.core.finish()

    def count_processes(self, cores: int) -> int:
        return 1

    def close(self) -> None:
        self.arena.close()

    def _drive(self, batch: Batch, surroundings: Surroundings, workers: dict[int, Worker]) -> Outcome:
        scheduler = Scheduler(batch, surroundings)
        deadline = time.thread_time() + batch.setup.limits.seconds
        runnable: dict[int, Worker] = {}
        alarms: list[tuple[float, int]] = []
        while True:
            scheduler.step()
            if scheduler.outcome:
                return scheduler.outcome
            for cores, order in scheduler.outbox:
                for physical in cores:
                    if physical not in workers:
                        workers[physical] = Worker(physical, surroundings)
                    runnable[physical] = workers[physical]
                    workers[physical].receive(order)
            scheduler.outbox.clear()
            if not runnable:
                self._now = min(timed[0][0] for timed in (alarms, scheduler.pauses.timed) if timed)
                while alarms and alarms[0][0] <= self._now:
                    physical = heapq.heappop(alarms)[1]
                    runnable[physical] = workers[physical]
            turn, runnable = runnable, {}
            for physical, worker in turn.items():
                if status := worker.step():
                    scheduler.receive(status)
                if worker.is_dead and (outcome := scheduler.lose(physical, "was killed")):
                    return outcome
                if worker.can_move:
                    runnable[physical] = worker
                    if time.thread_time() > deadline:
                        return scheduler.time_out()
                elif worker.wake_at is not None:
                    heapq.heappush(alarms, (worker.wake_at, physical))
