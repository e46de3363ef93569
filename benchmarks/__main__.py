import argparse
import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from benchmarks import beside_peers, endurance, growth, remote

SUITES = {"peers": beside_peers.run, "growth": growth.run, "endurance": endurance.run, "remote": remote.run}

parser = argparse.ArgumentParser(description="Prints the tables of docs/performance.md.")
parser.add_argument("--suite", choices=SUITES, action="append", help="default: all")
parser.add_argument("--runs", type=int, default=5, help="take the median of this many (5)")
options = parser.parse_args()
for name in options.suite or SUITES:
    SUITES[name](options.runs)
