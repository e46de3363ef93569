"""One chip over two Dask workers.

For the whole acceptance table: ASCDIST_ALL_CASES=1 pytest tests/remote/test_hosts.py
"""

import os
import pickle
import shutil
import signal
import sys
import threading
import time
from contextlib import closing, contextmanager, suppress

import msgspec
import numpy as np
import psutil
import pytest
import zmq

import ascdist
from ascdist import asc
from ascdist.config.loading import load_config
from ascdist.engines.wire import Death, open_socket
from ascdist.machine.messages import Status
from ascdist.remote import session, sockets
from ascdist.remote.messages import Alive, Died, Piece, Region, Store
from ascdist.runner import execute, start_engine
from tests.acceptance.table import CASES
from tests.ascendc.conftest import KERNELS
from tests.ascendc.test_sync import FAMILIES, X
from tests.protocols import relay_config
from tests.support import TILE, gm, ramp, tensor_section, ub, zeros
from tests.witnesses import replay_hits

SOME = ("mode0-aic", "mode0-aic-arrive-on-wrong-pipe", "mode1-one-absent", "mode2-to-vector", "streams-share-chip")
ROWS = [
    pytest.param(case, chip, id=f"{case.name}@{chip}")
    for case in CASES
    for chip in case.chips
    if os.environ.get("ASCDIST_ALL_CASES") or (case.name in SOME and chip == "a2")
]
HOSTS = {"workers": ["a", "b"], "interface": "lo"}


class Spread:
    def __init__(self, dask):
        self.keys = {"engine": "processes", "dask": dask, "hosts": HOSTS}
        self.engine = start_engine(load_config(relay_config(), self.keys))

    def run(self, config, **overrides):
        return execute(load_config(config, self.keys | overrides), self.engine)

    def as_local(self, config):
        """Runs it both ways, and insists on one answer."""
        spread, local = self.run(config), ascdist.run(config, engine="inline")
        assert spread.verdict == local.verdict, str(spread)
        assert [finding.identity for finding in spread.findings] == [finding.identity for finding in local.findings]
        if local.verdict == "proved":
            np.testing.assert_equal(spread.tensors, local.tensors)
        return spread


@pytest.fixture(scope="module")
def made_keys():
    keys = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(session, "new_keys", lambda: keys.append(sockets.new_keys()) or keys[-1])
        yield keys


@pytest.fixture(scope="module")
def spread(dask, made_keys):
    spread = Spread(dask.address)
    with closing(spread.engine):
        yield spread


def launching(kernel, blocks, arrays, type="mix(1,2)", **arguments):
    launch = {"kernel": kernel, "type": type, "blocks": blocks, "args": {name: name for name in arrays} | arguments}
    return {"chip": "a2", "tensors": tensor_section(arrays), "streams": {"main": [launch]}}


def cores_on(dask, worker):
    names = []
    for process in dask.family(worker):
        with suppress(psutil.Error):
            names.append((" ".join(process.cmdline()).strip().removeprefix("ascdist "), process))
    return {name: process for name, process in names if name.startswith(("aic", "aiv"))}


def wait_until(condition):
    while not (value := condition()):
        time.sleep(0.05)
    return value


def test_each_group_is_whole_on_one_host(dask, spread):
    assert spread.run(CASES[0].config("a2")).verdict == "proved"
    assert set(cores_on(dask, "a")) == {"aic0", "aiv0.0", "aiv0.1"}
    assert set(cores_on(dask, "b")) == {"aic1", "aiv1.0", "aiv1.1"}


@pytest.mark.parametrize(("case", "chip"), ROWS)
def test_acceptance_cases_give_the_local_answer(spread, case, chip):
    result = spread.as_local(case.config(chip))
    for finding in (finding for finding in result.errors if finding.witness):
        assert replay_hits(finding, spread.run(case.config(chip), delays=finding.witness))
    if case.verdict == "proved":
        assert spread.run(case.config(chip), seed=1).verdict == "proved"


