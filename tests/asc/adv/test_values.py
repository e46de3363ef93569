import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ascdist import asc
from tests.asc.adv.kit import EXPECTED, Format, K, M, N, feed, kind, matmul, numbers, product, run, tiling, whole
from tests.support import assert_fails, assert_proved

TYPES = ["cube", "mix(1,1)"]


def result_of(kernel, type="cube", **arguments):
    result = run(kernel, type=type, **arguments)
    assert_proved(result)
    return result.tensors["c"]


def fractals(matrix, width):
    return matrix.reshape(len(matrix), -1, width).swapaxes(0, 1).copy()


def plain(**declared):
    def kernel(a, b, c):
        mm = matmul(**declared)
        feed(mm, a, b)
        mm.iterate_all(whole(c))
        mm.end()

    return kernel


@pytest.mark.parametrize("type", TYPES)
def test_a_tail_with_bias_touches_only_its_part_of_larger_matrices(type):
    def kernel(a, b, c, bias):
        mm = matmul()
        mm.set_tensor_a(whole(a + 3 * K))
        mm.set_tensor_b(whole(b + 5))
        mm.set_bias(whole(bias))
        mm.set_tail(19, 21, 30)
        mm.iterate_all(whole(c + 3 * N + 5))

    bias, expected = numbers(21, dtype=np.float32), np.full((M, N), 7, np.float32)
    c = result_of(kernel, type, bias=bias, c=expected.copy())
    expected[3:22, 5:26] = product(numbers(M, K)[3:22, :30], numbers(K, N)[:30, 5:26]) + bias
    assert_array_equal(c, expected)


@pytest.mark.parametrize("flip_a", [False, True])
@pytest.mark.parametrize("flip_b", [False, True])
@pytest.mark.parametrize("format", [Format.ND, Format.NZ])
def test_transposes_and_formats_tile_by_tile(flip_a, flip_b, format):
    def kernel(a, b, c):
        mm = matmul(kind(format=format), kind(format=format), kind(asc.float32, format=format))
        mm.set_tensor_a(whole(a), flip_a)
        mm.set_tensor_b(whole(b), flip_b)
        for _ in mm.iterate():
            mm.get_tensor_c(whole(c))

    def stored(matrix, flip=False):
        matrix = matrix.T.copy() if flip else matrix
        return fractals(matrix, 16) if format == Format.NZ else matrix

    c = result_of(kernel, a=stored(numbers(M, K), flip_a), b=stored(numbers(K, N), flip_b))
    assert_array_equal(c.ravel(), stored(EXPECTED).ravel())


@pytest.mark.parametrize(
    ("fields", "order"),
    [
        ({}, [0, 3, 1, 4, 2, 5]),
        ({"step_n": 2}, [0, 1, 3, 4, 2, 5]),
        ({"iterate_order": 1}, [0, 1, 2, 3, 4, 5]),
        ({"iterate_order": 1, "step_m": 2}, [0, 3, 1, 4, 2, 5]),
    ],
)
def test_tiles_come_in_the_order_of_the_tiling(fields, order):
    def kernel(a, b, c):
        mm = matmul(shape=tiling(**fields))
        feed(mm, a, b)
        for count in mm.iterate():
            mm.get_tensor_c(whole(c + 256 * count), 0, True)

    tiles = EXPECTED.reshape(2, 16, 3, 16).swapaxes(1, 2).reshape(6, -1)
    assert_array_equal(result_of(kernel, "mix(1,1)").reshape(6, -1), tiles[order])


def test_columns_first_on_the_950():
    by_columns = {
        name: kind(dtype, format=Format.COLUMN_MAJOR) for name, dtype in (("a", asc.half), ("c", asc.float32))
    }
    c = result_of(plain(**by_columns), chip="950", a=numbers(M, K).T.copy())
    assert_array_equal(c.reshape(N, M), EXPECTED.T)


