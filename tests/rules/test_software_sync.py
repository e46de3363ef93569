"""IBSet, IBWait, the software SyncAll and blocks in turn (H57, H58)."""

import numpy as np
import pytest

from ascdist import asc
from tests.support import CHIPS, assert_fails, assert_proved, fill, forward, gm, run_kernel, ub, zeros


def scratch():
    return ub(8, asc.int32)


def run(kernel, chip="a2", type="vector", blocks=2, config=None, **arguments):
    return run_kernel(kernel, chip, type, blocks, config, slots=zeros(1, np.int32), w=zeros(4), y=zeros(4), **arguments)


def hand_over(slots, w, y, sets=1, waits=1, waited_event=1):
    if asc.get_block_idx() == 0:
        fill(gm(w), 3)
        for _ in range(sets):
            asc.ib_set(gm(slots), scratch(), 0, 1)
    else:
        for _ in range(waits):
            asc.ib_wait(gm(slots), scratch(), 0, waited_event)
        forward(gm(y), gm(w))


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("times", [1, 3])
def test_a_set_serves_one_wait(chip, times):
    """H57."""
    result = run(hand_over, chip, config={"delays": [{"core": "aiv0.0", "until": "idle"}]}, sets=times, waits=times)
    assert_proved(result)
    assert (result.tensors["y"][0] == 3).all()
    assert not result.tensors["slots"].any()


@pytest.mark.parametrize("fault", [{"sets": 3}, {"waits": 2}, {"waited_event": 0}])
def test_a_second_set_or_an_unserved_wait_hangs(fault):
    """H57."""
    assert_fails(run(hand_over, **fault), "deadlock")


@pytest.mark.parametrize(("is_aiv_only", "slot"), [(True, 3), (False, 5)])
def test_the_slot_follows_from_the_event_and_the_block(is_aiv_only, slot):
    """H57."""

    def kernel(slots, w, y):
        if asc.get_block_idx() == 0:
            asc.ib_set(gm(slots), scratch(), 1, 1, is_aiv_only)

    assert np.flatnonzero(run(kernel, type="mix(1,2)").tensors["slots"]).tolist() == [slot * 8]


def rotate_twice(slots, w, y, is_aiv_only=True):
    me = asc.get_block_idx()
    if asc.ascend_is_aiv():
        fill(gm(w, me), me + 1)
    for source, destination in ((w, y), (y, w)):
        asc.sync_all(gm(slots), scratch(), is_aiv_only=is_aiv_only)
        if asc.ascend_is_aiv():
            forward(gm(destination, me), gm(source, (me + 1) % 4))


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize(("type", "blocks"), [("vector", 4), ("mix(1,2)", 2)])
def test_the_software_barrier_needs_no_scheduler_and_can_be_reused(chip, type, blocks):
    """H58."""
    result = run(rotate_twice, chip, type, blocks, is_aiv_only=type == "vector")
    assert_proved(result)
    assert (result.tensors["w"][:, 0].tolist(), result.events) == ([3, 4, 1, 2], [])


def test_the_default_form_is_no_barrier_for_two_aivs_a_group():
    """H58."""
    assert run(rotate_twice, type="mix(1,2)").verdict != "proved"


def test_the_software_barrier_hangs_with_more_blocks_than_cores():
    """H10."""
    assert_fails(run(rotate_twice, blocks=4, config={"ai_cores": 1}), "deadlock")


def test_used_cores_leaves_the_rest_out():
    """H58."""

    def kernel(slots, w, y, used_cores):
        if asc.get_block_idx() < 2:
            asc.sync_all(gm(slots), scratch(), used_cores)

    assert_proved(run(kernel, blocks=3, used_cores=2))
    assert_fails(run(kernel, blocks=3, used_cores=0), "deadlock")


def test_blocks_take_turns_in_order():
    def kernel(slots, w, y):
        asc.init_determine_compute_workspace(gm(slots), scratch())
        for _ in range(2):
            asc.wait_pre_block(gm(slots), scratch())
            asc.write_gm_by_pass_dcache(y, 10 * asc.read_gm_by_pass_dcache(y) + asc.get_block_idx() + 1)
            asc.notify_next_block(gm(slots), scratch())

    result = run(kernel, blocks=3, config={"delays": [{"core": "aiv0.0", "until": "idle"}]})
    assert_proved(result)
    assert result.tensors["y"][0, 0] == 123123
