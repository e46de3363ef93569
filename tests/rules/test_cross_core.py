"""Cross-core flags and hardware SyncAll (H13 to H32)."""

import pytest

from ascdist import asc, c_api
from tests.support import (
    CHIPS,
    TILE,
    Pipe,
    assert_fails,
    assert_proved,
    errors,
    fill,
    forward,
    gm,
    l1,
    run_kernel,
    warnings,
    zeros,
)  # fmt: skip

ARRIVES = {
    0: c_api.asc_sync_inter_arrive,
    1: c_api.asc_sync_subblock_arrive,
    2: c_api.asc_sync_block_arrive,
    4: c_api.asc_sync_intra_arrive,
}
WAITS = {
    0: c_api.asc_sync_inter_wait,
    1: c_api.asc_sync_subblock_wait,
    2: c_api.asc_sync_block_wait,
    4: c_api.asc_sync_intra_wait,
}


def play(aic="", aiv0="", aiv1=None, chip="950", type="mix(1,2)", blocks=1, api="c++", config=None):
    """Each core's script is a list such as `set 2 FIX 0; wait 4 S 16`: call, mode, pipe and ID."""

    def kernel():
        script = aic if asc.ascend_is_aic() else aiv1 if asc.get_sub_block_idx() and aiv1 is not None else aiv0
        for call, mode, pipe, flag in map(str.split, filter(str.strip, script.split(";"))):
            if api == "c":
                (ARRIVES if call == "set" else WAITS)[int(mode)](Pipe[f"PIPE_{pipe}"], int(flag))
            else:
                getattr(asc, f"cross_core_{call}_flag")(int(flag), int(mode), Pipe[f"PIPE_{pipe}"])

    return run_kernel(kernel, chip, type, blocks, config)


@pytest.mark.parametrize("api", ["c++", "c"])
@pytest.mark.parametrize(
    "scripts",
    [
        ("set 0 FIX 3; wait 0 S 3", ""),
        ("", "set 0 V 3; wait 0 S 3"),
        ("", "set 1 V 3; wait 1 S 3"),
        ("set 2 FIX 3", "wait 2 V 3"),
        ("wait 2 M 3", "set 2 V 3"),
        ("wait 4 M 3; wait 4 M 21", "set 4 V 3", "set 4 V 5"),
        ("set 4 M 3; set 4 M 21", "wait 4 V 3", "wait 4 V 5"),
    ],
)
def test_each_mode_increments_its_receivers_and_no_others(scripts, api):
    """H13, H15."""
    assert_proved(play(*scripts, blocks=2, api=api))


def test_a_wait_consumes_its_increment():
    """H13."""
    assert_fails(play("set 2 FIX 0", "wait 2 S 0; wait 2 S 0"), "deadlock")


def test_two_sets_of_one_aiv_do_not_stand_in_for_the_other():
    """H16."""
    assert_fails(play("wait 2 S 0", "set 2 V 0; set 2 V 0", ""), "deadlock")


@pytest.mark.parametrize(
    "scripts", [("set 2 FIX 17", "wait 2 S 1"), ("set 4 FIX 35", "wait 4 S 3", ""), ("wait 4 S 1", "set 4 V 17", "")]
)
def test_an_id_keeps_only_its_low_bits(scripts):
    """H17, R1."""
    assert_proved(play(*scripts), {"advice"})


def test_a_counter_holds_fifteen():
    """H18, R5."""
    assert_proved(play("set 2 FIX 0;" * 15, "wait 2 S 0;" * 15))
    assert_fails(play("set 2 FIX 0;" * 16, "wait 2 S 0;" * 16), "counter-overflow")


def test_a_reverse_flag_lets_an_id_be_used_for_ever():
    """H18."""
    assert_proved(play("set 2 FIX 0; wait 2 S 1;" * 20, "wait 2 V 0; set 2 V 1;" * 20))


def test_modes_0_1_and_2_share_a_counter_and_mode_4_has_its_own():
    """H19, H20, H23, R7."""
    assert_proved(play("set 2 FIX 0", "wait 0 S 0"))
    assert_fails(play("set 4 FIX 0", "wait 0 S 0", ""), "deadlock")


@pytest.mark.parametrize(
    ("script", "chip", "api"),
    [
        ("set 0 V 0", "a2", "c++"),
        ("set 0 ALL 0", "a2", "c++"),
        ("set 0 MTE3 0", "950", "c"),
        ("wait 0 V 0", "950", "c"),
        ("set 1 FIX 0", "950", "c++"),
        ("set 3 FIX 0", "950", "c++"),
        ("set 4 FIX 0", "a2", "c++"),
        ("wait 4 FIX 0", "a2", "c"),
    ],
)
def test_an_aic_may_not_use_a_pipe_or_a_mode_that_it_lacks(script, chip, api):
    """H15, H21, H25, R11, R14."""
    assert_fails(play(script, chip=chip, api=api), "illegal-use")


