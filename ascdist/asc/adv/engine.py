"""What the AIC does for a `Matmul` object: loads the operands of a tile, multiplies them and stores the result."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ascdist.asc import dtypes
from ascdist.asc.adv.config import CubeFormat, MatmulConfig, MatmulType
from ascdist.asc.adv.matrices import Matrix, flat
from ascdist.asc.adv.shapes import Shapes, Tile, per_block
from ascdist.asc.adv.steps import Input, Parcel, Place, Steps
from ascdist.asc.adv.tiling import TCubeTiling
from ascdist.asc.copy_rules import illegal
from ascdist.asc.cube.registers import registers
from ascdist.asc.enums import LayoutMode, MatmulPolicy
from ascdist.asc.tensor import BaseTensor, GlobalTensor
from ascdist.errors import Unsupported
from ascdist.hardware.pipes import Arch, Pipe
from ascdist.isa.copy import Atomic, ceil_div, round_up
from ascdist.isa.cube import ROWS, formats, mmad
from ascdist.isa.cube.quantisation import Conversion
from ascdist.isa.instruction import Array

_INT32 = np.iinfo(np.int32)
_KEPT_PER_INDEX_BYTE = 4
_INDEX_FRACTAL = 8


@dataclass(frozen=True)
class Declaration:
    a: MatmulType
    b: MatmulType
    c: MatmulType
    bias: MatmulType
    config: MatmulConfig
    policy: MatmulPolicy


class Operand(NamedTuple):
    place: Place
    transposed: bool = False
    start: int = 0
    """In elements."""
    batch: tuple[int, int] | None = None
    """Which matrix of a batch it is, and the stride that the kernel gave."""


@dataclass
class Settings:
    """What the kernel's `Set` calls have chosen."""

    a: Operand | None = None
    b: Operand | None = None
    bias: Operand | None = None
    scale_a: Operand | None = None
    scale_b: Operand | None = None
    sparse_index: Operand | None = None
    quant: int | Operand | None = None


class Batch(NamedTuple):
    a: int
    b: int
    stride_a: int = 0
    stride_b: int = 0
    sequential: bool = False


@dataclass
class _Sum:
    """What L0C holds."""

    tile: Tile
    total: Parcel | None = None
    terms: list[dict[str, Input]] = field(default_factory=list)
    """The operands of products that are not yet in `total`."""


