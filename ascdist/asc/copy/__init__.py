"""Data movement."""

from ascdist.asc.copy.calls import data_copy, data_copy_l1_to_ub, data_copy_pad, nd_dma_dci
from ascdist.asc.copy.composites import init_global_memory, init_output
from ascdist.asc.copy.params import (
    DataCopyEnhancedParams,
    DataCopyExtParams,
    DataCopyPadExtParams,
    DataCopyPadParams,
    DataCopyParams,
    Dn2NzParams,
    LoopModeParams,
    Nd2NzParams,
    NdDmaConfig,
    NdDmaLoopInfo,
    NdDmaParams,
    Nz2NdParamsFull,
    SliceInfo,
)
from ascdist.asc.copy.registers import (
    DataCopyMVType,
    disable_dma_atomic,
    reset_loop_mode_para,
    set_atomic_add,
    set_atomic_max,
    set_atomic_min,
    set_atomic_none,
    set_atomic_type,
    set_loop_mode_para,
    set_pad_value,
)

__all__ = [
    "DataCopyEnhancedParams", "DataCopyExtParams", "DataCopyMVType", "DataCopyPadExtParams", "DataCopyPadParams",
    "DataCopyParams", "Dn2NzParams", "LoopModeParams", "Nd2NzParams", "NdDmaConfig", "NdDmaLoopInfo", "NdDmaParams",
    "Nz2NdParamsFull", "SliceInfo", "data_copy", "data_copy_l1_to_ub", "data_copy_pad", "disable_dma_atomic",
    "init_global_memory", "init_output", "nd_dma_dci", "reset_loop_mode_para", "set_atomic_add", "set_atomic_max",
    "set_atomic_min", "set_atomic_none", "set_atomic_type", "set_loop_mode_para", "set_pad_value",
]  # fmt: skip
