import json
import os
import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from ascdist.config.loading import build_config
from ascdist.findings import Kind
from ascdist.hardware.chips import CHIPS
from launcher.invocation import Invocation
from tests.protocols import config_of, credits_config, relay_config


def report_in(file="r.json"):
    return json.loads(Path(file).read_text())


def offered(output):
    """The first command that a report offers, without the word `ascdist`."""
    return shlex.split(re.search(r"(?:replay|repeat): ascdist (.*)", output)[1])


def test_every_output_of_a_clean_run(command):
    names = ("json", "html", "trace", "sarif", "junit", "events")
    options = [word for name in names for word in (f"--{name}", f"r.{name}")]
    done = command("launch", "c.yaml", *options, "--save", "out/tensors", config=relay_config())
    assert (done.status, done.err) == (0, "")
    assert done.out.startswith("proved")
    assert report_in()["verdict"] == "proved"
    assert "<html" in Path("r.html").read_text()
    assert report_in("r.trace")["traceEvents"]
    assert report_in("r.sarif")["version"] == "2.1.0"
    assert ElementTree.parse("r.junit").getroot().tag == "testsuites"
    assert sorted(json.loads(line)["core"] for line in Path("r.events").read_text().splitlines()) == [
        "aiv0.0",
        "aiv0.1",
    ]
    assert np.load("out/tensors/y.npy").tolist() == [3] * 64
    assert sorted(os.listdir()) == sorted(["c.yaml", "out", *(f"r.{name}" for name in names)])


def test_options_override_the_config(command):
    options = ["--chip", "950", "--seed", "4", "--set", "params.tiles=5", "--set", "streams.main.0.blocks=2"]
    done = command("launch", "c.yaml", *options, "--json", "-", config=credits_config())
    report = json.loads(done.out)
    assert (done.status, report["seed"], report["config"]["chip"]) == (1, 4, "950")
    assert report["config"]["streams"]["main"][0]["blocks"] == 2
    assert "error[deadlock]" in done.err


def test_a_programs_arguments_and_macros_stay_as_typed(tmp_path):
    (program := tmp_path / "main.asc").touch()
    invocation = Invocation(
        str(program), ("$HOME", "${a}", "010", "--json"), "a2", defines=("A", "B=1.0", "C="), include=(str(tmp_path),)
    )
    config = build_config(invocation.document())
    assert config.argv == ("$HOME", "${a}", "010", "--json")
    assert (config.defines, config.include) == ({"A": 1, "B": "1.0", "C": ""}, (str(tmp_path),))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("launch c.yml", "did you mean `c.yaml`?"),
        ("launch c.yaml --chip a4", "--chip: chip: `a4` is not a chip"),
        ("launch c.yaml --engine process", "did you mean `processes`?"),
        ("launch c.yaml --seed -1", "--seed: seed: expected a whole number"),
        ("launch c.yaml --set blocks", "--set takes KEY=VALUE"),
        ("launch c.yaml --set 'delays=[{'", "not valid YAML"),
        ("launch c.yaml -I nowhere", "there is no folder"),
        ("launch c.yaml --json no/r.json", "its folder does not exist"),
        ("launch c.yaml --html .", "it is a folder"),
        ("launch c.yaml --html ''", "it is a folder"),
        ("launch c.yaml --json c.yaml", "it is also an input of this run"),
        ("launch c.yaml --json r --sarif ./r", "it is also the file of --json"),
        ("launch c.yaml --save c.yaml/out", "Not a directory"),
        (f"launch c.yaml --json {'r' * 300}", "too long"),
        ("stress c.yaml --junit no/r.xml", "its folder does not exist"),
        ("stress c.yaml --seconds nan", "must be above 0"),
        ("replay c.yaml", "c.yaml: not a report"),
        ("explain deadlok", "did you mean `deadlock`?"),
    ],
)
def test_wrong_input_is_one_line_and_nothing_runs(command, monkeypatch, arguments, message):
    monkeypatch.setattr("launcher.launching.start_engine", None)
    monkeypatch.setattr("ascdist.stress.campaign.LocalPool", None)
    done = command(*shlex.split(arguments), config=credits_config())
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert message in done.err
    assert os.listdir() == ["c.yaml"]


@pytest.mark.parametrize("arguments", ["", "lunch", "launch", "launch c.yaml --jsn r", "stress c.yaml --runs 0"])
def test_a_wrong_command_line_exits_2(command, arguments):
    assert command(*arguments.split()).status == 2


def test_a_failed_write_leaves_the_old_report_and_no_draft(command, monkeypatch):
    def no_space(*_):
        raise OSError(28, "No space left on device")

    Path("r.json").write_text("old")
    monkeypatch.setattr(os, "replace", no_space)
    done = command("launch", "c.yaml", "--json", "r.json", config=credits_config())
    assert (done.status, Path("r.json").read_text(), sorted(os.listdir())) == (3, "old", ["c.yaml", "r.json"])
    assert done.out.startswith("proved")
    assert "No space left" in done.err


