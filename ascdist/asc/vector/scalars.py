"""The scalar unit's bit counts and conversions."""

from operator import index
from typing import Any

import numpy as np

from ascdist.asc.dtypes import DataType
from ascdist.asc.enums import RoundMode
from ascdist.asc.vector.conversions import rounding_of
from ascdist.isa.vector.rounding import convert

__all__ = [
    "count_bits_cnt_same_as_sign_bit", "scalar_cast", "scalar_count_leading_zero", "scalar_get_count_of_value",
    "scalar_get_sff_value",
]  # fmt: skip

_BITS = 64


def _ones_where(value: int, bit: int) -> int:
    return (index(value) if bit else ~index(value)) % (1 << _BITS)


def scalar_get_count_of_value(value_in: int, count_value: int) -> int:
    return _ones_where(value_in, count_value).bit_count()


def scalar_get_sff_value(value_in: int, count_value: int) -> int:
    """The place of the lowest bit that equals `count_value`, or -1."""
    ones = _ones_where(value_in, count_value)
    return (ones & -ones).bit_length() - 1


def scalar_count_leading_zero(value_in: int) -> int:
    return _BITS - _ones_where(value_in, 1).bit_length()


def count_bits_cnt_same_as_sign_bit(value_in: int) -> int:
    """How many bits after the sign bit equal it, or -1 if all do."""
    differing = _ones_where(value_in, not index(value_in) >> _BITS - 1 & 1)
    return _BITS - 1 - differing.bit_length() if differing else -1


def scalar_cast(value_in: float, dtype: DataType, round_mode: RoundMode) -> Any:
    return convert(np.array([value_in], np.float32), dtype.numpy, rounding_of(round_mode))[0].item()
