import numpy as np
import pytest

from ascdist import asc
from tests.support import (
    TILE,
    Event,
    Pipe,
    assert_fails,
    assert_proved,
    clean,
    fill,
    forward,
    gm,
    handshake,
    run_kernel,
    ub,
    zeros,
)


@pytest.fixture(autouse=True)
def short_poll_budget(monkeypatch):
    monkeypatch.setattr("ascdist.machine.scheduler.POLL_BUDGET", 0)


def read_through_cache(word):
    clean(word)
    return word.get_value(0)


def read_by_copy(word):
    asc.data_copy(ub(5), word, 8)
    return ub(5).get_value(0)


def handover(data, word, out, read, writer, signal=True, order_writes=True):
    if asc.get_block_idx() == writer:
        fill(gm(data), 7)
        if order_writes:
            asc.pipe_barrier(Pipe.PIPE_ALL)
        if signal:
            fill(gm(word), 1, tile=2)
    else:
        while read(gm(word)) != 1:
            pass
        forward(gm(out), gm(data))


def run_handover(config=None, **arguments):
    return run_kernel(handover, blocks=2, config=config, data=zeros(), word=zeros(), out=zeros(), **arguments)


@pytest.mark.parametrize("read", [read_through_cache, read_by_copy])
@pytest.mark.parametrize("writer", [0, 1], ids=["first try succeeds", "has to spin"])
def test_a_poll_orders_what_follows_and_is_no_race(read, writer):
    result = run_handover(read=read, writer=writer)
    assert (result.verdict, result.findings) == ("passed", [])
    assert "polls" in result.unproved[0].reason
    assert (result.tensors["out"] == 7).all()


@pytest.mark.parametrize("seed", range(6))
def test_a_poll_has_one_verdict_under_chaos_on_processes(ascdist_cluster, seed):
    tensors = {name: {"shape": [TILE]} for name in ("data", "word", "out")}
    arguments = {name: name for name in tensors} | {"read": read_by_copy, "writer": seed % 2}
    launch = {"kernel": handover, "blocks": 2, "args": arguments}
    result = ascdist_cluster.run({"chip": "a2", "tensors": tensors, "streams": {"s": [launch]}}, seed=seed)
    assert (result.verdict, result.findings) == ("passed", [])


@pytest.mark.parametrize("writer", [0, 1])
def test_the_write_that_ends_a_poll_vouches_only_for_what_was_complete(writer):
    assert_fails(run_handover(read=read_by_copy, writer=writer, order_writes=False), "race", "`data`")


@pytest.mark.parametrize("read", [read_through_cache, read_by_copy])
def test_a_poll_that_nothing_ends_is_a_livelock_and_is_recorded_once(read):
    result = run_handover(read=read, writer=0, signal=False)
    assert_fails(result, "livelock")
    assert result.stats.instructions < 300


def test_a_poll_that_never_discards_its_line_is_a_livelock():
    assert "livelock" in {f.kind for f in run_handover(read=lambda word: word.get_value(0), writer=1).errors}


def test_a_held_writer_is_not_taken_for_a_livelock():
    result = run_handover(
        {"delays": [{"core": "aiv0.0", "pipe": "MTE3", "until": "idle"}]}, read=read_by_copy, writer=0
    )
    assert result.verdict == "passed"


def test_a_bounded_poll_runs_to_its_end():
    def kernel(word, out):
        for _ in range(1500):
            if read_through_cache(gm(word)):
                return
        fill(gm(out), 3)

    result = run_kernel(kernel, word=zeros(), out=zeros())
    assert_proved(result)
    assert (result.tensors["out"] == 3).all()


def test_a_counted_loop_that_rereads_a_constant_is_proved():
    def kernel(step, out):
        asc.duplicate(ub(0), 0.0, TILE)
        for _ in range(100):
            asc.adds(ub(0), ub(0), gm(step).get_value(0), TILE)
        handshake(Event.V_MTE3)
        asc.data_copy(gm(out), ub(0), TILE)

    result = run_kernel(kernel, step=np.full(8, 2, np.float32), out=zeros())
    assert_proved(result)
    assert (result.tensors["out"] == 200).all()


def test_an_unordered_scalar_read_outside_a_polling_loop_is_a_race():
    def kernel(word):
        if asc.get_block_idx():
            tile = 0
            while tile < 2:
                gm(word, tile).get_value(0)
                tile += 1
        else:
            fill(gm(word), 1)

    assert_fails(run_kernel(kernel, blocks=2, word=zeros(2)), "race")


