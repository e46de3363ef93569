import numpy as np
import pytest

from ascdist import asc
from tests.asc.vector.kit import assert_writes, blank, noise, places, proved
from tests.support import CHIPS, Event, assert_fails, assert_proved, gm, handshake, ramp, run_kernel, ub, zeros

X = np.rint(noise(1024) * 100)
KINDS = {"sum": np.sum, "max": np.max, "min": np.min}
Order = asc.ReduceOrder


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("chip", CHIPS)
def test_blocks_with_no_active_lane_are_filled_only_on_3510(kind, chip):
    outcome = proved(lambda z, x: getattr(asc, f"block_reduce_{kind}")(z, x, 2, 16, 2, 1, 8), blank(32), X, chip=chip)
    results = KINDS[kind](X[:128].reshape(2, 8, 8), axis=2)
    results[:, 2:] = {"sum": 0, "max": -np.inf, "min": np.inf}[kind]
    written = 2 if chip == "a2" else 8
    assert_writes(outcome, places(range(written), 2, 1, 2, 8), results[:, :written])


def test_pairs_and_repeats_are_summed():
    def call(z, x):
        asc.pair_reduce_sum(z, x, 1, 10, 1, 1, 8)
        asc.whole_reduce_sum(z[33:], x, 20, 3, 2, 2, 16)

    sums = X[places(range(20), 3, 2, 16, 8)].reshape(3, 20).sum(axis=1)
    assert_writes(proved(call, blank(64), X), [*range(5), 33, 35, 37], [*(X[:10:2] + X[1:10:2]), *sums])


def test_a_half_sum_rounds_at_each_level_of_its_tree():
    x = np.array([2048, 1, 1, 1] + [0] * 12, np.float16)
    outcome = proved(lambda z, x: asc.whole_reduce_sum(z, x, 4, 1, 1, 1, 8), blank(16, np.float16), x)
    assert_writes(outcome, [0], [2050])


@pytest.mark.parametrize(("order", "fields"), [*zip(Order, ["vi", "iv", "v", "i"], strict=True)])
def test_the_order_of_value_and_index(order, fields):
    def call(z, x):
        asc.whole_reduce_max(z.reinterpret_cast(asc.float32), x, 64, 2, 1, 1, 8, order)
        assert asc.get_reduce_max_min_count(asc.float32) == (X[:128].max(), X[:128].argmax())

    rows = X[:128].reshape(2, 64)
    columns = {"v": rows.max(axis=1).view(np.uint32), "i": rows.argmax(axis=1)}
    expected = np.stack([columns[field] for field in fields], axis=1)
    assert_writes(proved(call, blank(8, np.uint32), X), range(expected.size), expected)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("chip", CHIPS)
def test_whole_tensors(kind, chip):
    def call(z, x, work):
        getattr(asc, f"reduce_{kind}")(z[1:], x, work, 1000)
        getattr(asc, f"reduce_{kind}")(z[3:], x, work, mask=30, repeat_time=5, src_rep_stride=16)

    outcome = proved(call, blank(8), X, blank(64), chip=chip)
    assert_writes(outcome, [1, 3], [KINDS[kind](X[:1000]), KINDS[kind](X[places(range(30), 5, 1, 16, 8)])])
    assert outcome.read[1] == list(range(1000))


@pytest.mark.parametrize(("chip", "work_space"), [("a2", 34), ("950", 0)])
def test_an_index_counts_from_the_start_of_the_source(chip, work_space):
    outcome = proved(lambda z, x, work: asc.reduce_min(z, x, work, 1024, True), blank(8), X, blank(64), chip=chip)
    assert (outcome.values[0][0], outcome.values[0].view(np.uint32)[1]) == (X.min(), X.argmin())
    assert outcome.written[2] == list(range(work_space))


@pytest.mark.parametrize(("kind", "chip"), [("sum", "a2"), ("sum", "950"), ("max", "a2"), ("max", "950")])
def test_a_reduction_that_ends_on_the_scalar_unit_orders_a_copy_out(kind, chip):
    def kernel(x, y):
        asc.data_copy(ub(), gm(x), 64)
        handshake(Event.MTE2_V)
        getattr(asc, f"reduce_{kind}")(ub(), ub(), ub(1), 64)
        asc.data_copy(gm(y), ub(), 8)
        if kind == "sum":
            assert asc.get_acc_val(asc.float32) == 2080

    result = run_kernel(kernel, chip, x=ramp(), y=zeros(), config={"auto_sync": False})
    assert_fails(result, "race") if (kind, chip) == ("max", "950") else assert_proved(result)


def test_writes_of_a_special_register_are_no_hazard():
    def call(z, x):
        for row in range(40):
            asc.whole_reduce_max(z[row:], x, 64, 1, 1, 1, 8, Order.ORDER_ONLY_VALUE)

    assert_writes(proved(call, blank(40), X, config={"auto_sync": False}), range(40), [X[:64].max()] * 40)
