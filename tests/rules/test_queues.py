"""TPipe, TQue, TBuf and the event pool (H48 to H52)."""

import numpy as np
import pytest

from ascdist import asc
from tests.support import (
    CHIPS,
    TILE,
    Event,
    Position,
    assert_fails,
    assert_proved,
    errors,
    gm,
    handshake,
    ramp,
    run_kernel,
    zeros,
)  # fmt: skip

FLOAT = asc.float32


def queue_of(owner, position=Position.VECIN, buffers=1, depth=1):
    queue = asc.TQue(position, depth)
    owner.init_buffer(queue, buffers, TILE * 4)
    return queue


def double_tiles(owner, x, y, buffers=2, tiles=range(5)):
    inputs, outputs = queue_of(owner, buffers=buffers), queue_of(owner, Position.VECOUT, buffers)
    for tile in tiles:
        loaded = inputs.alloc_tensor(FLOAT)
        asc.data_copy(loaded, gm(x, tile), TILE)
        inputs.enque(loaded)
        loaded, result = inputs.deque(FLOAT), outputs.alloc_tensor(FLOAT)
        asc.muls(result, loaded, 2.0, TILE)
        outputs.enque(result)
        inputs.free_tensor(loaded)
        result = outputs.deque(FLOAT)
        asc.data_copy(gm(y, tile), result, TILE)
        outputs.free_tensor(result)


def assert_doubles(kernel, chip, config=None):
    result = run_kernel(kernel, chip, config=config, x=ramp(5), y=zeros(5))
    assert_proved(result)
    np.testing.assert_array_equal(result.tensors["y"], 2 * ramp(5))


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("buffers", [1, 2])
@pytest.mark.parametrize("slow", ["MTE2", "V", "MTE3"])
def test_queues_order_a_pipeline_whichever_pipe_is_slow(chip, buffers, slow):
    """H49, H50."""
    config = {"delays": [{"pipe": slow, "until": "idle"}]}
    assert_doubles(lambda x, y: double_tiles(asc.TPipe(), x, y, buffers), chip, config)


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("depth", [0, 1])
def test_a_bound_queue_joins_mte2_to_mte3(chip, depth):
    """H49, H50."""

    def kernel(x, y):
        queue, tensor = asc.TQueBind(Position.VECIN, Position.VECOUT, depth), asc.LocalTensor(FLOAT)
        asc.TPipe().init_buffer(queue, 2, TILE * 4)
        for tile in range(5):
            tensor = queue.alloc_tensor(FLOAT if depth else tensor) or tensor
            asc.data_copy(tensor, gm(x, tile), TILE)
            queue.enque(tensor)
            tensor = queue.deque(FLOAT if depth else tensor) or tensor
            asc.data_copy(gm(y, tile), tensor, TILE)
            queue.free_tensor(tensor)

    result = run_kernel(kernel, chip, x=ramp(5), y=zeros(5))
    assert_proved(result)
    np.testing.assert_array_equal(result.tensors["y"], ramp(5))


@pytest.mark.parametrize("chip", CHIPS)
def test_the_cubes_queues_order_a_product(chip):
    """H49."""

    def through(queue, dtype, produce):
        tensor = queue.alloc_tensor(dtype)
        produce(tensor)
        queue.enque(tensor)
        return queue.deque(dtype)

    def kernel(a, y):
        pipe = asc.TPipe()
        a1, a2, b2, co1 = queues = [asc.TQue(Position[name]) for name in ("A1", "A2", "B2", "CO1")]
        for queue in queues:
            pipe.init_buffer(queue, 1, 1024)
        sizes = asc.MmadParams(16, 16, 16, unit_flag=0, cmatrix_source=False, cmatrix_init_val=True)

        def step(start):
            staged = through(a1, asc.half, lambda t: asc.data_copy(t, gm(a + start), 256))
            left = through(a2, asc.half, lambda t: asc.load_data(t, staged, asc.LoadData2DParams()))
            right = through(b2, asc.half, lambda t: asc.load_data(t, staged, asc.LoadData2DParams(if_transpose=True)))
            product = through(co1, FLOAT, lambda t: asc.mmad(t, left, right, sizes))
            asc.fixpipe(gm(y + start), product, asc.FixpipeParamsV220(16, 16, 16, 16))
            for queue, tensor in zip(queues, (staged, left, right, product), strict=True):
                queue.free_tensor(tensor)

        step(0)
        step(256)

    a = (np.arange(512).reshape(2, 16, 16) % 7).astype(np.float16)
    result = run_kernel(kernel, chip, "cube", a=a, y=np.zeros(a.shape, np.float32))
    assert_proved(result)
    np.testing.assert_array_equal(result.tensors["y"], a @ a)


@pytest.mark.parametrize("chip", CHIPS)
def test_a_queue_orders_only_its_own_two_pipes_and_a_tbuf_none(chip):
    """H49, H50."""

    def input_queue_to_gm(x, y):
        queue = queue_of(asc.TPipe())
        asc.data_copy(tensor := queue.alloc_tensor(FLOAT), gm(x), TILE)
        queue.enque(tensor)
        asc.data_copy(gm(y), queue.deque(FLOAT), TILE)

    def scratch(x, y):
        asc.TPipe().init_buffer(buffer := asc.TBuf(Position.VECCALC), TILE * 4)
        asc.data_copy(buffer.get(FLOAT), gm(x), TILE)
        asc.data_copy(gm(y), buffer.get(FLOAT), TILE)

    for kernel in (input_queue_to_gm, scratch):
        assert_fails(run_kernel(kernel, chip, x=ramp(), y=zeros()), "race")


