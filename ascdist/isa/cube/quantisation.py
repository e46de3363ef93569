"""What Fixpipe does to each value."""

from typing import Any, NamedTuple

import numpy as np

from ascdist.isa.factors import OFFSET_LIMIT, is_signed, offset_in, scale_in
from ascdist.isa.instruction import Array

_SHIFT_AT, _SHIFT_ENABLED_AT = 32, 36
"""The fields of a factor that only Fixpipe reads."""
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
        values = values.astype(np.float32) * scale_in(factor)
        if self.destination.kind not in "iu":
            return values
        offset = offset_in(factor)
        rounded = np.rint(np.nan_to_num(values).clip(-OFFSET_LIMIT, OFFSET_LIMIT - 1)).astype(np.int32) + offset
        lowest = np.where(is_signed(factor), -128, 0)
        codes: Array = rounded.clip(lowest, lowest + 255)
        return codes
