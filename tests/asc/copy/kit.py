"""Runs a kernel on arrays, and lays matrices out as the hardware does."""

import numpy as np

import ascdist
from ascdist import asc
from tests.support import Position, tensor_section


def run(kernel, chip="a2", type="vector", blocks=1, **arrays):
    """The kernel takes one `GlobalTensor` for each array, in order."""
    count = len(arrays)

    def entry(first, second=None, third=None, fourth=None, fifth=None):
        addresses = [first, second, third, fourth, fifth][:count]
        tensors = [asc.GlobalTensor() for _ in addresses]
        for tensor, address in zip(tensors, addresses, strict=True):
            tensor.set_global_buffer(address)
        kernel(*tensors)

    tensors = tensor_section(arrays)
    launch = {"kernel": entry, "type": type, "blocks": blocks, "args": list(arrays)}
    return ascdist.run({"chip": chip, "engine": "inline", "tensors": tensors, "streams": {"main": [launch]}})


def output(kernel, *args, **arrays):
    """The tensor `y` after a run with no error."""
    return run(kernel, *args, **arrays).check().tensors["y"]


def fault(kernel, *args, **arrays):
    """The one error of a run."""
    (error,) = run(kernel, *args, **arrays).errors
    return error


def kinds(result):
    return [finding.kind for finding in result.findings if finding.kind != "uninitialised-read"]


def local(position, dtype, address=0):
    return asc.LocalTensor(dtype, position, address)


def ub(dtype, address=0):
    return local(Position.VECCALC, dtype, address)


def l1(dtype, address=0):
    return local(Position.A1, dtype, address)


def drain():
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)


def numbers(shape, dtype, seed=0):
    """Small whole numbers other than zero, so that products are exact in every type."""
    random = np.random.default_rng(seed)
    return (random.integers(1, 8, shape) * random.choice([-1, 1], shape)).astype(dtype)


def counting(shape, dtype):
    return np.arange(1, np.prod(shape) + 1).reshape(shape).astype(dtype)


def tiles(matrix, columns=None):
    """Pads with zeros and gives the axes (fractal row, row, fractal column, column)."""
    columns = columns or 32 // matrix.itemsize
    padded = np.pad(matrix, ((0, -matrix.shape[0] % 16), (0, -matrix.shape[1] % columns)))
    return padded.reshape(-1, 16, padded.shape[1] // columns, columns)


def nz(matrix, columns=None):
    return tiles(matrix, columns).transpose(2, 0, 1, 3).ravel()


def zz(matrix):
    return tiles(matrix).transpose(0, 2, 1, 3).ravel()
