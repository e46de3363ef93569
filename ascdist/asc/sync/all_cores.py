"""`SyncAll`: the hardware form's expansion into flags (H30, H31), and the choice of form."""

from functools import cache

from ascdist.asc.enums import PipeID
from ascdist.asc.sync.pipes import pipe_of
from ascdist.asc.sync.software import soft_sync_all
from ascdist.asc.tensor import GlobalTensor, LocalTensor
from ascdist.errors import KernelFault
from ascdist.findings import Kind
from ascdist.hardware.flags import AIV1_OFFSET
from ascdist.hardware.kernel_types import KernelType
from ascdist.hardware.pipes import Arch, Pipe
from ascdist.isa import sync
from ascdist.isa.instruction import Instruction
from ascdist.machine.core import current_core

__all__ = ["sync_all"]

_LIBRARY = "SyncAll"
_AMONG_AICS, _TO_AIC, _TO_AIVS, _AMONG_AIVS = 11, 12, 13, 14


def sync_all(
    gm_workspace: GlobalTensor | bool | None = None,
    ub_workspace: LocalTensor | None = None,
    used_cores: int = 0,
    is_aiv_only: bool = True,
    *,
    trigger_pipe: PipeID = PipeID.PIPE_ALL,
    wait_pipe: PipeID = PipeID.PIPE_ALL,
) -> None:
    """With workspaces this is the software barrier; `sync_all(False)` is `sync_all(is_aiv_only=False)`."""
    if isinstance(gm_workspace, int):
        is_aiv_only = bool(gm_workspace)
    elif gm_workspace is not None or ub_workspace is not None:
        if gm_workspace is None or ub_workspace is None:
            raise TypeError("the software `sync_all` takes both a GM workspace and a UB workspace")
        soft_sync_all(gm_workspace, ub_workspace, used_cores, is_aiv_only)
        return
    core = current_core()
    kernel_type = core.launch.kernel_type
    instructions = expansion_of(is_aiv_only, trigger_pipe, wait_pipe, core.arch, core.is_aic, kernel_type)
    if instructions and not kernel_type.has_scheduler:
        mixed = KernelType.MIX_1_0 if core.is_aic else KernelType.MIX_0_1
        message = f"`sync_all` needs the scheduler module, so this `{kernel_type}` kernel runs as `{mixed}` (R10)"
        core.warn(Kind.ADVICE, message, f"Declare it as {mixed}.")
    for instruction in instructions:
        core.issue(instruction)


@cache
def expansion_of(
    is_aiv_only: bool, trigger_pipe: int, wait_pipe: int, arch: Arch, is_aic: bool, kernel_type: KernelType
) -> tuple[Instruction, ...]:
    trigger, held = pipe_of(trigger_pipe), pipe_of(wait_pipe)
    if not {trigger, held} <= ({Pipe.ALL, Pipe.MTE2, Pipe.MTE3} if arch is Arch.A5 else {Pipe.ALL}):
        message = "`sync_all` takes a trigger pipe and a wait pipe on architecture 3510 alone: MTE2, MTE3 or ALL (H31)"
        raise KernelFault(Kind.ILLEGAL_USE, message)
    if is_aiv_only:
        if is_aic and arch is Arch.A5:
            return ()
        return (
            sync.barrier(trigger, _LIBRARY),
            _set(0, Pipe.MTE3 if trigger is Pipe.ALL else trigger, _AMONG_AIVS),
            _wait(0, _AMONG_AIVS, Pipe.S if held is Pipe.ALL else held),
        )
    drain = sync.barrier(Pipe.ALL, _LIBRARY)
    mode = 4 if arch is Arch.A5 and kernel_type is KernelType.MIX_1_2 else 2
    if not is_aic:
        return drain, _set(mode, Pipe.MTE3, _TO_AIC), _wait(mode, _TO_AIVS)
    offsets = (0, AIV1_OFFSET) if mode == 4 else (0,)
    # A 3510 AIC has no MTE3 queue, and after the drain a set on S comes to the same.
    reply_pipe = Pipe.S if arch is Arch.A5 else Pipe.MTE3
    return (
        drain,
        *(_wait(mode, _TO_AIC + offset) for offset in offsets),
        _set(0, Pipe.FIX, _AMONG_AICS),
        _wait(0, _AMONG_AICS),
        *(_set(mode, reply_pipe, _TO_AIVS + offset) for offset in offsets),
    )


def _set(mode: int, pipe: Pipe, flag: int) -> Instruction:
    return sync.arrive(mode, pipe, flag, _LIBRARY)


def _wait(mode: int, flag: int, pipe: Pipe = Pipe.S) -> Instruction:
    return sync.cross_wait(mode, pipe, flag, _LIBRARY)
