import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ascdist import asc
from tests.asc.copy.kit import drain, fault, kinds, l1, local, numbers, nz, run, ub
from tests.asc.cube.kit import laid_out, load_plain, multiply, product, stage
from tests.support import CHIPS, Position

M, N, K = 32, 80, 32
Quant, Config, Params = asc.QuantModes, asc.FixpipeConfig, asc.FixpipeParamsV220
C = product(numbers((M, K), int, 1), numbers((K, N), int, 2))
SIGNED = 1 << 46


def carry(body, y, chip="a2", dtype=np.float16, kernel_type="cube", blocks=1, on_aiv=None, **more):
    """Runs `body(y, c, ...)` with `C` in L0C."""
    arrays = laid_out(chip, numbers((M, K), dtype, 1), numbers((K, N), dtype, 2))

    def kernel(y, a, b, *rest):
        if not asc.ascend_is_aic():
            return on_aiv(y)
        load_plain(Position.A2, a, M * K)
        load_plain(Position.B2, b, K * N)
        c = multiply(a.dtype, M, N, K)
        drain()
        return body(y, c, *rest)

    return run(kernel, chip, kernel_type, blocks, y=y, **arrays, **more)


def carried(*args, **options):
    return carry(*args, **options).check().tensors["y"]


def factor(scale, offset=0):
    return int(np.float32(scale).view(np.uint32)) | (offset & 0x1FF) << 37


@pytest.mark.parametrize("chip", CHIPS)
def test_rows_are_written_to_the_element(chip):
    y = carried(lambda y, c: asc.fixpipe(y, c, Params(37, 21, M, 39, relu_en=True)), np.full((21, 39), -1.0, "f"), chip)
    assert_array_equal(y, np.c_[C[:21, :37].clip(0), np.full((21, 2), -1)])


@pytest.mark.parametrize(("chip", "source_stride"), [("a2", 1), ("950", 16)])
def test_several_matrices_go_out_at_once(chip, source_stride):
    params = Params(N, 16, M, 2 * N, nd_num=2, src_nd_stride=source_stride, dst_nd_stride=N)
    y = carried(lambda y, c: asc.fixpipe(y, c, params), np.zeros((16, 2 * N), np.float32), chip)
    assert_array_equal(y, np.c_[C[:16], C[16:]])


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize(
    ("dtype", "mode", "width"),
    [
        ("float32", Quant.NoQuant, 16),
        ("float32", Quant.NoQuant, 8),
        ("float16", Quant.F322F16, 16),
        ("bfloat16", Quant.F322BF16, 16),
    ],
)
def test_nz_strides_count_blocks_on_2201_and_elements_on_3510(chip, dtype, mode, width):
    numpy_type = asc.DataType(dtype).numpy
    stride = M * width * (1 if chip == "950" else numpy_type.itemsize / 32)
    params = Params(N, M, M, int(stride), mode, is_channel_split=width == 8)
    y = carried(lambda y, c: asc.fixpipe(y, c, params, Config.cfg_nz()), np.zeros(M * N, numpy_type), chip)
    assert_array_equal(y.astype(float), nz(C, width).astype(numpy_type).astype(float))


def test_8_bit_fractals_merge_in_pairs_but_for_an_odd_last_one():
    params = Params(N, M, M, M, Quant.QF322B8_PRE, factor(0.25, -3) | SIGNED)
    y = carried(lambda y, c: asc.fixpipe(y, c, params, config=Config.cfg_nz), np.zeros(M * N, np.int8))
    expected = (np.rint(C / 4) - 3).clip(-128, 127)
    assert_array_equal(y, np.r_[nz(expected[:, :64], 32), expected[:, 64:].ravel()])


def test_the_950_writes_columns():
    def body(y, c):
        asc.fixpipe(y, c, asc.FixpipeParamsArch3510(37, 24, M, 24), Config.cfg_column_major())

    assert_array_equal(carried(body, np.zeros((37, 24), np.float32), "950"), C[:24, :37].T)


