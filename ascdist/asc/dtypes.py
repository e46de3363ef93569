"""Element types, as pyasc names them, and the further types of the C++ API."""

from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np

from ascdist.errors import Unsupported

_BY_NAME: dict[str, "DataType"] = {}


class DataType:
    """There is one object for each name, so types compare and hash by identity."""

    name: str
    bitwidth: int
    _kind: str

    def __new__(cls, name: str) -> "DataType":
        try:
            return _BY_NAME[name]
        except KeyError:
            raise ValueError(f"`{name}` is not an element type; choose from {', '.join(_BY_NAME)}") from None

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return DataType, (self.name,)

    def __repr__(self) -> str:
        return self.name

    @cached_property
    def numpy(self) -> np.dtype[Any]:
        """For a 4-bit type, this holds one unpacked element in a byte."""
        if self is void or self is int1:
            return np.dtype(np.uint8)
        if self.name in np.sctypeDict:
            return np.dtype(self.name)
        import ml_dtypes

        if not hasattr(ml_dtypes, self.name):
            raise Unsupported(f"uses values of type `{self.name}`, which is not modelled")
        return np.dtype(self.name)

    def sizeof(self) -> int:
        if not self.bitwidth or self.bitwidth % 8:
            raise ValueError(f"an element of type {self.name} is not a whole number of bytes")
        return self.bitwidth // 8

    def convert(self, value: Any) -> Any:
        """The Python number that a C conversion to this type gives: integers wrap, and floats round."""
        if self._kind == "float":
            return float(self.numpy.type(float(value)))
        if self is int1:
            return int(bool(value))
        half_range = 1 << self.bitwidth - 1 if self._kind == "int" else 0
        return (int(value) + half_range) % (1 << self.bitwidth) - half_range

    def is_signed(self) -> bool:
        return self._kind == "int"

    def is_unsigned(self) -> bool:
        return self._kind == "uint"

    def is_int(self) -> bool:
        return self._kind in ("int", "uint")

    def is_float(self) -> bool:
        return self._kind == "float"

    def is_numeric(self) -> bool:
        return self is not void

    def is_void(self) -> bool:
        return self is void


def _define(name: str, kind: str, bitwidth: int) -> DataType:
    dtype = _BY_NAME[name] = object.__new__(DataType)
    dtype.name, dtype._kind, dtype.bitwidth = name, kind, bitwidth
    return dtype


def from_numpy(dtype: np.dtype[Any]) -> DataType:
    return int8 if dtype == np.bool_ else DataType(dtype.name)


void = _define("void", "", 0)
int1, int4, int8, int16, int32, int64 = (_define(f"int{bits}", "int", bits) for bits in (1, 4, 8, 16, 32, 64))
uint8, uint16, uint32, uint64 = (_define(f"uint{bits}", "uint", bits) for bits in (8, 16, 32, 64))
float16, float32, float64 = (_define(f"float{bits}", "float", bits) for bits in (16, 32, 64))
bfloat16 = _define("bfloat16", "float", 16)
float8_e4m3fn = _define("float8_e4m3fn", "float", 8)
float8_e5m2 = _define("float8_e5m2", "float", 8)
float8_e8m0fnu = _define("float8_e8m0fnu", "float", 8)
hifloat8 = _define("hifloat8", "float", 8)
float4_e2m1fn = _define("float4_e2m1fn", "float", 4)
float4_e1m2 = _define("float4_e1m2", "float", 4)

bit, bool_, int_, half, float_, double = int1, int8, int32, float16, float32, float64

KnownTypes = SimpleNamespace(**{name: value for name, value in globals().items() if isinstance(value, DataType)})

__all__ = [
    "DataType", "KnownTypes",
    "bfloat16", "bit", "bool_", "double", "float4_e1m2", "float4_e2m1fn", "float8_e4m3fn", "float8_e5m2",
    "float8_e8m0fnu", "float16", "float32", "float64", "float_", "half", "hifloat8", "int1", "int4", "int8", "int16",
    "int32", "int64", "int_", "uint8", "uint16", "uint32", "uint64", "void",
]  # fmt: skip
