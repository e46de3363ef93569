"""The `ascdist` command."""

import os


def main() -> None:
    # One BLAS pool in each of a hundred processes costs more than the whole run.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from launcher.commands import ascdist

    ascdist()