def test_a_link_and_a_device_stay_what_they_are(command):
    os.symlink("r.json", "link.json")
    assert (
        command("launch", "c.yaml", "--json", "link.json", "--junit", os.devnull, config=credits_config()).status == 0
    )
    assert (os.path.islink("link.json"), report_in()["verdict"]) == (True, "proved")
    assert Path(os.devnull).is_char_device()


def test_a_tensors_name_cannot_leave_the_folder(command):
    command("launch", "c.yaml", "--save", "out", config=credits_config(tensors={"../x": {"shape": [1]}}))
    assert os.listdir("out") == ["..%2Fx.npy"]


@pytest.mark.parametrize("options", [[], ["--seed", "2"], ["--json", "my report's.json"]])
def test_the_offered_command_makes_the_race_happen(command, options):
    delayed_reader = [{"core": "aiv0.1", "ms": 100}]
    config = relay_config(delays=delayed_reader)
    first = command("launch", "c.yaml", "--set", "streams.main.0.args.synced=false", *options, config=config)
    assert "not hit in this run" in first.out
    assert command(*offered(first.out), "--json", "r.json").status == 1
    assert [(found["kind"], found["observed"]) for found in report_in()["findings"]] == [("race", True)]
    assert report_in()["seed"] is None


def test_the_page_offers_the_command_too(command):
    command("launch", "c.yaml", "--json", "r.json", "--html", "r.html", config=relay_config(synced=False))
    assert "ascdist replay r.json" in Path("r.html").read_text()


def test_replay_of_a_changed_kernel_exits_3(command):
    command("launch", "c.yaml", "--json", "r.json", config=relay_config(synced=False))
    Path("k.py").write_text("def relay(x, shared, y, synced): pass")
    done = command("replay", "r.json", "--set", "streams.main.0.kernel=k.py:relay")
    assert done.status == 3
    assert "the witness no longer matches" in done.out


def test_stress_gives_a_command_and_a_report_that_both_repeat_the_finding(command):
    config = credits_config(sweep={"params.tiles": "3..7", "chip": ["a2", 950]})
    done = command("stress", "c.yaml", "--runs", "2", "--json", "r.json", "--html", "r.html", config=config)
    assert (done.status, report_in()["stress"]["runs"]) == (1, 20)
    assert shlex.join(offered(done.out)) == "launch c.yaml --set chip=a2 --set params.tiles=5 --seed 0"
    assert "params.tiles=5" in Path("r.html").read_text()
    for repeat in (offered(done.out), ["replay", "r.json"]):
        assert "error[deadlock]" in command(*repeat).out


@pytest.mark.parametrize(("kernel", "status"), [("spins", 3), ("exits", 1), ("floods", 3), ("hoards", 1)])
def test_a_kernel_that_misbehaves_ends_in_a_report_that_names_the_core(command, kernel, status):
    config = config_of(kernel, limits={"silent_seconds": 0.5, "output": 2000})
    done = command("launch", "c.yaml", config=config)
    assert (done.status, done.err) == (status, "")
    assert "aic0" in done.out


def test_a_fault_of_our_own_is_not_taken_for_the_kernels(command, monkeypatch):
    monkeypatch.setattr("launcher.launching.execute", None)
    done = command("launch", "c.yaml", config=credits_config())
    assert done.status == 3
    assert "a fault in ascdist" in done.err


def test_the_reference_commands(command):
    assert {chip.name for chip in CHIPS.values()} <= set(re.split(r"[\s,]+", command("chips").out))
    assert [line.split()[0] for line in command("explain").out.splitlines()] == list(Kind)
    assert command("explain", "Counter_Overflow").out.startswith("counter-overflow: ")
    assert json.loads(command("schema").out)["title"] == "ascdist config"
    assert re.fullmatch(r"ascdist \d+\.\d+\S*\n", command("--version").out)


def test_init_overwrites_nothing(command):
    Path("kernel.py").write_text("mine")
    done = command("init")
    assert (done.status, os.listdir(), Path("kernel.py").read_text()) == (2, ["kernel.py"], "mine")


@pytest.mark.parametrize(("deleted", "kind"), [("cross_core_set", "deadlock"), ("cross_core_", "race")])
def test_the_starter_kernel_breaks_as_its_comment_says(command, deleted, kind):
    command("init")
    lines = Path("kernel.py").read_text().splitlines(keepends=True)
    Path("kernel.py").write_text("".join(line for line in lines if deleted not in line))
    assert f"error[{kind}]" in command("launch", "config.yaml", "--engine", "inline").out
