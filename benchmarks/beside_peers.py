"""ascdist and its peers on the same work, with default settings and the analysis on."""

import json
from functools import partial

from benchmarks import workloads
from benchmarks.measuring import alternating, command, config_file, launch, peer, row, stop_engines, table, warm

ARRIVES = 72 * 300


def run(runs):
    table("Work", "ascdist", "Beside", "Ratio", "Target")
    for comparison in (tiles, arrives, whole_commands, stress, memory):
        comparison(runs)
        stop_engines()


def tiles(runs):
    def rate(count):
        return count / warm(workloads.vector_pipeline(count))

    rate(10)
    small, large, pallas, numpy = alternating(
        runs,
        partial(rate, 1000),
        partial(rate, 100_000),
        lambda: peer("pallas_pipeline.py", 100)[0],
        lambda: peer("numpy_loop.py", 100_000)[0],
    )
    ours = f"{large:,.0f} tiles/s"
    row(
        "`vector_pipeline`, 100,000 tiles",
        ours,
        f"Pallas interpreter: {pallas:,.0f}",
        f"{large / pallas:.0f}x faster",
        "100x",
    )
    row("The same", ours, f"NumPy loop: {numpy:,.0f}", f"{numpy / large:.0f}x slower", "within 50x")
    row("The same", ours, f"1,000 tiles: {small:,.0f}", f"{small / large:.2f}x the cost a tile", "at most 1.3x")


def arrives(runs):
    def rate(engine):
        return ARRIVES / warm(workloads.barrier_loop(72, 300), engine)

    warm(workloads.barrier_loop(72, 1))
    processes, inline, floor = alternating(
        runs, partial(rate, "processes"), partial(rate, "inline"), lambda: peer("zmq_floor.py", 72, 300)[0]
    )
    beside = f"Bare ZeroMQ: {floor:,.0f}"
    row("`barrier_loop`, 72 processes", f"{processes:,.0f} arrives/s", beside, f"{processes / floor:.2f}x", "0.7x")
    row("The same, inline", f"{inline:,.0f} arrives/s", beside, f"{inline / floor:.2f}x", "3x")


def whole_commands(runs):
    ring, spin, chip, floor = alternating(
        runs,
        lambda: launch(workloads.ring(24, 8))[0],
        lambda: peer("spin_cv.py", 24, 8, "--sync-only")[0],
        lambda: launch(workloads.one_barrier())[0],
        lambda: peer("zmq_floor.py", 108, 1)[1],
    )
    work = "`cube_vector_ring`, 24 AI Cores, whole command"
    row(work, f"{ring:.2f} s", f"SPIN, deadlocks only: {spin:.2f} s", f"{spin / ring:.1f}x faster", "4x")
    work = "One barrier, 109 processes, whole command"
    row(work, f"{chip:.2f} s", f"Bare ZeroMQ: {floor:.2f} s", f"{chip / floor:.2f}x the time", "within 2x")


def stress(runs):
    def rate(engine, schedules):
        with config_file(workloads.ring(2, 8)) as path:
            report = path.with_name("report.json")
            command("stress", path, "--engine", engine, "--runs", schedules, "--json", report)
            return schedules / json.loads(report.read_text())["stats"]["seconds"]

    inline, processes = alternating(runs, partial(rate, "inline", 4000), partial(rate, "processes", 500))
    row("`stress`, 2 AI Cores, 8 tiles, inline", f"{inline:,.0f} schedules/s", "", "", "400")
    row("The same, on processes", f"{processes:,.0f} schedules/s", "", "", "50")


def memory(runs):
    million = 1_000_000 // 12
    large, empty = alternating(
        runs, lambda: launch(workloads.vector_pipeline(million))[1], lambda: launch(workloads.vector_pipeline(1))[1]
    )
    tensors = 3 * million * 128 * 4 / 2**20
    ours = f"{large - empty:.0f} MB above an empty run"
    row("A million instructions", ours, f"Its tensors alone: {tensors:.0f} MB", "", "under 200 MB")