@pytest.mark.parametrize(("type", "mode"), [("vector", 0), ("mix(0,1)", 2), ("mix(0,1)", 4)])
def test_a_kernel_type_has_only_its_own_modes(type, mode):
    """H7, R10."""
    assert_fails(play(aiv0=f"set {mode} V 0", type=type), "illegal-use", type)


def test_mode_1_in_a_kernel_with_no_aic_is_advised_against():
    """R10."""
    assert_proved(play(aiv0="set 1 V 0; wait 1 S 0", type="mix(0,1)", blocks=2), {"advice"})


def test_one_aiv_completes_a_round_in_a_one_to_one_kernel():
    """R9."""
    assert_proved(play("wait 2 S 0", "set 2 V 0; set 1 V 1; wait 1 S 1", type="mix(1,1)"))
    result = play("wait 4 S 0", "set 4 V 0", type="mix(1,1)")
    assert (result.verdict, warnings(result)) == ("passed", {"illegal-use"})


def test_2201_ignores_the_pipe_of_a_wait():
    """H21, R2."""
    assert_proved(play("set 2 FIX 0", "wait 2 M 0", chip="a2"))


def test_the_cpp_api_drops_a_set_on_a_pipe_that_a_3510_core_lacks():
    """H24."""
    assert_proved(play("set 2 MTE3 0", "wait 2 S 0", chip="a2"))
    result = play("set 2 MTE3 0", "wait 2 S 0")
    assert_fails(result, "deadlock")
    assert warnings(result) == {"advice"}


def exchange(w, y, set_pipe=Pipe.PIPE_MTE3, wait_pipe=Pipe.PIPE_MTE2):
    if asc.ascend_is_aiv():
        me = asc.get_sub_block_idx()
        fill(gm(w, me), me + 1)
        asc.cross_core_set_flag(0, 1, set_pipe)
        asc.cross_core_wait_flag(0, 1, wait_pipe)
        forward(gm(y, me), gm(w, 1 - me))


def run_exchange(chip, **pipes):
    return run_kernel(lambda w, y: exchange(w, y, **pipes), chip, "mix(1,2)", w=zeros(2), y=zeros(2))


@pytest.mark.parametrize("chip", CHIPS)
def test_a_set_vouches_for_its_own_pipe_alone(chip):
    """H14, R3."""
    result = run_exchange(chip)
    assert_proved(result)
    assert result.tensors["y"][:, 0].tolist() == [2, 1]
    assert_fails(run_exchange(chip, set_pipe=Pipe.PIPE_V), "race")
    on_scalar = run_exchange(chip, set_pipe=Pipe.PIPE_S)
    assert (errors(on_scalar), "advice" in warnings(on_scalar)) == ({"race"}, True)


def test_a_wait_holds_every_pipe_on_2201_and_the_named_one_on_3510():
    """H22."""
    assert_proved(run_exchange("a2", wait_pipe=Pipe.PIPE_V))
    assert_fails(run_exchange("950", wait_pipe=Pipe.PIPE_V), "race")
    assert_proved(run_exchange("950", wait_pipe=Pipe.PIPE_S))


def test_an_id_may_change_mode_only_once_the_earlier_mode_is_over():
    """H26."""
    assert_proved(play(aiv0="set 1 V 0; wait 1 S 0; set 0 V 0; wait 0 S 0"))
    assert "flag-conflict" in warnings(play(aiv0="set 1 V 0; set 0 V 0; wait 1 S 0; wait 0 S 0"))


def test_consecutive_sets_may_land_in_either_order():
    """H27."""
    scripts = "wait 4 S 0; wait 4 S 1", "set 4 V 0; set 4 V 1", ""
    held = play(*scripts, config={"delays": [{"at": "arrive", "flag": 0, "until": "idle"}]})
    assert [[event["flag"] for event in result.events] for result in (play(*scripts), held)] == [[0, 1], [1, 0]]
    assert_proved(held)


def test_two_pipes_on_one_mode_4_id_conflict():
    """H28, R8."""
    assert warnings(play("wait 4 S 0; wait 4 S 0", "set 4 V 0; set 4 MTE3 0", "")) == {"flag-conflict"}


