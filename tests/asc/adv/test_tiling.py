from math import prod

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ascdist import asc
from ascdist.asc.adv.shapes import Shapes, Sizes
from ascdist.asc.lib import host
from ascdist.hardware.pipes import Arch

TYPES = {host.DataType.DT_FLOAT16: asc.float16, host.DataType.DT_FLOAT: asc.float32, host.DataType.DT_INT8: asc.int8}


def tiler(cores, *shape, dtype=host.DataType.DT_FLOAT16, transposed=False):
    made = host.MultiCoreMatmulTiling(host.PlatformAscendCManager.get_instance("Ascend910B1"))
    made.set_a_type(host.TPosition.GM, host.CubeFormat.ND, dtype, transposed)
    made.set_b_type(host.TPosition.GM, host.CubeFormat.ND, dtype, transposed)
    made.set_dim(cores)
    made.set_org_shape(*shape)
    made.set_shape(*shape)
    return made


def computed(made):
    tiling = asc.adv.TCubeTiling()
    assert made.get_tiling(tiling) == 0
    return tiling


@settings(max_examples=150, deadline=None)
@given(st.integers(1, 48), st.tuples(*[st.integers(1, 5000)] * 3), st.sampled_from(list(TYPES)), *[st.booleans()] * 2)
def test_the_cores_cover_the_product_with_tiles_that_fit(cores, shape, dtype, transposed, splits_k):
    made = tiler(cores, *shape, dtype=dtype, transposed=transposed)
    made.enable_multi_core_split_k(splits_k)
    tiling = computed(made)
    counts = [-(-size // single) for size, single in zip(shape, made.get_single_shape(), strict=True)]
    assert prod(counts) == tiling.used_core_num <= cores
    assert splits_k or counts[2] == 1
    Shapes(tiling, asc.adv.MatmulConfig()).check(Arch.A2, TYPES[dtype], TYPES[dtype])


@pytest.mark.parametrize(
    ("cores", "shape", "single", "base"),
    [
        (2, (512, 512, 128), (256, 512, 128), (128, 256, 64)),
        (24, (128, 30720, 64), (128, 1280, 64), (128, 256, 64)),
        (24, (7680, 480, 320), (320, 480, 320), (128, 256, 64)),
        (24, (32, 128, 128), (32, 128, 128), (32, 128, 128)),
    ],
)
def test_usual_shapes_get_the_vendors_split(cores, shape, single, base):
    tiling = computed(tiler(cores, *shape))
    assert (Sizes.of(tiling, "single_core"), Sizes.of(tiling, "base")) == (single, base)


def test_a_result_in_ub_does_not_shrink_the_tile():
    made = tiler(16, 1024, 512, 256)
    made.set_c_type(host.TPosition.VECCALC, host.CubeFormat.ND, host.DataType.DT_FLOAT)
    assert Sizes.of(computed(made), "base") == (128, 256, 64)


def test_what_the_host_fixes_is_kept():
    made = tiler(8, 1024, 640, 256)
    made.set_single_shape(512, 320, -1)
    made.set_fix_split(256, 64, -1)
    made.set_traverse(host.MatrixTraverse.FIRSTN)
    made.enable_bias(True)
    tiling = computed(made)
    assert (made.get_single_shape(), made.get_core_num()) == ((512, 320, 256), (4, 2, 2))
    assert (tiling.base_m, tiling.base_n, tiling.iterate_order, tiling.is_bias) == (256, 64, 1, 1)


def test_a_tile_that_cannot_fit_or_a_missing_shape_is_refused():
    made = tiler(1, 1024, 1024, 256)
    assert made.set_fix_split(24, 16) == -1
    made.set_fix_split(256, 256)
    assert made.get_tiling(asc.adv.TCubeTiling()) == tiler(1, 0, 16, 16).get_tiling(asc.adv.TCubeTiling()) == -1
