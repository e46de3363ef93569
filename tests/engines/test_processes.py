import json
import os
import signal
import subprocess
import sys
import time
from contextlib import closing

import psutil
import pytest

from ascdist import asc
from ascdist.config.loading import load_config
from ascdist.engines.cluster import Cluster
from ascdist.runner import execute
from tests.processes import eventually, is_gone
from tests.support import TILE, Pipe, fill, gm, ub

KERNELS = """
import os, time
import asc

def stay(folder):
    open(os.path.join(os.environ["MARKS"], str(os.getpid())), "w").close()
    time.sleep(60)

def end(folder):
    open(os.path.join(os.environ["MARKS"], str(os.getpid())), "w").close()

def hang(folder):
    end(folder)
    asc.cross_core_wait_flag(0, 0, asc.PipeID.PIPE_S)
"""


class Launcher:
    def __init__(self, folder, temporary, kernel):
        self.marks, self.temporary, self.report = folder / "marks", temporary, folder / "report.json"
        self.marks.mkdir()
        (folder / "kernels.py").write_text(KERNELS)
        launch = {"kernel": f"kernels.py:{kernel}", "type": "mix(1,2)", "blocks": 2, "args": [0]}
        (folder / "run.yaml").write_text(json.dumps({"chip": "a2", "streams": {"s": [launch]}}))
        self.process = subprocess.Popen(
            [sys.executable, "-c", "import launcher; launcher.main()", "launch", "run.yaml", "--json", self.report],
            cwd=folder,
            env=os.environ | {"MARKS": str(self.marks), "TMPDIR": str(temporary)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def cores(self):
        return [int(mark.name) for mark in self.marks.iterdir()]

    def family(self):
        eventually(lambda: len(self.cores()) == 6)
        return psutil.Process(self.process.pid).children(recursive=True)


@pytest.fixture
def launch(tmp_path, tmp_path_factory):
    started = []

    def start(kernel):
        started.append(Launcher(tmp_path, tmp_path_factory.mktemp("t"), kernel))
        return started[-1]

    yield start
    for launcher in started:
        launcher.process.kill()
        launcher.process.wait()
        launcher.process.stdout.close()


def test_each_core_is_a_process_with_its_name(launch):
    names = {process.name().removeprefix("ascdist ") for process in launch("stay").family()}
    assert names == {"supervisor", "scheduler", "aic0", "aic1", "aiv0.0", "aiv0.1", "aiv1.0", "aiv1.1"}


@pytest.mark.parametrize(("kernel", "status"), [("end", 0), ("hang", 1)])
def test_nothing_is_left_after_a_run(launch, kernel, status):
    launcher = launch(kernel)
    assert launcher.process.wait() == status
    assert json.loads(launcher.report.read_text())["stats"]["processes"] == len(launcher.cores()) + 1 == 7
    assert not any(map(psutil.pid_exists, launcher.cores()))
    assert not list(launcher.temporary.iterdir())


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_is_left_after_a_signal_to_the_launchers_group(launch, how):
    launcher = launch("stay")
    family = launcher.family()
    os.killpg(launcher.process.pid, how)
    assert "Traceback" not in launcher.process.communicate()[0]
    eventually(lambda: all(map(is_gone, family)))
    assert not list(launcher.temporary.iterdir())


@pytest.mark.parametrize(
    ("victim", "named"), [("aiv1.0", "aiv1.0"), ("scheduler", "scheduler"), ("supervisor", "scheduler")]
)
def test_a_process_that_dies_is_named(launch, victim, named):
    launcher = launch("stay")
    family = launcher.family()
    next(process for process in family if process.name() == f"ascdist {victim}").kill()
    assert launcher.process.wait() == 3
    assert named in json.loads(launcher.report.read_text())["unproved"][0]["reason"]
    eventually(lambda: all(map(is_gone, family)))
    assert not list(launcher.temporary.iterdir())


def config_of(kernel, **keys):
    return {"chip": "a2", "streams": {"s": [{"kernel": kernel, "type": "mix(0,1)", "blocks": 2}]}} | keys


def test_the_largest_chip_meets_at_a_barrier():
    def kernel(out):
        asc.sync_all(is_aiv_only=False)
        if asc.ascend_is_aiv():
            fill(gm(out, asc.get_block_idx()), os.getpid())

    launch = {"kernel": kernel, "type": "mix(1,2)", "blocks": 36, "args": ["out"]}
    config = {"chip": "950PR_9599", "tensors": {"out": {"shape": [72, TILE]}}, "streams": {"s": [launch]}}
    with closing(Cluster()) as cluster:
        result = execute(load_config(config, {}), cluster)
    assert (result.verdict, result.stats.processes) == ("proved", 109)
    assert len(set(result.tensors["out"][:, 0])) == 72


def test_cores_run_side_by_side(ascdist_cluster, tmp_path):
    def kernel():
        (tmp_path / str(asc.get_block_idx())).touch()
        while len(os.listdir(tmp_path)) < 2:
            time.sleep(0.001)

    assert ascdist_cluster.run(config_of(kernel, limits={"seconds": 60})).verdict == "proved"


def issue_for_ever():
    while True:
        asc.duplicate(ub(0), 1.0, TILE)


def compute_for_ever():
    while True:
        pass


def flood():
    while True:
        print("x" * 999)


@pytest.mark.parametrize("engine", ["inline", "processes"])
@pytest.mark.parametrize(
    ("kernel", "limit", "value"),
    [
        (issue_for_ever, "instructions", 5000),
        (issue_for_ever, "seconds", 0.3),
        (compute_for_ever, "silent_seconds", 0.5),
        (flood, "output", 5000),
    ],
)
def test_a_kernel_with_no_end_meets_a_limit(ascdist_cluster, engine, kernel, limit, value):
    ascdist_cluster.run(config_of(lambda: None, engine=engine))
    result = ascdist_cluster.run(config_of(kernel, engine=engine, limits={limit: value}))
    assert result.verdict == "incomplete"
    assert f"limits.{limit}" in result.unproved[0].reason
    assert result.unproved[0].reason.startswith("aiv")


@pytest.mark.parametrize(
    ("kernel", "says"),
    [(lambda: sys.exit(0), "exit"), (lambda: bytearray(1 << 36), "memory"), (lambda: 1 // 0, "ZeroDivisionError")],
)
def test_a_kernel_that_cannot_go_on_is_named_with_its_line(ascdist_cluster, kernel, says):
    [finding] = ascdist_cluster.run(config_of(kernel)).findings
    assert (finding.kind, finding.sites[0].line) == ("kernel-error", kernel.__code__.co_firstlineno)
    assert says in finding.message
    assert finding.cores == ["aiv0.0", "aiv1.0"]


@pytest.mark.parametrize("engine", ["inline", "processes"])
def test_what_kernels_print_reaches_the_caller_in_order(ascdist_cluster, capsys, engine):
    ascdist_cluster.run(config_of(lambda: print("block", asc.get_block_idx()), engine=engine))
    assert capsys.readouterr().out == "block 0\nblock 1\n"


@pytest.mark.parametrize("engine", ["inline", "processes"])
def test_each_block_starts_from_fresh_globals_and_fresh_local_memory(ascdist_cluster, engine):
    visits = []

    def kernel():
        visits.append(ub(0).get_value(0))
        assert visits == [0]
        asc.duplicate(ub(0), 1.0, TILE)
        asc.pipe_barrier(Pipe.PIPE_ALL)

    launch = {"kernel": kernel, "blocks": 7}
    result = ascdist_cluster.run({"chip": "a2", "ai_cores": 1, "engine": engine, "streams": {"s": [launch]}})
    assert not result.errors


def test_breakpoint_stops_in_the_kernel_inline(tmp_path):
    (tmp_path / "k.py").write_text("def k():\n    answer = 41\n    breakpoint()\n    return\n")
    (tmp_path / "run.yaml").write_text("{chip: a2, streams: {s: [{kernel: 'k.py:k'}]}}")
    command = [sys.executable, "-c", "import launcher; launcher.main()", "launch", "run.yaml", "--engine", "inline"]
    done = subprocess.run(command, cwd=tmp_path, input="p answer + 1\ncontinue\n", capture_output=True, text=True)
    assert ("(Pdb) 42" in done.stdout, done.returncode) == (True, 0)
