"""Ways to time a run. Each checks the verdict, so that a fast wrong answer cannot count."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from ascdist.analysis.analyser import forget_recent
from ascdist.config.loading import load_config
from ascdist.runner import WarmEngines, execute, prepare

ASCDIST = Path(sys.executable).with_name("ascdist")
_engines = WarmEngines()
# A child's peak starts at its parent's size, so commands are started from a small process.
_TIMER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, status)
"""


def warm(config, engine="processes", verdict="proved"):
    """Seconds to load, run and analyse, on an engine that has already started."""
    forget_recent()  # Or a small run would be timed without its analysis.
    start = time.perf_counter()
    loaded = load_config(config, {"engine": engine})
    result = execute(loaded, _engines.engine_for(loaded), program=prepare(loaded))
    seconds = time.perf_counter() - start
    assert result.verdict == verdict, str(result)
    return seconds


def stop_engines():
    _engines.close()


@contextmanager
def config_file(config):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "config.yaml")
        path.write_text(json.dumps(config))
        yield path


def command(*arguments, status=0, folder=None):
    """Seconds of the whole command, and the peak resident megabytes of its largest process."""
    line = [sys.executable, "-S", "-c", _TIMER, ASCDIST, *map(str, arguments)]
    seconds, kilobytes, ended = subprocess.run(line, cwd=folder, stdout=subprocess.PIPE, check=True).stdout.split()
    assert int(ended) == status, arguments
    return float(seconds), int(kilobytes) / 1024


def launch(config, *options, status=0):
    with config_file(config) as path:
        return command("launch", path, *options, status=status, folder=path.parent)


def peer(script, *arguments):
    """The number that a peer prints last, and the seconds that its whole command took."""
    start = time.perf_counter()
    path = Path(__file__).with_name("peers") / script
    done = subprocess.run([sys.executable, path, *map(str, arguments)], stdout=subprocess.PIPE, text=True, check=True)
    return float(done.stdout.split()[-1]), time.perf_counter() - start


def alternating(runs, *measures):
    """The median of each measure, taking turns so that a change in load falls on all alike."""
    rounds = [[measure() for measure in measures] for _ in range(runs)]
    return [statistics.median(samples) for samples in zip(*rounds, strict=True)]


def table(*headings):
    print("\n| " + " | ".join(headings) + " |\n" + "|---" * len(headings) + "|")


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)
