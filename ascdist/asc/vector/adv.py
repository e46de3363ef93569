"""`asc.adv`: the high-level math calls. On 2201 a call may overwrite all of the `temp_buffer` that it is given."""

from collections.abc import Sequence
from typing import Any

from ascdist.asc.tensor import BaseTensor, LocalTensor
from ascdist.asc.unmodelled import NotModelled
from ascdist.asc.vector.arithmetic import split_scalar
from ascdist.asc.vector.sorting import extract
from ascdist.asc.vector.unit import Call, VectorUnit, bits_of, on_aiv, require_one_type
from ascdist.errors import KernelFault, Unsupported
from ascdist.findings import Kind
from ascdist.isa.copy import BLOCK, round_up
from ascdist.isa.instruction import Instruction
from ascdist.isa.vector import library
from ascdist.isa.vector.elementwise import elementwise
from ascdist.isa.vector.formulas import FORMULAS, Formula
from ascdist.isa.vector.rounding import scalar_of

__all__ = ["axpy", "broadcast", "dequant", "exp", "extract", "reduce_axis"]


def _issue(
    unit: VectorUnit, instruction: Instruction, tensors: list[Any], work_space: LocalTensor | None, *scalars: Any
) -> None:
    if unit.is_a2 and work_space is not None:
        instruction = library.with_work_space(instruction, work_space.get_length() or BLOCK)
        tensors = [*tensors, work_space]
    unit.issue(instruction, tensors, *scalars)


@on_aiv
def _apply(
    unit: VectorUnit,
    name: str,
    formula: Formula,
    dst: LocalTensor,
    operands: Sequence[Any],
    count: int | None,
    work_space: LocalTensor | None,
) -> None:
    """With no count, it covers the declared size of the source."""
    swapped = len(operands) == 2 and split_scalar(operands[0], operands[1], 1)[2]
    sources = [operand for operand in operands if isinstance(operand, BaseTensor)]
    scalars = [scalar_of(value, sources[0].dtype.numpy) for value in operands if not isinstance(value, BaseTensor)]
    target, *layouts = unit.layouts(None, dst, *sources)
    span = unit.counted(sources[0].get_size() if count is None else count)
    instruction = elementwise(name, formula, span, target, tuple(layouts), None, swapped)
    _issue(unit, instruction, [dst, *sources], work_space, *scalars)


def _unary(name: str) -> Call:
    def call(
        dst: LocalTensor,
        src: LocalTensor,
        count: int | None = None,
        temp_buffer: LocalTensor | None = None,
        is_reuse_source: bool = False,
    ) -> None:
        _apply(name, library.UNARY[name], dst, (src,), count, temp_buffer)

    return call


def _binary(name: str) -> Call:
    def call(
        dst: LocalTensor,
        src0: Any,
        src1: Any,
        count: int | None = None,
        temp_buffer: LocalTensor | None = None,
        is_reuse_source: bool = False,
    ) -> None:
        _apply(name, library.BINARY[name], dst, (src0, src1), count, temp_buffer)

    return call


def exp(
    dst: LocalTensor,
    src: LocalTensor,
    count: int,
    taylor_expand_level: int,
    temp_buffer: LocalTensor | None = None,
    is_reuse_source: bool = False,
) -> None:
    _apply("exp", FORMULAS["exp"], dst, (src,), count, temp_buffer)


def axpy(
    dst: LocalTensor,
    src: LocalTensor,
    scalar: float,
    count: int | None = None,
    temp_buffer: LocalTensor | None = None,
    is_reuse_source: bool = False,
) -> None:
    _apply("axpy", FORMULAS["mul_add_dst"], dst, (src, scalar), count, temp_buffer)


@on_aiv
def broadcast(
    unit: VectorUnit,
    dst: LocalTensor,
    src: LocalTensor,
    dst_shape: Sequence[int],
    src_shape: Sequence[int],
    temp_buffer: LocalTensor | None = None,
) -> None:
    require_one_type("broadcast", dst, src)
    if len(dst_shape) != len(src_shape) or any(s not in (1, d) for d, s in zip(dst_shape, src_shape, strict=True)):
        raise KernelFault(Kind.ILLEGAL_USE, f"`broadcast` cannot stretch {list(src_shape)} to {list(dst_shape)}")
    _issue(unit, library.broadcast("broadcast", bits_of(dst), (*dst_shape,), (*src_shape,)), [dst, src], temp_buffer)


@on_aiv
def reduce_axis(
    unit: VectorUnit,
    reduction: str,
    dst: LocalTensor,
    src: LocalTensor,
    shape: Sequence[int],
    axis: int,
    pitch: int | None = None,
    temp_buffer: LocalTensor | None = None,
) -> None:
    """Reduces one axis of a matrix. With no `pitch`, each row is padded to whole blocks."""
    require_one_type(reduction, dst, src)
    rows, columns = shape
    pitch = pitch or round_up(columns, BLOCK // src.dtype.sizeof())
    if rows and columns:
        instruction = library.reduce_axis(reduction, reduction, src.dtype.numpy, (rows, columns), pitch, axis)
        _issue(unit, instruction, [dst, src], temp_buffer)


@on_aiv
def dequant(
    unit: VectorUnit,
    dst: LocalTensor,
    src: LocalTensor,
    scales: LocalTensor,
    shape: Sequence[int],
    folds_one_row: bool = True,
    temp_buffer: LocalTensor | None = None,
) -> None:
    """`shape` is the rows, their length, and how many columns to scale. On 2201 the others are overwritten too."""
    if not {dst.dtype.name, scales.dtype.name} <= {"float32", "bfloat16"}:
        raise Unsupported(f"uses `AscendDequant` with {scales.dtype} scales into {dst.dtype}, which is not modelled")
    rows, length, columns = shape
    if src.dtype.name != "int32" or length * src.dtype.sizeof() % BLOCK or not 0 < columns <= length:
        message = f"`AscendDequant` cannot scale {columns} columns of {src.dtype} rows of {length}"
        raise KernelFault(Kind.ILLEGAL_USE, message, "Give it int32 rows of whole blocks, and columns that they have.")
    per_block = BLOCK // dst.dtype.sizeof()
    if folds_one_row and rows == 1 and not columns % per_block and not length % columns:
        rows, length = length // columns, columns
    pitches, width = (round_up(length, per_block), length), length if unit.is_a2 else columns
    instruction = library.dequantise(dst.dtype.numpy, scales.dtype.numpy, (rows, columns), pitches, width)
    _issue(unit, instruction, [dst, src, scales], temp_buffer)


_CALLS = {name: _unary(name) for name in library.UNARY} | {name: _binary(name) for name in library.BINARY}


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    return _CALLS.get(name) or NotModelled(f"asc.adv.{name}")
