"""The copies whose C++ arguments need converting, most of them the C API's."""

from typing import Any

from msgspec.structs import replace

from ascdist import asc
from ascdist.asc.copy import bursts, registers
from ascdist.asc.copy.bursts import Bursts, Padding
from ascdist.asc.copy_rules import Dma, bits_of, move
from ascdist.ascendc.bindings.pointers import local_tensor
from ascdist.errors import Unsupported
from ascdist.hardware.memory import Space
from ascdist.hardware.pipes import Arch
from ascdist.isa.copy import BLOCK, Path
from ascdist.machine.core import Core, current_core

set_atomic_operation = registers.set_atomic_operation

_PATHS = {"gm2ub": Path(Space.GM, Space.UB), "ub2gm": Path(Space.UB, Space.GM), "gm2l1": Path(Space.GM, Space.L1)}
_DIMENSIONS = 5
_ONCE = asc.LoopModeParams(1, 1)


class _Registers:
    """Those that only the C API can set one at a time."""

    def __init__(self, _core: Core) -> None:
        self.loops = dict.fromkeys(_PATHS, _ONCE)
        self.fractal_strides = [0, 0, 0, 0]
        self.element_strides = [(0, 0)] * _DIMENSIONS
        self.borders = self.border_bits = 0


def fields(word: int, *widths: int) -> list[int]:
    """The bit fields of a register, lowest first."""
    return [word >> sum(widths[:place]) & (1 << width) - 1 for place, width in enumerate(widths)]


def sliced(
    dst: asc.BaseTensor,
    dst_shape: asc.ShapeInfo,
    dst_slices: list[asc.SliceInfo],
    src: asc.BaseTensor,
    src_shape: asc.ShapeInfo,
    src_slices: list[asc.SliceInfo],
) -> None:
    dst.set_shape_info(dst_shape)
    src.set_shape_info(src_shape)
    asc.data_copy(dst, src, dst_slices, src_slices, len(src_slices))


def in_blocks(name: str, dst: asc.BaseTensor, src: asc.BaseTensor, extent: int | asc.DataCopyParams) -> None:
    """The C API never detours through GM, as the C++ one can (H6)."""
    move(name, bursts.rounded if isinstance(extent, int) else bursts.gapped, dst, src, extent)


def _padding_bits(src: asc.BaseTensor) -> tuple[int, ...]:
    return (current_core().local(Dma).pad_bits,) if src.space is Space.GM else ()


def unaligned(
    name: str, dst: asc.BaseTensor, src: asc.BaseTensor, params: asc.DataCopyExtParams, left: int, right: int
) -> None:
    padding = Padding(left, right) if src.space is Space.GM else Padding()
    move(name, bursts.unaligned, dst, src, (params, padding), _padding_bits(src))


def pitched(
    name: str,
    dst: asc.BaseTensor,
    src: asc.BaseTensor,
    number: int,
    length: int,
    destination_pitch: int,
    source_pitch: int,
    left: int = 0,
    right: int = 0,
    constant: bool = False,
) -> None:
    moved = Bursts(number, length, destination_pitch, source_pitch)
    if src.space is not Space.GM:
        move(name, bursts.exact, dst, src, moved)
    else:
        padding = Padding(left, right, constant, compact=destination_pitch == length and not left and not right)
        move(name, bursts.padded, dst, src, (moved, padding), _padding_bits(src))


def pitched_blocks(
    dst: asc.BaseTensor, src: asc.BaseTensor, number: int, length: int, dst_pitch: int, src_pitch: int, pad_mode: int
) -> None:
    if pad_mode:
        raise Unsupported(f"uses `asc_copy_gm2l1` with pad_func_mode = {pad_mode}, which is not modelled")
    move("asc_copy_gm2l1", bursts.exact, dst, src, Bursts(number, length * BLOCK, dst_pitch * BLOCK, src_pitch * BLOCK))


def to_bias_table(address: int, src: asc.BaseTensor, widens: bool, extent: int | asc.DataCopyParams) -> None:
    if not widens:
        src = src.reinterpret_cast(asc.uint8)
    elif src.dtype is asc.uint8:
        src = src.reinterpret_cast(asc.float16)
    in_blocks("asc_copy_l12bt", local_tensor(Space.BT, address, asc.float32 if widens else asc.uint8), src, extent)


def to_fixpipe_buffer(dst: asc.BaseTensor, src: asc.BaseTensor, params: asc.DataCopyParams) -> None:
    unit = (2 if current_core().arch is Arch.A5 else 4) * BLOCK
    length = params.block_len * unit
    pitches = length + params.dst_stride * unit, length + params.src_stride * BLOCK
    move("asc_copy_l12fb", bursts.exact, dst, src, Bursts(params.block_count, length, *pitches))


def set_fractal_strides(word: int) -> None:
    current_core().local(_Registers).fractal_strides = fields(word, 16, 16, 16, 16)


def to_fractals(
    form: Any, dst: asc.BaseTensor, src: asc.BaseTensor, n: int, d: int, matrix_pitch: int, pitch: int, small_c0: bool
) -> None:
    number, row_stride, column_stride, matrix_stride = current_core().local(_Registers).fractal_strides
    size = max(src.dtype.bitwidth // 8, 1)
    params = form(
        number, n, d, matrix_pitch // size, pitch // size, column_stride, row_stride, matrix_stride * BLOCK // size
    )
    asc.data_copy(dst, src, params, enable_small_c0=small_c0)


def set_loops(path: str, **changes: int) -> None:
    loops = current_core().local(_Registers).loops
    loops[path] = replace(loops[path], **changes)
    registers.set_loops(_PATHS[path], loops[path])


def set_element_strides(dimension: int, source: int, destination: int) -> None:
    current_core().local(_Registers).element_strides[dimension] = source, destination


def set_borders(word: int) -> None:
    current_core().local(_Registers).borders = word


def set_border_value(value: Any, dtype: asc.DataType) -> None:
    current_core().local(_Registers).border_bits = bits_of(value, dtype)


def multidimensional(
    dst: asc.BaseTensor, src: asc.BaseTensor, sizes: tuple[int, ...], left: int, right: int, constant: bool
) -> None:
    state, bits = current_core().local(_Registers), asc.DataType(f"uint{dst.dtype.bitwidth}")
    borders = (left, right, *fields(state.borders, *[8] * 2 * (_DIMENSIONS - 1)))
    sources, destinations = zip(*state.element_strides, strict=True)
    info = asc.NdDmaLoopInfo(sources, destinations, sizes, borders[::2], borders[1::2])
    asc.data_copy(
        dst.reinterpret_cast(bits), src, asc.NdDmaParams(info, state.border_bits), asc.NdDmaConfig(not constant)
    )
