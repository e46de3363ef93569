"""The values of a config's tensors: what they start with, and what they should end with."""

import math
import os
import zlib
from collections.abc import Iterator
from importlib import import_module
from typing import Any

import numpy as np

from ascdist.config.schema import Tensor
from ascdist.config.tensors import GENERATED
from ascdist.errors import InputError
from ascdist.isa.instruction import Array

_RANDOM_INTEGERS = 100
_PIECE = 1 << 20


def numpy_dtype(name: str) -> np.dtype[Any]:
    if name == "bfloat16":
        import_module("ml_dtypes")  # It teaches NumPy the name.
    return np.dtype(name)


def is_exact(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biu"


def pieces(size: int) -> Iterator[slice]:
    """Working in float64 takes several times a tensor's memory, so large ones go piece by piece."""
    return (slice(start, min(start + _PIECE, size)) for start in range(0, size, _PIECE))


def initial_values(name: str, tensor: Tensor) -> Array:
    """Either of the tensor's shape, or one value for all of it."""
    if not (isinstance(tensor.init, str) and tensor.init in GENERATED):
        return given_values(tensor.init, tensor)
    values = np.empty(math.prod(tensor.shape), numpy_dtype(tensor.dtype))
    with np.errstate(over="ignore"):
        for piece in pieces(values.size):
            values[piece] = (
                np.arange(piece.start, piece.stop) if tensor.init == "arange" else _random(name, piece, values.dtype)
            )
    return values.reshape(tensor.shape)


def _random(name: str, piece: slice, dtype: np.dtype[Any]) -> Any:
    """Depends on the tensor's name alone: every schedule and every replay sees the same data."""
    generator, count = np.random.default_rng((zlib.crc32(name.encode()), piece.start)), piece.stop - piece.start
    if not is_exact(dtype):
        return generator.uniform(-1, 1, count)
    return generator.integers(
        -_RANDOM_INTEGERS if dtype.kind == "i" else 0, 2 if dtype.kind == "b" else _RANDOM_INTEGERS, count
    )


def given_values(source: Any, tensor: Tensor) -> Array:
    """A number, a list, an array or a file, in the tensor's dtype. One that the dtype cannot hold is refused."""
    dtype = numpy_dtype(tensor.dtype)
    values = _read(source, tensor, dtype) if isinstance(source, str) else _as_array(source)
    if values.ndim:
        is_flat = values.ndim == 1 or len(tensor.shape) == 1
        has_the_axes = values.squeeze().shape == tuple(size for size in tensor.shape if size != 1)
        if values.size != math.prod(tensor.shape) or not (is_flat or has_the_axes):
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
            values: Array = np.lib.format.open_memmap(path, "r")
            # NumPy saves bfloat16 as two anonymous bytes.
            return values.view(dtype) if values.dtype == "V2" and dtype.name == "bfloat16" else values
        size, wanted = os.path.getsize(path), math.prod(tensor.shape) * dtype.itemsize
        if size == wanted:
            return np.fromfile(path, dtype)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"cannot read {path}: {error}") from None
    raise InputError(f"{path} has {size:,} bytes, but {dtype}{list(tensor.shape)} takes {wanted:,}")


def _named(source: Any) -> str:
    return source if isinstance(source, str) else "this value"
