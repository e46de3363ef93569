"""The shapes that a `Matmul` object works on: its tiles in order, and where each part of a matrix lies."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from ascdist.asc.adv.config import CubeFormat, MatmulConfig, MatmulType
from ascdist.asc.adv.matrices import Matrix
from ascdist.asc.adv.tiling import TCubeTiling
from ascdist.asc.copy_rules import illegal
from ascdist.asc.dtypes import DataType
from ascdist.asc.enums import IterateOrder, LayoutMode
from ascdist.errors import Unsupported
from ascdist.hardware.memory import SIZES, Space
from ascdist.hardware.pipes import Arch
from ascdist.isa.copy import BLOCK, ceil_div, round_up
from ascdist.isa.cube import ROWS

_RESULT_BITS = 32
_INTERLEAVED = (LayoutMode.BSNGD, LayoutMode.SBNGD)


class Sizes(NamedTuple):
    m: int
    n: int
    k: int

    @classmethod
    def of(cls, tiling: TCubeTiling, prefix: str) -> "Sizes":
        return cls(*(int(getattr(tiling, f"{prefix}_{axis}")) for axis in cls._fields))


class Tile(NamedTuple):
    rows: range
    columns: range
    depth: range


class Axes(NamedTuple):
    """The layout of a batched matrix."""

    b: int
    s: int
    n: int
    g: int
    d: int

    @classmethod
    def fields_of(cls, matrix: str) -> list[str]:
        names = ("b", "s1", "n", "g", "s2") if matrix == "c" else cls._fields
        return [f"{matrix}_layout_info_{axis}" for axis in names]

    @classmethod
    def of(cls, tiling: TCubeTiling, matrix: str) -> "Axes":
        return cls(*(int(getattr(tiling, field)) for field in cls.fields_of(matrix)))

    def pitch(self, layout: LayoutMode, width: int) -> int:
        return width * self.n * self.g * (self.b if layout == LayoutMode.SBNGD else 1)


def per_block(dtype: DataType) -> int:
    return BLOCK * 8 // dtype.bitwidth


@dataclass
class Shapes:
    tiling: TCubeTiling
    config: MatmulConfig

    def __post_init__(self) -> None:
        tiling = self.tiling
        self.single, self.base = Sizes.of(tiling, "single_core"), Sizes.of(tiling, "base")
        self.set_original(tiling.m, tiling.n, tiling.k_a, tiling.k_b, 0)

    def set_original(self, m: int, n: int, k_a: int, k_b: int, c_width: int) -> None:
        self.m, self.n, self.k_a, self.k_b, self.c_width = int(m), int(n), int(k_a), int(k_b), int(c_width or n)

    def set_tail(self, *tail: int) -> None:
        self.single = Sizes(*(old if new == -1 else int(new) for old, new in zip(self.single, tail, strict=True)))

    def check(self, arch: Arch, a: DataType, b: DataType) -> None:
        base = self.base
        if min(*self.single, *base) <= 0:
            raise illegal(
                f"`Matmul` is given a shape of {tuple(self.single)} for this core, in tiles of {tuple(base)}",
                "Check that the tiling was computed, and skip the call on a core that has no work.",
            )
        needs = {
            Space.L0A: base.m * base.k * a.bitwidth,
            Space.L0B: base.k * base.n * b.bitwidth,
            Space.L0C: base.m * base.n * _RESULT_BITS,
        }
        for space, bits in needs.items():
            if bits // 8 > SIZES[arch][space]:
                message = f"a tile of {tuple(base)} needs {bits // 8:,} bytes of {space.name}"
                raise illegal(f"{message}, which has {SIZES[arch][space]:,}", "Use a smaller baseM, baseN or baseK.")

    @property
    def whole(self) -> Tile:
        return Tile(*map(range, self.single))

    def tiles(self) -> Iterator[Tile]:
        """Along M first, in bands of stepN columns of tiles; or along N first, in bands of stepM rows."""
        rows, columns, depths = (_cut(range(size), step) for size, step in zip(self.single, self.base, strict=True))
        if not self.config.is_partial_output:
            depths = [range(self.single.k)]
        order = self.config.iterate_order
        if (self.tiling.iterate_order if order == IterateOrder.UNDEF else order) == IterateOrder.ORDER_M:
            for band in _cut(range(len(columns)), max(int(self.tiling.step_n), 1)):
                yield from (Tile(row, columns[n], depth) for row, n, depth in product(rows, band, depths))
        else:
            for band in _cut(range(len(rows)), max(int(self.tiling.step_m), 1)):
                yield from (Tile(rows[m], column, depth) for column, m, depth in product(columns, band, depths))

    def operand(self, declared: MatmulType, height: int, width: int) -> Matrix:
        """A or B as it is stored, whole."""
        dtype, block = declared.dtype, per_block(declared.dtype)
        if declared.format == CubeFormat.NZ:
            return Matrix(dtype, height, width, round_up(height, ROWS) * block, block)
        return Matrix(dtype, height, width, width, unit=block if declared.format == CubeFormat.VECTOR else 1)

    def result(self, declared: MatmulType, packed: Tile | None, arch: Arch) -> Matrix:
        """C as it is stored: whole, or just the tile that is `packed`."""
        dtype, m, n = declared.dtype, self.m, self.c_width
        if packed:
            m, n = len(packed.rows), len(packed.columns)
        if declared.format == CubeFormat.COLUMN_MAJOR:
            return Matrix(dtype, n, m, m)
        if declared.format == CubeFormat.NZ:
            split = self.config.is_enable_channel_split
            fractal = ROWS // 2 if split else max(ROWS, per_block(dtype))
            return Matrix(dtype, m, n, (round_up(m, ROWS) if packed or split else m) * fractal, fractal)
        unit = per_block(dtype) if declared.format == CubeFormat.ND_ALIGN else 1
        if declared.layout in _INTERLEAVED and not packed:
            axes = Axes.of(self.tiling, "c")
            return Matrix(dtype, m, n, axes.pitch(declared.layout, round_up(axes.d, unit)), unit=unit)
        return Matrix(dtype, m, n, n if packed and arch is Arch.A2 else round_up(n, unit), unit=unit)

    def batch_of_operand(
        self, name: str, declared: MatmulType, stored: Matrix, number: int, stride: int
    ) -> tuple[int, Matrix]:
        """The element offset and the layout of one matrix of a batch."""
        if declared.layout not in _INTERLEAVED:
            size = stored.pitch * (ceil_div(stored.columns, stored.fractal) if stored.fractal else stored.rows)
            return number * (size if stored.fractal else stride or size), stored
        if stored.fractal:
            raise Unsupported(
                f"uses `Matmul` on NZ matrices in the layout {declared.layout.name}, which is not modelled"
            )
        axes = Axes.of(self.tiling, name)
        heads = axes.n * axes.g
        sequence, head = divmod(number, heads) if declared.layout == LayoutMode.BSNGD else (0, number)
        start = sequence * heads * stored.rows * stored.columns + head * (stride or stored.columns)
        return start, stored._replace(pitch=axes.pitch(declared.layout, axes.d))

    def batch_of_result(self, declared: MatmulType, number: int, is_local: bool) -> int:
        """The element offset of one result of a batch."""
        m, n, _ = self.single
        aligned = round_up(n, per_block(declared.dtype))
        if declared.layout in _INTERLEAVED:
            return number * (aligned if declared.format == CubeFormat.ND_ALIGN else n)
        if declared.format == CubeFormat.NZ and declared.dtype.bitwidth == _RESULT_BITS:
            return number * m * round_up(n, ROWS)
        return number * m * (aligned if is_local else n)

    def broadcast(self, name: str, layout: LayoutMode, number: int, own: int, most: int) -> int:
        """Which of an operand's `own` matrices takes part in a product, when the other operand has more."""
        if layout == LayoutMode.NORMAL:
            return number // (most // own)
        ours, theirs = Axes.of(self.tiling, name), Axes.of(self.tiling, "ab".replace(name, ""))
        inner = 1
        for axis in "gnb":
            count: int = getattr(theirs, axis)
            if getattr(ours, axis) == 1 != count:
                return number % inner + number // (inner * count)
            inner *= count
        return number

    def reduces_batches(self) -> bool:
        a, b, c = (Axes.of(self.tiling, name) for name in "abc")
        return any(getattr(c, axis) == 1 < max(getattr(a, axis), getattr(b, axis)) for axis in "gn")

    def batch_round(self, name: str, declared: MatmulType, first: int) -> int:
        """The element offset at which a round of `IterateNBatch` finds its `first` matrix."""
        axes = Axes.of(self.tiling, name)
        width = round_up(axes.d, per_block(declared.dtype) if declared.format == CubeFormat.ND_ALIGN else 1)
        if declared.layout not in _INTERLEAVED:
            return first * axes.s * width
        heads = axes.n * axes.g
        sequence, head = divmod(first, heads) if declared.layout == LayoutMode.BSNGD else (0, first)
        return (sequence * axes.s * heads + head) * width


def _cut(whole: range, step: int) -> list[range]:
    return [whole[start : start + step] for start in whole[::step]]
