"""The control register. Its bits can be set and read, but arithmetic keeps to one mode: that of IEEE 754."""

from operator import index

from ascdist.errors import Unsupported
from ascdist.hardware.pipes import Arch
from ascdist.machine.core import Core, current_core

__all__ = ["get_ctrl_spr", "reset_ctrl_spr", "set_ctrl_spr"]

_KEEPS_INFINITIES, _KEEPS_NANS, _ONE_MODE_FOR_ALL = 1 << 48, 1 << 50, 1 << 60
_DEFAULTS = {Arch.A2: 0, Arch.A5: _ONE_MODE_FOR_ALL}


def _register(core: Core) -> list[int]:
    return [_DEFAULTS[core.arch]]


def _field(start_bit: int, end_bit: int) -> int:
    return (2 << end_bit) - (1 << start_bit)


def get_ctrl_spr(start_bit: int, end_bit: int) -> int:
    return (current_core().local(_register)[0] & _field(start_bit, end_bit)) >> start_bit


def set_ctrl_spr(start_bit: int, end_bit: int, value: int) -> None:
    core, field = current_core(), _field(start_bit, end_bit)
    register = core.local(_register)
    register[0] = register[0] & ~field | index(value) << start_bit & field
    if unknown := register[0] & ~(_KEEPS_INFINITIES | _KEEPS_NANS | _ONE_MODE_FOR_ALL):
        raise Unsupported(f"uses bit {unknown.bit_length() - 1} of the control register, which is not modelled")


def reset_ctrl_spr(start_bit: int, end_bit: int) -> None:
    set_ctrl_spr(start_bit, end_bit, _DEFAULTS[current_core().arch] >> start_bit)