def test_blocks_that_take_turns_through_one_word():
    def kernel(turn, total):
        me = asc.get_block_idx()
        while read_by_copy(gm(turn)) != asc.get_block_num() - 1 - me:
            pass
        asc.data_copy(ub(0), gm(total), TILE)
        handshake(Event.MTE2_V)
        asc.adds(ub(0), ub(0), 1.0, TILE)
        handshake(Event.V_MTE3)
        asc.data_copy(gm(total), ub(0), TILE)
        asc.pipe_barrier(Pipe.PIPE_ALL)
        fill(gm(turn), asc.get_block_num() - me, tile=2)

    result = run_kernel(kernel, blocks=6, turn=zeros(), total=zeros())
    assert (result.verdict, result.findings) == ("passed", [])
    assert (result.tensors["total"] == 6).all()


def primed(word):
    value = read_through_cache(word)
    while value != 1:
        value = read_through_cache(word)


def primed_by_copy(word):
    asc.data_copy(ub(5), word, 8)
    while ub(5).get_value(0) != 1:
        asc.data_copy(ub(5), word, 8)


def through_a_closure(word):
    ready = False

    def look():
        nonlocal ready
        ready = read_by_copy(word) == 1

    while not ready:
        look()


def by_sentinel(word):
    for _ in iter(lambda: read_by_copy(word), 1):
        pass


def by_any(word):
    assert any(read_by_copy(word) == 1 for _ in range(10**6))


def announcing(word):
    while read_by_copy(word) != 1:
        fill(word[8:], 2, tile=3)
        asc.pipe_barrier(Pipe.PIPE_ALL)


def waiting_handover(data, word, out, wait, writer):
    if asc.get_block_idx() == writer:
        fill(gm(data), 7)
        asc.duplicate(ub(2), 1.0, TILE)
        asc.pipe_barrier(Pipe.PIPE_ALL)
        asc.data_copy(gm(word), ub(2), 8)
    else:
        wait(gm(word))
        forward(gm(out), gm(data))


def run_waiting(wait, writer, config=None):
    tensors = {"data": zeros(), "word": zeros(2), "out": zeros()}
    return run_kernel(waiting_handover, blocks=2, config=config, wait=wait, writer=writer, **tensors)


@pytest.mark.parametrize("wait", [primed, primed_by_copy, through_a_closure, by_sentinel, by_any])
@pytest.mark.parametrize("writer", [0, 1], ids=["first try succeeds", "has to spin"])
def test_other_ways_to_write_a_poll(wait, writer):
    result = run_waiting(wait, writer, {"limits": {"instructions": 5000}})
    assert (result.verdict, result.findings) == ("passed", [])


def test_a_poll_that_writes_on_each_trip_lets_a_held_writer_go():
    config = {"delays": [{"core": "aiv0.0", "pipe": "MTE3", "until": "idle"}], "limits": {"instructions": 30000}}
    result = run_waiting(announcing, 0, config)
    assert (result.verdict, result.findings) == ("passed", [])


@pytest.mark.parametrize("writer", [0, 1], ids=["first try succeeds", "has to spin"])
def test_a_poll_that_cannot_discard_its_line_fails_whoever_comes_first(writer):
    def stale(word):
        while word.get_value(0) != 1:
            pass

    assert run_waiting(stale, writer).verdict == "failed"


def test_a_race_beside_a_poll_is_not_taken_for_one():
    def kernel(data, word, out):
        if asc.get_block_idx() == 0:
            fill(gm(word), 1, tile=2)
            asc.pipe_barrier(Pipe.PIPE_ALL)
            fill(gm(data), 7)
            return
        for tile in range(2):
            if tile >= 1:
                break
            while True:
                if read_by_copy(gm(word)) == 1:
                    break
            forward(gm(out), gm(data))

    assert_fails(run_kernel(kernel, blocks=2, data=zeros(), word=zeros(), out=zeros()), "race", "`data`")