@pytest.mark.parametrize(
    ("mode", "setting", "dtype", "expected"),
    [
        (Quant.DEQF16, factor(0.5 + 2**-12), np.float16, C / 2),
        (Quant.DEQF16, factor(1) | 1 << 36 | 1 << 32, np.float16, C // 4),
        (Quant.REQ8, factor(1, 100), np.uint8, (C + 100).clip(0, 255)),
        (Quant.REQ8, factor(2) | SIGNED, np.int8, (2 * C).clip(-128, 127)),
    ],
)
def test_one_factor_scales_shifts_offsets_and_saturates(mode, setting, dtype, expected):
    params = Params(N, M, M, N, mode, setting)
    assert_array_equal(
        carried(lambda y, c: asc.fixpipe(y, c, params), np.zeros((M, N), dtype), dtype=np.int8), expected
    )


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("by_hand", [False, True])
def test_each_column_can_have_its_own_factor(chip, by_hand):
    scales = 2.0 ** (np.arange(N) % 5 - 2)

    def body(y, c, factors):
        staged = stage(factors, N)
        if not by_hand:
            return asc.fixpipe(y, c, staged, Params(75, M, M, 75, Quant.VDEQF16))
        buffer = local(Position.C2PIPE2GM, asc.uint64, 256)
        asc.data_copy(buffer, staged, asc.DataCopyParams(1, N // 16))
        asc.pipe_barrier(asc.PipeID.PIPE_FIX)
        asc.set_fix_pipe_config(buffer)
        asc.set_fixpipe_nz2nd_flag(1, 0, 0)
        return asc.data_copy(y, c, asc.DataCopyCO12DstParams(75, M, 75, M, Quant.VDEQF16, nz2nd_en=True))

    factors = np.array([factor(scale) for scale in scales], np.uint64)
    y = carried(body, np.zeros((M, 75), np.float16), chip, np.int8, factors=factors)
    assert_array_equal(y, (C * scales)[:, :75])


def test_atomic_results_from_several_cubes_add_up():
    def body(y, c):
        asc.set_atomic_add(asc.float32)
        asc.fixpipe(y, c, Params(N, M, M, N))
        asc.set_atomic_none()

    assert_array_equal(carried(body, np.ones((M, N), np.float32), blocks=3), 3 * C + 1)


def test_a_result_can_go_back_to_l1():
    def body(y, c):
        asc.fixpipe(l1(y.dtype), c, Params(N, M, M, M, Quant.F322F16), Config.cfg_nz())
        drain()
        asc.data_copy(y, l1(y.dtype), M * N)

    assert_array_equal(carried(body, np.zeros(M * N, np.float16)), nz(C, 16))


@pytest.mark.parametrize(
    ("options", "stride", "expected"),
    [
        ({"dual_dst_ctl": 1}, 64, [C[:16, :64], C[16:, :64]]),
        ({"dual_dst_ctl": 2}, 32, [C[:, :32], C[:, 32:64]]),
        ({"sub_block_id": 1}, 64, [np.zeros((16, 64)), C[:16, :64]]),
    ],
)
@pytest.mark.parametrize("waits", [True, False])
def test_the_950_writes_one_ub_or_halves_into_both(options, stride, expected, waits):
    def body(y, c):
        asc.fixpipe(ub(y.dtype), c, asc.FixpipeParamsArch3510(64, M, M, stride, **options))
        asc.cross_core_set_flag(0, 2, asc.PipeID.PIPE_FIX)

    def on_aiv(y):
        asc.cross_core_wait_flag(0, 2, asc.PipeID.PIPE_MTE3 if waits else asc.PipeID.PIPE_V)
        if (half := asc.get_sub_block_idx()) or "dual_dst_ctl" in options:
            asc.data_copy(y[1024 * half :], ub(y.dtype), 1024)

    result = carry(body, np.zeros((2, 1024), np.float32), "950", kernel_type="mix(1,2)", on_aiv=on_aiv)
    assert set(kinds(result)) == (set() if waits else {"race"})
    assert not waits or (result.tensors["y"] == np.reshape(expected, (2, -1))).all()


def accumulator():
    return local(Position.CO1, asc.float32)


@pytest.mark.parametrize(
    ("chip", "call", "words"),
    [
        ("a2", lambda y: asc.fixpipe(ub(y.dtype), accumulator(), Params(16, 16, 16, 16)), "does not have"),
        ("a2", lambda y: asc.fixpipe(l1(y.dtype), accumulator(), Params(16, 16, 16, 16)), "only NZ"),
        ("a2", lambda y: asc.fixpipe(y, accumulator(), Params(16, 16, 16, 16), Config.cfg_column_major()), "3510"),
        ("a2", lambda y: asc.fixpipe(y, accumulator(), Params(16, 16, 16, 16, Quant.F322F16)), "to NoQuant"),
        ("a2", lambda y: asc.fixpipe(y, accumulator(), Params(16, 16, 16, 17)), "bytes 0 to 1084"),
        ("950", lambda y: asc.fixpipe(ub(y.dtype), accumulator(), Params(16, 16, 16, 16)), "UB of AIV 0"),
    ],
)
def test_a_wrong_fixpipe_is_named(chip, call, words):
    error = fault(call, chip, "cube", y=np.zeros(256, np.float32))
    assert words in error.message + error.fix
