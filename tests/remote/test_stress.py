"""Stress runs over two Dask workers, which cannot see the project's folder."""

import io
import json
import os

import numpy as np
import pytest

import ascdist
from ascdist.config.loading import load_config, open_document
from ascdist.remote import dask as remote_dask
from ascdist.stress import dask_pool
from ascdist.stress.campaign import Campaign, Plan
from ascdist.stress.cargo import cargo_for
from launcher.commands import run_command
from tests.protocols import credits, credits_config, relay, relay_config

KERNEL = """\
import asc
from parts.moving import load

def copy(x, y, synced):
    source, target = asc.GlobalTensor(), asc.GlobalTensor()
    source.set_global_buffer(x)
    target.set_global_buffer(y)
    staging = asc.LocalTensor(asc.float32, asc.TPosition.VECCALC, 0, 8)
    load(staging, source)
    if synced:
        asc.set_flag(asc.HardEvent.MTE2_MTE3, 0)
        asc.wait_flag(asc.HardEvent.MTE2_MTE3, 0)
    asc.data_copy(target, staging, 8)
"""
PARTS = {"parts/__init__.py": "", "parts/moving.py": "import asc\ndef load(to, x):\n    asc.data_copy(to, x, 8)\n"}
CONFIG = """\
chip: a2
engine: inline
params: {synced: true}
tensors: {x: {shape: [8], init: data/x.npy}, y: {shape: [8]}}
streams: {main: [{kernel: "k.py:copy", args: {x: x, y: y, synced: $synced}}]}
expect: {y: data/x.npy}
sweep: {params.synced: [true, false]}
"""
SCRIPT = """\
import os, numpy as np, asc
from k import copy
x, y = np.load("data/x.npy"), np.zeros(8, np.float32)
asc.jit(copy)[1](x, y, True)
with open("out/owner", "a+") as owner:
    owner.write(f"{os.getpid()} ")
    owner.seek(0)
    assert len(set(owner.read().split())) == 1
assert y[1] == float(open(os.path.join("extra", f"value{1}")).read())
"""
PROGRAM = """\
#include <cstdio>
#include "limit.h"
int main()
{
    int value = 0;
    std::fscanf(std::fopen("./input/value.txt", "r"), "%d", &value);
    return value + LIMIT;
}
"""


def npy(array):
    np.save(saved := io.BytesIO(), array)
    return saved.getvalue()


@pytest.fixture
def folder(project):
    return project({"k.py": KERNEL, "c.yaml": CONFIG, "data/x.npy": npy(np.arange(1, 9, dtype=np.float32))} | PARTS)


def timeless(result):
    result.report.stats.seconds = 0
    return result.report


def test_the_command_gives_the_local_report(dask, folder):
    reports = []
    for where in (["-j", "1"], ["--dask", dask.address]):
        assert run_command(["stress", "c.yaml", "--runs", "12", "--json", "r.json", *where]) == 1
        reports.append(json.loads((folder / "r.json").read_text()))
        del reports[-1]["stats"]["seconds"]
    local, spread = reports
    assert spread == local
    race, wrong = spread["findings"]
    assert {site["file"] for site in race["sites"]} == {f"{folder}/k.py", f"{folder}/parts/moving.py"}
    assert (race["fix_checked"], "staging" in race["message"]) == (True, True)
    assert wrong["sites"][0]["file"] == f"{folder}/c.yaml"


def test_a_client_and_functions_from_python(dask):
    config = relay_config(synced=False, delays=[{"file": relay.__code__.co_filename, "core": "aiv0.0", "ms": 1}])
    config["streams"]["main"][0]["kernel"] = relay
    spread = ascdist.run_stress(config, runs=6, dask=dask.client)
    assert timeless(spread) == timeless(ascdist.run_stress(config, runs=6, workers=1))
    assert ascdist.replay(spread).errors[0].observed


def test_each_worker_runs_a_script_in_its_own_folder(dask, folder, project):
    project({"main.py": SCRIPT, "extra/value1": "2", "extra/large": bytes(1 << 20), "out/old": ""})
    for where in ({"dask": dask.client}, {"workers": 2}):
        result = ascdist.run_stress("main.py", chip="a2", engine="inline", runs=8, files=["extra"], **where)
        assert result.verdict == "proved", str(result)
    assert os.listdir(folder / "out") == ["old"]


def test_a_file_that_was_left_behind_is_no_error_of_the_kernel(dask, folder, project):
    project({"main.py": SCRIPT, "extra/value1": "2", "out/old": ""})
    result = ascdist.run_stress("main.py", chip="a2", engine="inline", runs=1, dask=dask.client)
    assert (result.verdict, result.findings) == ("incomplete", [])
    assert "'extra/value1'; list under `files`" in result.unproved[0].reason


def test_headers_and_the_files_that_a_program_names_travel(dask, project):
    project({"p.cpp": PROGRAM, "inc/limit.h": "#include <more/base.h>\n", "input/value.txt": "40"})
    project({"inc/more/base.h": "#define LIMIT 2\n"})
    result = ascdist.run_stress("p.cpp", chip="a2", engine="inline", include=["inc"], runs=2, dask=dask.client)
    assert [finding.message for finding in result.errors] == ["the program's `main` returned 42"]


def test_nothing_travels_that_is_not_named(folder, project):
    project({"notes.txt": "private", "parts/unused.py": "", "data/other.npy": ""})
    names = {os.path.relpath(file) for file in cargo_for([load_config("c.yaml")]).files}
    assert names == {"k.py", "data/x.npy", *PARTS}


def test_a_lost_worker_costs_no_run_and_counts_none_twice(dask):
    document = open_document(credits_config(sweep={"params.tiles": [4, 5]}))
    local = Campaign(document, Plan(runs=150)).run()
    campaign = Campaign(document.overridden({"dask": dask.client}), Plan(runs=150))

    def kill_a_busy_worker():
        if "b" in dask.processes and all(dask.client.processing().values()):
            dask.kill("b")

    spread = campaign.run(on_tick=kill_a_busy_worker)
    assert "b" not in dask.processes
    dask.add("b")
    assert timeless(spread) == timeless(local)
    dask.client.wait_for_workers(2)


def test_a_kernel_that_crashes_takes_no_worker_with_it(dask):
    config = credits_config()
    config["streams"]["main"][0]["kernel"] = lambda tiles: os._exit(1) or credits(tiles)
    result = ascdist.run_stress(config, runs=1, dask=dask.client)
    assert (result.verdict, len(dask.client.nthreads())) == ("incomplete", 2)
    assert "a worker process died" in result.unproved[0].reason


def test_a_cluster_that_stays_away_ends_the_run(dask, monkeypatch):
    monkeypatch.setattr(dask_pool, "PATIENCE_SECONDS", 0)
    result = ascdist.run_stress(credits_config(), runs=10_000, dask=dask.client)
    assert (result.verdict, "had no worker" in result.unproved[0].reason) == ("incomplete", True)


def test_a_cluster_without_the_package_is_refused(dask, monkeypatch):
    monkeypatch.setattr(remote_dask, "_PACKAGE", "absent-package")
    with pytest.raises(ascdist.InputError, match="absent-package is not installed where the Dask scheduler runs"):
        ascdist.run_stress(credits_config(), runs=1, dask=dask.client)


def test_a_worker_with_another_release_is_refused(dask, monkeypatch):
    monkeypatch.setattr(dask_pool, "release", lambda: "ascdist 0.0")
    with pytest.raises(ascdist.InputError, match=f"has {remote_dask.release()}, but this machine has ascdist 0.0"):
        ascdist.run_stress(credits_config(), runs=1, dask=dask.client)
