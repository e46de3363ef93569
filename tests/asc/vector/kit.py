"""Runs vector calls on data in UB, and checks that they touch exactly the bytes that a test expects."""

from types import SimpleNamespace

import numpy as np

from ascdist import asc
from ascdist.asc.dtypes import from_numpy
from ascdist.hardware.memory import Space
from ascdist.machine.core import current_core
from ascdist.record import Use
from tests.support import assert_proved, run_kernel

SLOT = 8192
UNTOUCHED = 7


def noise(count, dtype=np.float32, seed=0):
    """Values that are positive and negative, and never zero."""
    random = np.random.default_rng(seed)
    values = random.uniform(1, 9, count) * random.choice([-1, 1], count)
    return (np.abs(values) if np.dtype(dtype).kind == "u" else values).astype(dtype)


def blank(count, dtype=np.float32):
    return np.full(count, UNTOUCHED, dtype)


def _on_ub(body, *memories):
    tensors = []
    for number, (memory, dtype, size) in enumerate(zip(memories, body.dtypes, body.sizes, strict=True)):
        whole = asc.GlobalTensor()
        whole.set_global_buffer(memory)
        tensors.append((whole, asc.LocalTensor(asc.uint8, asc.TPosition.VECCALC, number * SLOT, size), dtype))
        asc.data_copy(tensors[-1][1], whole, size)
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    recorder = current_core().recorder
    first = len(recorder.program), len(recorder.operands)
    body.call(*(local.reinterpret_cast(dtype) for _, local, dtype in tensors))
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    touched = _touched(current_core(), *first, len(tensors))
    for whole, local, _ in tensors:
        asc.data_copy(whole, local, local.get_size())
    return touched


def _touched(core, first, operand, count):
    """For each tensor and byte: 1 if it was read, 2 if it was written."""
    marks = np.zeros(count * SLOT, np.uint8)
    for index in range(first, len(core.recorder.program)):
        op = core.recorder.steps[core.recorder.program[index]].op
        for number, access in enumerate(op.accesses):
            if access.space is Space.UB:
                starts = np.array([core.recorder.operands[operand + access.operand]])
                for repeats, stride in access.repeats:
                    starts = (starts[:, None] + np.arange(repeats) * stride).reshape(-1)
                runs = access.runs or np.frombuffer(core.memory.footprints[index][number], np.int64).reshape(-1, 2)
                for start in starts:
                    for offset, length in runs:
                        marks[start + offset :][:length] |= {Use.READ: 1, Use.WRITE: 2, Use.UPDATE: 3}[access.use]
        operand += op.operands
    return marks


def run(call, *arrays, chip="a2", **options):
    """`call` gets a UB tensor for each array. The outcome has their values, and the elements read and written."""
    padded = [np.frombuffer(array.tobytes() + bytes(-array.nbytes % 32), np.uint8) for array in arrays]
    body = SimpleNamespace(call=call, dtypes=[from_numpy(a.dtype) for a in arrays], sizes=[len(p) for p in padded])
    ends = np.cumsum(body.sizes)

    def kernel(data, marks):
        touched = _on_ub(body, *(data + int(end - size) for end, size in zip(ends, body.sizes, strict=True)))
        current_core().memory.arena.bytes[marks.address :][: len(touched)] = touched

    result = run_kernel(
        kernel, chip, data=np.concatenate(padded), marks=np.zeros(len(arrays) * SLOT, np.uint8), **options
    )
    parts = np.split(result.tensors["data"], ends[:-1])
    marks = result.tensors["marks"].reshape(-1, SLOT)

    def elements(bit):
        flags = [(row & bit).astype(bool).reshape(-1, a.itemsize) for row, a in zip(marks, arrays, strict=True)]
        assert all((each.any(axis=1) == each.all(axis=1)).all() for each in flags)
        return [np.flatnonzero(each[:, 0]).tolist() for each in flags]

    values = [part[: array.nbytes].view(array.dtype) for part, array in zip(parts, arrays, strict=True)]
    return SimpleNamespace(result=result, values=values, read=elements(1), written=elements(2))


def proved(call, *arrays, warned=(), **options):
    outcome = run(call, *arrays, **options)
    assert_proved(outcome.result, warned)
    return outcome


def assert_writes(outcome, places, expected, tensor=0, rtol=0):
    """Exactly these elements are in the footprint, they hold these values, and the others are as they were."""
    places = np.asarray(places)
    values = outcome.values[tensor].astype(np.float64)
    assert outcome.written[tensor] == sorted(set(places.tolist()))
    np.testing.assert_allclose(values[places], np.asarray(expected).astype(np.float64).reshape(-1), rtol=rtol)
    assert (np.delete(values, places) == UNTOUCHED).all()


def places(lanes, repeats, block_stride, repeat_stride, per_block):
    """Where the active lanes lie, as the vendor's manual defines strides."""
    return [
        (repeat * repeat_stride + lane // per_block * block_stride) * per_block + lane % per_block
        for repeat in range(repeats)
        for lane in lanes
    ]
