"""Each feature at two sizes, ten times apart. None may grow faster than its work."""

from functools import partial

from benchmarks import workloads
from benchmarks.measuring import alternating, command, config_file, launch, row, stop_engines, table, warm
from benchmarks.workloads import feature

# name: (config for a size, the smaller size, verdict)
FEATURES = {
    "Events, tiles": (workloads.vector_pipeline, 1000, "proved"),
    "Queues on A2, tiles": (partial(feature, "queues"), 1000, "proved"),
    "Queues on the 950, tiles": (partial(feature, "queues", chip="950"), 1000, "proved"),
    "Queues in C++, tiles": (partial(feature, "queues.asc:queues"), 1000, "proved"),
    "Strided copies, tiles": (partial(feature, "strided"), 1000, "proved"),
    "Scalar access, 8 elements": (partial(feature, "scalars"), 300, "proved"),
    "A race in every iteration, tiles": (partial(feature, "racy"), 1000, "failed"),
    "Polling, turns": (partial(feature, "polling", blocks=2), 50, "passed"),
    "Competing waits, tiles": (partial(feature, "competing", chip="950", type="mix(1,2)"), 100, "proved"),
    "Matmul, 1024 x 1024 by rows": (lambda rows: workloads.matmul(max(rows, 128)), 128, "proved"),
    "Barriers, cores": (lambda cores: workloads.barrier_loop(cores, 300), 7, "proved"),
    "Ring, AI Cores": (lambda cores: workloads.ring(cores, 200, workloads.LARGEST_CHIP), 3, "proved"),
    "Independent blocks": (lambda blocks: feature("own_tile", blocks, blocks=blocks), 1000, "proved"),
    "Blocks that add to one tile": (lambda blocks: feature("shared_sum", 1, blocks=blocks), 1000, "proved"),
    "Launches on one stream": (workloads.queued_launches, 100, "proved"),
    "Synchronised launches": (workloads.synchronised_launches, 200, "proved"),
}
FORMATS = ("json", "html", "trace", "sarif", "junit", "events")


def run(runs, only=""):
    table("Feature, and what grows", "Sizes", "Processes, s", "Growth", "Inline, s", "Growth")
    for name, (config, size, verdict) in FEATURES.items():
        if only in name:
            cells = []
            for engine in ("processes", "inline"):
                small, large = (partial(warm, config(count), engine, verdict) for count in (size, 10 * size))
                small()
                cells += _pair(*alternating(runs, small, large))
            row(name, f"{size:,} and {10 * size:,}", *cells)
            stop_engines()
    if not only:
        commands(runs)


def commands(runs):
    table("Whole command", "Sizes", "Seconds", "Growth")
    for name in FORMATS:
        pair = (lambda t=tiles, o=f"--{name}": launch(workloads.ring(24, t), o, "out")[0] for tiles in (100, 1000))
        row(f"`launch --{name}`, ring on 24 AI Cores", "100 and 1,000 tiles", *_pair(*alternating(runs, *pair)))
    pair = (partial(_replay, tiles) for tiles in (1000, 10_000))
    row("`replay` of a race in every iteration", "1,000 and 10,000 tiles", *_pair(*alternating(runs, *pair)))
    [seconds] = alternating(runs, lambda: launch(workloads.matmul(1024))[0])
    row("`launch`, tiled matmul on 24 AICs", "1024 x 1024 x 1024", f"{seconds:.2f}", "")


def _replay(tiles):
    with config_file(feature("racy", tiles)) as path:
        command("launch", path, "--json", path.with_name("report.json"), status=1)
        return command("replay", path.with_name("report.json"), status=1)[0]


def _pair(small, large):
    return [f"{small:.2f} and {large:.2f}", f"{large / small:.1f}x"]
