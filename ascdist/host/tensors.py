"""The values of a config's tensors: what they start with, and what they should end with."""

import math
import os
import zlib
from importlib import import_module
from typing import Any

import numpy as np

from ascdist.config.schema import Tensor
from ascdist.errors import InputError
from ascdist.isa.instruction import Array

_RANDOM_INTEGERS = 100


def numpy_dtype(name: str) -> np.dtype[Any]:
    if name == "bfloat16":
        import_module("ml_dtypes")  # It teaches NumPy the name.
    return np.dtype(name)


def is_exact(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biu"


def initial_values(name: str, tensor: Tensor) -> Array:
    """Either of the tensor's shape, or one value for all of it."""
    dtype = numpy_dtype(tensor.dtype)
    match tensor.init:
        case str("arange"):
            with np.errstate(over="ignore"):
                return np.arange(math.prod(tensor.shape)).astype(dtype).reshape(tensor.shape)
        case str("random"):
            # Seeded by the name alone: every schedule and every replay sees the same data.
            generator = np.random.default_rng(zlib.crc32(name.encode()))
            if not is_exact(dtype):
                return np.asarray(generator.uniform(-1, 1, tensor.shape)).astype(dtype)
            low = -_RANDOM_INTEGERS if dtype.kind == "i" else 0
            return np.asarray(
                generator.integers(low, 2 if dtype.kind == "b" else _RANDOM_INTEGERS, tensor.shape, dtype)
            )
    return given_values(tensor.init, tensor)


def given_values(source: Any, tensor: Tensor) -> Array:
    """A number, a list, an array or a file, in the tensor's dtype. One that the dtype cannot hold is refused."""
    dtype = numpy_dtype(tensor.dtype)
    values = _read(source, tensor, dtype) if isinstance(source, str) else _as_array(source)
    if values.ndim:
        if values.size != math.prod(tensor.shape):
            raise InputError(
                f"{_named(source)} has shape {list(values.shape)}, but the tensor's is {list(tensor.shape)}"
            )
        if (
            values.ndim > 1
            and len(tensor.shape) > 1
            and values.squeeze().shape != tuple(n for n in tensor.shape if n != 1)
        ):
            raise InputError(
                f"{_named(source)} has shape {list(values.shape)}, but the tensor's is {list(tensor.shape)}"
            )
        values = values.reshape(tensor.shape)
    if values.dtype == dtype:
        return values
    if values.dtype.kind not in "biuf" and values.dtype.name != "bfloat16":
        raise InputError(f"{_named(source)} does not hold numbers that {dtype} can")
    with np.errstate(all="ignore"):
        cast = values.astype(dtype)
        lost = cast != values if is_exact(dtype) else np.isfinite(values) & ~np.isfinite(cast)
    if lost.any():
        raise InputError(f"{dtype} cannot hold the value {values[lost].flat[0]}")
    return cast


def _as_array(source: Any) -> Array:
    if hasattr(source, "detach"):  # A torch tensor. NumPy cannot take its bfloat16, which float32 holds exactly.
        source = source.detach().float() if "bfloat16" in str(source.dtype) else source.detach()
    try:
        return np.asarray(source)
    except ValueError:
        raise InputError("the rows of this list differ in length") from None


def _read(path: str, tensor: Tensor, dtype: np.dtype[Any]) -> Array:
    try:
        if path.lower().endswith(".npy"):
            values: Array = np.lib.format.open_memmap(path, "r")  # type: ignore[no-untyped-call,unused-ignore]
            # NumPy saves bfloat16 as two anonymous bytes.
            return values.view(dtype) if values.dtype == "V2" and dtype.name == "bfloat16" else values
        size, wanted = os.path.getsize(path), math.prod(tensor.shape) * dtype.itemsize
        if size == wanted:
            return np.fromfile(path, dtype)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"cannot read {path}: {error}") from None
    raise InputError(f"{path} has {size:,} bytes, but {dtype}{list(tensor.shape)} takes {wanted:,}")


def _named(source: Any) -> str:
    return source if isinstance(source, str) else "the array"
