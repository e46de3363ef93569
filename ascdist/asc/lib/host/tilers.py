"""The tiling classes. As in the vendor's, a setter returns 0, and `get_tiling` returns 0 or, if it fails, -1."""

from math import prod
from typing import Any, NamedTuple

from ascdist.asc.adv.config import CubeFormat
from ascdist.asc.adv.shapes import Axes, Sizes
from ascdist.asc.adv.tiling import FIELDS, TCubeTiling
from ascdist.asc.enums import TPosition
from ascdist.asc.lib.host import splitting
from ascdist.asc.lib.host.options import DataType, MatmulConfigParams, MatrixMadType, MatrixTraverse
from ascdist.asc.runtime.session import current_session
from ascdist.hardware.chips import Chip, find_chip
from ascdist.hardware.memory import SIZES, Space
from ascdist.isa.copy import ceil_div, round_up
from ascdist.isa.cube import ROWS, mmad

_OPEN = Sizes(-1, -1, -1)


class PlatformAscendC(NamedTuple):
    chip: Chip


class PlatformAscendCManager:
    @staticmethod
    def get_instance(soc_version: str | None = None) -> PlatformAscendC:
        """With no name, the chip that the script runs on."""
        chip = current_session().chip if soc_version is None else find_chip(soc_version)
        if chip is None:
            raise ValueError(f"`{soc_version}` is not a chip that ascdist knows")
        return PlatformAscendC(chip)


def get_ascendc_platform() -> PlatformAscendC:
    return PlatformAscendCManager.get_instance()


class _Type(NamedTuple):
    position: TPosition = TPosition.GM
    format: CubeFormat = CubeFormat.ND
    dtype: DataType = DataType.DT_FLOAT
    transposed: bool = False


