"""The `ascdist` command."""

import gc
import os
import sys

INTERRUPTED = 130


def main() -> None:
    # One BLAS pool in each of a hundred processes costs more than the whole run.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A run makes many small objects and few cycles; the default collects after every 700.
    gc.set_threshold(20_000)
    try:
        from launcher.commands import run_command

        status = run_command(sys.argv[1:])
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        status = INTERRUPTED
    sys.exit(status)