@pytest.mark.parametrize("seed", [None, 0, 1])
def test_a_loop_that_could_poll_but_rereads_a_constant_is_proved(seed):
    def kernel(step, out):
        asc.duplicate(ub(0), 0.0, TILE)
        for _ in range(40):
            if (value := gm(step).get_value(0)) == 0:
                break
            asc.adds(ub(0), ub(0), value, TILE)
        handshake(Event.V_MTE3)
        asc.data_copy(gm(out), ub(0), TILE)

    result = run_kernel(kernel, config={"seed": seed}, step=np.full(8, 2, np.float32), out=zeros())
    assert_proved(result)
    assert (result.tensors["out"] == 80).all()


def last_block_collects(parts, count, out, drains=True, looks=True):
    me = asc.get_block_idx()
    fill(gm(parts, me), me + 1)
    if drains:
        asc.pipe_barrier(Pipe.PIPE_ALL)
    if looks:
        is_last = asc.atomic_add(count, 1) == asc.get_block_num() - 1
    else:
        asc.atomic_add(count, 1)
        is_last = me == asc.get_block_num() - 1
    for block in range(asc.get_block_num() if is_last else 0):
        forward(gm(out, block), gm(parts, block), tile=1 + block)


def run_collection(seed=None, **arguments):
    tensors = {"parts": zeros(3), "count": zeros(1, np.int32), "out": zeros(3)}
    return run_kernel(last_block_collects, chip="950", blocks=3, config={"seed": seed}, **tensors, **arguments)


@pytest.mark.parametrize("seed", [None, 0, 1, 2])
def test_the_block_that_draws_the_last_ticket_follows_the_others(seed):
    result = run_collection(seed)
    assert (result.verdict, result.findings) == ("passed", [])
    assert result.tensors["out"][:, 0].tolist() == [1, 2, 3]


@pytest.mark.parametrize("damage", ["drains", "looks"])
def test_a_ticket_orders_only_finished_work_and_only_if_it_is_looked_at(damage):
    assert_fails(run_collection(**{damage: False}), "race", "`parts`")


@pytest.mark.parametrize("drains", [True, False])
def test_atomics_that_overlap_in_time_do_not_stop_the_analysis(monkeypatch, drains):
    monkeypatch.setattr("ascdist.analysis.links._done", lambda trace, number: 2**62)
    result = run_collection(drains=drains)
    assert result.verdict == ("passed" if drains else "failed")
    assert not any("slot" in reason.reason for reason in result.unproved)


@pytest.mark.parametrize("seed", [None, 0, 1, 2])
def test_a_barrier_made_of_an_atomic_copy_and_a_poll(seed):
    def kernel(count, parts, out):
        me = asc.get_block_idx()
        fill(gm(parts, me), me + 1)
        asc.duplicate(ub(2), 1.0, 8)
        asc.pipe_barrier(Pipe.PIPE_ALL)
        asc.set_atomic_add(asc.float32)
        asc.data_copy(gm(count), ub(2), 8)
        asc.set_atomic_none()
        while read_by_copy(gm(count)) < 2:
            pass
        forward(gm(out, me), gm(parts, 1 - me))

    result = run_kernel(kernel, blocks=2, config={"seed": seed}, count=zeros(), parts=zeros(2), out=zeros(2))
    assert (result.verdict, result.findings) == ("passed", [])
    assert result.tensors["out"][:, 0].tolist() == [2, 1]


@pytest.mark.parametrize("poller", [0, 1])
def test_a_poller_may_reset_the_word_that_it_saw(poller):
    def kernel(word):
        if asc.get_block_idx() == poller:
            while asc.read_gm_by_pass_dcache(word) != 1:
                pass
        asc.write_gm_by_pass_dcache(word, int(asc.get_block_idx() != poller))

    result = run_kernel(kernel, blocks=2, word=np.zeros(16, np.int32))
    assert (result.verdict, result.findings) == ("passed", [])


def resetting(word):
    while asc.read_gm_by_pass_dcache(word) != 1:
        pass
    asc.write_gm_by_pass_dcache(word, 0)


def resetting_by_copy(word):
    primed(word)
    clean(word)
    fill(word, 0, tile=3)


def rereading(word):
    primed_by_copy(word)
    read_by_copy(word)
    fill(word, 0, tile=3)


@pytest.mark.parametrize("wait", [resetting, resetting_by_copy, rereading])
@pytest.mark.parametrize("writer", [0, 1], ids=["first try succeeds", "has to spin"])
def test_a_poller_may_go_on_to_use_the_word(wait, writer):
    result = run_waiting(wait, writer)
    assert (result.verdict, result.findings) == ("passed", [])
