"""What must stay flat over a long run."""

from contextlib import closing

import psutil

from ascdist.config.loading import load_config
from ascdist.runner import execute, prepare, start_engine
from benchmarks import workloads
from benchmarks.measuring import launch, row, table


def run(_runs):
    table("Work", "Early", "Late")
    few, many = (launch(workloads.synchronised_launches(count)) for count in (1000, 10_000))
    row("Synchronised launches: 1,000, then 10,000", *(f"{seconds:.1f} s, {mb:.0f} MB" for seconds, mb in (few, many)))
    row("One warm cluster after 200, then 2,200 runs", *_after(workloads.ring(2, 8), 200, 2000))
    row("109 processes after one barrier", *_after(workloads.one_barrier(), 1), "")


def _after(workload, *counts):
    config = load_config(workload, {})
    program = prepare(config)
    with closing(start_engine(config)) as cluster:
        for count in counts:
            for _ in range(count):
                execute(config, cluster, program=program).check()
            family = [psutil.Process(), *psutil.Process().children(recursive=True)]
            megabytes = sum(process.memory_full_info().pss for process in family) / 2**20
            yield f"{megabytes:.0f} MB PSS, {sum(p.num_fds() for p in family)} descriptors, {len(family)} processes"
