import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import ascdist
from tests import protocols
from tests.protocols import credits_config, relay_config


def run_pytest(folder, source, *options):
    (folder / "test_theirs.py").write_text(source)
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1]), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-p", "ascdist.pytest_plugin", "--strict-markers", "-q", *options]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True).stdout


def test_an_inline_kernel_with_arrays_a_delay_and_events(ascdist_cluster):
    def kernel(x, shared, y, synced):
        protocols.relay(x, shared, y, synced)

    x = np.arange(64, dtype=np.float32)
    config = relay_config(engine="processes", delays=[{"core": "aiv0.1", "at": "arrive", "until": "idle"}])
    result = ascdist_cluster.run(config, tensors={"x": x}, **{"streams.main.0.kernel": kernel}).check()
    assert (result.tensors["y"] == x).all()
    assert [event["core"] for event in result.events] == ["aiv0.0", "aiv0.1"]
    assert result.stats.processes == 4


def test_neither_a_hang_nor_a_lost_core_affects_the_next_run(ascdist_cluster):
    config = credits_config(engine="processes")
    assert ascdist_cluster.run(config, params={"tiles": 5}).verdict == "failed"
    assert ascdist_cluster.run(config, faults=[{"do": "kill", "core": "aic0"}]).verdict == "incomplete"
    assert ascdist_cluster.run(config).verdict == "proved"


def test_threads_share_the_cluster(ascdist_cluster):
    def relayed(value):
        return ascdist_cluster.run(relay_config(engine="processes"), **{"tensors.x.init": value}).tensors["y"][0]

    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(relayed, range(6))) == list(range(6))


@pytest.mark.ascdist_chaos(runs=2, seed=5)
def test_the_marker_seeds_every_run(ascdist_cluster, ascdist_seed):
    assert ascdist_seed in (5, 6)
    assert ascdist_cluster.run(relay_config()).seed == ascdist.run(relay_config()).seed == ascdist_seed


def test_without_the_marker_there_is_no_seed(ascdist_cluster, ascdist_seed):
    assert ascdist_seed is ascdist_cluster.run(relay_config()).seed is None


FAILING = """
import pytest
from tests.protocols import credits_config

@pytest.mark.ascdist_chaos(runs=3)
def test_tiles(ascdist_cluster):
    assert ascdist_cluster.run(credits_config(params={"tiles": 5})).verdict == "proved"
"""


def test_a_failure_prints_the_report_and_its_seed_under_xdist(tmp_path):
    output = run_pytest(tmp_path, FAILING, "-p", "xdist.plugin", "-n", "2")
    assert "3 failed" in output
    assert output.count("error[deadlock]") == 3
    assert "seed 2; repeat it with --ascdist-seed 2" in output


def test_a_seed_can_be_repeated_alone(tmp_path):
    output = run_pytest(tmp_path, FAILING, "--ascdist-seed", "41")
    assert "test_tiles[seed41]" in output
    assert "1 failed" in output


def test_a_run_that_does_not_use_it_imports_nothing_more(tmp_path):
    source = """
import sys

def test_modules():
    assert {name for name in sys.modules if name.startswith(("ascdist.", "numpy"))} == {"ascdist.pytest_plugin"}
"""
    assert "1 passed" in run_pytest(tmp_path, source)
