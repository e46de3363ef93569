"""Types, tensors, structs and the other pieces of pyasc's core."""

import pickle
import struct
import subprocess
import sys

import numpy as np
import pytest

from ascdist import asc
from ascdist.asc.numbers import CInt
from tests.support import TILE, Position, assert_fails, assert_proved, gm, ramp, run_kernel, ub, zeros


def test_a_type_is_one_object_even_after_pickling():
    assert pickle.loads(pickle.dumps(asc.half)) is asc.DataType("float16")
    assert (asc.bfloat16.sizeof(), asc.bfloat16.numpy.name) == (2, "bfloat16")


def test_importing_the_api_leaves_heavy_libraries_alone():
    check = "import sys, ascdist.asc; sys.exit(bool({'ml_dtypes', 'torch'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


@pytest.mark.parametrize(("left", "right", "quotient", "remainder"), [(7, 2, 3, 1), (-7, 2, -3, -1), (7, -2, -3, 1)])
def test_run_time_integers_truncate(left, right, quotient, remainder):
    for a, b in ((CInt(left), right), (left, CInt(right) + 0)):
        assert (a / b, a // b, a % b) == (quotient, quotient, remainder)
    assert CInt(left) / 2.0 == left / 2


def test_a_stored_value_is_converted_as_in_c():
    def kernel(y):
        for position, value in enumerate((300, -1, 2.9)):
            gm(y).set_value(position, value)

    assert run_kernel(kernel, y=np.zeros(3, np.uint8)).tensors["y"].tolist() == [44, 255, 2]


def test_slices_and_casts_keep_the_declared_end():
    def kernel():
        memory = asc.LocalMemAllocator()
        memory.alloc(Position.VECIN, asc.int8, 5)
        tensor = memory.alloc(Position.VECIN, asc.float32, 16)
        assert (tensor.get_phy_addr(), tensor[np.int8(4) :].get_phy_addr(), memory.get_cur_addr()) == (32, 48, 96)
        assert (tensor[4].get_size(), tensor.reinterpret_cast(asc.half).get_size(), tensor.get_length()) == (12, 32, 64)

    assert_proved(run_kernel(kernel))


@pytest.mark.parametrize(
    ("kernel", "kind", "says"),
    [
        (
            lambda: asc.data_copy(ub(), asc.GlobalTensor().reinterpret_cast(asc.float32), TILE),
            "out-of-bounds",
            "no memory",
        ),
        (lambda: ub()[0:8], "kernel-error", "only a start"),
        (lambda: asc.array(asc.int32, [1, 2])[-1], "kernel-error", "outside an array"),
        (lambda: asc.static_assert(False, "too wide"), "kernel-error", "too wide"),
        (lambda: asc.set_flg, "kernel-error", "did you mean `set_flag`"),
        (lambda: asc.trap(), "kernel-error", "trap"),
    ],
)
def test_a_mistake_is_named(kernel, kind, says):
    assert_fails(run_kernel(kernel), kind, says)


@pytest.mark.parametrize(
    ("kernel", "name"),
    [
        (lambda: asc.LocalTensorAuto, "asc.LocalTensorAuto"),
        (lambda: asc.adv.get_special_basic_config(), "asc.adv.get_special_basic_config"),
        (asc.jit(insert_sync=True)(lambda: None), "insert_sync"),
    ],
)
def test_what_pyasc_has_and_we_lack_is_incomplete(kernel, name):
    result = run_kernel(kernel)
    assert result.verdict == "incomplete"
    assert f"`{name}`" in result.unproved[0].reason


class Corner(asc.Struct):
    row = asc.Field(asc.int8, default=3)


class Tiling(asc.Struct):
    corner = asc.StructField(Corner)
    scale = asc.Field(asc.float32)


def test_a_struct_packs_as_in_c():
    assert Tiling(scale=0.5).pack() == struct.pack("bf", 3, 0.5)
    with pytest.raises(TypeError, match="needs a value for `scale`"):
        Tiling()


def test_a_mapping_in_a_config_becomes_the_declared_struct():
    def kernel(y, tiling: Tiling):
        gm(y).set_value(tiling.corner.row, tiling.scale)

    assert run_kernel(kernel, y=zeros(), tiling={"scale": 0.5}).tensors["y"][0, 3] == 0.5


def test_printing(capsys):
    def kernel(x):
        asc.printf("%lld%% %s %.1f %u\n", 5, "of", 2.25, 7)
        asc.data_copy(ub(), gm(x), TILE)
        asc.dump_tensor(ub(), 9, 4, asc.ShapeInfo([2, 2]))

    assert_proved(run_kernel(kernel, x=ramp()))
    first, header, values = capsys.readouterr().out.splitlines()
    assert (first, "desc=9" in header, values) == ("5% of 2.2 7", True, "[[1.0, 2.0], [3.0, 4.0]]")
