import pytest

from ascdist import asc
from tests.support import TILE, Event, Pipe, assert_fails, assert_proved, fill, gm, handshake, l1, run_kernel, ub, zeros


def two_feeders(data, waits_before_reading):
    """One ID is set from two pipes, so only the second increment is sure to vouch for the write."""
    if asc.ascend_is_aiv():
        fill(gm(data, asc.get_block_idx()), 1)
        asc.cross_core_set_flag(0, 2, Pipe.PIPE_MTE3)
        asc.cross_core_set_flag(0, 2, Pipe.PIPE_V)
        return
    for wait in (1, 2):
        asc.cross_core_wait_flag(0, 2, Pipe.PIPE_S)
        if wait == waits_before_reading:
            asc.data_copy(l1(), gm(data), TILE)


def test_the_last_of_several_feeders_vouches_for_all():
    assert_proved(run_kernel(two_feeders, type="mix(1,2)", data=zeros(2), waits_before_reading=2))


def test_the_first_of_several_feeders_vouches_for_none():
    assert_fails(run_kernel(two_feeders, type="mix(1,2)", data=zeros(2), waits_before_reading=1), "race")


def rivals(first):
    """Two pipes want the first increment, and only V's winning leads to a second."""
    if asc.ascend_is_aic():
        asc.cross_core_set_flag(0, 2, Pipe.PIPE_FIX)
        asc.cross_core_wait_flag(1, 2, Pipe.PIPE_S)
        asc.cross_core_set_flag(0, 2, Pipe.PIPE_FIX)
        return
    for pipe in (first, Pipe.PIPE_MTE2 if first is Pipe.PIPE_V else Pipe.PIPE_V):
        asc.cross_core_wait_flag(0, 2, pipe)
    asc.cross_core_set_flag(1, 2, Pipe.PIPE_V)


@pytest.mark.parametrize(("first", "observed"), [(Pipe.PIPE_V, False), (Pipe.PIPE_MTE2, True)])
def test_a_hang_that_needs_one_order_of_waits_has_a_witness(first, observed):
    result = run_kernel(rivals, chip="950", type="mix(1,1)", first=first)
    assert_fails(result, "deadlock")
    assert result.errors[0].observed is observed
    for seed in range(5):
        config = {"delays": result.errors[0].witness, "seed": seed}
        assert run_kernel(rivals, chip="950", type="mix(1,1)", config=config, first=first).errors[0].observed


def test_competing_waits_that_are_safe_at_both_bounds_are_proved_on_a_whole_chip():
    def kernel():
        for _ in range(6):
            if asc.ascend_is_aic():
                asc.cross_core_set_flag(0, 2, Pipe.PIPE_FIX)
                asc.cross_core_set_flag(0, 2, Pipe.PIPE_FIX)
            else:
                asc.cross_core_wait_flag(0, 2, Pipe.PIPE_V)
                asc.cross_core_wait_flag(0, 2, Pipe.PIPE_MTE2)
        asc.sync_all()

    assert_proved(run_kernel(kernel, chip="950", type="mix(1,2)", blocks=32))


@pytest.mark.parametrize(("queued", "warned"), [(31, []), (32, ["queue-depth"])])
def test_a_kernel_that_needs_a_deeper_queue_than_the_hardware_is_not_proved(queued, warned):
    def kernel():
        asc.wait_flag(Event.MTE2_V, 0)
        for _ in range(queued):
            asc.duplicate(ub(0), 1.0, TILE)
        asc.set_flag(Event.MTE2_V, 0)

    result = run_kernel(kernel)
    assert ([finding.kind for finding in result.findings], result.verdict) == (warned, "passed" if warned else "proved")


def test_a_hang_leads_with_its_cause_and_folds_the_cores_that_are_stuck_alike():
    def kernel():
        if asc.get_block_idx() == 40:
            asc.wait_flag(Event.MTE2_S, 3)
        asc.sync_all()

    [finding] = run_kernel(kernel, chip="950", type="mix(0,1)", blocks=64).errors
    cause, others = finding.sites
    assert (cause.core, others.line) == ("aiv40.0", cause.line + 1)
    assert "MTE2_S ID 3" in finding.message
    assert "aiv40.0 is blocked" in others.label
    assert "aiv63.0" in others.label


def test_a_set_that_lies_beyond_the_hang_makes_a_cycle():
    def kernel():
        mine = int(asc.ascend_is_aic())
        asc.cross_core_wait_flag(mine, 2, Pipe.PIPE_S)
        asc.cross_core_set_flag(1 - mine, 2, Pipe.PIPE_MTE2)
        print("not reached")

    assert_fails(run_kernel(kernel, type="mix(1,1)"), "deadlock", "wait for each other")


def test_a_set_that_no_code_makes_is_the_cause_even_inside_a_cycle():
    def kernel():
        mine = int(asc.ascend_is_aic())
        asc.cross_core_wait_flag(mine, 2, Pipe.PIPE_S)
        if mine:
            asc.cross_core_set_flag(0, 2, Pipe.PIPE_MTE2)

    assert_fails(
        run_kernel(kernel, type="mix(1,1)"), "deadlock", "aiv0.0 should set flag 1 in mode 2, but would finish"
    )


def test_nothing_beyond_a_hang_takes_effect(capsys):
    def kernel(out):
        asc.wait_flag(Event.MTE2_S, 0)
        print("not reached")
        fill(gm(out), 1)
        handshake(Event.MTE3_S)

    result = run_kernel(kernel, out=zeros())
    assert (result.tensors["out"].any(), result.stats.instructions, capsys.readouterr().out) == (False, 1, "")


def meet(waiters=99):
    asc.cross_core_set_flag(0, 0, Pipe.PIPE_MTE2)
    if asc.get_block_idx() < waiters:
        asc.cross_core_wait_flag(0, 0, Pipe.PIPE_S)


def on_streams(*launches, **config):
    streams = {f"s{n}": [{"kernel": meet, "type": kind, "blocks": blocks}] for n, (kind, blocks) in enumerate(launches)}
    return run_kernel(meet, config={"ai_cores": 4, "streams": streams} | config)


@pytest.mark.parametrize(
    ("launches", "hangs"),
    [
        ([("mix(1,2)", 3), ("mix(0,1)", 4)], False),
        ([("mix(1,2)", 3), ("mix(0,1)", 5)], True),
        ([("mix(1,1)", 2), ("mix(1,0)", 4)], True),
        ([("mix(1,0)", 4), ("mix(0,1)", 8)], False),
        ([("mix(1,2)", 2)] * 3, False),
        ([("mix(1,2)", 2)] * 4, True),
    ],
)
def test_dispatch_hangs_follow_from_block_counts(launches, hangs):
    result = on_streams(*launches)
    assert result.verdict == ("failed" if hangs else "proved")
    for finding in result.errors:
        assert on_streams(*launches, delays=finding.witness, seed=1).errors[0].observed


def test_surplus_blocks_do_not_hang_if_few_of_them_wait():
    result = run_kernel(meet, type="mix(0,1)", blocks=9, config={"ai_cores": 1}, waiters=1)
    assert not result.errors
