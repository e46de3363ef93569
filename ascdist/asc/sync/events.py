"""In-core flags and barriers (H33 to H42)."""

from functools import lru_cache

from ascdist.asc.enums import HardEvent, MemDsbT, PipeID
from ascdist.asc.sync.pipes import halves_of, number_of, pipe_of
from ascdist.errors import KernelFault
from ascdist.findings import Kind
from ascdist.hardware.flags import EVENT_IDS
from ascdist.hardware.pipes import Arch, Pipe, Role, pipes_of
from ascdist.isa import sync
from ascdist.isa.instruction import Instruction
from ascdist.machine.core import Core, current_core

__all__ = ["TQueSync", "data_sync_barrier", "pipe_barrier", "set_flag", "wait_flag"]

_COMPILER_ID = 7
_SKIPPED_ON_2201 = {
    "AIC": {"MTE2_V", "V_MTE2", "MTE3_V", "V_MTE3", "S_V", "V_S", "V_V"},
    "AIV": {"MTE2_MTE1", "MTE1_MTE2", "MTE1_M", "M_MTE1", "M_FIX", "FIX_M"},
}


def set_flag(event: HardEvent, event_id: int = 0) -> None:
    core = current_core()
    if instruction := event_instructions(event, event_id, core.arch, core.role)[0]:
        core.issue(instruction)
        if event_id == _COMPILER_ID:
            _advise_on_compiler_id(core, instruction)


def wait_flag(event: HardEvent, event_id: int = 0) -> None:
    core = current_core()
    if instruction := event_instructions(event, event_id, core.arch, core.role)[1]:
        core.issue(instruction)


def pipe_barrier(pipe: PipeID) -> None:
    core = current_core()
    if instruction := barrier_instruction(pipe, core.arch, core.role):
        core.issue(instruction)


def data_sync_barrier(arg0: MemDsbT = MemDsbT.ALL) -> None:
    """It orders scalar accesses with each other, which the model's scalar unit does anyway (H53)."""


def raw_set(source: int, destination: int, event_id: int) -> None:
    """The bare instruction, which is never skipped."""
    core = current_core()
    instruction = _raw_pair(source, destination, event_id)[0]
    core.issue(instruction)
    if event_id == _COMPILER_ID:
        _advise_on_compiler_id(core, instruction)


def raw_wait(source: int, destination: int, event_id: int) -> None:
    current_core().issue(_raw_pair(source, destination, event_id)[1])


def raw_barrier(pipe: int) -> None:
    current_core().issue(_raw_barrier(pipe))


class TQueSync:
    def __init__(self, src: PipeID, dst: PipeID) -> None:
        self._pipes = src, dst

    def set_flag(self, id: int) -> None:
        raw_set(*self._pipes, id)

    def wait_flag(self, id: int) -> None:
        raw_wait(*self._pipes, id)


@lru_cache(maxsize=None, typed=True)
def event_instructions(
    event: HardEvent, event_id: int, arch: Arch, role: Role, library: str = ""
) -> tuple[Instruction | None, Instruction | None]:
    """What the C++ API makes of a set and of a wait (H38, H39)."""
    source, destination = halves_of(event)
    if arch is Arch.A5:
        skipped = not {source, destination} <= set(pipes_of(arch, role))
    else:
        skipped = HardEvent(event).name in _SKIPPED_ON_2201[role.kind]
    if skipped:
        return None, None
    if source is destination:
        barrier = barrier_instruction(source, arch, role)
        return barrier, None if source is Pipe.V else barrier
    return _raw_pair(source, destination, event_id, library)


def checked_event_id(event_id: int) -> int:
    event_id = number_of("an event ID", event_id)
    if not 0 <= event_id < EVENT_IDS:
        raise KernelFault(
            Kind.ILLEGAL_USE,
            f"event ID {event_id} does not exist: each pair of pipes has IDs 0 to {EVENT_IDS - 1} (H34)",
            "Reuse a lower ID once its wait has been issued.",
        )
    return event_id


@lru_cache(maxsize=None, typed=True)
def _raw_pair(source: int, destination: int, event_id: int, library: str = "") -> tuple[Instruction, Instruction]:
    flag = pipe_of(source), pipe_of(destination), checked_event_id(event_id), library
    return sync.set_event(*flag), sync.wait_event(*flag)


@lru_cache(maxsize=None, typed=True)
def barrier_instruction(pipe: int, arch: Arch, role: Role) -> Instruction | None:
    """What the C++ API makes of a barrier (H42)."""
    barrier = _raw_barrier(pipe)
    if barrier.op.pipe is Pipe.V and (arch is Arch.A5 or role is Role.AIC):
        return None
    if barrier.op.pipe is Pipe.MTE3 and arch is Arch.A5 and role is Role.AIC:
        return None
    return barrier


@lru_cache(maxsize=None, typed=True)
def _raw_barrier(pipe: int) -> Instruction:
    if pipe_of(pipe) is Pipe.S:
        message = "there is no barrier on PIPE_S: the scalar unit keeps its own order (H42)"
        raise KernelFault(Kind.ILLEGAL_USE, message, "Delete it, or use PIPE_ALL to wait for the other pipes.")
    return sync.barrier(pipe_of(pipe))


def _advise_on_compiler_id(core: Core, instruction: Instruction) -> None:
    if core.launch.auto_sync and not core.is_aic and Pipe.S in (instruction.op.pipe, instruction.op.peer):
        message = f"auto-sync takes event ID {_COMPILER_ID} for its own flags to and from S (R13)"
        core.warn(Kind.ADVICE, message, "Use an ID from 0 to 5.")
