"""What the host's own copies and allocations mean for polls and races."""

import numpy as np
import pytest

from ascdist import asc
from ascdist.host.device import RunEnded
from tests.host import test_device
from tests.host.test_device import BYTES, at, copy, launch, outcome, write
from tests.support import gm, ub

device = test_device.device


def test_freeing_a_buffer_does_not_hide_a_copy_that_was_never_waited_for(device):
    x, y, spare = (device.allocate(BYTES, name, initialised=True) for name in ("x", "y", "spare"))
    device.upload(x, np.ones(BYTES, np.uint8), "copies")
    device.upload(spare, np.ones(BYTES, np.uint8))
    device.free(spare)
    launch(device, "s", copy, y, x)
    assert outcome(device) == ("failed", ["race"])


def poll_then_copy(word, destination, source, core):
    while not asc.read_gm_by_pass_dcache(at(word)):
        pass
    copy(destination, source, core)


def test_a_copy_that_ends_a_poll_orders_the_copies_before_it(device):
    word, x, y = (device.allocate(BYTES, name, initialised=True) for name in ("word", "x", "y"))
    launch(device, "s", poll_then_copy, word, y, x)
    for address in (x, word):
        device.upload(address, np.ones(BYTES, np.uint8), "copies")
    assert outcome(device) == ("passed", [])


def test_a_poll_for_a_copy_that_could_not_be_run_is_no_livelock(device, monkeypatch):
    monkeypatch.setattr("ascdist.machine.scheduler.POLL_BUDGET", 0)
    word, x, y, z = (device.allocate(BYTES, name, initialised=True) for name in ("word", "x", "y", "z"))
    launch(device, "s", poll_then_copy, word, y, x)
    launch(device, "other", write, z)
    device.upload(word, np.ones(BYTES, np.uint8), "other")
    with pytest.raises(RunEnded):
        device.synchronize()
    report = device.ledger.report()
    assert (report.verdict, report.findings) == ("incomplete", [])


def soft_barrier(workspace, _core):
    asc.sync_all(gm(asc.GlobalAddress(workspace, asc.int32)), ub(0, asc.int32))


@pytest.mark.parametrize(("cleared", "verdict"), [(True, "proved"), (False, "passed")])
def test_a_soft_barrier_needs_a_cleared_workspace(device, cleared, verdict):
    launch(device, "s", soft_barrier, device.allocate(BYTES, "workspace", initialised=cleared))
    assert outcome(device)[0] == verdict
