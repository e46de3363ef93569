import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ascdist import asc
from tests.asc.copy.kit import drain, fault, kinds, l1, local, numbers, nz, run
from tests.asc.cube.kit import laid_out, load_plain, multiply, product, result_type, stage, store
from tests.support import CHIPS, Event, Position, handshake


def compute(body, a, b, chip="a2", **more):
    """Runs `body(dtype, y, ...)` with both operands in place."""
    arrays = laid_out(chip, a, b) | more
    sizes = arrays["a"].size, arrays["b"].size

    def kernel(y, a, b, *rest):
        load_plain(Position.A2, a, sizes[0])
        load_plain(Position.B2, b, sizes[1])
        body(a.dtype, y, *rest)

    y = np.zeros((a.shape[0], b.shape[1]), np.int32 if a.dtype == np.int8 else np.float32)
    return run(kernel, chip, "cube", y=y, **arrays)


def once(m, n, k, **options):
    def body(dtype, y):
        c = multiply(dtype, m, n, k, **options)
        handshake(Event.M_FIX)
        store(y, c, m, n)

    return body


@pytest.mark.parametrize(
    ("chip", "dtype"),
    [(chip, dtype) for chip in CHIPS for dtype in ("float16", "bfloat16", "float32", "int8")]
    + [("950", "float8_e4m3fn"), ("950", "float8_e5m2")],
)
def test_sizes_need_not_fill_their_fractals(chip, dtype):
    numpy_type = asc.DataType(dtype).numpy
    a, b = numbers((30, 70), numpy_type, 1), numbers((70, 40), numpy_type, 2)
    # Both operands go on past k, so reading too far would show.
    if a.itemsize == 1:
        stored = a.view(np.int8 if dtype == "int8" else np.uint8), b.view(np.int8)
        result = compute(lambda _, y: once(30, 40, 67)(asc.DataType(dtype), y), *stored, chip)
    else:
        result = compute(once(30, 40, 67), a, b, chip)
    assert kinds(result) == []
    assert_array_equal(result.tensors["y"], product(a[:, :67], b[:67]))


def test_int4_is_packed_low_half_first():
    a, b = numbers((16, 128), np.int8, 1), numbers((128, 32), np.int8, 2)

    def packed(matrix):
        return (matrix[:, ::2] & 15) | matrix[:, 1::2] << 4

    def body(_, y):
        once(16, 32, 128)(asc.int4, y)

    assert_array_equal(compute(body, packed(a), packed(b.T).T).tensors["y"], product(a, b))


@pytest.mark.parametrize(("chip", "disabled"), [("a2", False), ("950", False), ("950", True)])
def test_one_row_is_a_plain_vector_unless_that_is_disabled(chip, disabled):
    a, b = numbers((1, 48), np.float16, 1), numbers((48, 20), np.float16, 2)
    arrays = {"a": nz(a) if disabled else np.pad(a[0], (0, 208))}

    def kernel(y, left, right):
        load_plain(Position.A2, left, arrays["a"].size)
        load_plain(Position.B2, right, 48 * 32)
        once(1, 20, 48, disable_gemv=disabled)(left.dtype, y)

    result = run(kernel, chip, "cube", y=np.zeros((1, 20), np.float32), **arrays, b=nz(b.T))
    assert_array_equal(result.check().tensors["y"], product(a, b))


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("bias_type", [np.float16, np.float32])
def test_a_bias_row_comes_through_the_bias_table(chip, bias_type):
    a, b, bias = numbers((20, 16), np.float16, 1), numbers((16, 32), np.float16, 2), numbers(32, bias_type, 3)

    def body(dtype, y, bias):
        table = local(Position.C2, asc.float32, 128)
        asc.data_copy(table, stage(bias, 32), 32)
        drain()
        once(20, 32, 16, bias=table, cmatrix_init_val=False)(dtype, y)

    assert_array_equal(compute(body, a, b, chip, bias=bias).check().tensors["y"], product(a, b) + bias)


@pytest.mark.parametrize(
    ("chip", "n", "barrier", "expected"),
    [("a2", 80, False, []), ("a2", 64, True, []), ("a2", 64, False, ["error"]), ("950", 64, False, ["warning"])],
)
def test_only_small_products_need_a_barrier_to_accumulate(chip, n, barrier, expected):
    a, b = numbers((32, 16), np.float16, 1), numbers((16, n), np.float16, 2)

    def body(dtype, y):
        multiply(dtype, 32, n, 16)
        if barrier:
            asc.pipe_barrier(asc.PipeID.PIPE_M)
        once(32, n, 16, cmatrix_init_val=False)(dtype, y)

    result = compute(body, a, b, chip)
    assert [f.severity for f in result.findings if f.kind == "same-pipe-hazard"] == expected
    assert_array_equal(result.tensors["y"], 2 * product(a, b))


