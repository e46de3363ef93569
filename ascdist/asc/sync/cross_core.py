"""Cross-core flags: what a set or a wait becomes on each chip, core and kernel type (H17, H21 to H25)."""

from functools import lru_cache
from typing import NamedTuple

from ascdist.asc.enums import PipeID
from ascdist.asc.sync.pipes import describe_core, number_of, pipe_of
from ascdist.errors import KernelFault
from ascdist.findings import Kind
from ascdist.hardware.flags import MODES, id_count
from ascdist.hardware.kernel_types import KernelType
from ascdist.hardware.pipes import Arch, Pipe, Role, pipes_of
from ascdist.isa import sync
from ascdist.isa.instruction import Instruction
from ascdist.machine.core import current_core

__all__ = ["cross_core_set_flag", "cross_core_wait_flag"]


class _Caution(NamedTuple):
    kind: Kind
    message: str
    fix: str


def cross_core_set_flag(flag_id: int, mode_id: int, pipe: PipeID) -> None:
    issue_flag(True, flag_id, mode_id, pipe, True)


def cross_core_wait_flag(flag_id: int, mode_id: int = 0, pipe: PipeID = PipeID.PIPE_S) -> None:
    issue_flag(False, flag_id, mode_id, pipe, True)


def issue_flag(is_set: bool, flag: int, mode: int, pipe: int, filters_pipes: bool) -> None:
    """Only the C++ API `filters_pipes` (H24)."""
    core = current_core()
    instruction, cautions = resolve_flag(
        is_set, flag, mode, pipe, filters_pipes, core.arch, core.role, core.launch.kernel_type
    )
    for caution in cautions:
        core.warn(*caution)
    core.issue(instruction)


@lru_cache(maxsize=4096, typed=True)
def resolve_flag(
    is_set: bool, flag: int, mode: int, named: int, filters_pipes: bool, arch: Arch, role: Role, kernel_type: KernelType
) -> tuple[Instruction, tuple[_Caution, ...]]:
    flag, mode = number_of("a flag ID", flag), number_of("a mode", mode)
    if mode not in MODES:
        raise KernelFault(Kind.ILLEGAL_USE, f"there is no cross-core mode {mode}", "Use mode 0, 1, 2 or 4.")
    pipe = pipe_of(named) if is_set or arch is Arch.A5 else Pipe.S
    kept = flag % id_count(mode, role)
    instruction = (sync.arrive if is_set else sync.cross_wait)(mode, pipe, kept)
    if pipe not in pipes_of(arch, role):
        cause = f"{describe_core(arch, role)} has no pipe {pipe.name}"
        choices = ", ".join(f"PIPE_{own.name}" for own in pipes_of(arch, role) if own is not Pipe.S)
        fix = f"Name the pipe that {'produces' if is_set else 'uses'} the data: one of {choices}."
        call = f"this cross-core {'set' if is_set else 'wait'}"
        if not filters_pipes or arch is not Arch.A5:
            raise KernelFault(Kind.ILLEGAL_USE, f"{call} is illegal: {cause} (H21)", fix)
        caution = _Caution(Kind.ADVICE, f"{call} compiles to nothing: {cause} (H24)", fix)
        return sync.dropped(instruction, f"because {cause} (H24)"), (caution,)
    cautions = _check_mode(is_set, mode, arch, role, kernel_type)
    if kept != flag:
        message = f"flag ID {flag} acts as {kept}: in mode {mode} an {role.kind} keeps only the low bits (H17)"
        cautions.append(_Caution(Kind.ADVICE, message, f"Use an ID from 0 to {id_count(mode, role) - 1}."))
    if is_set and pipe is Pipe.S and mode != 4:
        message = f"a mode {mode} set on PIPE_S is not documented, and waits for the work of no other pipe (R3)"
        cautions.append(_Caution(Kind.ADVICE, message, "Set the flag on the pipe that produces the data."))
    return instruction, tuple(cautions)


def _check_mode(is_set: bool, mode: int, arch: Arch, role: Role, kernel_type: KernelType) -> list[_Caution]:
    if not kernel_type.has_scheduler:
        mixed = KernelType.MIX_0_1 if kernel_type is KernelType.VECTOR else KernelType.MIX_1_0
        raise KernelFault(
            Kind.ILLEGAL_USE,
            f"a `{kernel_type}` kernel runs with the scheduler module off, so it has no cross-core flags (H7)",
            f"Launch it as {mixed if mode == 0 else KernelType.MIX_1_2}.",
        )
    if mode == 4 and arch is not Arch.A5:
        message = f"architecture {arch.value} has no mode 4 (H25)"
        raise KernelFault(Kind.ILLEGAL_USE, message, "Use mode 2, in which both AIVs take part, or a 950 chip.")
    # The wait of modes 0, 1 and 2 is one instruction with no mode operand (H19).
    if not is_set and mode != 4:
        return []
    if mode == 1 and role is Role.AIC:
        message = "mode 1 joins the AIVs of a group, so an AIC may not set it (H15)"
        raise KernelFault(Kind.ILLEGAL_USE, message, "Set it on the AIVs only, or use mode 2.")
    fix = f"Launch it as {KernelType.MIX_1_2}."
    if mode in (2, 4) and not kernel_type.takes_group:
        message = f"mode {mode} joins an AIC with its AIVs, but a `{kernel_type}` kernel has only {role.kind}s (H7)"
        raise KernelFault(Kind.ILLEGAL_USE, message, fix)
    if mode == 1 and kernel_type is KernelType.MIX_0_1:
        message = f"in a `{kernel_type}` kernel each AIV is a group of its own, so mode 1 joins it with no other (R10)"
        return [_Caution(Kind.ADVICE, message, fix)]
    if mode == 4 and kernel_type is KernelType.MIX_1_1:
        message = f"mode 4 is not documented for a `{kernel_type}` kernel; it runs here with AIV0 alone (R9)"
        return [_Caution(Kind.ILLEGAL_USE, message, fix)]
    return []
