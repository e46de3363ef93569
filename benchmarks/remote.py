"""What Dask and TCP cost, on two workers of this machine. It prints the tables of docs/several-machines.md."""

import os
import tempfile
import time
from contextlib import closing

import psutil

import ascdist
from ascdist.config.loading import load_config
from ascdist.runner import execute, prepare, start_engine
from benchmarks import workloads
from benchmarks.measuring import alternating, row, table

_STRESS_RUNS = 400
_EMPTY_JOBS = 400


def run(runs):
    from tests.remote.cluster import DaskCluster

    print(f"\nLoad average at the start: {os.getloadavg()[0]:.1f} on {os.cpu_count()} CPUs")
    with (
        tempfile.TemporaryDirectory() as one,
        tempfile.TemporaryDirectory() as two,
        closing(DaskCluster(one, names=("a",))) as single,
        closing(DaskCluster(two)) as pair,
    ):
        _stress(runs, single, pair)
        _hosts(runs, pair)
    print(f"\nLoad average at the end: {os.getloadavg()[0]:.1f}")


def _timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _cpu_seconds(process):
    return sum(process.cpu_times()[:2])


def _stress(runs, single, pair):
    config = workloads.ring(2, 8) | {"engine": "inline"}

    def stress(count, **where):
        return _timed(lambda: ascdist.run_stress(config, runs=count, **where).check())

    def warm(cluster, count):
        stress(8, dask=cluster.client)
        return stress(count, dask=cluster.client)

    cold = stress(1, dask=single.client)
    # A pool of this process would be spawned beside Dask's threads, so its start is timed apart and taken off.
    local, one, two = alternating(
        runs,
        lambda: stress(_STRESS_RUNS + 1, workers=1) - stress(1, workers=1),
        lambda: warm(single, _STRESS_RUNS),
        lambda: warm(pair, _STRESS_RUNS),
    )
    table(f"Stress, {_STRESS_RUNS} runs", "Seconds", "Each run")
    for name, seconds in (("Here, `-j 1`", local), ("One Dask worker", one), ("Two Dask workers", two)):
        row(name, f"{seconds:.2f}", f"{seconds / _STRESS_RUNS * 1000:.1f} ms")
    print(f"\nSpeed-up from one worker to two: {one / two:.2f}. A first run on a cold worker: {cold:.2f} s.")
    scheduler, here = psutil.Process(pair.processes["scheduler"].pid), psutil.Process()
    before = [_cpu_seconds(process) for process in (scheduler, here)]
    sweep = {"limits.output": list(range(_EMPTY_JOBS))}  # A point for each job.
    ascdist.run_stress(workloads.feature("own_tile", 1), engine="inline", sweep=sweep, runs=1, dask=pair.client)
    spent = [(_cpu_seconds(p) - was) / _EMPTY_JOBS * 1000 for p, was in zip((scheduler, here), before, strict=True)]
    print("Processor time for each job: {:.1f} ms in Dask's scheduler, {:.1f} ms in the command.".format(*spent))


def _hosts(runs, cluster):
    spread = {"dask": cluster.client, "hosts": {"workers": ["a", "b"], "interface": "lo"}}
    small = workloads.feature("own_tile", 1)
    work = {
        "One launch of one tile": small,
        "8 AIVs, 500 barriers": workloads.barrier_loop(8, 500),
        "One AIV, 3,000 copies from and to GM": workloads.vector_pipeline(1000),
    }
    with (
        closing(start_engine(load_config(small))) as local,
        closing(start_engine(load_config(small, spread))) as remote,
    ):

        def on(engine, workload):
            config = load_config(workload)
            program = prepare(config)
            return lambda: _timed(lambda: execute(config, engine, program=program).check())

        table("One run", "One machine", "Two hosts")
        row("The first, with start-up", *(f"{on(engine, small)():.2f} s" for engine in (local, remote)))
        for name, workload in work.items():
            medians = alternating(runs, on(local, workload), on(remote, workload))
            row(name, *(f"{seconds * 1000:,.0f} ms" for seconds in medians))
        scheduler = next(p for p in psutil.Process().children() if "ascdist scheduler" in " ".join(p.cmdline()))
        before = _cpu_seconds(scheduler)
        on(remote, workloads.barrier_loop(8, 2000))()
        print(f"\nProcessor time for each arrive: {(_cpu_seconds(scheduler) - before) / 16_000 * 1e6:.0f} us")
        copies = workloads.vector_pipeline(5000)
        spent = []
        for engine in (local, remote):
            before = _cpu_seconds(psutil.Process())
            on(engine, copies)()
            spent.append(_cpu_seconds(psutil.Process()) - before)
        print(f"Processor time to serve each access to GM: {(spent[1] - spent[0]) / 15_000 * 1e6:.0f} us")