def test_nd_align_pads_each_row_to_a_block():
    kernel = plain(c=kind(asc.float32, format=Format.ND_ALIGN), shape=tiling(n=43))
    c = result_of(kernel, b=numbers(K, 43), c=np.ones((M, 48), np.float32))
    assert_array_equal(c, np.pad(product(numbers(M, K), numbers(K, 43)), ((0, 0), (0, 5))))


@pytest.mark.parametrize(("atomic", "combine"), [(1, np.add), (2, np.maximum), (3, np.minimum)])
def test_both_aivs_can_update_one_result_atomically(atomic, combine):
    def kernel(a, b, c):
        half = asc.get_sub_block_idx() * K // 2
        mm = matmul()
        feed(mm, a + half, b + half * N)
        mm.set_tail(-1, -1, K // 2)
        mm.iterate_all(whole(c), atomic)

    a, b = numbers(M, K), numbers(K, N)
    halves = product(a[:, :16], b[:16]), product(a[:, 16:], b[16:])
    assert_array_equal(result_of(kernel, "mix(1,2)"), combine(combine(*halves), 0))


@pytest.mark.parametrize("type", TYPES)
def test_partial_sums_add_up_in_l0c(type):
    def kernel(a, b, c):
        mm = matmul(shape=tiling(base_m=M, base_n=N, single_core_k=16))
        for part in range(2):
            feed(mm, a + 16 * part, b + 16 * N * part)
            mm.iterate_once(part > 0)
        mm.get_tensor_c(whole(c))

    assert_array_equal(result_of(kernel, type), EXPECTED)


@pytest.mark.parametrize(("type", "kept"), [("cube", 1), ("mix(1,1)", 0)])
def test_a_bias_outlasts_new_operands_only_on_an_aic(type, kept):
    def kernel(a, b, c, bias):
        mm = matmul()
        mm.set_bias(whole(bias))
        for _ in range(2):
            feed(mm, a, b)
            mm.iterate_all(whole(c))

    assert_array_equal(result_of(kernel, type, bias=np.ones(N, np.float32)), EXPECTED + kept)


@pytest.mark.parametrize("per_column", [False, True])
def test_integers_are_dequantised(per_column):
    def kernel(a, b, c, factors):
        mm = matmul(kind(asc.int8), kind(asc.int8), kind(asc.float16))
        feed(mm, a, b)
        mm.set_quant_vector(whole(factors)) if per_column else mm.set_quant_scalar(0x3F00_0000)
        mm.iterate_all(whole(c))

    scales = (2.0 ** (np.arange(N) % 3) if per_column else np.full(N, 0.5)).astype(np.float32)
    inputs = {"a": numbers(M, K, dtype=np.int8), "b": numbers(K, N, dtype=np.int8), "c": np.zeros((M, N), np.float16)}
    assert_array_equal(result_of(kernel, factors=scales.view(np.uint32).astype(np.uint64), **inputs), EXPECTED * scales)


def test_four_bit_inputs():
    def kernel(a, b, c):
        mm = matmul(kind(asc.int4), kind(asc.int4), kind(asc.int32))
        mm.set_tensor_a(whole(a, asc.int4))
        mm.set_tensor_b(whole(b, asc.int4))
        mm.iterate_all(whole(c))

    a, b = (numbers(*shape, dtype=np.int8).view(np.uint8) & 15 for shape in ((M, K), (K, N)))
    packed = {"a": a[:, ::2] | a[:, 1::2] << 4, "b": b[:, ::2] | b[:, 1::2] << 4}
    assert_array_equal(result_of(kernel, c=np.zeros((M, N), np.int32), **packed), EXPECTED)


@pytest.mark.parametrize("type", TYPES)
@pytest.mark.parametrize(("enabled", "expected"), [(False, 1 + 2**-14), (True, 1)])
def test_hf32_rounds_the_operands(type, enabled, expected):
    def kernel(a, b, c):
        mm = matmul(kind(asc.float32), kind(asc.float32))
        mm.set_hf32(enabled)
        feed(mm, a, b)
        mm.iterate_all(whole(c))

    c = result_of(kernel, type, a=np.full((M, K), 1 + 2**-14, np.float32), b=np.eye(K, N, dtype=np.float32))
    assert_array_equal(c[:, :K], np.full((M, K), expected, np.float32))


def test_partial_output_gives_each_step_along_k_apart():
    def kernel(a, b, c):
        mm = matmul(shape=tiling(base_m=M, base_n=N), is_partial_output=True)
        feed(mm, a, b)
        for step in mm.iterate():
            mm.get_tensor_c(whole(c + step * M * N))

    a, b = numbers(M, K), numbers(K, N)
    halves = [product(a[:, :16], b[:16]), product(a[:, 16:], b[16:])]
    assert_array_equal(result_of(kernel, c=np.zeros((2, M, N), np.float32)), halves)


def test_sparse_weights_keep_two_of_each_four():
    def kernel(a, b, c, index):
        mm = matmul(kind(asc.int8), kind(asc.int8), kind(asc.int32), shape=tiling(k=64, base_k=64))
        mm.set_tensor_a(whole(a))
        mm.set_tensor_b(whole(b), True)
        mm.set_sparse_index(whole(index))
        mm.iterate_all(whole(c))

    a, kept = numbers(M, 64, dtype=np.int8), numbers(N, 32, dtype=np.int8)
    second_and_fourth = np.full((N, 8), 0b10_01_10_01, np.uint8)
    c = result_of(kernel, a=a, b=kept, index=second_and_fourth, c=np.zeros((M, N), np.int32))
    assert_array_equal(c, product(a[:, 1::2], kept.T))


def test_each_32_elements_along_k_share_a_scale():
    def kernel(a, b, c, scale_a, scale_b):
        mm = matmul(kind(asc.float8_e5m2), kind(asc.float8_e5m2), shape=tiling(k=128))
        mm.set_tensor_a(whole(a, asc.float8_e5m2))
        mm.set_tensor_b(whole(b, asc.float8_e5m2))
        mm.set_tensor_scale_a(whole(scale_a))
        mm.set_tensor_scale_b(whole(scale_b), False)
        mm.iterate_all(whole(c))

    a, b, powers_a, powers_b = numbers(M, 128), numbers(128, N), numbers(M, 4) // 2, numbers(4, N) // 2
    c = result_of(
        kernel,
        chip="950",
        a=(a.view(np.uint16) >> 8).astype(np.uint8),
        b=(b.view(np.uint16) >> 8).astype(np.uint8),
        scale_a=(powers_a + 127).astype(np.uint8),
        scale_b=(powers_b + 127).astype(np.uint8).reshape(2, 2, N).swapaxes(1, 2).copy(),
    )
    assert_array_equal(c, product(a * 2 ** powers_a.repeat(32, 1), b * 2 ** powers_b.repeat(32, 0)))


def test_a_triangular_policy_leaves_the_other_tiles_alone():
    expected = EXPECTED.copy()
    expected[16:, :16] = 0
    assert_array_equal(result_of(plain(policy=asc.MatmulPolicy.TrianUpperMatmulPolicy)), expected)


def batched(layout, heads_a):
    axes = {"a": (M, K, heads_a), "b": (K, N, 4), "c": (M, N, 4)}
    fields = {}
    for name, (s, d, heads) in axes.items():
        b, g = (heads, 1) if layout == asc.LayoutMode.NORMAL else (1, heads)
        keys = ("b", "s1", "n", "g", "s2") if name == "c" else "bsngd"
        fields |= {f"{name}_layout_info_{key}": size for key, size in zip(keys, (b, s, 1, g, d), strict=True)}
    return {"a": kind(layout=layout), "b": kind(layout=layout), "c": kind(asc.float32, layout=layout)}, tiling(**fields)


@pytest.mark.parametrize("type", TYPES)
@pytest.mark.parametrize("layout", [asc.LayoutMode.NORMAL, asc.LayoutMode.BSNGD, asc.LayoutMode.SBNGD])
@pytest.mark.parametrize("heads_a", [4, 1])
def test_batches_in_each_layout_with_broadcasting(type, layout, heads_a):
    def kernel(a, b, c, bias):
        declared, shape = batched(layout, heads_a)
        mm = matmul(**declared, shape=shape)
        feed(mm, a, b)
        mm.set_bias(whole(bias))
        mm.set_batch_num(heads_a, 4)
        mm.iterate_batch(whole(c), *((False, 0) if type == "cube" else (heads_a, 4)), False)

    def stored(batch):
        return batch if layout == asc.LayoutMode.NORMAL else batch.swapaxes(0, 1).copy()

    a, b, bias = numbers(heads_a, M, K), numbers(4, K, N), numbers(4, 1, N, dtype=np.float32)
    expected = stored(product(a, b) + bias)
    assert_array_equal(result_of(kernel, type, a=stored(a), b=stored(b), bias=bias, c=expected * 0), expected)


def test_rounds_of_batches_go_to_the_workspace():
    def kernel(a, b, c):
        declared, shape = batched(asc.LayoutMode.NORMAL, 4)
        mm = matmul(**declared, shape=shape, is_n_batch=True)
        feed(mm, a, b)
        mm.set_workspace(whole(c))
        mm.iterate_n_batch(2, 2, 2, False, sync=False)
        places = [mm.get_batch_tensor_c(2, 2).address - c.address for _ in range(2)]
        assert places == [0, 2 * M * N * 4]

    a, b = numbers(4, M, K), numbers(4, K, N)
    assert_array_equal(result_of(kernel, "mix(1,1)", a=a, b=b, c=np.zeros((4, M, N), np.float32)), product(a, b))


def test_a_bias_needs_room_in_the_tiling():
    def kernel(a, b, c):
        mm = matmul(shape=tiling(is_bias=0))
        feed(mm, a, b)
        mm.set_bias(whole(c))
        mm.iterate_all(whole(c))

    assert_fails(run(kernel, type="cube"), "illegal-use", "isBias")


def test_the_original_shape_must_come_before_the_operands_on_an_aiv():
    def kernel(a, b, c):
        mm = matmul()
        feed(mm, a, b)
        mm.set_org_shape(M, N, K)
        mm.iterate_all(whole(c))

    result = run(kernel, type="mix(1,1)")
    assert_fails(result, "illegal-use", "no matrix A")
    assert "drops the tensors" in str(result)


@pytest.mark.parametrize(
    ("declared", "kind_of_error", "says"),
    [
        ({"shape": tiling(m=M + 1)}, "out-of-bounds", "Matmul A"),
        ({"shape": tiling(base_m=256, base_n=256)}, "illegal-use", "bytes of L0C"),
        ({"shape": tiling(single_core_m=0)}, "illegal-use", "shape of (0, 48, 32)"),
        ({"b": kind(asc.int8)}, "illegal-use", "cannot multiply float16 by int8"),
        ({"a": kind(position=asc.TPosition.VECOUT)}, "illegal-use", "its type says VECOUT"),
        ({"c": kind(asc.int8)}, "illegal-use", "unscaled"),
    ],
)
def test_misuse_is_named(declared, kind_of_error, says):
    assert_fails(run(plain(**declared), type="mix(1,1)"), kind_of_error, says)


@pytest.mark.parametrize(
    ("declared", "says"),
    [
        ({"a": kind(position=asc.TPosition.TSCM)}, "A in TSCM"),
        ({"b": kind(format=Format.ZN)}, "B in the format ZN"),
        ({"intra_block_part_sum": True}, "intraBlockPartSum"),
    ],
)
def test_what_is_not_modelled_is_named(declared, says):
    result = run(plain(**declared))
    assert (result.verdict, says in str(result)) == ("incomplete", True)
