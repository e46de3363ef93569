"""`InitSocState`, which resets registers of both the vector unit and the copy engines."""

from ascdist.asc.copy.registers import set_atomic_none
from ascdist.asc.vector.unit import reset_mask, set_mask_norm
from ascdist.machine.core import current_core

__all__ = ["init_soc_state"]


def init_soc_state() -> None:
    set_atomic_none()
    if not current_core().is_aic:
        set_mask_norm()
        reset_mask()
