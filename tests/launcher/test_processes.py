"""The installed command, as a real process."""

import json
import os
import pty
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import yaml

from tests.processes import eventually, is_gone
from tests.protocols import config_of, credits_config

ASCDIST = str(Path(sys.executable).with_name("ascdist"))


@pytest.fixture
def start(tmp_path):
    started = []

    def start(config, *arguments, **options):
        (tmp_path / "c.yaml").write_text(yaml.safe_dump(config | {"engine": "processes"}))
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        started.append(psutil.Popen([ASCDIST, *arguments], cwd=tmp_path, text=True, start_new_session=True, **options))
        return started[-1]

    yield start
    for process in started:
        with process, suppress(psutil.NoSuchProcess):
            process.kill()


def family_of(process, cores):
    """Its descendants, once this many cores are among them."""

    def family():
        assert process.poll() is None, process.communicate()
        children = process.children(recursive=True)
        return sum("ai" in child.name() for child in children) >= cores and children

    return eventually(family)


def read_until(terminal, text):
    seen = b""
    while text not in seen:
        seen += os.read(terminal, 4096)
    return seen


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "launcher", "launch", "--help"], capture_output=True
    )
    imported = {line.rpartition(b"|")[2].strip() for line in done.stderr.splitlines()}
    assert b"--json" in done.stdout
    assert b"click" in imported
    assert not imported & {b"numpy", b"yaml", b"msgspec", b"rich", b"zmq"}


def test_every_step_that_init_suggests_works(tmp_path):
    advice = subprocess.check_output([ASCDIST, "init", "my project"], cwd=tmp_path, text=True)
    steps = [line.strip() for line in advice.splitlines() if line.startswith("  ")]
    path = {"PATH": f"{Path(ASCDIST).parent}:{os.environ['PATH']}"}
    done = subprocess.run(
        " && ".join(steps), shell=True, cwd=tmp_path, env=os.environ | path, capture_output=True, text=True
    )
    assert shlex.split(steps[0]) == ["cd", "my project"]
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("proved: ") == 2
    assert "7 passed" in done.stdout


def test_a_long_launch_shows_life_and_ctrl_c_exits_130_cleanly(start, tmp_path):
    terminal, its_end = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    process = start(config_of("spins"), "launch", "c.yaml", "--json", "r.json", stderr=its_end, env=environment)
    os.close(its_end)
    read_until(terminal, b"running: ")
    family = family_of(process, 3)
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait() == 130
    assert b"Traceback" not in read_until(terminal, b"interrupted")
    os.close(terminal)
    assert all(map(is_gone, family))
    assert os.listdir(tmp_path) == ["c.yaml"]


def test_ctrl_c_keeps_the_results_of_a_stress_run(start, tmp_path):
    terminal, its_end = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    arguments = ("stress", "c.yaml", "--runs", "100000000", "--json", "r.json", "-j", "2")
    process = start(credits_config(params={"tiles": 5}), *arguments, stderr=its_end, env=environment)
    os.close(its_end)
    read_until(terminal, b"1 finding")
    family = family_of(process, 3)
    os.killpg(process.pid, signal.SIGINT)
    assert "error[deadlock]" in process.communicate()[0]
    os.close(terminal)
    report = json.loads((tmp_path / "r.json").read_text())
    assert (process.returncode, report["verdict"], report["stress"]["stopped"]) == (130, "failed", "interrupted")
    assert all(map(is_gone, family))


def test_the_time_budget_ends_a_run_that_would_not_end(start):
    process = start(
        config_of("spins", limits={"silent_seconds": 9999}), "stress", "c.yaml", "--seconds", "0.5", "-j", "1"
    )
    assert "never ran: the time budget of 0.5 s was spent" in process.communicate()[0]
    assert process.returncode == 3


def test_no_worker_outlives_a_killed_stress_command(start):
    process = start(credits_config(), "stress", "c.yaml", "--runs", "100000000", "-j", "2")
    family = family_of(process, 6)
    process.kill()
    assert eventually(lambda: all(map(is_gone, family)))
