"""The config after loading: parameters are substituted, spellings are canonical and paths are absolute."""

from typing import Any, Literal

from msgspec import Struct, field

from ascdist.errors import InputError
from ascdist.findings import Delay, Kind, Match


class Section(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Tensor(Section, frozen=True, kw_only=True):
    dtype: str = "float32"
    """The type of its elements."""
    shape: tuple[int, ...]
    """Its size in each dimension."""
    init: Any = 0
    """A number, `arange`, `random`, a list, a .npy or .bin file, or from Python an array."""


class KernelLaunch(Section, frozen=True, kw_only=True):
    kernel: Any
    """`file.py:name` or `file.asc:name`; from Python, also the function itself."""
    type: str | None = None
    """Default: the kernel's own."""
    blocks: int = 1
    """How many blocks run the kernel."""
    batchmode: bool | None = None
    """The launch waits until all of its cores are free. Default: the kernel's own setting."""
    args: dict[str, Any] | list[Any] = []
    """By name or by position. A string names a tensor."""
    tiling: dict[str, Any] | str | None = None
    """An operator's tiling data: its fields by name, or a file with its bytes."""
    tiling_key: int | dict[str, Any] | None = None
    """An operator's tiling key: a number, or the template's parameters by name."""
    tiling_struct: str | None = None
    """The type of the tiling data. Default: the one that the source registers or reads."""
    workspace: int | None = None
    """Bytes of an operator's user workspace. The system workspace is added. Default: 0."""
    op_host: tuple[str, ...] = ()
    """Files or folders that define the operator and its tiling structs, besides the `op_host` next to the kernel."""

    @property
    def is_cpp(self) -> bool:
        return isinstance(self.kernel, str) and ".py:" not in self.kernel


class DeclaredCall(Section, frozen=True, kw_only=True):
    pipe: str
    """The pipe that runs it."""
    reads: tuple[int, ...] = ()
    """The arguments that it reads, counting from 1."""
    writes: tuple[int, ...] = ()
    """The arguments that it writes. Their values become unknown."""
    scratch: tuple[int, ...] = ()
    """The arguments that it may overwrite whole, whatever `count` says."""
    count: int | None = None
    """The argument that holds the number of elements. Default: each tensor's declared size."""
    types: dict[str, tuple[str, ...]] = {}
    """Types of its other arguments that ascdist lacks too, each with any integer fields that the kernel uses."""


class Expectation(Section, frozen=True, kw_only=True):
    value: Any
    """A number, a .npy or .bin file, or from Python an array."""
    rtol: float | None = None
    """The relative tolerance. The default suits the dtype."""
    atol: float | None = None
    """The absolute tolerance. The default suits the dtype."""


class Fault(Match, frozen=True, kw_only=True):
    do: Literal["drop", "duplicate", "kill"]


class Allowance(Section, frozen=True, kw_only=True):
    kind: Kind
    file: str | None = None
    line: int | None = None


class Limits(Section, frozen=True, kw_only=True):
    instructions: int = 5_000_000
    """For one core in one block."""
    seconds: float = 600.0
    """For the launches between two synchronise calls."""
    silent_seconds: float = 20.0
    """Processor time that a Python kernel may use without issuing an instruction."""
    host_seconds: float = 100.0
    """Processor time that a C++ `main` may use without calling the runtime, as when it computes a reference."""
    output: int = 1_000_000
    """Characters that one core may print in one block."""


class Hosts(Section, frozen=True, kw_only=True):
    workers: tuple[str, ...]
    """Dask workers, by name or address. AI Cores are dealt to them in turn; a name may be repeated."""
    interface: str
    """The network interface of this machine, or its IPv4 address, at which the workers reach it."""


class Config(Section, frozen=True, kw_only=True):
    chip: str | None = None
    """a2, a3, 950 or a SKU. Only a pyasc script, which can call `set_platform`, may leave it out."""
    ai_cores: int | None = None
    """Physical groups of one AIC and two AIVs. Default: the chip's."""
    auto_sync: bool | None = None
    """The compiler's inserted sync (H43). Default: the kernel's own setting, else true."""
    engine: Literal["processes", "inline"] = "processes"
    """A process for each core, or the whole chip in one process and in virtual time."""
    seed: int | None = None
    """Turns chaos on."""
    params: dict[str, Any] = {}
    """Values that `$name` stands for, anywhere in the config."""
    tensors: dict[str, Tensor] = {}
    """The tensors in GM, by name."""
    streams: dict[str, list[KernelLaunch]] = {}
    """Launches on one stream run in order; streams run side by side."""
    program: str | None = None
    """A pyasc script or an Ascend C program, in place of `tensors` and `streams`."""
    argv: tuple[str, ...] = ()
    """The program's arguments."""
    defines: dict[str, Any] = {}
    """C++ macros, as with -D."""
    include: tuple[str, ...] = ()
    """C++ include folders, as with -I."""
    sources: tuple[str, ...] = ()
    """Further C++ files that are built with `program`, or with each C++ kernel."""
    declare: dict[str, DeclaredCall] = {}
    """C++ calls that ascdist lacks, by name. Their sync is checked, and the verdict is at most `passed`."""
    expect: dict[str, Expectation] = {}
    """What tensors must hold at the end."""
    delays: tuple[Delay, ...] = ()
    """Steps to hold back, for a time or until nothing else can move."""
    faults: tuple[Fault, ...] = ()
    """Signals to drop or duplicate, and cores to kill. These are not legal schedules."""
    allow: tuple[Allowance, ...] = ()
    """Errors to report as warnings."""
    sweep: dict[str, list[Any]] = {}
    """Dotted keys, and the values that `ascdist stress` gives each."""
    limits: Limits = field(default_factory=Limits)
    """When a run is given up as `incomplete`."""
    dask: Any = None
    """The address of a Dask scheduler, for `ascdist stress` and for `hosts`. From Python, also a `Client`."""
    hosts: Hosts | None = None
    """Spreads the chip's AI Cores over Dask workers."""
    files: tuple[str, ...] = ()
    """Files and folders that the program opens. Each worker of `ascdist stress` gets its own copy."""
    places: dict[str, str] = {}
    """Filled by the loader: the `file:line` of each key that is checked later, such as `streams.main.0.args`."""

    def mistake(self, key: str, problem: object) -> InputError:
        """The error for a key that turned out wrong once its file was read."""
        place = self.places.get(key)
        return InputError(f"{place}: {key}: {problem}" if place else f"{key}: {problem}")