def test_built_kernels_travel_and_every_way_into_gm_is_served(spread, project):
    source = shutil.copy(KERNELS / "sync.asc", project({}))
    arrays = {"x": X, "y": np.zeros_like(X), "zeros": np.zeros(1024, np.int32)}
    for family in ("soft-sync-all", "slots", "group-barrier", "cache", "dma-atomic", "scalar-atomic", "in-turn"):
        config = launching(f"{source}:rotate", 3, arrays, None, family=FAMILIES.index(family), fault=False)
        result = spread.as_local(config | {"chip": "950" if family == "scalar-atomic" else "a2"})
        assert result.check().tensors["y"].any()


def count_up(total):
    for _ in range(20):
        asc.set_atomic_add(asc.float32)
        asc.duplicate(ub(), 1.0, TILE)
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        asc.data_copy(gm(total), ub(), TILE)
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)


def test_no_atomic_is_lost_between_hosts(spread):
    assert set(spread.as_local(launching(count_up, 4, {"total": zeros()}, "vector")).tensors["total"].flat) == {80}


def leave_a_trace(x, y):
    asc.data_copy(gm(y, asc.get_block_idx()), ub(), TILE)
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    asc.data_copy(ub(), gm(x), TILE)


def test_local_memory_is_cleared_for_each_block_and_each_run(spread):
    for blocks in (8, 1, 1):
        config = launching(leave_a_trace, blocks, {"x": ramp(), "y": ramp(blocks)}, "vector")
        assert not spread.run(config, ai_cores=2).tensors["y"].any()


def test_a_core_reads_the_source_to_tell_a_counted_loop_from_a_poll(spread, project):
    text = "import asc\ndef kernel(x):\n    t = asc.GlobalTensor()\n    t.set_global_buffer(x)\n"
    folder = project({"k.py": text + "    for _ in range(300):\n        t.get_value(0)\n"})
    config = launching(f"{folder}/k.py:kernel", 1, {"x": ramp()}, "vector")
    assert spread.as_local(config).stats.instructions == 300


def listening_ports():
    ours = [psutil.Process(), *(p for p in psutil.Process().children() if "ascdist scheduler" in " ".join(p.cmdline()))]
    return [link.laddr for process in ours for link in process.net_connections("tcp") if link.status == "LISTEN"]


@contextmanager
def peers(endpoints, keys):
    """A socket of the right kind for each of the run's own three ports."""
    with zmq.Context() as context:
        links = [open_socket(context, kind) for kind in (zmq.DEALER, zmq.PUSH, zmq.XSUB)]
        for link, endpoint in zip(links[:], endpoints, strict=True):
            if keys:
                link.curve_serverkey, link.curve_publickey, link.curve_secretkey = keys.server, keys.public, keys.secret
            link.reconnect_ivl = -1
            with link.get_monitor_socket(zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED) as events:
                link.connect(endpoint)
                event = events.recv_multipart()[0]
                link.disable_monitor()
            is_in = int.from_bytes(event[:2], sys.byteorder) == zmq.EVENT_HANDSHAKE_SUCCEEDED
            links[links.index(link)] = link if is_in else link.close()
        yield links
        for link in filter(None, links):
            link.close()


def test_strangers_and_malformed_frames_change_nothing(spread, made_keys):
    config = CASES[0].config("a2")
    spread.as_local(config)
    assert [address.ip for address in listening_ports()] == ["127.0.0.1"] * 3
    endpoints, keys = spread.engine._session.endpoints, made_keys[-1][1]
    for wrong in (None, sockets.ClientKeys(keys.server, *zmq.curve_keypair()), sockets.new_keys()[1]):
        with peers(endpoints, wrong) as links:
            assert links == [None] * 3
    typed = [Alive(0), Alive(9), Died(Death(0, "no")), Store([Piece(Region(0, (1,), (1,)), b"x")]), Status(99, 0, [])]
    junk = [
        b"",
        b"\xc1",
        b"\x91" * 9999,
        b"\x92\xa1\xff\x00",
        pickle.dumps(Alive(0)),
        *map(msgspec.msgpack.encode, typed),
    ]
    junk.append(msgspec.msgpack.encode(Status(0, 0, [(3, 0)])))
    with peers(endpoints, keys) as links:
        for link in links:
            for frame in junk:
                link.send(frame)
            link.send_multipart(junk[:3])
        for _ in range(2):
            assert spread.as_local(config).verdict == "proved"
    assert made_keys[-1][1] is keys, "the processes had to be started again"


