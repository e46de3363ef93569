"""Folders of built files, each named by a hash of all that went into it."""

import fcntl
import hashlib
import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ascdist.errors import InputError

_BUDGET_BYTES = 2 << 30
_IN_USE_SECONDS = 3600
_KEY_LENGTH = 32
_DONE, _LOCK = "done", "lock"


def cache_root() -> Path:
    if chosen := os.environ.get("ASCDIST_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "ascdist")


def digest(*parts: str | bytes) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        data = part.encode(errors="surrogateescape") if isinstance(part, str) else part
        hasher.update(len(data).to_bytes(8, "little") + data)
    return hasher.hexdigest()[:_KEY_LENGTH]


def cached(kind: str, key: str, fill: Callable[[Path], None]) -> Path:
    """The folder for this key. If it is new, one process fills it while any others wait."""
    folder = cache_root() / f"{kind}-{key}"
    with suppress(FileNotFoundError, PermissionError, NotADirectoryError):
        os.utime(folder / _DONE)
        return folder
    try:
        cache_root().mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(exist_ok=True)
        lock = (folder / _LOCK).open("w")
    except OSError as error:
        raise InputError(f"cannot write the build cache ({error}); set ASCDIST_CACHE to another folder") from error
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / _DONE).exists():
            fill(folder)
            (folder / _DONE).write_text(str(sum(file.lstat().st_size for file in folder.rglob("*"))))
            _trim()
    return folder


def _trim() -> None:
    """Past the budget, removes what was used longest ago."""
    idle_since = time.time() - _IN_USE_SECONDS
    entries = []
    for folder in cache_root().glob(f"*-{'[0-9a-f]' * _KEY_LENGTH}"):
        with suppress(OSError, ValueError):  # Another process may be writing or removing it.
            if (marker := folder / _DONE).exists():
                entries.append((marker.stat().st_mtime, int(marker.read_text()), folder))
            elif (folder / _LOCK).stat().st_mtime < idle_since:
                shutil.rmtree(folder)  # Its build failed.
    total = 0
    for used, size, folder in sorted(entries, reverse=True):
        total += size
        if total > _BUDGET_BYTES and used < idle_since:
            (folder / _DONE).unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
