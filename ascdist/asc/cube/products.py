"""The matrix product."""

from functools import cache
from typing import Any

from ascdist.asc.copy_rules import NOTHING, Dma, Mode, Plan, advised, compiled_out, illegal
from ascdist.asc.cube.params import MmadParams
from ascdist.asc.cube.registers import Registers
from ascdist.asc.cube.side_buffers import INDEX_RATIO, SCALE_RATIO, beside
from ascdist.asc.cube.unit_flag import unit_flag
from ascdist.asc.dtypes import DataType
from ascdist.asc.enums import TPosition
from ascdist.asc.issuing import issue_on
from ascdist.asc.tensor import BaseTensor
from ascdist.findings import Kind
from ascdist.hardware.memory import Space
from ascdist.hardware.pipes import Arch, Pipe, Role
from ascdist.isa.cube import mmad as isa
from ascdist.isa.cube.mmad import Hf32, Start, Variant
from ascdist.machine.core import current_core


def _any_pair(*names: str) -> set[tuple[str, str, str]]:
    return {(left, right, "float32") for left in names for right in names}


_INT8 = {("int8", "int8", "int32")}
_FLOAT8 = _any_pair("float8_e4m3fn", "float8_e5m2")
_EVERYWHERE = _INT8.union(*map(_any_pair, ("float16", "bfloat16", "float32")))
_TYPES = {
    (Arch.A2, Variant.DENSE): _EVERYWHERE | {("int4", "int4", "int32")},
    (Arch.A2, Variant.SPARSE): _INT8,
    (Arch.A5, Variant.DENSE): _EVERYWHERE | _FLOAT8 | _any_pair("hifloat8"),
    (Arch.A5, Variant.SCALED): _FLOAT8 | _any_pair("float4_e2m1fn", "float4_e1m2"),
}
"""The (A, B, C) that each architecture multiplies."""
_VARIANTS = {"mmad": Variant.DENSE, "mmad_mx": Variant.SCALED, "mmad_with_sparse": Variant.SPARSE}
_SPACES = (Space.L0C, Space.L0A, Space.L0B)
_DROPPED_SIZES = (
    "pyasc drops the sizes of `MmadParams` unless one of its groups of options is given in full; here they are used",
    "Also pass `unit_flag`, `cmatrix_source` and `cmatrix_init_val`.",
)


def mmad(
    dst: BaseTensor, fm: BaseTensor, filter: BaseTensor, bias: Any = None, params: MmadParams | None = None
) -> None:
    """dst = fm x filter, on top of zero, of dst or of a bias. With no bias, the parameters come fourth."""
    _from_python("mmad", dst, fm, filter, bias, params)


def mmad_mx(
    dst: BaseTensor, fm: BaseTensor, filter: BaseTensor, bias: Any = None, params: MmadParams | None = None
) -> None:
    """As `mmad`, with the scales that `load_data_mx` loaded."""
    _from_python("mmad_mx", dst, fm, filter, bias, params)


def mmad_with_sparse(dst: BaseTensor, fm: BaseTensor, filter: BaseTensor, mmad_params: MmadParams) -> None:
    """As `mmad`, with the weights that `load_data_with_sparse` loaded: two of each four along K."""
    _from_python("mmad_with_sparse", dst, fm, filter, None, mmad_params)


def _from_python(name: str, c: BaseTensor, a: BaseTensor, b: BaseTensor, bias: Any, params: Any) -> None:
    if params is None:
        bias, params = None, bias
    if not isinstance(params, MmadParams):
        raise TypeError(f"`{name}` takes `MmadParams` last, not {params!r}")
    if not params.reaches_pyasc:
        current_core().warn(Kind.ADVICE, *_DROPPED_SIZES)
    multiply(name, c, a, b, bias, params)


def multiply(
    name: str, c: BaseTensor, a: BaseTensor, b: BaseTensor, bias: BaseTensor | None, params: MmadParams
) -> None:
    core = current_core()
    state = core.local(Registers)
    hf32 = (Hf32.TIES_TO_ZERO if state.hf32_ties_to_zero else Hf32.TIES_TO_EVEN) if state.hf32 else Hf32.OFF
    spaces = c.space, a.space, b.space, bias and bias.space
    instruction = advised(_plan(name, core.local(Dma).mode, spaces, (a.dtype, b.dtype, c.dtype), params, hf32))
    if instruction is None:
        return
    operands = [c, a, b]
    if _VARIANTS[name] is Variant.SCALED:
        operands += beside(a, SCALE_RATIO), beside(b, SCALE_RATIO)
    elif _VARIANTS[name] is Variant.SPARSE:
        operands.append(beside(b, INDEX_RATIO))
    if len(operands) < instruction.op.operands:
        # With no bias tensor, a bias comes from the start of the bias table.
        operands.append(bias or c.at(TPosition.C2, 0, c.dtype))
    with unit_flag(Pipe.M, params.unit_flag, c.address, lambda: isa.result_runs(params.m, params.n)):
        issue_on(instruction, operands)


@cache
def _plan(
    name: str, mode: Mode, spaces: tuple[Space | None, ...], types: tuple[DataType, ...], params: MmadParams, hf32: Hf32
) -> Plan:
    if mode.role is not Role.AIC:
        return compiled_out(name, Role.AIC.kind, mode)
    *operands, bias = spaces
    if tuple(operands) != _SPACES or bias not in (None, Space.BT, Space.L0C):
        given = ", ".join(space.name for space in spaces if space is not None)
        raise illegal(f"`{name}` is given tensors in {given}", "It takes CO1, A2 and B2, and a bias in C2.")
    variant, (left, right, result) = _VARIANTS[name], (dtype.name for dtype in types)
    if (left, right, result) not in _TYPES.get((mode.arch, variant), ()):
        raise illegal(f"on architecture {mode.arch.value}, `{name}` cannot multiply {left} by {right} into {result}")
    params = params.checked(name)
    if not (params.m and params.n and params.k):
        return NOTHING
    if variant is Variant.SCALED and params.k % isa.SCALED_STEP:
        raise illegal(f"`{name}` needs k to be a multiple of {isa.SCALED_STEP}, not {params.k}")
    vector = params.m == 1 and variant is not Variant.SPARSE and not (params.disable_gemv and mode.arch is Arch.A5)
    wide = left == "float32"
    product = isa.Product(
        mode.arch,
        variant,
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
    return Plan(isa.mmad(name, product))


def _start(arch: Arch, params: MmadParams, bias: Space | None) -> Start:
    """`cmatrix_init_val` wins even over a bias tensor, as it does in the hardware."""
    accumulates = params.is_bias and (bias is None or arch is Arch.A5)
    if params.cmatrix_init_val in (None, True) and not accumulates:
        return Start.ZERO
    if bias is None:
        return Start.BIAS_ROW if params.cmatrix_source else Start.RESULT
    return Start.BIAS_ROW if bias is Space.BT else Start.OTHER_RESULT
