"""Runs g++ and binutils."""

import os
import shutil
import subprocess
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from ascdist.errors import InputError

_HOW_TO_INSTALL = "On Debian or Ubuntu: `apt install g++`; on Fedora or openEuler: `dnf install gcc-c++`."

T = TypeVar("T")


class ToolError(InputError):
    """Its message is what the tool printed."""


def find_tool(name: str) -> str:
    """`ASCDIST_CXX` names another g++."""
    wanted = os.environ.get("ASCDIST_CXX", name) if name == "g++" else name
    if (path := shutil.which(wanted)) is None:
        raise InputError(
            f"Ascend C needs g++ 12 or newer, with binutils, and `{wanted}` was not found. {_HOW_TO_INSTALL}"
        )
    return path


def run_tool(name: str, *arguments: str | os.PathLike[str], stdin: str = "") -> str:
    done = subprocess.run(
        [find_tool(name), *arguments],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        env=os.environ | {"LC_ALL": "C"},
    )
    if done.returncode:
        raise ToolError(done.stderr.strip() or f"{name} ended with status {done.returncode}")
    return done.stdout


def in_parallel(jobs: Iterable[Callable[[], T]]) -> list[T]:
    with ThreadPoolExecutor() as pool:
        return [future.result() for future in [pool.submit(job) for job in jobs]]
