"""Library calls that stage their data in the UB that the `TPipe` has not handed out."""

from typing import Any

from ascdist import asc  # `TPipe` resets the DMA state and so imports this package; its names are looked up late.
from ascdist.asc.copy import bursts, layouts
from ascdist.asc.copy.bursts import Bursts
from ascdist.asc.copy.layouts import Fractalising
from ascdist.asc.copy.params import Nd2NzParams
from ascdist.asc.copy_rules import illegal, move
from ascdist.asc.enums import HardEvent, PipeID
from ascdist.asc.sync.events import pipe_barrier, set_flag, wait_flag
from ascdist.asc.tensor import BaseTensor
from ascdist.asc.vector import duplicate
from ascdist.hardware.pipes import Arch
from ascdist.isa.copy import BLOCK, ceil_div
from ascdist.machine.core import current_core

_MOST_REPEATS = 255
_REPEAT = 8 * BLOCK


def _handshake(event: HardEvent) -> None:
    event_id = asc.get_tpipe_ptr().fetch_event_id(event)
    set_flag(event, event_id)
    wait_flag(event, event_id)


def init_output(gm_workspace_addr: BaseTensor, size: int, value: Any = 0) -> None:
    """Sets `size` elements of GM to one value. The stores are on MTE3, and are not waited for."""
    if not current_core().is_aic:
        _fill("init_output", gm_workspace_addr, size, value, _MOST_REPEATS * BLOCK)


def _fill(name: str, destination: BaseTensor, size: int, value: Any, most_staged: int) -> None:
    dtype = destination.dtype
    staged = asc.pop_stack_buffer(dtype)
    step = min(staged.get_size(), most_staged // dtype.sizeof())
    if not step:
        raise illegal(f"`{name}` needs some UB that the `TPipe` has not handed out, and none is left")
    duplicate(staged, value, count=step)
    _handshake(HardEvent.V_MTE3)
    for start in range(0, size, step):
        length = min(step, size - start) * dtype.sizeof()
        move(name, bursts.exact, destination[start], staged, Bursts(1, length))


def init_global_memory(gm_workspace_addr: BaseTensor, size: int, value: Any) -> None:
    """As `init_output`, with a barrier on MTE3 after it."""
    if not current_core().is_aic:
        _fill("init_global_memory", gm_workspace_addr, size, value, _MOST_REPEATS * _REPEAT)
        pipe_barrier(PipeID.PIPE_MTE3)


def fractals_from_ub(dst: BaseTensor, src: BaseTensor, params: Nd2NzParams) -> None:
    """The 950 has no such instruction: V lays one dense matrix out, and MTE3 moves the result."""
    core, size = current_core(), src.dtype.sizeof()
    columns = ceil_div(params.d_value * size, BLOCK)
    blocks = (columns - 1) * params.dst_nz_c0_stride + (params.n_value - 1) * params.dst_nz_n_stride + 1
    staged = src
    if core.arch is Arch.A5 and not core.is_aic:
        staged, width = asc.pop_stack_buffer(src.dtype), columns * BLOCK // size
        dense = Nd2NzParams(1, params.n_value, width, 0, width, params.n_value, 1, 0)
        move("data_copy", layouts.to_fractals, staged, src, Fractalising(dense))
        _handshake(HardEvent.V_MTE3)
    move("data_copy", bursts.counted, dst, staged, blocks * BLOCK // size)
