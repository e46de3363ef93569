"""Reads `tensors` and `expect`."""

import math
import re
from typing import Any

from ascdist.config import bounds
from ascdist.config.entry import Entry, Reader
from ascdist.config.schema import Expectation, Tensor
from ascdist.config.spelling import loose, number_in, shown, suggestion
from ascdist.config.storing import is_array

DTYPE_BYTES = {"float32": 4, "float16": 2, "bfloat16": 2, "float64": 8, "bool": 1} | {
    f"{sign}int{bits}": bits // 8 for sign in ("", "u") for bits in (8, 16, 32, 64)
}
GENERATED = ("arange", "random")
DATA_SUFFIXES = (".npy", ".bin")

_DTYPE_ALIASES = {"float": "float32", "half": "float16", "double": "float64", "int": "int32", "bf16": "bfloat16"} | {
    f"{short}{bits}": f"float{bits}" for short in ("f", "fp") for bits in (16, 32, 64)
}
_DTYPE_DRESSING = re.compile(r"^(np|numpy|torch|asc)\.|^dt_|_t$", re.IGNORECASE)
_CONSTANTS = {"zeros": 0, "ones": 1, "true": 1, "false": 0}


def read_tensors(section: Entry) -> dict[str, Tensor]:
    entries = section.named()
    if len(entries) > bounds.TENSORS:
        raise section.wrong(f"a config may have at most {bounds.TENSORS:,} tensors")
    tensors, total = {}, 0
    for name, entry in entries.items():
        tensors[name] = tensor = _tensor(entry)
        # An empty tensor counts by its other dimensions, which NumPy limits too.
        total += math.prod(filter(None, tensor.shape)) * DTYPE_BYTES[tensor.dtype]
        if total > bounds.TENSOR_BYTES:
            raise entry.wrong(f"the tensors would take {total:,} bytes; the limit is {bounds.TENSOR_BYTES >> 30} GiB")
    return tensors


def read_expectations(section: Entry, tensors: dict[str, Tensor]) -> dict[str, Expectation]:
    expectations = {}
    for name, entry in section.named().items():
        if name not in tensors:
            raise entry.wrong(no_such_tensor(name, tensors))
        if isinstance(entry.value, dict):
            readers: dict[str, Reader] = {"value": _values, "rtol": Entry.number, "atol": Entry.number}
            expectations[name] = entry.section(Expectation, readers, required=("value",))
        elif entry.value is not None:
            expectations[name] = Expectation(value=_values(entry))
    return expectations


def no_such_tensor(name: str, tensors: dict[str, Tensor]) -> str:
    return f"there is no tensor {shown(name)} under `tensors`{suggestion(name, tensors)}"


def _tensor(entry: Entry) -> Tensor:
    given = {"init": entry.value} if is_array(entry.value) else entry.value
    if isinstance(given, dict) and is_array(given.get("init")):
        entry = entry.holding({"dtype": given["init"].dtype, "shape": list(given["init"].shape)} | given)
    readers = {"shape": _shape, "dtype": _dtype, "init": lambda init: _values(init, GENERATED)}
    return entry.section(Tensor, readers, required=("shape",))


def _dtype(entry: Entry) -> str:
    """From Python, a NumPy or torch type also serves."""
    name = entry.value.__name__ if isinstance(entry.value, type) else str(entry.value)
    return entry.holding(_DTYPE_DRESSING.sub("", name.strip())).choice("a dtype", DTYPE_BYTES, _DTYPE_ALIASES)


def _shape(entry: Entry) -> tuple[int, ...]:
    if isinstance(entry.value, str) and re.search(r"[(,\[]", entry.value):
        entry = entry.holding([size for size in entry.value.strip("()[] ").split(",") if size.strip()])
    sizes = entry.listed()
    if len(sizes) > bounds.TENSOR_DIMENSIONS:
        raise entry.wrong(f"a tensor may have at most {bounds.TENSOR_DIMENSIONS} dimensions")
    return tuple(size.integer() for size in sizes)


def _values(entry: Entry, words: tuple[str, ...] = ()) -> Any:
    value = entry.value
    if isinstance(value, int | float) or is_array(value):
        return value
    if isinstance(value, list):
        return [_element(item) for item in entry.listed()]
    if isinstance(value, str):
        if (number := _CONSTANTS.get(loose(value), number_in(value))) is not None:
            return number
        if loose(value) in words:
            return loose(value)
        if value.strip().lower().endswith(DATA_SUFFIXES):
            return entry.file()
    kinds = ", ".join(("a number", *words, "a list, or a .npy or .bin file"))
    guess = suggestion(value, words).partition(" (")[0] if isinstance(value, str) else ""
    raise entry.wrong(f"expected {kinds}, but found {shown(value)}{guess}")


def _element(entry: Entry) -> Any:
    if isinstance(entry.value, list):
        return [_element(item) for item in entry.listed()]
    number = number_in(entry.value) if isinstance(entry.value, str) else entry.value
    if not isinstance(number, int | float):
        raise entry.expected("a number")
    return number
