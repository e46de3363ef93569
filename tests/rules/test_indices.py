"""Kernel types, indices and dispatch (H1, H7 to H12)."""

import numpy as np
import pytest

import ascdist
from ascdist import asc, c_api
from tests.support import Pipe, assert_fails, assert_proved, run_kernel, ub, warnings


def indices():
    kind = "aic" if asc.ascend_is_aic() else "aiv"
    numbers = asc.get_block_idx(), c_api.asc_get_block_idx(), asc.get_sub_block_idx(), asc.get_task_ratio()
    asc.printf("%s:%d,%d,%d,%d/%d\n", kind, *numbers, asc.get_block_num())


@pytest.mark.parametrize(
    ("type", "seen"),
    [
        ("vector", "aiv:0,0,0,1/2 aiv:1,1,0,1/2"),
        ("mix(0,1)", "aiv:0,0,0,1/2 aiv:1,1,0,1/2"),
        ("cube", "aic:0,0,0,1/2 aic:1,1,0,1/2"),
        ("mix(1,0)", "aic:0,0,0,1/2 aic:1,1,0,1/2"),
        ("mix(1,1)", "aic:0,0,0,1/2 aic:1,1,0,1/2 aiv:0,0,0,1/2 aiv:1,1,0,1/2"),
        ("mix(1,2)", "aic:0,0,0,1/2 aic:1,1,0,1/2 aiv:0,0,0,2/2 aiv:1,0,1,2/2 aiv:2,1,0,2/2 aiv:3,1,1,2/2"),
    ],
)
def test_each_core_sees_its_indices(type, seen, capsys):
    """H7, H8, H9."""
    assert_proved(run_kernel(indices, type=type, blocks=2))
    assert sorted(capsys.readouterr().out.split()) == seen.split()


def barrier():
    asc.cross_core_set_flag(0, 0, Pipe.PIPE_MTE2)
    asc.cross_core_wait_flag(0)


def test_a_barrier_holds_as_many_blocks_as_the_chip_has_cores():
    """H1, H10."""
    assert_proved(run_kernel(barrier, "910B3", "mix(1,0)", 20))
    assert_fails(run_kernel(barrier, "910B3", "mix(1,0)", 21), "deadlock")


def test_surplus_blocks_run_in_rounds():
    """H10."""

    def count(y):
        asc.write_gm_by_pass_dcache(y + asc.get_block_idx(), asc.get_block_idx())

    result = run_kernel(count, blocks=9, config={"ai_cores": 1}, y=np.zeros(9, np.int32))
    assert_proved(result)
    assert result.tensors["y"].tolist() == list(range(9))


def test_a_mixed_kernel_with_surplus_blocks_gets_advice():
    """R18."""
    assert_proved(
        run_kernel(lambda: asc.pipe_barrier(Pipe.PIPE_ALL), type="mix(1,2)", blocks=3, config={"ai_cores": 2}),
        {"advice"},
    )


@pytest.mark.parametrize(("batchmode", "verdict"), [(False, "failed"), (True, "proved")])
def test_batch_mode_cures_the_deadlock_of_two_streams(batchmode, verdict):
    """H11, H12."""
    launches = [{"kernel": barrier, "type": "mix(1,0)", "blocks": 2, "batchmode": batchmode}]
    result = ascdist.run({"chip": "a2", "ai_cores": 2, "engine": "inline", "streams": {"a": launches, "b": launches}})
    assert result.verdict == verdict


def test_launches_on_one_stream_run_in_order():
    def double(y):
        asc.write_gm_by_pass_dcache(y, 2 * asc.read_gm_by_pass_dcache(y))

    launch = {"kernel": double, "args": ["y"]}
    config = {"chip": "a2", "engine": "inline", "tensors": {"y": {"dtype": "int32", "shape": [1], "init": 1}}}
    assert_proved(ascdist.run(config | {"streams": {"a": [launch] * 3}, "expect": {"y": 8}}))
    assert_fails(ascdist.run(config | {"streams": {"a": [launch], "b": [launch]}}), "race")


def test_a_blocks_local_memory_starts_unwritten():
    """R20."""

    def kernel():
        if asc.get_block_idx() == 2:
            ub().get_value(0)
        ub().set_value(0, 1.0)

    assert warnings(run_kernel(kernel, blocks=3, config={"ai_cores": 1})) == {"uninitialised-read"}


@pytest.mark.parametrize("read", [asc.get_system_cycle, asc.get_core_id])
def test_a_clock_or_a_physical_core_number_limits_the_verdict(read):
    assert run_kernel(lambda: read()).verdict == "passed"
