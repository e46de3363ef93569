"""Runs a test's own kernel on the inline engine, and holds the pieces that such kernels share."""

import numpy as np

import ascdist
from ascdist import asc

Event, Pipe, Position = asc.HardEvent, asc.PipeID, asc.TPosition
TILE = 64
CHIPS = ("a2", "950")


def run_kernel(kernel, chip="a2", type="vector", blocks=1, config=None, **arguments):
    """Each NumPy argument becomes a tensor of that name, in `result.tensors` afterwards. `config` adds keys."""
    tensors = {name: value for name, value in arguments.items() if isinstance(value, np.ndarray)}
    launch = {"kernel": kernel, "type": type, "blocks": blocks, "args": arguments | {name: name for name in tensors}}
    base = {"chip": chip, "engine": "inline", "tensors": tensor_section(tensors), "streams": {"main": [launch]}}
    return ascdist.run(base | (config or {}))


def tensor_section(arrays):
    return {name: {"dtype": a.dtype.name, "shape": list(a.shape), "init": a} for name, a in arrays.items()}


def errors(result):
    return {str(finding.kind) for finding in result.errors}


def warnings(result):
    return {str(finding.kind) for finding in result.findings if finding.severity == "warning"}


def assert_proved(result, warned=()):
    assert (str(result.verdict), warnings(result)) == ("proved", set(warned)), str(result)


def assert_fails(result, kind, says=""):
    """The run has errors of this kind and no other, and one of them says this."""
    assert errors(result) == {kind}, str(result)
    assert any(says in finding.message for finding in result.errors), str(result)


def ramp(tiles=1, dtype=np.float32):
    return np.arange(1, tiles * TILE + 1).astype(dtype).reshape(tiles, TILE)


def zeros(tiles=1, dtype=np.float32):
    return np.zeros((tiles, TILE), dtype)


def gm(address, tile=0):
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(address + tile * TILE)
    return tensor


def ub(tile=0, dtype=asc.float32):
    return asc.LocalTensor(dtype, Position.VECCALC, tile * TILE * 4, TILE)


def l1(tile=0):
    return asc.LocalTensor(asc.float32, Position.A1, tile * TILE * 4, TILE)


def handshake(event, event_id=0):
    asc.set_flag(event, event_id)
    asc.wait_flag(event, event_id)


def clean(tensor):
    asc.data_cache_clean_and_invalid(asc.CacheLine.SINGLE_CACHE_LINE, tensor)


def fill(destination, value, tile=0):
    """Writes a constant tile to GM, on MTE3."""
    asc.duplicate(ub(tile), float(value), TILE)
    handshake(Event.V_MTE3)
    asc.data_copy(destination, ub(tile), TILE)


def forward(destination, source, tile=1):
    """Copies a tile of GM through UB: it reads on MTE2 and writes on MTE3."""
    asc.data_copy(ub(tile), source, TILE)
    handshake(Event.MTE2_MTE3)
    asc.data_copy(destination, ub(tile), TILE)
