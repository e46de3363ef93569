"""Makes packed kernels fit to run on hosts that have none of the launcher's files."""

import io
import linecache
import pickle
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from types import CodeType
from typing import Any

from msgspec import structs

from ascdist.ascendc.fiber import CppCall
from ascdist.ascendc.symbols import Lines
from ascdist.hardware.chips import MOST_AI_CORES
from ascdist.hardware.dispatch import GROUP_SIZE
from ascdist.host.python_call import PythonCall
from ascdist.machine.arena import GM_START, Arena
from ascdist.machine.callsites import load_code
from ascdist.machine.core import Core
from ascdist.record import Launch

_TENANT_BYTES = 16
_TENANTS_BYTES = _TENANT_BYTES * GROUP_SIZE * MOST_AI_CORES
Sources = dict[str, list[str]]


def lend_sources(sources: Sources) -> None:
    """Makes lines readable under the names of files that this machine may not have."""
    for file, lines in sources.items():
        linecache.cache[file] = sum(map(len, lines)), None, lines, file


def unpickled(packed: bytes, change: Callable[[CodeType], CodeType]) -> Any:
    """Loads what `pack` made, and passes each code object that it holds by value through `change`."""

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            found = super().find_class(module, name)
            return (lambda marshalled: change(load_code(marshalled))) if found is load_code else found

    return Unpickler(io.BytesIO(packed)).load()


def sources_in(packed: bytes) -> Sources:
    """The text of each file from which it holds code."""
    sources = {}

    def note(code: CodeType) -> CodeType:
        sources[code.co_filename] = linecache.getlines(code.co_filename)
        return code

    with suppress(Exception):  # A core will meet the same failure, and report it.
        if isinstance(call := unpickled(packed, note), PythonCall):
            unpickled(call.packed, note)
    return sources


@dataclass(frozen=True)
class RemoteCall:
    """A `KernelCall` that first does for itself what the launcher's machine would have given it."""

    packed: bytes
    sources: Sources
    """A core reads them to tell a poll from any other loop."""

    def __call__(self, core: Core) -> None:
        lend_sources(self.sources)
        _zero_seat(core)
        pickle.loads(self.packed)(core)


def _zero_seat(core: Core) -> None:
    """The first of a block's cores to begin clears the local memory of them all, and signs for it."""
    size = GROUP_SIZE if core.launch.kernel_type.takes_group else 1
    first, arena = core.physical - core.physical % size, core.memory.arena
    start = GM_START + first * _TENANT_BYTES
    tenant = arena.bytes.data[start : start + _TENANT_BYTES].cast("q")
    block = core.launch.number + 1, core.block
    with arena.atomically():
        if tuple(tenant) != block:
            arena.zero_cores(first, size)
            tenant[0], tenant[1] = block


class Shipment:
    """What every host needs for one batch."""

    def __init__(self, arena: Arena, launches: list[Launch]) -> None:
        self.image = bytearray(_TENANTS_BYTES)
        """For `GM_START` of a host's arena: a blank table of tenants, then the kernels."""
        self.files: dict[str, Path] = {}
        """Built C++, by its path from a host's working folder."""
        self.launches: list[Launch] = []
        placed: dict[bytes, tuple[int, int]] = {}
        for launch in launches:
            if (packed := arena.read(*launch.code)) not in placed:
                carried = pickle.dumps(self._remote_call(packed))
                placed[packed] = GM_START + len(self.image), len(carried)
                self.image += carried
            self.launches.append(structs.replace(launch, code=placed[packed]))

    def _remote_call(self, packed: bytes) -> RemoteCall:
        if not isinstance(call := pickle.loads(packed), CppCall):
            return RemoteCall(packed, sources_in(packed))
        entries, sources = {}, Sources()
        for kind, entry in call.entries.items():
            library = Path(entry.library)
            self._carry(library.with_suffix(".lines"))
            entries[kind] = entry._replace(library=self._carry(library))
            sources |= {frame.file: linecache.getlines(frame.file) for frame in Lines.beside(library).frames if frame}
        moved = replace(call, runtime=self._carry(Path(call.runtime)), entries=entries)
        return RemoteCall(pickle.dumps(moved), sources)

    def _carry(self, built: Path) -> str:
        """The name of a build's folder is a hash of all that went into it."""
        self.files[name := f"{built.parent.name}/{built.name}"] = built
        return name
