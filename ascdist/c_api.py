"""The C API's sync calls and system variables. Unlike `asc`, it skips and drops nothing (H24, H38)."""

from typing import Any

from ascdist.asc import system
from ascdist.asc.enums import CacheLine, DcciDst, MemDsbT, PipeID
from ascdist.asc.scalar_memory import Pointer, data_cache_clean_and_invalid
from ascdist.asc.soc_state import init_soc_state
from ascdist.asc.sync import events
from ascdist.asc.sync.cross_core import issue_flag
from ascdist.asc.sync.mutex import Mutexes, checked_mutex_id
from ascdist.asc.sync.pipes import pipe_of
from ascdist.hardware.flags import EVENT_IDS, MUTEX_IDS
from ascdist.machine.core import current_core

PIPE_S, PIPE_V, PIPE_M, PIPE_FIX = PipeID.PIPE_S, PipeID.PIPE_V, PipeID.PIPE_M, PipeID.PIPE_FIX
PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_ALL = PipeID.PIPE_MTE1, PipeID.PIPE_MTE2, PipeID.PIPE_MTE3, PipeID.PIPE_ALL
EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 = range(EVENT_IDS)
ASC_LOCK_BLOCK, ASC_LOCK_NON_BLOCK = 0, 1
DSB_ALL, DSB_DDR, DSB_UB, DSB_SEQ = MemDsbT

asc_init = init_soc_state
asc_get_block_num = system.get_block_num
asc_get_sub_block_id = system.get_sub_block_idx
asc_get_sub_block_num = system.get_sub_block_num
asc_get_core_id = system.get_core_id
asc_get_system_cycle = system.get_system_cycle
asc_get_program_counter = system.get_program_counter
asc_sync_data_barrier = events.data_sync_barrier


def asc_get_block_idx() -> Any:
    """The group's index: both of its AIVs see the same one (H9)."""
    return current_core().block


def asc_sync_inter_arrive(pipe: PipeID, flag_id: int) -> None:
    issue_flag(True, flag_id, 0, pipe, False)


def asc_sync_inter_wait(pipe: PipeID, flag_id: int) -> None:
    issue_flag(False, flag_id, 0, pipe, False)


def asc_sync_subblock_arrive(pipe: PipeID, flag_id: int) -> None:
    issue_flag(True, flag_id, 1, pipe, False)


def asc_sync_subblock_wait(pipe: PipeID, flag_id: int) -> None:
    issue_flag(False, flag_id, 1, pipe, False)


def asc_sync_block_arrive(pipe: PipeID, flag_id: int) -> None:
    issue_flag(True, flag_id, 2, pipe, False)


def asc_sync_block_wait(pipe: PipeID, flag_id: int) -> None:
    issue_flag(False, flag_id, 2, pipe, False)


def asc_sync_intra_arrive(pipe: PipeID, sync_id: int) -> None:
    issue_flag(True, sync_id, 4, pipe, False)


def asc_sync_intra_wait(pipe: PipeID, sync_id: int) -> None:
    issue_flag(False, sync_id, 4, pipe, False)


def asc_sync_notify(pipe: PipeID, tpipe: PipeID, id: int) -> None:
    events.raw_set(pipe, tpipe, id)


def asc_sync_wait(pipe: PipeID, tpipe: PipeID, id: int) -> None:
    events.raw_wait(pipe, tpipe, id)


def asc_sync_pipe(pipe: PipeID) -> None:
    events.raw_barrier(pipe)


def asc_sync() -> None:
    events.raw_barrier(PIPE_ALL)


asc_sync_vec = asc_sync


def asc_sync_mte2(id: int) -> None:
    _hold_the_others(PIPE_MTE2, (PIPE_MTE3, PIPE_V), id)


def asc_sync_mte3(id: int) -> None:
    _hold_the_others(PIPE_MTE3, (PIPE_MTE2, PIPE_V), id)


def _hold_the_others(source: PipeID, others: tuple[PipeID, ...], event_id: int) -> None:
    """H40."""
    for half in (events.raw_set, events.raw_wait):
        for other in others:
            half(source, other, event_id)
    events.raw_barrier(source)


def asc_lock(pipe: PipeID, mutex_id: int, mode: int = ASC_LOCK_BLOCK) -> None:
    current_core().local(Mutexes).lock(pipe_of(pipe), checked_mutex_id(mutex_id, MUTEX_IDS), mode == ASC_LOCK_BLOCK)


def asc_unlock(pipe: PipeID, mutex_id: int, mode: int = ASC_LOCK_BLOCK) -> None:
    current_core().local(Mutexes).unlock(pipe_of(pipe), checked_mutex_id(mutex_id, MUTEX_IDS), mode == ASC_LOCK_BLOCK)


def asc_dcci_single(dst: Pointer) -> None:
    data_cache_clean_and_invalid(CacheLine.SINGLE_CACHE_LINE, dst)


def asc_dcci_entire_all() -> None:
    data_cache_clean_and_invalid(CacheLine.ENTIRE_DATA_CACHE, DcciDst.CACHELINE_ALL)


def asc_dcci_entire_out() -> None:
    data_cache_clean_and_invalid(CacheLine.ENTIRE_DATA_CACHE, DcciDst.CACHELINE_OUT)
