"""Carrying results out of L0C."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from msgspec.structs import astuple, replace

from ascdist.asc.copy_rules import NOTHING, Dma, Peer, Plan, Route, advised, illegal, planned, reach_peer, require_arch
from ascdist.asc.cube.params import DataCopyCO12DstParams, FixpipeConfig, FixpipeParamsArch3510, FixpipeParamsV220
from ascdist.asc.cube.registers import Registers, registers
from ascdist.asc.cube.unit_flag import Runs, unit_flag
from ascdist.asc.dtypes import uint64
from ascdist.asc.enums import CO2Layout, TPosition
from ascdist.asc.issuing import issue_on
from ascdist.asc.tensor import BaseTensor, LocalTensor
from ascdist.errors import Unsupported
from ascdist.hardware.memory import Space
from ascdist.hardware.pipes import Arch, Pipe
from ascdist.isa.copy import BLOCK, Axis
from ascdist.isa.cube import L0C_FRACTAL, L0C_ROW, ROWS
from ascdist.isa.cube import fixpipe as isa
from ascdist.isa.cube.fixpipe import Halving, Layout
from ascdist.isa.cube.quantisation import Conversion
from ascdist.machine.core import current_core

_BYTES = ("int8", "uint8")
_CASTS = {"F322F16": ("float32", ("float16",)), "F322BF16": ("float32", ("bfloat16",))}
_SCALINGS = {"DEQF16": ("int32", ("float16",)), "QF322B8_PRE": ("float32", _BYTES), "REQ8": ("int32", _BYTES)}
_LATER_SCALINGS = {
    "QF322FP8_PRE": ("float32", ("float8_e4m3fn",)),
    "QF322HIF8_PRE": ("float32", ("hifloat8",)),
    "QF322HIF8_PRE_HYBRID": ("float32", ("hifloat8",)),
    "QS322BF16_PRE": ("int32", ("bfloat16",)),
    "QF322F16_PRE": ("float32", ("float16",)),
    "QF322BF16_PRE": ("float32", ("bfloat16",)),
    "QF322F32_PRE": ("float32", ("float32",)),
}
_MODES = {Arch.A2: _CASTS | _SCALINGS, Arch.A5: _CASTS | _SCALINGS | _LATER_SCALINGS}
"""For each mode, its source type and its destination types. With a V in front, each column has its own factor."""
_LAYOUTS = {CO2Layout.NZ: Layout.NZ, CO2Layout.ROW_MAJOR: Layout.ND, CO2Layout.COLUMN_MAJOR: Layout.DN}
_FACTOR_MASK = (1 << 64) - 1


class _Store(NamedTuple):
    params: FixpipeParamsV220
    layout: CO2Layout
    factors: Space | None
    after_barrier: bool


def fixpipe(
    dst: BaseTensor, src: BaseTensor, *args: Any, cbuf_workspace: BaseTensor | None = None, **named: Any
) -> None:
    """`fixpipe(dst, src[, cbuf_workspace], params, config)`. The workspace holds a factor for each column."""
    if args and isinstance(args[0], BaseTensor):
        cbuf_workspace, args = args[0], args[1:]
    _fixpipe(dst, src, cbuf_workspace, *args, **named)


def _fixpipe(
    dst: BaseTensor,
    src: BaseTensor,
    workspace: BaseTensor | None,
    params: FixpipeParamsV220,
    config: FixpipeConfig | Callable[[], FixpipeConfig] = FixpipeConfig.cfg_row_major,
) -> None:
    if not isinstance(params, FixpipeParamsV220):
        raise TypeError(f"`fixpipe` takes `FixpipeParamsV220` or `FixpipeParamsArch3510`, not {params!r}")
    layout = (config() if callable(config) else config).layout
    state, mode = registers(), params.quant_pre.name
    if workspace is not None and (workspace.space is not Space.L1 or not mode.startswith("V")):
        raise illegal(
            f"`fixpipe`'s workspace is in L1 and serves the V modes; it is in {workspace.space.name}, for {mode}"
        )
    if layout != CO2Layout.NZ:
        state.matrices = params.nd_num, params.src_nd_stride, params.dst_nd_stride
    if mode in _SCALINGS or mode in _LATER_SCALINGS:
        state.factor = params.deq_scalar
    # The vendor's header puts a FIX barrier first, except on 2201 into L1.
    barrier = workspace is not None or dst.space is not Space.L1 or state.core.arch is Arch.A5
    store_result("fixpipe", dst, src, params, layout, workspace, barrier)


def copy_result(dst: BaseTensor, src: BaseTensor, params: DataCopyCO12DstParams) -> None:
    """`data_copy` out of L0C."""
    if params.relu_pre > 1:
        raise Unsupported(f"uses `data_copy` with relu_pre = {params.relu_pre}, which is not modelled")
    state, stride = registers(), params.dst_stride
    if state.core.arch is Arch.A5 and not params.nz2nd_en:
        stride *= BLOCK // dst.dtype.sizeof()
    sizes = params.n_size, params.m_size, params.src_stride, stride
    options = bool(params.relu_pre), params.unit_flag, params.channel_split
    store = FixpipeParamsV220(*sizes, params.quant_pre, 0, *state.matrices, *options)
    store_result("data_copy", dst, src, store, CO2Layout.ROW_MAJOR if params.nz2nd_en else CO2Layout.NZ)


def store_result(
    name: str,
    dst: BaseTensor,
    src: BaseTensor,
    params: FixpipeParamsV220,
    layout: CO2Layout,
    factors: BaseTensor | None = None,
    after_barrier: bool = False,
) -> None:
    """The instruction itself. Its factor, or where the factors are, comes from the registers."""
    core = current_core()
    state = core.local(Registers)
    if factors is None and params.quant_pre.name.startswith("V"):
        factors = LocalTensor.at(TPosition.C2PIPE2GM, state.factors_address, uint64)
    store = _Store(replace(params, deq_scalar=0), layout, factors.space if factors else None, after_barrier)
    peer = Peer.SECOND if getattr(params, "sub_block_id", 0) else Peer.FIRST
    mode = core.local(Dma).mode
    instruction = advised(planned(name, _plan, mode, dst.position, src.position, dst.dtype, src.dtype, store, peer))
    if instruction is None:
        return
    operands, factor = (dst, src, factors) if factors else (dst, src), (int(state.factor) & _FACTOR_MASK,)
    with unit_flag(Pipe.FIX, params.unit_flag, src.address, lambda: _runs(core.arch, store)):
        issue_on(instruction, operands, factor)


def _matrices(arch: Arch, params: FixpipeParamsV220, layout: CO2Layout, size: int) -> Axis:
    if layout == CO2Layout.NZ:
        return Axis(1, 0, 0)
    unit = L0C_ROW if arch is Arch.A5 else L0C_FRACTAL
    return Axis(params.nd_num, params.dst_nd_stride * size, params.src_nd_stride * unit)


@cache
def _runs(arch: Arch, store: _Store) -> Runs:
    params = store.params.checked("fixpipe")
    matrices = _matrices(arch, params, store.layout, 0)
    return isa.source_runs(params.m_size, params.n_size, params.src_stride * L0C_ROW, matrices)


def _plan(route: Route, store: _Store) -> Plan:
    route.require_path("with a result's parameters", *((Space.L0C, space) for space in (Space.GM, Space.L1, Space.UB)))
    if isinstance(store.params, FixpipeParamsArch3510):
        require_arch("`FixpipeParamsArch3510`", route.arch, Arch.A5)
    params = FixpipeParamsArch3510(*astuple(store.params)).checked(route.name)
    conversion, layout = _conversion(route, params), _layout(route, params, store.layout)
    size = conversion.destination.itemsize
    matrices = _matrices(route.arch, params, store.layout, size)
    if not (params.m_size and params.n_size and matrices.size):
        return NOTHING
    unit = BLOCK if route.arch is Arch.A2 and store.layout == CO2Layout.NZ else size
    output = isa.Output(
        route.path.destination,
        layout,
        params.m_size,
        params.n_size,
        params.src_stride * L0C_ROW,
        params.dst_stride * unit,
        conversion,
        matrices,
        (params.src_nz_c0_stride if layout is Layout.DN else 1) * L0C_ROW,
        _halving(route, params, layout),
    )
    return Plan(isa.fixpipe(route.name, output, store.factors, route.atomic, store.after_barrier))


def _conversion(route: Route, params: FixpipeParamsV220) -> Conversion:
    source, destination, mode = route.source_type, route.destination_type, params.quant_pre.name
    fitting = [
        name
        for name, (takes, gives) in _MODES[route.arch].items()
        if takes == source.name and destination.name in gives
    ]
    if source is destination and source.name in ("float32", "int32"):
        fitting.insert(0, "NoQuant")
    if mode.removeprefix("V") not in fitting:
        raise illegal(
            f"on architecture {route.arch.value}, `{route.name}` cannot turn {source} into {destination} under {mode}",
            f"Set `quant_pre` to {' or '.join(fitting)}." if fitting else "L0C holds float32 or int32.",
        )
    scaled = mode != "NoQuant" and mode not in _CASTS
    shifts = route.arch is Arch.A2 and source.is_int()
    return Conversion(source.numpy, destination.numpy, bool(params.relu_en), scaled, shifts)


def _layout(route: Route, params: FixpipeParamsV220, asked: CO2Layout) -> Layout:
    layout = _LAYOUTS[asked]
    if layout is Layout.DN:
        require_arch(f"`{route.name}` into columns", route.arch, Arch.A5)
    if route.arch is Arch.A2 and route.path.destination is Space.L1 and (layout is Layout.ND or not params.quant_pre):
        raise illegal(f"on architecture 2201, `{route.name}` into L1 writes only NZ, and only narrower types")
    if not params.is_channel_split or route.path.destination is not Space.GM:
        return layout
    if layout is not Layout.NZ or route.destination_type.name != "float32":
        raise illegal(f"`{route.name}` splits channels only for float32 in NZ")
    return Layout.NZ_SPLIT


def _halving(route: Route, params: FixpipeParamsArch3510, layout: Layout) -> Halving:
    if not params.dual_dst_ctl or route.path.listed[1] is not Space.UB:
        return Halving.NONE
    reach_peer(route.name, Peer.SECOND, route.mode)
    halving = Halving(params.dual_dst_ctl)
    if layout is Layout.DN or params.quant_pre or params.relu_en:
        raise illegal(f"`{route.name}` into both AIVs writes NZ or ND, with no quantisation, cast or ReLU")
    field, multiple = ("m_size", 2) if halving is Halving.ROWS else ("n_size", 2 * ROWS if layout is Layout.NZ else 2)
    if getattr(params, field) % multiple:
        raise illegal(f"`{route.name}` into both AIVs needs {field} to be a multiple of {multiple}")
    return halving