@pytest.mark.parametrize("scripts", [("set 2 FIX 0; set 2 FIX 0", "wait 2 S 0"), ("", "set 1 V 0", "")])
def test_a_counter_or_half_a_round_may_not_be_left_behind(scripts):
    """H29, R17."""
    assert_fails(play(*scripts), "leftover-flag")


def test_a_counter_that_its_core_never_waits_on_is_a_warning():
    """R17."""
    result = play("set 2 FIX 0", "wait 2 S 0", "")
    assert (result.verdict, warnings(result)) == ("passed", {"leftover-flag"})


def rotate(w, y, **options):
    if asc.ascend_is_aiv():
        me = asc.get_block_idx()
        fill(gm(w, me), me + 1)
    asc.sync_all(**options)
    if asc.ascend_is_aiv():
        forward(gm(y, me), gm(w, (me + 1) % (asc.get_block_num() * asc.get_task_ratio())))
    elif options.get("is_aiv_only") is False:
        asc.data_copy(l1(), gm(w), TILE)


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("is_aiv_only", [True, False])
@pytest.mark.parametrize(("type", "blocks"), [("mix(1,2)", 2), ("mix(1,1)", 4)])
def test_sync_all_orders_every_core(chip, is_aiv_only, type, blocks):
    """H30."""
    result = run_kernel(lambda w, y: rotate(w, y, is_aiv_only=is_aiv_only), chip, type, blocks, w=zeros(4), y=zeros(4))
    assert_proved(result)
    assert result.tensors["y"][:, 0].tolist() == [2, 3, 4, 1]


@pytest.mark.parametrize(
    ("chip", "is_aiv_only", "sent"),
    [
        ("a2", True, {("aic", 0, 14), ("aiv", 0, 14)}),
        ("950", True, {("aiv", 0, 14)}),
        ("a2", False, {("aiv", 2, 12), ("aic", 0, 11), ("aic", 2, 13)}),
        ("950", False, {("aiv", 4, 12), ("aic", 0, 11), ("aic", 4, 13), ("aic", 4, 29)}),
    ],
)
def test_sync_all_uses_its_reserved_ids(chip, is_aiv_only, sent):
    """H30, H32."""
    events = run_kernel(lambda: asc.sync_all(is_aiv_only), chip, "mix(1,2)").events
    assert {(event["core"][:3], event["mode"], event["flag"]) for event in events} == sent


def test_sync_all_holds_only_its_wait_pipe():
    """H31."""

    def run(wait_pipe, chip="950"):
        options = {"trigger_pipe": Pipe.PIPE_MTE3, "wait_pipe": wait_pipe}
        return run_kernel(lambda w, y: rotate(w, y, **options), chip, "mix(0,1)", 2, w=zeros(2), y=zeros(2))

    assert_proved(run(Pipe.PIPE_MTE2))
    assert_fails(run(Pipe.PIPE_MTE3), "race")
    assert_fails(run(Pipe.PIPE_MTE2, "a2"), "illegal-use")


@pytest.mark.parametrize("chip", CHIPS)
def test_sync_all_of_both_kinds_hangs_with_no_aic(chip):
    """H31."""
    assert_fails(run_kernel(lambda: asc.sync_all(False), chip, "mix(0,1)", 2), "deadlock")


def test_sync_all_works_in_a_vector_kernel_with_advice():
    """R10."""
    assert_proved(run_kernel(lambda w, y: rotate(w, y), blocks=2, w=zeros(2), y=zeros(2)), {"advice"})


@pytest.mark.parametrize(("uses_library", "warned"), [(False, set()), (True, {"flag-conflict"})])
def test_a_reserved_id_matters_only_beside_its_library(uses_library, warned):
    """H32, R1."""

    def kernel():
        asc.cross_core_set_flag(14, 0, Pipe.PIPE_MTE3)
        asc.cross_core_wait_flag(14)
        if uses_library:
            asc.sync_all()

    assert warnings(run_kernel(kernel, type="mix(0,1)", blocks=2)) == warned


def test_a_sender_may_not_run_sixteen_unfinished_rounds_ahead():
    """H16, R5."""
    result = play("wait 2 S 0; set 4 S 17;" * 16, "set 2 V 0;" * 16, "set 2 V 0; wait 4 S 1;" * 16)
    assert (errors(result), warnings(result)) == (set(), {"flag-conflict"})


@pytest.mark.parametrize(("step", "verdict"), [(0, "passed"), (1, "failed")])
def test_cores_that_write_equal_bytes_are_only_warned_about(step, verdict):
    """R23."""
    result = run_kernel(lambda y: fill(gm(y), 1 + step * asc.get_block_idx()), blocks=2, y=zeros())
    assert (result.verdict, [finding.kind for finding in result.findings]) == (verdict, ["race"])
