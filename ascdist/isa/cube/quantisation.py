"""What Fixpipe does to each value."""

from typing import Any, NamedTuple

import numpy as np

from ascdist.isa.instruction import Array

# The fields of a 64-bit quantisation factor.
_SCALE_MASK = 0xFFFF_E000
"""A float32 of which only 10 mantissa bits count."""
_SHIFT_AT, _SHIFT_ENABLED_AT, _OFFSET_AT, _SIGNED_AT = 32, 36, 37, 46
_OFFSET_LIMIT = 256
"""The offset, and the scaled value that it is added to, are signed and have 9 bits."""
_INT16 = np.iinfo(np.int16)


class Conversion(NamedTuple):
    source: np.dtype[Any]
    destination: np.dtype[Any]
    relu: bool = False
    scaled: bool = False
    shifts: bool = False
    """A factor can ask for the value to be shifted down to int16 first, which only 2201 offers."""

    def apply(self, values: Array, factor: Any) -> Array:
        """The values to store. Where a plain cast is all that is left to do, the store does it."""
        if self.relu:
            values = np.maximum(values, 0)
        if not self.scaled:
            return values
        if self.shifts and (enabled := factor >> _SHIFT_ENABLED_AT & 1).any():
            shifted = values >> ((factor >> _SHIFT_AT & 15) + 1).astype(np.int32)
            values = np.where(enabled, shifted.clip(_INT16.min, _INT16.max), values)
        scale: Array = (factor & _SCALE_MASK).astype(np.uint32).view(np.float32)
        values = values.astype(np.float32) * scale
        if self.destination.kind not in "iu":
            return values
        offset = ((factor >> _OFFSET_AT).astype(np.int32) + _OFFSET_LIMIT) % (2 * _OFFSET_LIMIT) - _OFFSET_LIMIT
        rounded = np.rint(np.nan_to_num(values).clip(-_OFFSET_LIMIT, _OFFSET_LIMIT - 1)).astype(np.int32) + offset
        lowest = np.where(factor >> _SIGNED_AT & 1, -128, 0)
        codes: Array = rounded.clip(lowest, lowest + 255)
        return codes
