"""In-core flags, barriers and order within a pipe (H3, H4, H33 to H42)."""

import pytest

from ascdist import asc, c_api
from tests.support import (
    CHIPS,
    TILE,
    Event,
    Pipe,
    assert_fails,
    assert_proved,
    gm,
    handshake,
    ramp,
    run_kernel,
    ub,
    warnings,
    zeros,
)  # fmt: skip


def copy_with(between, chip="a2"):
    def kernel(x, y):
        asc.data_copy(ub(), gm(x), TILE)
        between()
        asc.data_copy(gm(y), ub(), TILE)

    return run_kernel(kernel, chip, x=ramp(), y=zeros())


def notify_and_wait():
    c_api.asc_sync_notify(c_api.PIPE_MTE2, c_api.PIPE_MTE3, 0)
    c_api.asc_sync_wait(c_api.PIPE_MTE2, c_api.PIPE_MTE3, 0)


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize(
    "between",
    [
        lambda: handshake(Event.MTE2_MTE3),
        lambda: (handshake(Event.MTE2_V), handshake(Event.V_MTE3)),
        lambda: handshake(Event.MTE2_S),
        lambda: asc.pipe_barrier(Pipe.PIPE_ALL),
        notify_and_wait,
        lambda: c_api.asc_sync(),
        lambda: c_api.asc_sync_vec(),
        lambda: c_api.asc_sync_mte2(0),
    ],
)
def test_a_flag_or_a_full_barrier_orders_two_pipes(between, chip):
    """H33, H40, H41."""
    result = copy_with(between, chip)
    assert_proved(result)
    assert (result.tensors["y"] == ramp()).all()


@pytest.mark.parametrize(
    "between",
    [
        lambda: None,
        lambda: handshake(Event.MTE2_V),
        lambda: handshake(Event.MTE3_MTE2),
        lambda: asc.pipe_barrier(Pipe.PIPE_MTE2),
        lambda: c_api.asc_sync_mte3(0),
        lambda: asc.data_sync_barrier(asc.MemDsbT.ALL),
    ],
)
def test_nothing_else_orders_two_pipes(between):
    """H4, H33, H40, H41, H53."""
    assert_fails(copy_with(between), "race")


def test_each_event_has_its_own_ids():
    """H34, R4."""

    def kernel(waited):
        asc.set_flag(Event.MTE2_V, 0)
        asc.set_flag(Event.MTE3_V, 0)
        asc.wait_flag(Event.MTE2_V, 0)
        asc.wait_flag(Event[waited[0]], 0)

    assert_proved(run_kernel(lambda: kernel(["MTE3_V"])))
    assert_fails(run_kernel(lambda: kernel(["MTE2_V"])), "deadlock")


@pytest.mark.parametrize("event_id", [8, -1])
def test_there_are_eight_ids(event_id):
    """H34."""
    assert_fails(run_kernel(lambda: handshake(Event.MTE2_V, event_id)), "illegal-use", f"event ID {event_id}")


def test_a_flag_may_not_be_set_twice():
    """H35, R6."""

    def kernel():
        for half in (asc.set_flag, asc.set_flag, asc.wait_flag, asc.wait_flag):
            half(Event.MTE2_V)

    assert_fails(run_kernel(kernel), "double-set")


@pytest.mark.parametrize(
    ("event", "event_id", "auto_sync", "warned"),
    [("V_S", 7, True, {"advice"}), ("V_S", 7, False, ()), ("V_S", 6, True, ()), ("MTE2_V", 7, True, ())],
)
def test_id_7_is_the_compilers_only_on_events_with_s(event, event_id, auto_sync, warned):
    """H36, R13."""
    assert_proved(run_kernel(lambda: handshake(Event[event], event_id), config={"auto_sync": auto_sync}), warned)


def test_a_flag_may_not_be_left_raised():
    """H37, R17."""
    assert_fails(run_kernel(lambda: asc.set_flag(Event.V_MTE2)), "leftover-flag")


