"""From the pipes and events that a kernel names to the hardware's pipes."""

from enum import Enum
from operator import index

from ascdist.asc.enums import HardEvent, PipeID
from ascdist.errors import KernelFault
from ascdist.findings import Kind
from ascdist.hardware.pipes import Arch, Pipe, Role

_HALVES = {event: tuple(Pipe[name] for name in event.name.split("_")) for event in HardEvent}


def pipe_of(pipe: int) -> Pipe:
    if isinstance(pipe, Enum) and not isinstance(pipe, PipeID | Pipe):
        raise TypeError(f"expected a pipe, such as `PipeID.PIPE_MTE3`, not {pipe!r}")
    try:
        return Pipe(index(pipe))
    except ValueError:
        raise KernelFault(Kind.ILLEGAL_USE, f"no core has the pipe {getattr(pipe, 'name', pipe)}") from None


def halves_of(event: HardEvent) -> tuple[Pipe, Pipe]:
    """The source pipe and the destination pipe."""
    if isinstance(event, Enum) and not isinstance(event, HardEvent):
        raise TypeError(f"expected an event, such as `HardEvent.MTE2_V`, not {event!r}")
    source, destination = _HALVES[HardEvent(event)]
    return source, destination


def number_of(what: str, value: int) -> int:
    """Refuses a pipe or an event in the place of a number, which means that arguments are swapped."""
    if isinstance(value, PipeID | HardEvent):
        raise TypeError(f"expected {what}, not {value!r}; check the order of the arguments")
    return index(value)


def describe_core(arch: Arch, role: Role) -> str:
    return f"an {role.kind} of architecture {arch.value}"
