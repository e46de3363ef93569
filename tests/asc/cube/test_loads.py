"""Each load is checked through the product that it feeds."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ascdist import asc
from tests.asc.copy.kit import drain, fault, l1, local, numbers, nz, output, zz
from tests.asc.cube.kit import fractals, laid_out, load_plain, multiply, product, stage, store
from tests.support import CHIPS, Position

M, N, K = 32, 96, 64
SIDES = {"a": Position.A2, "b": Position.B2}


def check(chip, side, load, source, a, b, **options):
    """`load(destination, source)` stands in for the plain load of one operand."""
    (m, k), n = a.shape, b.shape[1]
    arrays = laid_out(chip, a, b) | {side: source}
    sizes = {name: array.size for name, array in arrays.items()}

    def kernel(a, b, y):
        for name, operand in (("a", a), ("b", b)):
            if name == side:
                load(local(SIDES[name], operand.dtype), stage(operand, sizes[name]))
            else:
                load_plain(SIDES[name], operand, sizes[name])
        drain()
        c = multiply(a.dtype, m, n, k, **options)
        drain()
        store(y, c, m, n)

    y = np.zeros((m, n), np.int32 if a.dtype == np.int8 else np.float32)
    assert_array_equal(output(kernel, chip, "cube", **arrays, y=y), product(a, b))


def operands(dtype, m=M, n=N, k=K):
    return numbers((m, k), dtype, 1), numbers((k, n), dtype, 2)


def test_start_stride_and_gap_turn_nz_into_zz():
    a, b = operands(np.float16)

    def load(to, source):
        for column in range(K // 16):
            asc.load_data(to[256 * column :], source, asc.LoadData2DParams(2 * column, 2, 1, 0, K // 16 - 1))

    check("a2", "a", load, nz(a), a, b)


@pytest.mark.parametrize("chip", CHIPS)
def test_each_fractal_can_be_transposed(chip):
    a, b = operands(np.float16)

    def load(to, source):
        asc.load_data(to, source, asc.LoadData2DParams(0, K * N // 256, 1, if_transpose=True))

    check(chip, "b", load, zz(b), a, b)


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("dtype", [np.int8, np.float16, np.float32])
def test_squares_are_transposed(chip, dtype):
    a, b = operands(dtype)
    side = 32 if dtype is np.int8 else 16
    squares = [nz(b[k : k + side, n : n + side]) for k in range(0, K, side) for n in range(0, N, side)]
    gaps = {np.int8: (1, 0), np.float16: (0, 0), np.float32: (0, N // 16 - 1)}[dtype]

    def load(to, source):
        for row in range(K // side):
            params = asc.LoadData2dTransposeParams(row * N // side, N // side, 1, *gaps)
            asc.load_data_with_transpose(to[row * side * N :], source, params)

    check(chip, "b", load, np.concatenate(squares), a, b)


@pytest.mark.parametrize("dtype", [np.int8, np.float16, np.float32])
@pytest.mark.parametrize("transposed", [False, True])
def test_the_950_loads_a_window_of_a_larger_matrix(dtype, transposed):
    a, b = operands(dtype)
    window, width = a.T if transposed else a, 32 // np.dtype(dtype).itemsize
    whole = np.pad(window, ((32, 16), (width, width)), constant_values=9)
    steps = window.shape[0] // 16, window.shape[1] // width

    def load(to, source):
        asc.load_data(to, source, asc.LoadData2DParamsV2(2, 1, *steps, whole.shape[0] // 16, M // 16, transposed))

    check("950", "a", load, nz(whole), a, b)


def plain_3d(matrix, **options):
    rows, columns = matrix.shape
    sizes = {"l1_w": rows, "m_extension": rows, "channel_size": columns, "k_extension": columns}
    return asc.LoadData3DParamsV2(**sizes, **options)


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize(("side", "transposed"), [("a", False), ("a", True), ("b", True)])
def test_the_3d_load_moves_plain_matrices(chip, dtype, side, transposed):
    a, b = operands(dtype)
    matrix = b if side == "b" else a.T if transposed else a
    params = plain_3d(matrix, en_transpose=transposed)
    check(chip, side, lambda to, source: asc.load_data(to, source, params), nz(matrix), a, b)


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("channels", [32, 20])
def test_the_3d_load_unfolds_a_convolution(chip, channels):
    image = numbers((7, 9, channels), np.float16)
    planes = [image[..., :16], image[..., 16:]]
    columns = [
        np.pad(plane, ((1, 0), (2, 1), (0, 0)), constant_values=3)[y : y + 7 : 2, 2 * x : 2 * x + 8].reshape(32, -1)
        for plane in planes
        for y in range(2)
        for x in range(3)
    ]
    a = np.hstack(columns)[5:, 16:]
    source = np.concatenate([plane.ravel() for plane in planes])
    window = {"stride_h": 2, "filter_w": 3, "filter_h": 2, "dilation_filter_w": 2, "pad_value": 3}
    params = asc.LoadData3DParamsV2([2, 1, 1, 0], 7, 9, channels, a.shape[1], 27, 16, 5, **window)
    padded = np.pad(source, (0, -source.size % 16))
    check(chip, "a", lambda to, x: asc.load_data(to, x, params), padded, a, numbers((a.shape[1], 24), np.float16))


def test_the_packed_3d_load_takes_its_map_and_repeat_from_registers():
    a, b = operands(np.float16)
    whole = np.r_[a[:16], np.ones_like(a), a[16:]]

    def load(to, source):
        asc.set_fmatrix(1, 64, [0, 0, 0, 0], asc.FmatrixMode.FMATRIX_LEFT)
        asc.set_load_data_repeat(asc.LoadDataRepeatParam(repeat_time=2, repeat_stride=3))
        asc.load_data(to, source, asc.LoadData3DParamsV2Pro(channel_size=K, ext_config=16 << 16 | K))

    check("a2", "a", load, nz(whole), a, b)


def test_a_boundary_wraps_the_3d_load_to_the_start_of_l1():
    a, b = operands(np.float16)

    def load(to, source):
        asc.set_load_data_boundary(a.nbytes)
        asc.load_data(to, source[512:], plain_3d(a))

    check("a2", "a", load, np.roll(nz(a), 512), a, b)


def test_a_transposed_float32_left_operand_needs_k_aligned():
    a, b = operands(np.float32, k=40)
    params = plain_3d(np.empty((48, M)), en_transpose=True)
    check("a2", "a", lambda to, source: asc.load_data(to, source, params), nz(a.T), a, b, k_direction_align=True)


@pytest.mark.parametrize("position", [Position.A1, Position.A2])
def test_fill_sets_spaced_blocks(position):
    a, b = operands(np.float16, k=32)
    filled = np.c_[np.full((M, 16), 0.5, np.float16), a[:, 16:]]
    unit = 16 if position is Position.A1 else 1

    def load(to, source):
        for target in (source, to):
            if target.position is position:
                asc.init_const_value(target, asc.InitConstValueParams(2, unit, unit, 0.5))
            drain()
            if target is source:
                asc.load_data(to, source, asc.LoadData2DParams(0, fractals(M) * 2, 1))
                drain()

    check("a2", "a", load, zz(a), filled, b)


def left(dtype, address=0):
    return local(Position.A2, dtype, address)


@pytest.mark.parametrize(
    ("chip", "call", "words"),
    [
        ("950", lambda x: asc.load_data(left(x.dtype), x, asc.LoadData2DParams()), "does not have"),
        ("950", lambda x: asc.fill(left(x.dtype), asc.InitConstValueParams(1, 1)), "cannot write L0A"),
        (
            "950",
            lambda x: asc.load_data_with_transpose(left(x.dtype), l1(x.dtype), asc.LoadData2dTransposeParams()),
            "from L1 to L0A",
        ),
        (
            "950",
            lambda x: asc.load_data(left(x.dtype), l1(x.dtype), asc.LoadData2DParamsV2(0, 0, 1, 1, 1, 1, True)),
            "k_step to be a multiple of 2",
        ),
        ("a2", lambda x: asc.load_data(left(x.dtype), l1(x.dtype), asc.LoadData2DParamsV2()), "architecture 3510"),
        ("a2", lambda x: asc.load_data(left(x.dtype), l1(x.dtype), asc.LoadData3DParamsV1()), "neither"),
        ("a2", lambda x: asc.load_data(left(x.dtype), l1(x.dtype), asc.LoadData2DParams(if_transpose=True)), "16-bit"),
        ("a2", lambda x: asc.load_data(left(x.dtype, 32), l1(x.dtype), asc.LoadData2DParams()), "multiple of 512"),
        ("a2", lambda x: asc.load_data(left(x.dtype), l1(x.dtype), asc.LoadData2DParams(0, 129)), "which has 65536"),
    ],
)
def test_a_wrong_load_is_named(chip, call, words):
    assert words in fault(call, chip, "cube", x=numbers(256, np.float32)).message
