"""The element formats that the cube multiplies, and how their bytes become numbers."""

from functools import cache
from typing import Any

import numpy as np

from ascdist.isa.instruction import Array

BITS = {
    "float32": 32,
    "float16": 16,
    "bfloat16": 16,
    "int8": 8,
    "int4": 4,
    "float8_e4m3fn": 8,
    "float8_e5m2": 8,
    "float4_e2m1fn": 4,
    "float4_e1m2": 4,
}


def numpy_type(name: str) -> np.dtype[Any]:
    if name in np.sctypeDict:
        return np.dtype(name)
    import ml_dtypes

    return np.dtype(getattr(ml_dtypes, name))


def unpack_nibbles(packed: Array) -> Array:
    """Doubles the last axis. The low half of a byte comes first."""
    return np.stack([packed & 15, packed >> 4], axis=-1).reshape(*packed.shape[:-1], -1)


def pack_nibbles(nibbles: Array) -> Array:
    packed: Array = nibbles[..., ::2] | nibbles[..., 1::2] << 4
    return packed


def decode(name: str, codes: Array) -> Array:
    """A fresh row-major array of the values of unsigned codes. Integers become float64, in which their sums are exact."""
    if name == "float32":
        return codes.copy().view(np.float32)
    return _values(name).take(unpack_nibbles(codes) if BITS[name] == 4 else codes)


@cache
def _values(name: str) -> Array:
    """A table is several times faster than NumPy's own conversion from float16."""
    bits = BITS[name]
    codes = np.arange(1 << bits, dtype=np.uint16 if bits == 16 else np.uint8)
    if name == "float4_e1m2":
        return (np.where(codes & 8, -0.25, 0.25) * (codes & 7)).astype(np.float32)
    return codes.view(numpy_type(name)).astype(np.float64 if name.startswith("int") else np.float32)