class Engine:
    def __init__(self, declared: Declaration, steps: Steps, pipes: tuple[Pipe, ...], pads_ub_rows: bool = False):
        """Data passes through `pipes`: it is loaded on the first and stored on the last."""
        self.declared, self.settings = declared, Settings()
        self._steps, self._pipes, self._pads_ub_rows = steps, pipes, pads_ub_rows
        self._arch = steps.core.arch
        self._shapes: Shapes | None = None
        self._tiles: deque[Tile] | None = None
        self._sum: _Sum | None = None

    @property
    def shapes(self) -> Shapes:
        if self._shapes is None:
            raise illegal("this `Matmul` has no tiling", "Register it with one, or call its `Init` first.")
        return self._shapes

    def init(self, tiling: TCubeTiling) -> None:
        self._shapes, self._tiles = Shapes(tiling, self.declared.config), None

    def restart(self) -> None:
        self._tiles = None

    @property
    def tiles(self) -> deque[Tile]:
        """Those that are still to do."""
        if self._tiles is None:
            self.shapes.check(self._arch, self.declared.a.dtype, self.declared.b.dtype)
            self._tiles = deque(self.shapes.tiles())
        return self._tiles

    def iterate(self, accumulates: bool = False) -> bool:
        if not self.tiles:
            return False
        if accumulates:
            self.settings.bias = None
        self._load(self.tiles.popleft(), self.settings, accumulates)
        return True

    def iterate_all(self, place: Place, atomic: Atomic | None, packed: bool = False) -> None:
        if not packed and self._can_do_at_once(place):
            self.tiles.clear()
            self._load(self.shapes.whole, self.settings, False)
            self.store(place, atomic)
            return
        for _ in self.each_tile(place, atomic, packed):
            pass

    def each_tile(self, place: Place, atomic: Atomic | None, packed: bool, accumulates: bool = False) -> Iterator[None]:
        """Yields after each store. Packed tiles follow one another, each in the room of a full one."""
        start = 0
        while self.iterate(accumulates):
            self.store(place, atomic, packed, start)
            start += packed * self.shapes.base.m * self.shapes.base.n
            yield

    def iterate_batch(self, place: Place, atomic: Atomic | None, batch: Batch, round_number: int = 0) -> None:
        declared, shapes, settings = self.declared, self.shapes, self.settings
        count = max(batch.a, batch.b)
        if declared.a.layout == LayoutMode.NONE:
            raise illegal("a batched `Matmul` needs a layout other than NONE in the types of its matrices")
        if min(batch.a, batch.b) < 1 or count % min(batch.a, batch.b):
            raise illegal(f"a batch of {batch.a} matrices cannot be multiplied by one of {batch.b}")
        if declared.a.layout != LayoutMode.NORMAL and shapes.reduces_batches():
            raise Unsupported("uses a batched `Matmul` that sums over an axis of its layout, which is not modelled")
        self.restart()
        if len(self.tiles) > 1 and batch.sequential:
            raise Unsupported("uses `enSequentialWrite` on a batch of several tiles each, which is not modelled")

        def member(name: str, own: int, stride: int, number: int) -> Operand:
            kind = getattr(declared, name)
            chosen = shapes.broadcast(name, kind.layout, number, own, count)
            start = shapes.batch_round(name, kind, round_number * own)
            return self._operand(settings, name)._replace(start=start, batch=(chosen, stride))

        for number in range(count):
            bias = settings.bias
            if bias:
                within = number if declared.config.is_bias_batch else 0
                bias = bias._replace(start=(round_number * count + within) * shapes.single.n)
            a, b = member("a", batch.a, batch.stride_a, number), member("b", batch.b, batch.stride_b, number)
            self._load(shapes.whole, replace(settings, a=a, b=b, bias=bias), False)
            start = shapes.batch_round("c", declared.c, round_number * count)
            start += shapes.batch_of_result(declared.c, number, not isinstance(place, GlobalTensor))
            self.store(place, atomic, batch.sequential, start, number)

    def store(
        self, place: Place, atomic: Atomic | None, packed: bool = False, start: int = 0, batch_number: int = 0
    ) -> None:
        result, declared, steps, pipe = self._result(), self.declared.c, self._steps, self._pipes[-1]
        tile = result.tile
        if self._is_skipped(tile):
            return
        factors = self.settings.quant
        sources: list[Parcel] = []
        if isinstance(factors, Operand):
            factors = factors._replace(start=batch_number * self.shapes.single.n)
            loaded = self._read_row("Matmul quant vector", factors, dtypes.uint64, tile.columns)
            sources.append(loaded.parcel)
        steps.order(*self._pipes)
        total, conversion = self._total(result, pipe), self._conversion()
        by_columns = declared.format == CubeFormat.COLUMN_MAJOR

        def convert() -> Array:
            factor = loaded.values() if isinstance(factors, Operand) else np.uint64(factors or 0)
            values = conversion.apply(total.data, factor)
            return values.T if by_columns else values

        if conversion.scaled or conversion.relu or by_columns:
            converted = steps.derive("Matmul convert", pipe, [total, *sources], convert)
        else:
            converted = total
        offset, matrix = 0, self.shapes.result(declared, tile if packed else None, self._arch)
        if not packed:
            offset, matrix = matrix.window(*((tile.columns, tile.rows) if by_columns else (tile.rows, tile.columns)))
        steps.write("Matmul C", pipe, place, matrix.bytes_of(start) + offset, matrix, converted, atomic)

    def leave_in_l0c(self, tensor: BaseTensor) -> None:
        result = self._result()
        self._steps.order(*self._pipes[:-1])
        rows, columns = len(result.tile.rows), len(result.tile.columns)
        matrix = Matrix(tensor.dtype, rows, columns, round_up(rows, ROWS) * ROWS, ROWS)
        self._steps.write("Matmul C", Pipe.M, tensor, 0, matrix, self._total(result, Pipe.M))

    def local_size(self, name: str, operand: Operand) -> int:
        """How many elements of an input in UB are used, in whole blocks."""
        dtype = getattr(self.declared, name).dtype
        matrix = flat(dtype, self.shapes.single.n) if name == "bias" else self._stored(name, operand)
        return round_up(matrix.reach * 8 // dtype.bitwidth, per_block(dtype))

    def _can_do_at_once(self, place: Place) -> bool:
        """One load and one store would put every read before every write, which is only harmless if they are apart."""
        declared, allocation_at = self.declared, self._steps.core.memory.allocation_at
        if declared.config.is_partial_output or self._is_triangular or len(self.tiles) != len([*self.shapes.tiles()]):
            return False
        inputs = [operand.place for operand in vars(self.settings).values() if isinstance(operand, Operand)]
        return not isinstance(place, GlobalTensor) or not any(
            isinstance(other, GlobalTensor) and allocation_at(other.address) is allocation_at(place.address)
            for other in inputs
        )

    @property
    def _is_triangular(self) -> bool:
        return self.declared.policy in (MatmulPolicy.TrianUpperMatmulPolicy, MatmulPolicy.TrianLowerMatmulPolicy)

    def _is_skipped(self, tile: Tile) -> bool:
        row, column = tile.rows.start // self.shapes.base.m, tile.columns.start // self.shapes.base.n
        is_upper = self.declared.policy == MatmulPolicy.TrianUpperMatmulPolicy
        return self._is_triangular and (row > column if is_upper else row < column)

    def _result(self) -> _Sum:
        if self._sum is None:
            raise illegal("`GetTensorC` comes before any `Iterate`, so there is no result to fetch")
        return self._sum

    def _operand(self, settings: Settings, name: str) -> Operand:
        operand: Operand | None = getattr(settings, name)
        if operand is None:
            raise illegal(f"this `Matmul` has no matrix {name.upper()}", f"Call `SetTensor{name.upper()}` first.")
        return operand

    def _load(self, tile: Tile, settings: Settings, accumulates: bool) -> None:
        if not accumulates:
            self._sum = _Sum(tile)
        result = self._result()
        if [*map(len, result.tile[:2])] != [*map(len, tile[:2])]:
            raise illegal("`enPartialSum` adds a tile to a result of another shape")
        result.tile = tile
        if self._is_skipped(tile):
            return
        shapes, sparsity = self.shapes, self._sparsity
        kept = range(tile.depth.start // sparsity, ceil_div(tile.depth.stop, sparsity))
        inputs = {
            "a": self._read_matrix("a", self._operand(settings, "a"), tile.rows, tile.depth),
            "b": self._read_matrix("b", self._operand(settings, "b"), kept, tile.columns),
        }
        if settings.bias and not shapes.tiling.is_bias:
            raise illegal("this `Matmul` is given a bias, but its tiling has `isBias` 0", "Call `EnableBias(true)`.")
        if settings.bias and not tile.depth.start:
            inputs["bias"] = self._read_row("Matmul bias", settings.bias, self.declared.bias.dtype, tile.columns)
        if settings.scale_a:
            inputs["scale_a"] = self._read_scales(settings.scale_a, False, shapes.m, shapes.k_a, tile.rows, tile.depth)
        if settings.scale_b:
            scale = settings.scale_b
            inputs["scale_b"] = self._read_scales(scale, True, shapes.n, shapes.k_b, tile.columns, tile.depth)
        if settings.sparse_index:
            stored = Matrix(dtypes.uint8, 0, 0, round_up(shapes.n, ROWS) * _INDEX_FRACTAL, _INDEX_FRACTAL)
            indices = range(kept.start // _KEPT_PER_INDEX_BYTE, ceil_div(kept.stop, _KEPT_PER_INDEX_BYTE))
            inputs["index"] = self._read("Matmul sparse index", settings.sparse_index, stored, tile.columns, indices)
        self._steps.order(*self._pipes[:-1])
        result.terms.append(inputs)

    def _read(self, name: str, operand: Operand, stored: Matrix, rows: range, columns: range) -> Input:
        offset, matrix = stored.window(rows, columns)
        return self._steps.read(name, self._pipes[0], operand.place, stored.bytes_of(operand.start) + offset, matrix)

    def _read_row(self, name: str, operand: Operand, dtype: dtypes.DataType, columns: range) -> Input:
        return self._read(name, operand, flat(dtype, 0), range(1), columns)

    def _read_matrix(self, name: str, operand: Operand, rows: range, columns: range) -> Input:
        stored = self._stored(name, operand)
        if flipped := self._is_flipped(name, operand):
            rows, columns = columns, rows
        if operand.batch:
            start, stored = self.shapes.batch_of_operand(name, getattr(self.declared, name), stored, *operand.batch)
            operand = operand._replace(start=operand.start + start)
        return self._read(f"Matmul {name.upper()}", operand, stored, rows, columns)._replace(transposed=flipped)

    def _is_flipped(self, name: str, operand: Operand) -> bool:
        declared: MatmulType = getattr(self.declared, name)
        return operand.transposed != (declared.format == CubeFormat.COLUMN_MAJOR)

    def _stored(self, name: str, operand: Operand) -> Matrix:
        """A matrix in GM has the original shape. One in UB, or in a batch, has this core's."""
        shapes, is_local = self.shapes, not isinstance(operand.place, GlobalTensor)
        m, n, k = shapes.single
        m, n, k_a, k_b = (m, n, k, k) if is_local or operand.batch else (shapes.m, shapes.n, shapes.k_a, shapes.k_b)
        size = (m, k_a) if name == "a" else (k_b // self._sparsity, n)
        stored = shapes.operand(
            getattr(self.declared, name), *(size[::-1] if self._is_flipped(name, operand) else size)
        )
        if is_local and not stored.fractal and (self._pads_ub_rows or operand.batch):
            return stored._replace(pitch=round_up(stored.pitch, per_block(stored.dtype)))
        return stored

    @property
    def _sparsity(self) -> int:
        return 2 if self.settings.sparse_index else 1

    def _read_scales(self, operand: Operand, is_b: bool, count: int, k: int, lines: range, depth: range) -> Input:
        """For each row of A or column of B, a pair of scales for each 64 elements along K."""
        pairs = range(depth.start // mmad.SCALED_STEP, ceil_div(depth.stop, mmad.SCALED_STEP))
        if operand.transposed == is_b:
            stored = Matrix(dtypes.uint16, 0, 0, ceil_div(k, mmad.SCALED_STEP))
            return self._read("Matmul scales", operand, stored, lines, pairs)
        stored = Matrix(dtypes.uint16, 0, 0, count)
        return self._read("Matmul scales", operand, stored, pairs, lines)._replace(transposed=True)

    def _total(self, result: _Sum, pipe: Pipe) -> Parcel:
        for inputs in result.terms:
            sources = [*(given.parcel for given in inputs.values()), *([result.total] if result.total else [])]
            compute = partial(_multiply, inputs, result.total, self._arch, self._hf32())
            result.total = self._steps.derive("Matmul", pipe, sources, compute)
        result.terms.clear()
        assert result.total is not None
        return result.total

    def _hf32(self) -> mmad.Hf32:
        if not registers().hf32 or self.declared.a.dtype is not dtypes.float32:
            return mmad.Hf32.OFF
        return mmad.Hf32.TIES_TO_ZERO if registers().hf32_ties_to_zero else mmad.Hf32.TIES_TO_EVEN

    def _conversion(self) -> Conversion:
        a, c = self.declared.a.dtype, self.declared.c.dtype
        source = dtypes.int32 if a.is_int() else dtypes.float32
        needs_factor = c is not source and (a.is_int() or c.is_int())
        if needs_factor and self.settings.quant is None:
            raise illegal(
                f"`Matmul` cannot turn {source} into {c} unscaled", "Call `SetQuantScalar` or `SetQuantVector`."
            )
        scaled = needs_factor or (self.settings.quant is not None and a.is_float() and 8 in (a.bitwidth, c.bitwidth))
        shifts = self._arch is Arch.A2 and source.is_int()
        return Conversion(source.numpy, c.numpy, self.declared.config.enable_relu, scaled, shifts)


def _multiply(inputs: dict[str, Input], earlier: Parcel | None, arch: Arch, hf32: mmad.Hf32) -> Array:
    values = {name: given.values() for name, given in inputs.items()}
    a, b = values["a"], values["b"].T
    if hf32 is not mmad.Hf32.OFF:
        product = mmad.Product(arch, mmad.Variant.DENSE, "float32", "float32", 0, 0, 0, mmad.Start.ZERO, hf32=hf32)
        a, b = mmad.to_hf32(a, product), mmad.to_hf32(b, product)
    if "scale_a" in values:
        a = _scaled(a, values["scale_a"])
    if "scale_b" in values:
        b = _scaled(b, values["scale_b"])
    if "index" in values:
        b = mmad.spread(b, values["index"])[:, : a.shape[1]]
    total: Array = a @ b.T
    if "bias" in values:
        total += values["bias"]
    if earlier:
        total += earlier.data
    return total.clip(_INT32.min, _INT32.max).astype(np.int32) if inputs["a"].matrix.dtype.is_int() else total


def _scaled(values: Array, pairs: Array) -> Array:
    scales = formats.decode("float8_e8m0fnu", pairs.copy().view(np.uint8))
    scaled: Array = values * scales.repeat(mmad.SCALED_STEP // 2, axis=1)[:, : values.shape[1]]
    return scaled
