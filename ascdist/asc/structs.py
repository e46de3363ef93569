"""Structs of scalars, such as tiling data, which the host passes to a kernel by value."""

import copy
import ctypes
from typing import Any, ClassVar, Self

import numpy as np

from ascdist.asc.dtypes import DataType
from ascdist.asc.numbers import run_time
from ascdist.machine.core import CORE

__all__ = ["Field", "Struct", "StructField"]


class _BaseField:
    default: Any
    attribute: str

    def __set_name__(self, owner: type, attribute: str) -> None:
        self.attribute = attribute

    def __get__(self, struct: "Struct | None", owner: type) -> Any:
        return self if struct is None else run_time(vars(struct)[self.attribute])

    def __set__(self, struct: "Struct", value: Any) -> None:
        vars(struct)[self.attribute] = self.convert(value)

    def convert(self, value: Any) -> Any:
        return copy.deepcopy(value)


class Field(_BaseField):
    """`name` and `enum` only matter to generated C++."""

    def __init__(self, dtype: DataType, default: Any = None, name: str | None = None, enum: str | None = None) -> None:
        self.dtype, self.default = dtype, default

    def convert(self, value: Any) -> Any:
        return self.dtype.convert(value)


class StructField(_BaseField):
    def __init__(self, struct_cls: type["Struct"], default: Any = None, name: str | None = None) -> None:
        self.default = struct_cls() if default is None else default


class Struct:
    _packing: ClassVar[int] = 8

    def __init_subclass__(cls, pack: int = 8) -> None:
        cls._packing = pack

    def __init__(self, **values: Any) -> None:
        fields, kind = self._fields(), type(self).__name__
        if unknown := values.keys() - fields.keys():
            raise TypeError(f"{kind} has no field `{min(unknown)}`; it has {', '.join(fields)}")
        for name, field in fields.items():
            value = values.get(name, field.default)
            if value is None and CORE.get(None) is None:
                raise TypeError(f"{kind} needs a value for `{name}`, which has no default")
            setattr(self, name, 0 if value is None else value)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={getattr(self, name)!r}' for name in self._fields())})"

    def create_local(self) -> Self:
        return copy.deepcopy(self)

    def pack(self) -> bytes:
        """The bytes of the matching C struct."""
        return bytes(self._as_c())

    @classmethod
    def _fields(cls) -> dict[str, _BaseField]:
        members = (item for base in reversed(cls.__mro__) for item in vars(base).items())
        return {name: field for name, field in members if isinstance(field, _BaseField)}

    def _as_c(self) -> Any:
        values = {
            name: np.ctypeslib.as_ctypes_type(field.dtype.numpy)(getattr(self, name))
            if isinstance(field, Field)
            else getattr(self, name)._as_c()
            for name, field in self._fields().items()
        }
        layout = {"_pack_": self._packing, "_fields_": [(name, type(value)) for name, value in values.items()]}
        return type(type(self).__name__, (ctypes.Structure,), layout)(**values)
