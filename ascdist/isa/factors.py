"""The fields of a 64-bit quantisation factor, which Fixpipe and the vector unit read alike."""

import numpy as np

from ascdist.isa.instruction import Array

OFFSET_LIMIT = 256
"""The offset, and the scaled value that it is added to, are signed and have 9 bits."""

_SCALE_MASK = 0xFFFF_E000
"""A float32 of which only 10 mantissa bits count."""
_OFFSET_AT, _SIGNED_AT = 37, 46


def factor_of(scale: float, offset: int, signed: bool) -> int:
    bits = int(np.float32(scale).view(np.uint32))
    return bits | offset % (2 * OFFSET_LIMIT) << _OFFSET_AT | bool(signed) << _SIGNED_AT


def scale_in(factor: Array) -> Array:
    return (factor & _SCALE_MASK).astype(np.uint32).view(np.float32)


def offset_in(factor: Array) -> Array:
    return ((factor >> _OFFSET_AT).astype(np.int32) + OFFSET_LIMIT) % (2 * OFFSET_LIMIT) - OFFSET_LIMIT


def is_signed(factor: Array) -> Array:
    return factor >> _SIGNED_AT & 1
