"""What every build shares, made once for each version of ascdist and g++: headers, precompiled, and the runtimes."""

import os
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from ascdist.ascendc.cache import cached, digest
from ascdist.ascendc.toolchain import find_tool, in_parallel, run_tool
from ascdist.errors import InputError
from ascdist.hardware.pipes import Arch

_HERE = Path(__file__).parent
_RUNTIME = _HERE / "runtime"
DEVICE_SCRIPT = _RUNTIME / "device.ld"
_OLDEST_GCC = 12

# Never -fpermissive: it drops calls silently.
_FLAGS = (
    "-std=gnu++17 -fconcepts -w -Wno-narrowing -fdiagnostics-color=never -ftrack-macro-expansion=0 -pipe "
    # Every frame and line is kept, and the linker can drop host code from a core's library.
    "-O0 -g1 -fno-omit-frame-pointer -fPIC -fno-gnu-unique -fvisibility=hidden -ffunction-sections -fdata-sections "
    "-fno-stack-protector -fstack-clash-protection -U_FORTIFY_SOURCE "
    # Every access has a hook. A struct's copy has one only inside its constructor, and an inlined memcpy has none.
    "-fsanitize=thread --param=tsan-instrument-func-entry-exit=0 -U__SANITIZE_THREAD__ -fno-elide-constructors "
    "-fno-builtin-memcpy -fno-builtin-memmove -fno-builtin-memset -fno-builtin-printf"
)
_RUNTIME_FLAGS = ("-std=gnu++17", "-O1", "-fPIC", "-fno-omit-frame-pointer", "-U_FORTIFY_SOURCE")


class Toolkit(NamedTuple):
    include: Path
    flags: tuple[str, ...]
    core_runtime: Path
    host_runtime: Path


def toolkit(arch: Arch) -> Toolkit:
    compiler = Path(find_tool("g++")).resolve()
    identity = f"{compiler} {compiler.stat().st_mtime_ns} {_FLAGS}"
    flags = (*_FLAGS.split(), f"-D__NPU_ARCH__={arch.value}")
    runtime_key = digest(identity, hash_of("ascendc/runtime", "ascendc/include/ascdist/wire.h"))
    rendered = cached(
        "rendered", digest(hash_of("ascendc", "asc", "c_api", "hardware"), arch.name), partial(_render, arch)
    )
    runtime, headers = in_parallel(
        [
            partial(cached, "runtime", runtime_key, _build_runtime),
            partial(
                cached,
                "headers",
                digest(identity, (rendered / "key").read_text()),
                partial(_precompile, rendered, flags),
            ),
        ]
    )
    return Toolkit(headers, flags, runtime / "core.so", runtime / "host.o")


@cache
def hash_of(*paths: str) -> str:
    """Of our own sources under these paths in the package."""
    roots = [_HERE.parent / path for path in paths]
    files = [Path(folder, name) for root in roots for folder, _, names in os.walk(root) for name in names]
    sources = sorted(file for file in (*roots, *files) if file.suffix in (".py", ".h", ".j2", ".cpp", ".ld", ".txt"))
    return digest(*(part for file in sources for part in (file.name, file.read_bytes())))


def _render(arch: Arch, folder: Path) -> None:
    from ascdist.ascendc.headers import render_headers

    headers = render_headers(arch)
    for name, text in headers.items():
        (folder / "include" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "include" / name).write_text(text)
    (folder / "key").write_text(digest(arch.name, *headers, *headers.values()))


def _precompile(rendered: Path, flags: tuple[str, ...], folder: Path) -> None:
    import shutil

    from ascdist.ascendc.headers import EVERYTHING

    _require_recent_compiler()
    shutil.copytree(rendered / "include", folder, dirs_exist_ok=True)
    run_tool("g++", *flags, "-I", folder, "-x", "c++-header", folder / EVERYTHING, "-o", folder / f"{EVERYTHING}.gch")


def _build_runtime(folder: Path) -> None:
    _require_recent_compiler()
    run_tool("g++", *_RUNTIME_FLAGS, "-shared", _RUNTIME / "core.cpp", "-o", folder / "core.so")
    run_tool("g++", *_RUNTIME_FLAGS, "-c", _RUNTIME / "host.cpp", "-o", folder / "host.o")


def _require_recent_compiler() -> None:
    version = run_tool("g++", "-dumpversion").strip()
    if int(version.partition(".")[0]) < _OLDEST_GCC:
        raise InputError(f"Ascend C needs g++ {_OLDEST_GCC} or newer, not {version}; ASCDIST_CXX names another")
