"""How a product is shared among cores and cut into tiles. It aims at the vendor's usual choices, not at speed."""

from itertools import product
from math import ceil, prod, sqrt
from typing import NamedTuple

from ascdist.asc.adv.shapes import Sizes
from ascdist.isa.copy import BLOCK, ceil_div, round_up
from ascdist.isa.cube import ROWS

_WIDE = 256
"""Elements in a row of a tile, if it can be had: rows this long are loaded at full speed."""
_USUAL_TILE = 128 * 256
_USUAL_DEPTH = 64
_RESULT_BYTES = 4


class Problem(NamedTuple):
    sizes: Sizes
    bits: int
    m_is_contiguous: bool
    n_is_contiguous: bool

    @property
    def k_unit(self) -> int:
        return BLOCK * 8 // self.bits


def split(problem: Problem, cores: int, splits_k: bool) -> Sizes:
    """How many cores to put along each axis."""
    m, n, k = problem.sizes
    fractals = Sizes(ceil_div(m, ROWS), ceil_div(n, ROWS), ceil_div(k, problem.k_unit))
    if fractals.m * fractals.n <= cores and max(m, n) * k * problem.bits <= 8 * 2 * _USUAL_TILE:
        few = Sizes(max(fractals.m // 8, 1), max(fractals.n // 8, 1), 1)
        return few._replace(k=min(2, cores // prod(few))) if splits_k and fractals.k > 8 else few
    along_m = sqrt(fractals.m / fractals.n * cores)
    square = ceil(along_m), ceil(cores / along_m)
    choices = (
        _counts(fractals.m, cores, square[0], cores // square[1]),
        _counts(fractals.n, cores, square[1], cores // square[0]),
        _counts(fractals.k, cores) if splits_k else [1],
    )
    options = [Sizes(*counts) for counts in product(*choices) if prod(counts) <= cores]
    best = min(options, key=lambda counts: _cost(problem, fractals, counts))
    return Sizes(*(ceil_div(size, ceil_div(size, count)) for size, count in zip(fractals, best, strict=True)))


def _counts(fractals: int, cores: int, *also: int) -> list[int]:
    even = (fractals, 1 << (fractals - 1).bit_length(), cores)
    return [n for n in range(1, min(fractals, cores) + 1) if n in also or any(size % n == 0 for size in even)]


def _cost(problem: Problem, fractals: Sizes, counts: Sizes) -> tuple[int, ...]:
    """Keeps contiguous rows wide, then takes the fewest tiles on each core, the most cores and the least loading."""
    m, n, k = (ROWS * ceil_div(size, count) for size, count in zip(fractals, counts, strict=True))
    if problem.n_is_contiguous and fractals.n * ROWS < _WIDE:
        return -counts.n, -counts.m, -counts.k
    narrow = problem.n_is_contiguous and n < _WIDE
    narrow |= problem.m_is_contiguous and m < _WIDE <= fractals.m * ROWS
    tile_m = min(m, _USUAL_TILE // min(n, _WIDE) // ROWS * ROWS, 4 * _WIDE)
    tile_n = min(n, _USUAL_TILE // tile_m // ROWS * ROWS, 4 * _WIDE)
    tile_k = min(k, _WIDE * _USUAL_DEPTH // max(tile_m, tile_n) // ROWS * ROWS)
    tiles = ceil_div(m, tile_m) * ceil_div(n, tile_n) * ceil_div(k, tile_k)
    return narrow, tiles, -prod(counts), fractals.m * counts.n + fractals.n * counts.m, counts.n


def tile(problem: Problem, fixed: Sizes, largest: Sizes, l0_bytes: int, l0c_bytes: int) -> Sizes | None:
    """The tile for one core's share. In `fixed` and `largest`, -1 leaves the choice open."""
    units = Sizes(
        max(ROWS, problem.k_unit) if problem.m_is_contiguous else ROWS,
        max(ROWS, problem.k_unit) if problem.n_is_contiguous else ROWS,
        max(ROWS, problem.k_unit),
    )

    def choose(axis: int, room: int) -> int:
        if fixed[axis] != -1:
            return fixed[axis]
        most = room if largest[axis] == -1 else min(room, largest[axis])
        return max(min(round_up(problem.sizes[axis], units[axis]), most // units[axis] * units[axis]), units[axis])

    results, inputs = l0c_bytes // _RESULT_BYTES, l0_bytes * 8 // problem.bits
    n = choose(1, min(_WIDE, results // max(fixed.m, ROWS)))
    m = choose(0, min(_WIDE, results // n))
    k = choose(2, inputs // 2 // max(m, n))
    fits = m * n <= results and max(m, n) * k <= inputs and not (m % ROWS or n % ROWS)
    return Sizes(m, n, k) if fits and min(m, n, k) > 0 else None