@pytest.mark.parametrize(
    ("type", "event", "skipped_on"),
    [
        ("cube", "MTE2_V", CHIPS),
        ("cube", "V_S", CHIPS),
        ("vector", "M_FIX", CHIPS),
        ("cube", "MTE3_MTE2", ["950"]),
        ("vector", "FIX_S", ["950"]),
    ],
)
def test_the_cpp_api_skips_the_other_kind_of_cores_events(type, event, skipped_on):
    """H38."""
    for chip in CHIPS:
        result = run_kernel(lambda: asc.wait_flag(Event[event]), chip, type)
        assert (result.verdict == "proved") == (chip in skipped_on)


def test_the_c_api_skips_no_event():
    """H3, H38, R14."""
    result = run_kernel(lambda: c_api.asc_sync_notify(c_api.PIPE_MTE2, c_api.PIPE_V, 0), type="cube")
    assert_fails(result, "illegal-use", "pipe V")


def test_an_aic_has_events_with_s():
    """R14."""
    assert_proved(run_kernel(lambda: handshake(Event.FIX_S), type="cube"))


def vector_chain(between, chip, auto_sync):
    def kernel():
        asc.duplicate(ub(), 1.0, TILE)
        between()
        asc.adds(ub(1), ub(), 1.0, TILE)

    return run_kernel(kernel, chip, config={"auto_sync": auto_sync})


def test_dependent_vector_work_needs_a_barrier_only_on_2201_without_auto_sync():
    """H39, H42, H43."""
    assert_fails(vector_chain(lambda: None, "a2", False), "same-pipe-hazard")
    assert_proved(vector_chain(lambda: None, "a2", True))
    assert_proved(vector_chain(lambda: None, "950", False))
    assert_proved(vector_chain(lambda: asc.pipe_barrier(Pipe.PIPE_V), "a2", False))
    assert_proved(vector_chain(lambda: asc.set_flag(Event.V_V), "a2", False))


def two_loads(between):
    def kernel(x):
        asc.data_copy(ub(), gm(x), TILE)
        between()
        asc.data_copy(ub(), gm(x, 1), TILE)

    return run_kernel(kernel, x=ramp(2))


def test_copies_to_one_place_need_a_barrier_or_a_chain_of_flags():
    """H41, H42, H44, R15."""
    assert_fails(two_loads(lambda: None), "same-pipe-hazard")
    assert_proved(two_loads(lambda: asc.pipe_barrier(Pipe.PIPE_MTE2)))
    assert_proved(two_loads(lambda: (handshake(Event.MTE2_V), handshake(Event.V_MTE2))))
    assert_proved(two_loads(lambda: [handshake(Event.MTE2_V) for _ in range(17)]))


def test_barriers_that_are_rejected_or_skipped():
    """H42."""
    assert_fails(run_kernel(lambda: asc.pipe_barrier(Pipe.PIPE_S)), "illegal-use", "PIPE_S")
    assert_proved(run_kernel(lambda: asc.pipe_barrier(Pipe.PIPE_V), type="cube"))
    assert_proved(run_kernel(lambda: asc.pipe_barrier(Pipe.PIPE_MTE3), "950", "cube"))
    assert_fails(run_kernel(lambda: c_api.asc_sync_pipe(Pipe.PIPE_MTE3), "950", "cube"), "illegal-use")


@pytest.mark.parametrize(("queued", "warned"), [(20, set()), (40, {"queue-depth"})])
def test_a_kernel_that_needs_a_deep_queue_is_warned_about(queued, warned):
    """H4."""

    def kernel():
        asc.wait_flag(Event.S_V)
        for tile in range(queued):
            asc.duplicate(ub(tile), 1.0, TILE)
        asc.set_flag(Event.S_V)

    assert warnings(run_kernel(kernel)) == warned


def test_swapped_arguments_are_named():
    result = run_kernel(lambda: asc.cross_core_set_flag(Pipe.PIPE_MTE3, 0, 0), type="mix(0,1)")
    assert_fails(result, "kernel-error", "order of the arguments")
