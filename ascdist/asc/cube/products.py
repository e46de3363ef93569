"""The matrix product."""

from functools import cache
from typing import Any

from ascdist.asc.copy_rules import NOTHING, Dma, Mode, Plan, compiled_out, illegal
from ascdist.asc.cube.params import MmadParams
from ascdist.asc.cube.registers import Registers
from ascdist.asc.cube.unit_flag import UnitFlags
from ascdist.asc.dtypes import DataType
from ascdist.asc.issuing import issue_on
from ascdist.asc.tensor import BaseTensor
from ascdist.errors import Unsupported
from ascdist.findings import Kind
from ascdist.hardware.memory import Space
from ascdist.hardware.pipes import Arch, Pipe, Role
from ascdist.isa.cube import mmad as isa
from ascdist.isa.cube.formats import BITS
from ascdist.isa.cube.mmad import Hf32, Start
from ascdist.machine.core import current_core

_FLOAT8 = ("float8_e4m3fn", "float8_e5m2")
_EVERYWHERE = {("int8", "int8", "int32")} | {(name, name, "float32") for name in ("float16", "bfloat16", "float32")}
_TYPES = {
    Arch.A2: _EVERYWHERE | {("int4", "int4", "int32")},
    Arch.A5: _EVERYWHERE
    | {(a, b, "float32") for a in _FLOAT8 for b in _FLOAT8}
    | {("hifloat8", "hifloat8", "float32")},
}
"""The (A, B, C) that each architecture multiplies."""
_SPACES = (Space.L0C, Space.L0A, Space.L0B)
_DROPPED_SIZES = (
    "pyasc drops the sizes of `MmadParams` unless one of its groups of options is given in full; here they are used",
    "Also pass `unit_flag`, `cmatrix_source` and `cmatrix_init_val`.",
)


def mmad(
    dst: BaseTensor, fm: BaseTensor, filter: BaseTensor, bias: Any = None, params: MmadParams | None = None
) -> None:
    """dst = fm x filter, on top of zero, of dst or of a bias. With no bias, the parameters come fourth."""
    if params is None:
        bias, params = None, bias
    if not isinstance(params, MmadParams):
        raise TypeError(f"`mmad` takes `MmadParams` last, not {params!r}")
    if not params.reaches_pyasc:
        current_core().warn(Kind.ADVICE, *_DROPPED_SIZES)
    multiply(dst, fm, filter, bias, params)


def multiply(c: BaseTensor, a: BaseTensor, b: BaseTensor, bias: BaseTensor | None, params: MmadParams) -> None:
    core = current_core()
    state = core.local(Registers)
    hf32 = (Hf32.TIES_TO_ZERO if state.hf32_ties_to_zero else Hf32.TIES_TO_EVEN) if state.hf32 else Hf32.OFF
    spaces = c.space, a.space, b.space, bias and bias.space
    instruction, advice = _plan(core.local(Dma).mode, spaces, (a.dtype, b.dtype, c.dtype), params, hf32)
    if advice:
        core.warn(Kind.ADVICE, *advice)
    if instruction is None:
        return
    # With no bias tensor, a bias comes from the start of the bias table.
    operands = (c, a, b, bias or c.at(c.position, 0, c.dtype))[: instruction.op.operands]
    if not params.unit_flag:
        issue_on(instruction, operands)
        return
    with core.local(UnitFlags).around(Pipe.M, params.unit_flag, c.address, isa.result_runs(params.m, params.n)):
        issue_on(instruction, operands)


@cache
def _plan(
    mode: Mode, spaces: tuple[Space | None, ...], types: tuple[DataType, ...], params: MmadParams, hf32: Hf32
) -> Plan:
    if mode.role is not Role.AIC:
        return compiled_out("mmad", Role.AIC.kind, mode)
    *operands, bias = spaces
    if tuple(operands) != _SPACES or bias not in (None, Space.BT, Space.L0C):
        given = ", ".join(space.name for space in spaces if space is not None)
        raise illegal(f"`mmad` is given tensors in {given}", "It takes CO1, A2 and B2, and a bias in C2.")
    left, right, result = (dtype.name for dtype in types)
    if (left, right, result) not in _TYPES[mode.arch]:
        raise illegal(f"architecture {mode.arch.value} cannot multiply {left} by {right} into {result}")
    if left not in BITS:
        raise Unsupported(f"uses `mmad` on {left}, which is not modelled")
    params = params.checked("mmad")
    if not (params.m and params.n and params.k):
        return NOTHING
    vector = params.m == 1 and not (params.disable_gemv and mode.arch is Arch.A5)
    wide = left == "float32"
    product = isa.Product(
        mode.arch,
        left,
        right,
        params.m,
        params.n,
        params.k,
        _start(mode.arch, params, bias),
        vector,
        wide and params.k_direction_align,
        hf32 if wide else Hf32.OFF,
    )
    return Plan(isa.mmad("mmad", product))


def _start(arch: Arch, params: MmadParams, bias: Space | None) -> Start:
    """`cmatrix_init_val` wins even over a bias tensor, as it does in the hardware."""
    accumulates = params.is_bias and (bias is None or arch is Arch.A5)
    if params.cmatrix_init_val in (None, True) and not accumulates:
        return Start.ZERO
    if bias is None:
        return Start.BIAS_ROW if params.cmatrix_source else Start.RESULT
    return Start.BIAS_ROW if bias is Space.BT else Start.OTHER_RESULT
