"""A kernel as it describes itself on the host (include/ascdist/launch.h.j2), and the call that cores make of it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ascdist.ascendc.build import Build
from ascdist.ascendc.fiber import CppCall, Entry
from ascdist.ascendc.process import HostProcess
from ascdist.ascendc.symbols import Lines
from ascdist.errors import InputError
from ascdist.hardware.kernel_types import KernelType, find_kernel_type

_INFERRED = "inferred "


class Argument(NamedTuple):
    kind: str
    """`pointer`, `struct` or an element type."""
    value: bytes


@dataclass
class NotedKernel:
    name: str
    parameters: list[str]
    batch_mode: bool
    spelled_type: str
    symbols: tuple[str, str]
    """Of the function that unpacks its arguments, and of the kernel."""
    arguments: list[Argument] = field(default_factory=list)

    @property
    def kernel_type(self) -> KernelType:
        if found := find_kernel_type(self.spelled_type.removeprefix(_INFERRED)):
            return found
        raise InputError(f"kernel `{self.name}` has the type `{self.spelled_type}`, which the chip does not have")

    @property
    def inference(self) -> str | None:
        """What to tell the user if the source gives no type."""
        if not self.spelled_type.startswith(_INFERRED):
            return None
        return (
            f"Kernel `{self.name}` declares no type, so it ran as {self.kernel_type}, going by the calls in its file. "
            "`__vector__`, `__cube__` or `__mix__` chooses one."
        )


class KernelNotes:
    """The part of the host's API through which kernels describe themselves."""

    def __init__(self, build: Build, process: HostProcess) -> None:
        self.noted: NotedKernel | None = None
        self.lines = Lines.beside(build.executable)
        self._process = process

    def note_kernel(
        self, name: str, parameters: str, schedule: int, kind: str, aics: int, aivs: int, *code: int
    ) -> None:
        caller, kernel = map(self.lines.symbol_at, code)
        spelled = f"mix({aics},{aivs})" if kind == "mix" else kind
        self.noted = NotedKernel(name, parameters.split(), schedule == 1, spelled, (caller, kernel))

    def note_argument(self, kind: str, address: int, size: int) -> None:
        assert self.noted is not None
        self.noted.arguments.append(Argument(kind, self._process.read(address, size)))


def kernel_call(build: Build, kernel: NotedKernel, kernel_type: KernelType, arguments: list[bytes]) -> CppCall:
    entries = {}
    for kind in {role.kind for role in kernel_type.roles}:
        symbols = build.lines(kind).symbols if build.library(kind).exists() else {}
        if not all(symbol in symbols for symbol in kernel.symbols):
            raise InputError(
                f"kernel `{kernel.name}` is {kernel_type}, but the source does not define it for an {kind}"
            )
        entries[kind] = Entry(str(build.library(kind)), *(symbols[symbol][0] for symbol in kernel.symbols))
    return CppCall(str(build.core_runtime), entries, tuple(arguments))