def test_the_pool_gives_the_lowest_free_id_of_each_event():
    """H48."""

    def kernel():
        pipe = asc.TPipe()
        assert [pipe.fetch_event_id(Event.V_S), pipe.fetch_event_id(Event.V_S)] == [0, 0]
        assert [pipe.alloc_event_id(event) for event in (Event.V_S, Event.V_S, Event.S_V)] == [0, 1, 0]
        pipe.release_event_id(0, Event.V_S)
        assert [asc.get_tpipe_ptr().alloc_event_id(Event.V_S) for _ in range(2)] == [0, 2]

    assert_proved(run_kernel(kernel))


def test_queues_use_event_ids_on_2201_and_mutexes_on_a_3510_aiv():
    """H49, H50."""

    def kernel(buffers):
        queue = queue_of(asc.TPipe(), buffers=buffers)
        for tensor in [queue.alloc_tensor(FLOAT) for _ in range(buffers)]:
            queue.free_tensor(tensor)

    assert_proved(run_kernel(kernel, "a2", buffers=8))
    assert_fails(run_kernel(kernel, "a2", buffers=9), "queue-misuse", "V_MTE2")
    assert_proved(run_kernel(kernel, "950", buffers=28))
    assert_fails(run_kernel(kernel, "950", buffers=29), "queue-misuse", "mutex")


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize(
    ("misuse", "says"),
    [
        (lambda q: [q.alloc_tensor(FLOAT) for _ in range(3)], "spin for ever"),
        (lambda q: q.deque(FLOAT), "empty"),
        (lambda q: [q.enque(q.alloc_tensor(FLOAT)) for _ in range(2)], "depth of 1"),
        (lambda q: [q.free_tensor(t) for t in [q.alloc_tensor(FLOAT)] * 2], "already been freed"),
        (lambda q: q.enque(queue_of(asc.get_tpipe_ptr()).alloc_tensor(FLOAT)), "not from this queue"),
        (lambda q: asc.TQue().alloc_tensor(FLOAT), "no buffers"),
        (lambda q: asc.TPipe(), "second `TPipe`"),
    ],
)
def test_bookkeeping_faults_are_found_at_issue(misuse, says, chip):
    """H51."""
    assert_fails(run_kernel(lambda: misuse(queue_of(asc.TPipe(), buffers=2)), chip), "queue-misuse", says)


def test_buffers_must_fit_in_the_chips_memory():
    """H2."""

    def kernel():
        asc.TPipe().init_buffer(asc.TQue(), 2, 100 * 1024)

    assert_fails(run_kernel(kernel, "a2"), "out-of-bounds", "UB")
    assert_proved(run_kernel(kernel, "950"))


@pytest.mark.parametrize("chip", CHIPS)
def test_a_tpipe_on_an_aic_holds_three_flags_raised(chip):
    """H52."""

    def kernel(event_id):
        assert asc.TPipe().fetch_event_id(Event.M_MTE1) == 3
        handshake(Event.M_MTE1, event_id)

    assert_proved(run_kernel(kernel, chip, "cube", event_id=3))
    assert errors(run_kernel(kernel, chip, "cube", event_id=0)) == {"double-set"}


def test_destruction_is_attributed_to_the_line_that_made_the_tpipe():
    """H52."""

    def kernel():
        asc.TPipe()
        asc.wait_flag(Event.M_MTE1, 0)

    result = run_kernel(kernel, type="cube")
    assert_fails(result, "deadlock")
    assert result.errors[0].sites[0].line == kernel.__code__.co_firstlineno + 1


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("renew", [lambda pipe: pipe.reset(), lambda pipe: (pipe.destroy(), asc.TPipe())])
def test_memory_can_be_laid_out_again(renew, chip):
    """H52."""

    def kernel(x, y):
        double_tiles(asc.TPipe(), x, y, tiles=range(3))
        renew(asc.get_tpipe_ptr())
        assert asc.get_tpipe_ptr().get_queue_end_address(Position.VECIN) == 0
        double_tiles(asc.get_tpipe_ptr(), x, y, tiles=range(3, 5))

    assert_doubles(kernel, chip)


@pytest.mark.parametrize("chip", CHIPS)
def test_two_pools_take_turns_in_one_memory(chip):
    def kernel(x, y):
        pipe, first, second = asc.TPipe(), asc.TBufPool(Position.VECCALC), asc.TBufPool(Position.VECCALC)
        pipe.init_buf_pool(first, 4 * TILE * 4)
        pipe.init_buf_pool(second, 4 * TILE * 4, first)
        double_tiles(first, x, y, tiles=range(3))
        first.reset()
        double_tiles(second, x, y, tiles=range(3, 5))
        assert pipe.get_queue_end_address(Position.VECIN) == 4 * TILE * 4

    assert_doubles(kernel, chip)
