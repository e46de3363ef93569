"""Hands out the jobs of a stress run, and gathers their tallies."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Executor, Future, wait
from contextlib import closing, contextmanager, nullcontext, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from typing import Any

from msgspec import structs

from ascdist.advice.subject import is_fixable
from ascdist.config.document import Document, Target
from ascdist.config.loading import open_document
from ascdist.config.schema import Config
from ascdist.errors import InputError
from ascdist.findings import Kind
from ascdist.hardware.chips import MOST_AI_CORES
from ascdist.hardware.pipes import Role
from ascdist.host.packing import pack
from ascdist.remote.dask import connected
from ascdist.runner import execute, prepare
from ascdist.stress.dask_pool import DaskPool
from ascdist.stress.grid import blaming, grid
from ascdist.stress.jobs import Job, run_job
from ascdist.stress.pool import LocalPool
from ascdist.stress.summary import StressResult, summarise
from ascdist.stress.tally import Run, Tally, tally_of_refusal

_JOB_MICROSECONDS = 200_000
"""Long enough to hide the cost of sending a job, short enough to share the work evenly."""
_MICROSECONDS_BETWEEN_JOBS = 20_000
"""With many workers jobs grow longer, so that this process and Dask's scheduler can keep up."""
_JOBS_A_WORKER = 2
_TICK_SECONDS = 0.1
_SECONDS_TO_RETURN = 1.0
_MOST_PROCESSES = 1024
_FAULTS_OF_A_PROGRAM = (Kind.KERNEL_ERROR, Kind.WRONG_RESULT)


@dataclass(frozen=True, kw_only=True)
class Plan:
    runs: int = 100
    """Seeds at each point, counted up from the config's `seed` or else from 0."""
    seconds: float | None = None
    """The time budget."""
    stop_at_first: bool = False
    workers: int | None = None
    """Default: one for each CPU, or for each thread of the Dask cluster."""

    def __post_init__(self) -> None:
        for name, value in (("runs", self.runs), ("seconds", self.seconds), ("workers", self.workers)):
            if value is not None and not value > 0:
                raise InputError(f"`{name}` must be above 0, but is {value}")


def run_stress(
    target: Target,
    *,
    runs: int = Plan.runs,
    seconds: float | None = None,
    stop_at_first: bool = False,
    workers: int | None = None,
    executor: Executor | None = None,
    **overrides: Any,
) -> StressResult:
    """Runs `runs` chaos seeds at every point of the config's `sweep`.

    Other keywords override its keys, as `dask=client` does to run on a cluster.
    """
    plan = Plan(runs=runs, seconds=seconds, stop_at_first=stop_at_first, workers=workers)
    return Campaign(open_document(target).overridden(overrides), plan).run(executor)