def meet():
    asc.sync_all()


def run_while(spread, dask, act):
    """Block 1 is held up on host b, with block 0 waiting for it, when `act` gets that host's cores."""
    known = set(cores_on(dask, "b").values())
    config = launching(meet, 8, {}, "mix(0,1)") | {"delays": [{"core": "aiv7*", "ms": 100_000}]}
    threading.Thread(target=lambda: act(wait_until(lambda: set(cores_on(dask, "b").values()) - known))).start()
    result = spread.run(config)
    assert (result.verdict, result.findings) == ("incomplete", [])
    return result.unproved[0].reason


def test_losses_are_named_and_the_next_run_starts_afresh(dask, monkeypatch):
    monkeypatch.setattr(session, "SILENT_SECONDS", 3.0)
    spread, stopped = Spread(dask.client), []

    def fall_silent(_cores):
        stopped.extend(dask.family("b"))
        for process in stopped:
            process.send_signal(signal.SIGSTOP)

    with closing(spread.engine):
        assert "on host `b` was ended by SIGKILL" in run_while(spread, dask, lambda cores: cores.pop().kill())
        try:
            assert run_while(spread, dask, fall_silent).startswith("host `b` went down or out of reach")
        finally:
            for process in stopped:
                with suppress(psutil.NoSuchProcess):
                    process.resume()
        assert spread.as_local(relay_config()).verdict == "proved"
        family = dask.family("b")
        try:
            assert run_while(spread, dask, lambda _: dask.kill("b")).startswith("host `b` went down")
        finally:
            dask.add("b")
            dask.client.wait_for_workers(2)
    assert dask.client.status == "running"
    wait_until(lambda: not any(is_alive(process) for process in stopped + family))


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


def test_a_local_run_opens_no_port_and_leaves_dask_alone():
    with closing(start_engine(config := load_config(relay_config(engine="processes", dask="unused")))) as engine:
        before = set(psutil.Process().children(recursive=True))
        assert "dask" not in execute(config, engine).check().report.config
        assert (cores := set(psutil.Process().children(recursive=True)) - before)
        assert not [link for core in cores for link in core.net_connections("tcp")]


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ({"dask": None}, "hosts: this needs the scheduler's address"),
        ({"engine": "inline"}, "runs in one process"),
        ({"hosts": ["a", "b"]}, "expected a mapping such as"),
        ({"hosts": {"workers": ["a"]}}, "`interface` is missing"),
        ({"hosts": HOSTS | {"workers": []}}, "at least one"),
        ({"hosts": HOSTS | {"interface": "0.0.0.0"}}, r"no `0.0.0.0`; it has .*lo \(127.0.0.1\)"),
        ({"hosts": HOSTS | {"workers": ["a", "c"]}}, "no worker `c`; it has a, b"),
        ({"dask": "nonsense://"}, "cannot reach a Dask scheduler at nonsense://"),
    ],
)
def test_wrong_settings_are_refused(dask, keys, says):
    with pytest.raises(ascdist.InputError, match=says):
        ascdist.run(relay_config(engine="processes", dask=dask.client, hosts=HOSTS) | keys)


def test_without_dask_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ascdist.InputError, match=r"pip install 'ascdist\[dask\]'"):
        ascdist.run_stress(relay_config(dask="unused"))
