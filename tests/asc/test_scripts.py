"""pyasc scripts as the host program."""

import sys

import pytest

import ascdist
from ascdist import InputError
from tests.support import assert_fails, assert_proved

HEAD = """
import sys
import numpy as np
import asc
import asc.lib.runtime as rt
import asc.runtime.config as config

@asc.jit
def scale(x: asc.GlobalAddress, y: asc.GlobalAddress, length: int, factor: asc.ConstExpr[float] = 2.0):
    share = length / asc.get_block_num()
    source, result = asc.GlobalTensor(), asc.GlobalTensor()
    source.set_global_buffer(x + asc.get_block_idx() * share)
    result.set_global_buffer(y + asc.get_block_idx() * share)
    tile = asc.LocalTensor(x.dtype, asc.TPosition.VECIN, 0, share)
    asc.data_copy(tile, source, share)
    drain()
    asc.muls(tile, tile, factor, share)
    drain()
    asc.data_copy(result, tile, share)

@asc.jit
def drain():
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)

config.set_platform(config.Backend.Model)
x, y = np.arange(1, 65, dtype=np.float32), np.zeros(64, np.float32)
"""
FIRST_LINE = HEAD.count("\n") + 1


@pytest.fixture
def run(tmp_path):
    def run_script(body, **overrides):
        (script := tmp_path / "script.py").write_text(HEAD + body)
        return ascdist.run(script, **{"engine": "inline"} | overrides)

    return run_script


@pytest.mark.parametrize("engine", ["inline", "processes"])
def test_launches_compute_into_the_scripts_arrays(run, engine):
    main, argv = sys.modules["__main__"], sys.argv
    body = "scale[2, rt.current_stream()](x, y, 64)\nscale[4](y, y, 64, factor=3.0)\nassert (y == 6 * x).all()"
    result = run(body, engine=engine)
    assert_proved(result)
    assert (result.stats.launches, result.tensors["y"][1]) == (2, 12)
    assert (sys.modules["__main__"], sys.argv) == (main, argv)


def test_arguments_that_overlap_on_the_host_overlap_in_gm(run):
    assert_fails(run("scale[2](x[:32], x[16:48], 32)"), "race")


def test_strided_and_read_only_arrays(run):
    body = "x.flags.writeable = False\nscale[1](x[32:], y[::2], 32)\nassert (y[::2] == 2 * x[32:]).all() and not y[1]"
    assert_proved(run(body))


def test_run_time_integers_follow_c_and_constants_python(run):
    body = """
@asc.jit
def divide(out, n, constant: asc.ConstExpr[int]):
    for i in range(3, 4):
        for place, value in enumerate([n // 2, n % 2, i / 2, constant // 2]):
            asc.write_gm_by_pass_dcache(out + place, value)
divide[1](y, -7, -7)
assert y[:4].tolist() == [-3, -1, 1, -4], y
"""
    assert_proved(run(body))


def test_options_come_from_the_decorator_or_the_launch(run, capsys):
    body = """
@asc.jit(kernel_type=config.KernelType.AIC_ONLY, opt_level=2)
def kind():
    asc.printf("%d", asc.ascend_is_aic())
kind[1]()
kind[1](kernel_type=config.KernelType.MIX_AIV_1_0)
"""
    assert_proved(run(body))
    assert capsys.readouterr().out == "10"


@pytest.mark.parametrize(
    ("choice", "overrides", "seen"),
    [("", {}, "Ascend910B1"), ("Ascend910B3", {}, "Ascend910B3"), ("Ascend910B3", {"chip": "910B4"}, "Ascend910B4")],
)
def test_the_config_overrides_the_scripts_platform(run, capsys, choice, overrides, seen):
    body = f"config.set_platform('Model', config.Platform.{choice})\n" if choice else ""
    run(body + "print(rt.current_platform(), *sys.argv[1:])", argv=["-v"], **overrides)
    assert capsys.readouterr().out == f"{seen} -v\n"


@pytest.mark.parametrize(
    ("ending", "kind"),
    [("assert (y == x).all()", "wrong-result"), ("sys.exit(3)", "wrong-result"), ("y[64]", "kernel-error")],
)
def test_a_scripts_own_failure_has_its_line(run, ending, kind):
    result = run(f"scale[1](x, y, 64)\n{ending}")
    assert_fails(result, kind)
    assert result.errors[0].sites[0].line == FIRST_LINE + 1


def test_a_clean_exit_is_no_failure(run):
    assert_proved(run("scale[1](x, y, 64)\nsys.exit(0)"))


def test_a_kernels_fault_ends_the_script(run):
    assert_fails(run("scale[1](x, y, 128)\nassert False"), "out-of-bounds", "`x`")


def test_a_host_call_that_is_not_modelled_is_incomplete(run):
    result = run("import asc\nasc.TensorDesc()")
    assert (result.verdict, result.unproved[0].line) == ("incomplete", FIRST_LINE + 1)


@pytest.mark.parametrize("body", ["scale[0](x, y, 64)", "scale[1](x, y)", "scale[1](x, y, [64])", "def broken(:"])
def test_a_wrong_launch_is_an_input_error_with_its_line(run, body):
    with pytest.raises(InputError, match=rf"script\.py:{FIRST_LINE}:"):
        run(body)


def test_torch_tensors_work_on_the_npu_backend(run):
    torch = pytest.importorskip("torch")
    body = """
import torch
import torch_npu
config.set_platform(config.Backend.NPU)
a, b = torch.rand(64, device="npu"), torch.zeros(8, 8).npu()
scale[2](a, b.T, 64)
assert torch.equal(b.T.cpu().flatten(), 2 * a)
"""
    assert_proved(run(body))
    assert not hasattr(torch.Tensor, "npu")
