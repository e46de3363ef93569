"""`printf` and tensor dumps."""

import re
import sys
from operator import index
from typing import Any

import numpy as np

from ascdist.asc import dtypes
from ascdist.asc.issuing import require_buffer
from ascdist.asc.tensor import BaseTensor, ShapeInfo, get_shape_size
from ascdist.hardware.memory import Space
from ascdist.hardware.pipes import Pipe
from ascdist.isa import sync
from ascdist.isa.cube.formats import decode
from ascdist.isa.instruction import View, work
from ascdist.machine.core import current_core
from ascdist.record import Use

__all__ = ["dump_acc_chk_point", "dump_tensor", "printf"]

_VENDOR_SPELLINGS = {Space.BT: "BIAS", Space.FB: "FIXBUF"}
_CONVERSION = re.compile(r"%([-+ #0-9.]*)(?:hh?|ll?|[zjt])?([a-zA-Z%])")


def printf(desc: str, *params: Any) -> None:
    template = _CONVERSION.sub(lambda found: "%#x" if found[2] == "p" else f"%{found[1]}{found[2]}", desc)
    sys.stdout.write(template % tuple(getattr(value, "address", value) for value in params))


def dump_tensor(tensor: BaseTensor, desc: int, dump_size: int, shape_info: ShapeInfo | None = None) -> None:
    """As on a device, a dump first drains every pipe, and so can hide a race. Its own read is not analysed."""
    core = current_core()
    require_buffer("dump_tensor", tensor)
    is_coded = tensor.dtype.bitwidth == 4 or tensor.dtype is dtypes.hifloat8
    stored = dtypes.uint8 if is_coded else tensor.dtype
    count = index(dump_size) * tensor.dtype.bitwidth // stored.bitwidth
    core.issue(sync.barrier(Pipe.ALL, "DumpTensor"))
    view = View(tensor.space, Use.READ, 0, stored.numpy, (count,), alignment=1)
    read = core.memory.prepare(work("dump_tensor", Pipe.S, (view,), np.copy))
    core.memory.check(read, (tensor.address,))
    values = core.memory.run(read, (tensor.address,), (), 0)
    if is_coded:
        values = decode(tensor.dtype.name, values)
    if shape_info is not None and get_shape_size(shape_info) == values.size:
        values = values.reshape(shape_info.dimensions)
    position = _VENDOR_SPELLINGS.get(tensor.space, tensor.space.name)
    print(f"DumpTensor: desc={desc}, core={core.name}, data_type={tensor.dtype}, position={position}")
    print(values.tolist())


def dump_acc_chk_point(tensor: BaseTensor, index: int, count_off: int, dump_size: int) -> None:
    dump_tensor(tensor[count_off], index, dump_size)
