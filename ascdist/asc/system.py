"""System variables (H7 to H9), and calls that affect only speed."""

from typing import Any

from ascdist.asc.numbers import run_time
from ascdist.asc.tensor import GlobalAddress
from ascdist.errors import KernelFault, Unsupported
from ascdist.findings import Kind
from ascdist.hardware.dispatch import place_of
from ascdist.hardware.memory import ALIGNMENTS, Space
from ascdist.machine.core import Core, current_core

__all__ = [
    "ascend_is_aic", "ascend_is_aiv", "get_block_idx", "get_block_num", "get_core_id", "get_data_block_size_in_bytes",
    "get_icache_preload_status", "get_program_counter", "get_sub_block_idx", "get_sub_block_num", "get_sys_workspace",
    "get_system_cycle", "get_task_ratio", "icache_preload", "metrics_prof_start", "metrics_prof_stop",
    "print_time_stamp", "set_sys_workspace", "trap",
]  # fmt: skip


def _sub_blocks(core: Core) -> int:
    return 1 if core.is_aic else len(core.launch.kernel_type.aivs)


def block_index(core: Core) -> int:
    """As the C++ API counts: the AIVs of a group have an index each (H9)."""
    return core.block * _sub_blocks(core) + core.role.sub_block


def ascend_is_aic() -> bool:
    return current_core().is_aic


def ascend_is_aiv() -> bool:
    return not current_core().is_aic


def get_block_idx() -> Any:
    return run_time(block_index(current_core()))


def get_block_num() -> Any:
    return run_time(current_core().launch.blocks)


def get_sub_block_idx() -> Any:
    return run_time(current_core().role.sub_block)


def get_sub_block_num() -> Any:
    return run_time(_sub_blocks(current_core()))


get_task_ratio = get_sub_block_num


def get_data_block_size_in_bytes() -> Any:
    return run_time(ALIGNMENTS[Space.UB])


def get_core_id() -> Any:
    """The physical core's number among those of its kind."""
    core = current_core()
    core.unproved("the kernel reads its physical core's number, which dispatch decides")
    group, role = place_of(core.physical)
    return run_time(group if core.is_aic else 2 * group + role.sub_block)


def get_system_cycle() -> Any:
    """Time is not modelled: this only grows, by a microsecond of the 50 MHz counter with each reading."""
    core = current_core()
    core.unproved("the kernel reads a clock")
    readings = core.local(_clock_readings)
    readings[0] += 1
    return run_time(len(core.recorder.program) + 50 * readings[0])


def _clock_readings(_core: Core) -> list[int]:
    return [0]


def get_program_counter() -> Any:
    core = current_core()
    core.unproved("the kernel reads the program counter, which is not modelled")
    return run_time(len(core.recorder.program))


def _workspaces(_core: Core) -> list[GlobalAddress]:
    return []


def set_sys_workspace(workspace: GlobalAddress) -> None:
    current_core().local(_workspaces)[:] = [workspace]


def get_sys_workspace() -> GlobalAddress:
    for workspace in current_core().local(_workspaces):
        return workspace
    raise Unsupported("uses a system workspace that the kernel did not set, which is not modelled")


def trap() -> None:
    raise KernelFault(Kind.KERNEL_ERROR, "the kernel called `trap`")


def icache_preload(pre_fetch_len: int) -> None:
    """Changes only speed."""


def get_icache_preload_status() -> int:
    """A preload is over at once, so this is always idle."""
    return 0


def metrics_prof_start() -> None:
    """Only the vendor's profiler sees it."""


def metrics_prof_stop() -> None:
    """Only the vendor's profiler sees it."""


def print_time_stamp(desc_id: int) -> None:
    """Only the vendor's profiler sees it."""