class Campaign:
    """Making one checks and builds every point, and raises `InputError`, before any process starts."""

    def __init__(self, document: Document, plan: Plan) -> None:
        self.plan = plan
        self.points = grid(document)
        for point in self.points:
            with blaming(point.settings):
                prepare(point.config)
        self.planned_runs = plan.runs * len(self.points)
        self.tally = Tally()
        self.stopped = self._lost = ""
        self._has_copies = False
        self._seeds_a_job = [1] * len(self.points)
        self._workers = min(plan.workers or self._default_workers(), self.planned_runs)

    def stop(self, why: str) -> None:
        """Ends the run soon, and keeps what it has. A signal handler or another thread may call this."""
        self.stopped = self.stopped or why

    def run(self, executor: Executor | None = None, on_tick: Callable[[], None] = lambda: None) -> StressResult:
        """Without an executor it uses `dask`, or else this machine. `on_tick` is called several times a second."""
        started = time.monotonic()
        jobs, reruns, pending = self._jobs(), self._jobs_for_fixes(), dict[Future[Tally], Job]()
        with nullcontext(executor) if executor else self._own_pool() as pool:
            while not self.stopped:
                most_pending = self._follow(pool) if isinstance(pool, DaskPool) else _JOBS_A_WORKER * self._workers
                # After the first error, jobs that are already out still end: they may hold a smaller point.
                has_error = self.plan.stop_at_first and bool(self.tally.failed_points)
                while not has_error and len(pending) < most_pending and (job := next(jobs, None)):
                    pending[_submitted(pool, job)] = job
                if not pending:
                    pending = {_submitted(pool, job): job for job in reruns}
                if not pending:
                    self.stop("an error was found" if has_error else "a worker was interrupted")
                self._gather(pool, pending, wait(pending, _TICK_SECONDS, FIRST_COMPLETED).done)
                on_tick()
                if self.plan.seconds and time.monotonic() - started > self.plan.seconds:
                    self.stop(f"the time budget of {self.plan.seconds:g} s was spent")
            if isinstance(pool, LocalPool):
                pool.interrupt()
                self._gather(pool, pending, wait(pending, _SECONDS_TO_RETURN).done)
            else:
                for future in pending:
                    future.cancel()
        seconds = time.monotonic() - started
        return summarise(self.tally, self.points, self.planned_runs, self.stopped, seconds, self._lost)

    @contextmanager
    def _own_pool(self) -> Iterator[Executor]:
        """With `hosts`, the workers are busy being one chip, so the runs are made from here."""
        configs = [point.config for point in self.points]
        dask = None if any(config.hosts for config in configs) else configs[0].dask
        cargo = None
        if dask or any(config.files for config in configs):
            from ascdist.stress.cargo import cargo_for

            cargo, self._has_copies = cargo_for(configs), True
        if dask and cargo:
            with connected(dask) as client, closing(DaskPool(client, cargo)) as remote:
                yield remote
        else:
            with closing(LocalPool(self._workers, cargo)) as local:
                yield local

    def _follow(self, pool: DaskPool) -> int:
        """Keeps up with the cluster's size, and gives the number of jobs to have out."""
        if why := pool.trouble:
            self._give_up(why)
        self._workers = min(self.plan.workers or pool.threads, self.planned_runs)
        return self.plan.workers or _JOBS_A_WORKER * self._workers

    def _give_up(self, why: str) -> None:
        self.stop(why)
        self._lost = self._lost or why

    def _jobs(self) -> Iterator[Job]:
        """Every point gets one seed, smallest first, before any gets more: that run alone finds most faults."""
        firsts = (point.config.seed or 0 for point in self.points)
        left = deque((number, range(first, first + self.plan.runs)) for number, first in enumerate(firsts))
        while left:
            number, seeds = left.popleft()
            share = min(self._seeds_a_job[number], max(self.planned_runs // (_JOBS_A_WORKER * self._workers), 1))
            if seeds[share:]:
                left.append((number, seeds[share:]))
            yield Job(number, _packed(self.points[number].config), seeds[:share], self.plan.stop_at_first)

    def _jobs_for_fixes(self) -> Iterator[Job]:
        """Once all else is done: the runs from which errors are reported, again, with their fixes checked."""
        for point, seed in sorted({seen.run for seen in self.tally.seen.values() if is_fixable(seen.finding)}):
            yield Job(point, _packed(self.points[point].config), range(seed, seed + 1), check_fixes=True)

    def _take_fixes(self, rerun: Tally) -> None:
        for identity, again in rerun.seen.items():
            if (seen := self.tally.seen.get(identity)) and seen.run == again.run and again.finding.fix_checked:
                finding = again.finding
                fixed = structs.replace(
                    seen.finding, fix=finding.fix, edits=finding.edits, fix_checked=True, notes=finding.notes
                )
                self.tally.seen[identity] = seen._replace(finding=fixed)

    def _gather(self, pool: Executor, pending: dict[Future[Tally], Job], done: set[Future[Tally]]) -> None:
        for future in done:
            job = pending.pop(future)
            try:
                tally = future.result()
            except BrokenExecutor:
                self.stop(why := "a worker process died")
                tally = tally_of_refusal(Run(job.point, job.seeds[0]), f"{why}, as when a kernel crashes inline")
            except Exception as error:
                if not isinstance(pool, DaskPool) or not (why := pool.cause_of(error)):
                    raise
                self._give_up(why)
                continue
            if job.check_fixes:
                self._take_fixes(tally)
                continue
            if why := self._fault_of_the_copy(job.point, tally):
                self._give_up(why)
                continue
            self.tally.absorb(tally)
            if spent := tally.totals["microseconds"]:
                length = max(_JOB_MICROSECONDS, _MICROSECONDS_BETWEEN_JOBS * self._workers)
                self._seeds_a_job[job.point] = max(length * tally.runs // spent, 1)

    def _fault_of_the_copy(self, point: int, tally: Tally) -> str:
        """A program that fails in a worker's copy of the files may only miss one, so it is tried where it lives."""
        config = self.points[point].config
        if not (self._has_copies and config.program):
            return ""
        for identity, seen in tally.seen.items():
            if seen.finding.kind in _FAULTS_OF_A_PROGRAM and identity not in self.tally.seen:
                with open(os.devnull, "w") as nowhere, redirect_stdout(nowhere), redirect_stderr(nowhere):
                    here = execute(structs.replace(config, seed=seen.run.seed), check_fixes=False)
                if all(finding.kind not in _FAULTS_OF_A_PROGRAM for finding in here.findings) and not here.errors:
                    return f"only on a worker, {seen.finding.message}; list under `files` what the program opens"
        return ""

    def _default_workers(self) -> int:
        processes = max(_processes(point.config) for point in self.points)
        return max(min(len(os.sched_getaffinity(0)), _MOST_PROCESSES // processes), 1)


def _packed(config: Config) -> bytes:
    """A worker may have another working folder, and a `Client` cannot be sent to it."""
    places = {key: os.path.abspath(p) if p.rpartition(":")[2].isdigit() else p for key, p in config.places.items()}
    dask = config.dask if isinstance(config.dask, str | None) else config.dask.scheduler.address
    return pack(structs.replace(config, places=places, dask=dask), "config")


def _submitted(pool: Executor, job: Job) -> Future[Tally]:
    try:
        return pool.submit(run_job, job)
    except (BrokenExecutor, CancelledError) as error:
        failed = Future[Tally]()
        failed.set_exception(error)
        return failed


def _processes(config: Config) -> int:
    """At most this many serve one worker."""
    if config.engine == "inline":
        return 1
    blocks = sum(launch.blocks for launches in config.streams.values() for launch in launches) or MOST_AI_CORES
    return len(Role) * min(blocks, config.ai_cores or MOST_AI_CORES) + 1
