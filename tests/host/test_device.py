"""The host's own lane: streams, events and copies, driven as a host program would."""

from contextlib import closing
from functools import partial

import numpy as np
import pytest

from ascdist import asc
from ascdist.config.schema import Config
from ascdist.engines.inline import InlineEngine
from ascdist.hardware.kernel_types import KernelType
from ascdist.host.device import Device
from ascdist.host.ledger import Ledger
from tests.support import TILE, Pipe, fill, forward, gm

BYTES = TILE * 4


@pytest.fixture
def device():
    config = Config(chip="a2", ai_cores=2)
    with closing(InlineEngine()) as engine, closing(Device(config, engine, Ledger(config))) as device:
        yield device


def at(address):
    return gm(asc.GlobalAddress(address, asc.float32))


def write(address, _core):
    fill(at(address), 4)


def copy(destination, source, _core):
    forward(at(destination), at(source))


def read_scalar(address, _core):
    at(address).get_value(0)


def meet(_core):
    asc.cross_core_set_flag(0, 0, Pipe.PIPE_MTE2)
    asc.cross_core_wait_flag(0, 0, Pipe.PIPE_S)


def launch(device, stream, kernel, *addresses):
    device.launch(partial(kernel, *addresses), kernel.__name__, KernelType.VECTOR, 1, stream)


def outcome(device):
    device.synchronize()
    report = device.ledger.report()
    return report.verdict, [finding.kind for finding in report.findings]


@pytest.mark.parametrize("synchronised", [True, False])
def test_a_copy_without_a_synchronise_races(device, synchronised):
    x, values = device.allocate(BYTES, "x"), np.zeros(TILE, np.float32)
    launch(device, "s", write, x)
    if synchronised:
        device.synchronize("s")
    device.download(x, values.view(np.uint8))
    assert outcome(device) == (("proved", []) if synchronised else ("failed", ["race"]))
    assert (values == 4 * synchronised).all()


def test_copies_on_a_stream_keep_their_place(device):
    x, y = device.allocate(BYTES, "x"), device.allocate(BYTES, "y")
    given, got = np.arange(2 * TILE, dtype=np.float32).reshape(2, TILE), np.zeros((2, TILE), np.float32)
    for turn in range(2):
        device.upload(x, given[turn].view(np.uint8), "s")
        launch(device, "s", copy, y, x)
        device.download(y, got[turn].view(np.uint8), "s")
    assert outcome(device) == ("proved", [])
    assert (got == given).all()


@pytest.mark.parametrize("waits", [True, False])
def test_an_event_orders_two_streams(device, waits):
    x, y = device.allocate(BYTES, "x", initialised=True), device.allocate(BYTES, "y")
    launch(device, "a", write, x)
    if waits:
        device.wait_event("b", device.record_event("a"))
    launch(device, "b", copy, y, x)
    assert outcome(device) == (("proved", []) if waits else ("failed", ["race"]))


def test_synchronising_one_stream_does_not_order_another(device):
    x, y = device.allocate(BYTES, "x"), device.allocate(BYTES, "y")
    launch(device, "a", write, x)
    launch(device, "b", write, y)
    device.synchronize("b")
    launch(device, "b", copy, y, x)
    assert outcome(device) == ("failed", ["race"])


def test_launches_that_an_event_keeps_apart_cannot_starve_each_other(device):
    device.launch(meet, "meet", KernelType.MIX_1_2, 2, "a")
    device.wait_event("b", device.record_event("a"))
    device.launch(meet, "meet", KernelType.MIX_1_2, 2, "b")
    assert outcome(device) == ("proved", [])


def test_unwritten_gm_is_followed_across_synchronise_calls(device):
    x, y = device.allocate(BYTES, "x"), device.allocate(BYTES, "y")
    launch(device, "s", copy, y, x)
    assert outcome(device) == ("proved", ["uninitialised-read"])
    launch(device, "s", read_scalar, y)
    assert outcome(device) == ("passed", ["uninitialised-read"])


def test_memory_that_an_earlier_launch_wrote_is_written(device):
    x = device.allocate(BYTES, "x")
    launch(device, "s", write, x)
    device.synchronize()
    launch(device, "s", read_scalar, x)
    assert outcome(device) == ("proved", [])


def test_a_run_with_no_launch_proves_nothing(device):
    assert outcome(device) == ("passed", [])
