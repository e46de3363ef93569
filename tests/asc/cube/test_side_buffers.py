import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ascdist import asc
from ascdist.isa.cube.formats import decode
from tests.asc.copy.kit import drain, local, numbers, nz, output, zz
from tests.asc.cube.kit import load_plain, product, stage, store
from tests.support import Position

M, N, K = 32, 48, 128
PARAMS = asc.MmadParams(M, N, K, unit_flag=0, cmatrix_source=False, cmatrix_init_val=True)
FLOAT4 = {"float4_e2m1fn": [0, 0.5, 1, 1.5, 2, 3, 4, 6], "float4_e1m2": np.arange(8) / 4}


def operand(name, rows, seed):
    """Its values with their scales applied, its bytes in fractals, and its scales in theirs."""
    random = np.random.default_rng(seed)
    if name in FLOAT4:
        codes = random.integers(0, 16, (rows, K), np.uint8)
        values = np.r_[FLOAT4[name], -np.array(FLOAT4[name])][codes]
        codes = codes[:, ::2] | codes[:, 1::2] << 4
    else:
        values = numbers((rows, K), asc.DataType(name).numpy, seed)
        codes = values.view(np.uint8)
    powers = random.integers(-2, 3, (rows, K // 32))
    scales = (powers + 127).astype(np.uint8).reshape(-1, 16, K // 64, 2).transpose(0, 2, 1, 3)
    return values.astype(float) * np.repeat(2.0**powers, 32, axis=1), np.r_[nz(codes), scales.ravel()]


@pytest.mark.parametrize("names", [("float8_e4m3fn", "float8_e5m2"), ("float4_e2m1fn", "float4_e1m2")])
def test_each_32_elements_share_a_scale(names):
    (a, left), (b, right) = operand(names[0], M, 1), operand(names[1], N, 2)
    sizes = left.size, right.size

    def kernel(left, right, y):
        sides = []
        for source, size, name, rows, position in zip(
            (left, right), sizes, names, (M, N), (Position.A2, Position.B2), strict=True
        ):
            dtype, staged, down = asc.DataType(name), stage(source, size), rows // 16
            sides.append(local(position, dtype, 2048))
            window = asc.LoadData2DParamsV2(0, 0, down, K * dtype.bitwidth // 256, down, down)
            scales = staged[rows * K * dtype.bitwidth // 8 :].reinterpret_cast(asc.float8_e8m0fnu)
            scale_window = asc.LoadData2DMxParams(0, 0, down, 2, 2, 2)
            asc.load_data_mx(sides[-1], staged.reinterpret_cast(dtype), scales, window, scale_window)
            drain()
        c = local(Position.CO1, asc.float32)
        asc.mmad_mx(c, *sides, PARAMS)
        drain()
        store(y, c, M, N)

    y = output(kernel, "950", "cube", left=left, right=right, y=np.zeros((M, N), np.float32))
    assert_array_equal(y, a @ b.T)


def test_sparse_weights_keep_two_of_four():
    a, kept = numbers((M, K), np.int8, 1), numbers((N, K // 4, 2), np.int8, 2)
    places = np.sort(np.random.default_rng(3).random((N, K // 4, 4)).argsort()[..., :2])
    weights = np.zeros((N, K // 4, 4), np.int8)
    np.put_along_axis(weights, places, kept, axis=2)
    nibbles = (places[..., 0] | (places[..., 1] - 1) << 2).astype(np.uint8)
    indices = nz(nibbles[:, ::2] | nibbles[:, 1::2] << 4, 8)

    def kernel(a, b, index, y):
        load_plain(Position.A2, a, M * K)
        right, c = local(Position.B2, b.dtype, 1024), local(Position.CO1, asc.int32)
        staged = stage(b, N * K // 2), stage(index, N * K // 8, 8192)
        asc.load_data_with_sparse(right, *staged, asc.LoadData2DParams(0, N * K // 1024))
        drain()
        asc.mmad_with_sparse(c, local(Position.A2, a.dtype), right, PARAMS)
        drain()
        store(y, c, M, N)

    y = output(kernel, "a2", "cube", a=zz(a), b=nz(kept.reshape(N, -1)), index=indices, y=np.zeros((M, N), np.int32))
    assert_array_equal(y, product(a, weights.reshape(N, K).T))


def test_hifloat8_trades_mantissa_for_exponent():
    codes = np.array([0x00, 0x01, 0x08, 0x8F, 0x10, 0x18, 0x2F, 0x6E, 0x7F, 0xEF, 0x80], np.uint8)
    expected = [0, 2**-22, 1, -1.875, 2, 0.5, 15, 2**15, 1.5 * 2**-15, -np.inf, np.nan]
    assert_array_equal(decode("hifloat8", codes), expected)
