"""The element formats that the cube multiplies, and how their bytes become numbers."""

import math
from functools import cache

import numpy as np

from ascdist.arrays import unpack_nibbles
from ascdist.isa.instruction import Array

BITS = {
    "float32": 32,
    "float16": 16,
    "bfloat16": 16,
    "int8": 8,
    "int4": 4,
    "float8_e4m3fn": 8,
    "float8_e5m2": 8,
    "float8_e8m0fnu": 8,
    "hifloat8": 8,
    "float4_e2m1fn": 4,
    "float4_e1m2": 4,
}
_HIFLOAT8_WIDTHS = {"11": 4, "10": 3, "01": 2, "001": 1, "0001": 0}


def decode(name: str, codes: Array) -> Array:
    """The values of unsigned codes, in a fresh row-major array. Integers become float64, where their sums are exact."""
    if name == "float32":
        return codes.copy().view(np.float32)
    return _values(name).take(unpack_nibbles(codes) if BITS[name] == 4 else codes)


@cache
def _values(name: str) -> Array:
    """A table is several times faster than NumPy's own conversion from float16."""
    codes: Array = np.arange(1 << BITS[name], dtype=np.uint16 if BITS[name] == 16 else np.uint8)
    if name == "float4_e1m2":
        return np.where(codes & 8, np.float32(-0.25), np.float32(0.25)) * (codes & 7).astype(np.float32)
    if name == "hifloat8":
        return np.array([_hifloat8(code) for code in range(256)], np.float32)
    if name not in np.sctypeDict:
        import ml_dtypes  # noqa: F401  It gives NumPy the other names.
    return codes.view(name).astype(np.float64 if name.startswith("int") else np.float32)


def _hifloat8(code: int) -> float:
    """After the sign, a prefix gives the exponent's width. The exponent has a sign and a hidden leading one."""
    sign, digits = -1 if code & 0x80 else 1, f"{code & 0x7F:07b}"
    if code == 0x80:
        return math.nan
    if digits == "1101111":
        return sign * math.inf
    for prefix, width in _HIFLOAT8_WIDTHS.items():
        if digits.startswith(prefix):
            field, mantissa = digits[len(prefix) :][:width], digits[len(prefix) + width :]
            exponent = int("1" + field[1:], 2) * (-1 if field[0] == "1" else 1) if width else 0
            return sign * math.ldexp(int("1" + mantissa, 2), exponent - len(mantissa))
    return sign * math.ldexp(1, (code & 7) - 23) if code else 0
