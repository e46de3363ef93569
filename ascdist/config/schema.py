"""The config after loading: parameters are substituted, spellings are canonical and paths are absolute."""

from typing import Any, Literal

from msgspec import Struct, field

from ascdist.errors import InputError
from ascdist.findings import Delay, Kind, Match


class Section(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Tensor(Section, frozen=True, kw_only=True):
    dtype: str = "float32"
    shape: tuple[int, ...]
    init: Any = 0
    """A number, `arange`, `random`, a .npy or .bin file, or from Python an array."""


class KernelLaunch(Section, frozen=True, kw_only=True):
    kernel: Any
    """`file.py:name` or `file.asc:name`; from Python, also the function itself."""
    type: str | None = None
    """Default: the kernel's own."""
    blocks: int = 1
    batchmode: bool | None = None
    args: dict[str, Any] | list[Any] = []
    """By name or by position. A string names a tensor."""


class Expectation(Section, frozen=True, kw_only=True):
    value: Any
    """A number, a .npy or .bin file, or from Python an array."""
    rtol: float | None = None
    atol: float | None = None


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
    output: int = 1_000_000
    """Characters that one core may print in one block."""


class Config(Section, frozen=True, kw_only=True):
    chip: str | None = None
    """Only a program that calls `set_platform` may leave it out."""
    ai_cores: int | None = None
    auto_sync: bool | None = None
    engine: Literal["processes", "inline"] = "processes"
    seed: int | None = None
    """Turns chaos on."""
    params: dict[str, Any] = {}
    tensors: dict[str, Tensor] = {}
    streams: dict[str, list[KernelLaunch]] = {}
    program: str | None = None
    """A pyasc script or an Ascend C program, in place of `tensors` and `streams`."""
    argv: tuple[str, ...] = ()
    defines: dict[str, Any] = {}
    """C++ macros, as with -D."""
    include: tuple[str, ...] = ()
    """C++ include folders, as with -I."""
    expect: dict[str, Expectation] = {}
    delays: tuple[Delay, ...] = ()
    faults: tuple[Fault, ...] = ()
    allow: tuple[Allowance, ...] = ()
    sweep: dict[str, list[Any]] = {}
    limits: Limits = field(default_factory=Limits)
    places: dict[str, str] = {}
    """Filled by the loader: the `file:line` of each key that is checked later, such as `streams.main.0.args`."""

    def mistake(self, key: str, problem: object) -> InputError:
        """The error for a key that turned out wrong once its file was read."""
        place = self.places.get(key)
        return InputError(f"{place}: {key}: {problem}" if place else f"{key}: {problem}")