@pytest.mark.parametrize(("chip", "to_zero", "kept"), [("a2", False, 3), ("950", False, 4), ("950", True, 2)])
def test_hf32_rounds_the_inputs(chip, to_zero, kept):
    def body(dtype, y):
        asc.set_hf32_mode(True)
        asc.set_hf32_trans_mode(to_zero)
        once(16, 16, 16)(dtype, y)

    a = np.full((16, 16), 1 + 3 / 2048, np.float32)
    assert (compute(body, a, np.eye(16, dtype=np.float32), chip).tensors["y"] == 1 + kept / 2048).all()


def test_sizes_that_pyasc_would_drop_are_used_with_advice():
    a, b = numbers((16, 16), np.float16, 1), numbers((16, 16), np.float16, 2)
    result = compute(once(16, 16, 16, unit_flag=None, cmatrix_source=None, cmatrix_init_val=None), a, b)
    assert kinds(result) == ["advice"]
    assert_array_equal(result.tensors["y"], product(a, b))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda x: multiply(asc.int16, 16, 16, 16), "cannot multiply int16"),
        (lambda x: multiply(asc.float16, 4096, 16, 16), "m = 4096"),
        (lambda x: multiply(asc.float16, 16, 16, 16, bias=l1(asc.float32)), "a bias in C2"),
        (lambda x: multiply(asc.float16, 16, 16, 16, unit_flag=1), "unit flag"),
        (lambda x: multiply(asc.float16, 256, 256, 16), "which has 131072"),
    ],
)
def test_a_wrong_product_is_named(call, words):
    error = fault(call, "a2", "cube", x=numbers(8, np.float32))
    assert words in error.message + error.fix


class TestUnitFlag:
    A, B = numbers((32, 16), np.float16, 1), numbers((16, 96), np.float16, 2)

    def run(self, *steps, chip="a2"):
        """A step is `m` or `f` and its setting; `l` and `r` carry out the left or right half."""

        def body(dtype, y):
            c = local(Position.CO1, result_type(dtype))
            for number, (step, setting) in enumerate(steps):
                if step == "m":
                    multiply(
                        dtype,
                        32,
                        96,
                        16,
                        unit_flag=int(setting),
                        cmatrix_init_val=not any(s[0] == "m" for s in steps[:number]),
                    )
                elif step == "c":
                    asc.set_fix_pipe_config(None, is_unit_flag=True)
                else:
                    first, n = {"f": (0, 96), "l": (0, 48), "r": (48, 48)}[step]
                    asc.fixpipe(
                        y[first:], c[32 * first :], asc.FixpipeParamsV220(n, 32, 32, 96, unit_flag=int(setting))
                    )

        return compute(body, self.A, self.B, chip)

    @pytest.mark.parametrize("chip", CHIPS)
    @pytest.mark.parametrize(
        ("steps", "times"),
        [
            ("m2 m3 f3", 2),
            ("m3 f2 f3 m3 f3", 2),
            ("m3 l3 r3 m3 l3 r3", 2),
            ("f3 m3", 1),
            ("m3 m3 f3 f3", 2),
            ("m3 l3 c0 m3 f3", 2),
        ],
    )
    def test_it_orders_both_pipes_with_no_event(self, chip, steps, times):
        steps = steps.split()
        result = self.run(*steps, chip=chip)
        assert (result.verdict, kinds(result)) == ("proved", [])
        assert_array_equal(result.tensors["y"], times * product(self.A, self.B))

    @pytest.mark.parametrize("steps", ["m2 f3", "m0 f3", "m3 f2 m3", "m3 l3 m3", "m3 f3 f3"])
    def test_a_flip_that_never_comes_is_a_deadlock(self, steps):
        assert "deadlock" in kinds(self.run(*steps.split()))

    def test_a_fixpipe_that_ignores_it_races(self):
        assert kinds(self.run("m3", "f0")) == ["race", "leftover-flag"]

    def test_a_wait_for_several_later_flips_is_not_proved(self):
        assert self.run("m3", "m2", "l3", "r3").verdict != "proved"

    def test_flags_that_stay_raised_are_a_warning(self):
        result = self.run("m3", "l3")
        assert (result.verdict, kinds(result)) == ("passed", ["leftover-flag"])