class MatmulApiTilingBase:
    def __init__(self, platform: PlatformAscendC) -> None:
        self._memories = dict(SIZES[platform.chip.arch])
        self._types = dict.fromkeys("abc", _Type())
        self._original: tuple[int, int, int, int] | None = None
        self._shape = self._fixed = self._largest = _OPEN
        self._traverse = MatrixTraverse.NOSET
        self._is_scaled = False
        self._given: dict[str, int] = {}
        """Fields that go into the tiling as they are."""
        self._dim, self._cores = 1, Sizes(1, 1, 1)
        self.result = TCubeTiling()

    def set_a_type(self, pos: TPosition, type: CubeFormat, data_type: DataType, is_trans: bool = False) -> int:
        return self._set_type("a", pos, type, data_type, is_trans)

    def set_b_type(self, pos: TPosition, type: CubeFormat, data_type: DataType, is_trans: bool = False) -> int:
        return self._set_type("b", pos, type, data_type, is_trans)

    def set_c_type(self, pos: TPosition, type: CubeFormat, data_type: DataType) -> int:
        return self._set_type("c", pos, type, data_type, False)

    def set_shape(self, m: int, n: int, k: int) -> int:
        self._shape = Sizes(m, n, k)
        return 0

    def set_org_shape(
        self, org_m_in: int, org_n_in: int, org_k_in: int = -1, org_kb_in: int = -1, *, org_ka_in: int = -1
    ) -> int:
        k_a = max(org_k_in, org_ka_in)
        self._original = org_m_in, org_n_in, k_a, k_a if org_kb_in == -1 else org_kb_in
        return 0

    def enable_bias(self, is_bias_in: bool = False) -> int:
        self._given["is_bias"] = bool(is_bias_in)
        return 0

    def set_a_layout(self, b: int, s: int, n: int, g: int, d: int) -> int:
        return self._set_layout("a", Axes(b, s, n, g, d))

    def set_b_layout(self, b: int, s: int, n: int, g: int, d: int) -> int:
        return self._set_layout("b", Axes(b, s, n, g, d))

    def set_c_layout(self, b: int, s: int, n: int, g: int, d: int) -> int:
        return self._set_layout("c", Axes(b, s, n, g, d))

    def set_batch_info_for_normal(self, batch_a: int, batch_b: int, m: int, n: int, k: int) -> int:
        self.set_a_layout(batch_a, m, 1, 1, k)
        self.set_b_layout(batch_b, n, 1, 1, k)
        return self.set_c_layout(max(batch_a, batch_b), m, 1, 1, n)

    def set_batch_num(self, batch: int) -> int:
        self._given["batch_num"] = batch
        return 0

    def set_fix_split(self, base_m_in: int = -1, base_n_in: int = -1, base_k_in: int = -1) -> int:
        if any(size != -1 and (size <= 0 or size % ROWS) for size in (base_m_in, base_n_in)):
            return -1
        self._fixed = Sizes(base_m_in, base_n_in, base_k_in)
        return 0

    def set_split_range(
        self,
        max_base_m: int = -1,
        max_base_n: int = -1,
        max_base_k: int = -1,
        min_base_m: int = -1,
        min_base_n: int = -1,
        min_base_k: int = -1,
    ) -> int:
        """Tiles are as large as they can be, so the lower bounds play no part."""
        self._largest = Sizes(max_base_m, max_base_n, max_base_k)
        return 0

    def set_buffer_space(self, l1_size: int = -1, l0_c_size: int = -1, ub_size: int = -1, bt_size: int = -1) -> int:
        for space, size in {Space.L1: l1_size, Space.L0C: l0_c_size, Space.UB: ub_size}.items():
            if size != -1:
                self._memories[space] = size
        return 0

    def set_traverse(self, traverse: MatrixTraverse) -> int:
        self._traverse = traverse
        return 0

    def set_mad_type(self, mad_type: MatrixMadType) -> int:
        self._is_scaled = mad_type == MatrixMadType.MXMODE
        return 0

    def set_matmul_config_params(self, *args: Any, **keywords: Any) -> None:
        given = next(iter((*args, *keywords.values())), None)
        if not isinstance(given, MatmulConfigParams):
            given = MatmulConfigParams(*args, **{name.removesuffix("_in"): value for name, value in keywords.items()})
        self.set_traverse(given.traverse)

    def _accept(self, *_args: Any, **_keywords: Any) -> int:
        """A setting that changes nothing in the split or the tile."""
        return 0

    set_bias_type = set_dequant_type = set_double_buffer = set_sparse = set_scale_a_type = set_scale_b_type = _accept

    def get_base_m(self) -> int:
        return int(self.result.base_m or self._fixed.m)

    def get_base_n(self) -> int:
        return int(self.result.base_n or self._fixed.n)

    def get_base_k(self) -> int:
        return int(self.result.base_k or self._fixed.k)

    def get_tiling(self, tiling: TCubeTiling) -> int:
        original = self._original or (*self._shape, self._shape.k)
        sizes = Sizes(*(whole if size == -1 else size for size, whole in zip(self._shape, original, strict=False)))
        if min(*sizes, *original) <= 0:
            return -1
        a, b, _ = self._types.values()
        by_columns = CubeFormat.COLUMN_MAJOR
        contiguous = a.transposed != (a.format == by_columns), b.transposed == (b.format == by_columns)
        problem = splitting.Problem(sizes, a.dtype.bits, *contiguous)
        single = self._share(problem)
        room = self._memories[Space.L0A], self._memories[Space.L0C]
        base = splitting.tile(problem._replace(sizes=single), self._fixed, self._largest, *room)
        if base is None:
            return -1
        if self._is_scaled:
            base = base._replace(k=round_up(base.k, mmad.SCALED_STEP))
        fields = self._fields(problem.bits, original, single, base) | self._given
        self.result = TCubeTiling(**{name: int(value) for name, value in fields.items()})
        for name in FIELDS:
            setattr(tiling, name, getattr(self.result, name))
        return 0

    def _share(self, problem: splitting.Problem) -> Sizes:
        """One core's part of the product."""
        return problem.sizes

    def _fields(self, bits: int, original: tuple[int, ...], single: Sizes, base: Sizes) -> dict[str, int]:
        """Each step is one tile, and L1 holds two of A and two of B."""
        a_bytes, b_bytes = (size * base.k * bits // 8 for size in (base.m, base.n))
        ones = "step_m step_n step_k_a step_k_b batch_m batch_n single_batch_m single_batch_n db_l0c"
        return {
            **dict.fromkeys(ones.split(), 1),
            **dict(zip(("m", "n", "k_a", "k_b"), original, strict=True)),
            **{f"single_core_{axis}": size for axis, size in single._asdict().items()},
            **{f"base_{axis}": size for axis, size in base._asdict().items()},
            "used_core_num": min(prod(self._cores), self._dim),
            "depth_a1": 2,
            "depth_b1": 2,
            "db_l0a": 1 + (2 * a_bytes <= self._memories[Space.L0A]),
            "db_l0b": 1 + (2 * b_bytes <= self._memories[Space.L0B]),
            "iterate_order": self._traverse == MatrixTraverse.FIRSTN,
            "share_l1_size": 2 * (a_bytes + b_bytes),
            "share_l0c_size": 4 * base.m * base.n,
        }

    def _set_type(self, name: str, position: TPosition, layout: int, dtype: DataType, transposed: bool) -> int:
        self._types[name] = _Type(TPosition(position), CubeFormat(layout), DataType(dtype), bool(transposed))
        return 0

    def _set_layout(self, name: str, axes: Axes) -> int:
        self._given |= dict(zip(Axes.fields_of(name), axes, strict=True))
        return 0


class MatmulApiTiling(MatmulApiTilingBase):
    """For one core."""


class BatchMatmulTiling(MatmulApiTilingBase):
    def get_core_num(self) -> tuple[int, ...]:
        """All cores, then those along M, N and the two batch axes."""
        return 1, 1, 1, 1, 1


class MultiCoreMatmulTiling(MatmulApiTilingBase):
    _splits_k = False
    _single = _OPEN

    def set_dim(self, dim: int) -> int:
        self._dim = max(dim, 1)
        return 0

    def enable_multi_core_split_k(self, flag: bool) -> None:
        self._splits_k = flag

    def set_single_shape(self, single_m_in: int = -1, single_n_in: int = -1, single_k_in: int = -1) -> int:
        self._single = Sizes(single_m_in, single_n_in, single_k_in)
        return 0

    set_single_range = set_align_split = MatmulApiTilingBase._accept

    def get_single_shape(self) -> tuple[int, ...]:
        return tuple(Sizes.of(self.result, "single_core"))

    def get_core_num(self) -> tuple[int, ...]:
        """All cores, then those along M and N."""
        return self.result.used_core_num, self._cores.m, self._cores.n

    def _share(self, problem: splitting.Problem) -> Sizes:
        sizes = problem.sizes
        if self._single != _OPEN:
            single = Sizes(*(size if part <= 0 else part for part, size in zip(self._single, sizes, strict=True)))
        else:
            counts = splitting.split(problem, self._dim, self._splits_k)
            has_fractals = any(matrix.format == CubeFormat.NZ for matrix in self._types.values())
            unit = max(ROWS, problem.k_unit) if has_fractals else 8 // min(problem.bits, 8)
            parts = zip(sizes, counts, (unit, unit, problem.k_unit), strict=True)
            single = Sizes(*(min(size, round_up(ceil_div(size, n), step)) for size, n, step in parts))
        self._cores = Sizes(*map(ceil_div, sizes, single))
        return single
