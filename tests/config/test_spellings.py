"""A config as people save it gives the same result as a clean one."""

import json
from pathlib import Path

import numpy as np
import pytest

from ascdist.config.loading import load_config
from ascdist.config.storing import stored_config
from ascdist.config.yaml_text import flow_text, parse_yaml
from ascdist.findings import Delay, Kind


def loaded(target, **overrides):
    return stored_config(load_config(target, overrides))


def test_the_clean_config(written):
    config = load_config(written())
    assert config.tensors["x"].shape == (4, 256)
    (launch,) = config.streams["main"]
    assert (launch.kernel, launch.type, launch.blocks) == (f"{Path.cwd()}/k.py:scale", "mix(1,2)", 2)
    assert launch.args == {"x": "x", "y": "y", "tiles": 4, "fast": False}
    assert config.delays == (Delay(core="aiv0.1", pipe="MTE3", at="arrive", flag=0, nth=1, ms=50),)
    assert (config.expect["y"].value, config.expect["y"].rtol) == (2, 0.001)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("chip: a2", "chip: A2"),
        ("chip: a2", "Chip: 'Atlas A2 '  # 芯片"),
        ("chip: a2", "---\nchip: a2\nfaults:\nallow: []"),
        ("mix(1,2)", "mix(1, 2)"),
        ("mix(1,2)", "KERNEL_TYPE_MIX_AIC_1_2"),
        ("mix(1,2)", "__mix__(1, 2)"),
        ("MTE3", "PIPE_MTE3"),
        ("MTE3", "mte3"),
        ("aiv0.1", "AIV0.1"),
        ("at: arrive", "at: Arrive"),
        ("blocks: 2", 'blocks: "2"'),
        ("blocks: 2", "blocks: 2.0"),
        ("blocks: 2", "blocks: 0x2"),
        ("ms: 50", "ms: 050"),
        ("ms: 50", "ms: '5e1'"),
        ("0.001", "1e-3"),
        ("value: 2", "value: '2'"),
        ("init: 1", "init: ones"),
        ("batchmode: true", "batch_mode: yes"),
        ("batchmode: true", "batchmode: 'True'"),
        ("fast: false", "fast: 'false'"),
        ("tiles: $tiles", "tiles: '4'"),
        ("tiles: $tiles", "tiles: '${tiles}'"),
        ("float16", "half"),
        ("float16", "FP16"),
        ("float16", "torch.float16"),
        ("[$tiles, 256]", "(4, 256)"),
        ("[$tiles, 256]", "['4', 2_56]"),
        ("k.py:scale", "./k.py::scale"),
        ("k.py:scale", r".\k.py:scale"),
        ("  - {core", "    {core"),
        ("tensors:\n  x: {dtype: float16,", "x-half: &h {dtype: float16}\ntensors:\n  x: {<<: *h,"),
        ("tensors:\n  x: {dtype: float16,", "common:\n  h: &h {dtype: float16, init: 7}\ntensors:\n  x: {<<: [*h],"),
        (
            "x: {dtype: float16, shape: [$tiles, 256], init: 1}\n  y: {dtype: float16, shape: [$tiles, 256]}",
            "x: &x {dtype: float16, shape: [$tiles, 256], init: 1}\n  y: {<<: *x, init: 0}",
        ),
        (
            "kernel: k.py:scale\n      type: mix(1,2)\n      blocks: 2\n      batchmode: true\n      args: {x: x,"
            " y: y, tiles: $tiles, fast: false}",
            "{kernel: k.py:scale, type: mix(1, 2), blocks: 2, batchmode: true, args: {x: x, y: y, tiles: 4, fast: no}}",
        ),
    ],
)
def test_a_spelling_changes_nothing(written, old, new):
    clean = loaded(written())
    assert loaded(written(old, new)) == clean


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "  # 注释\n\n").rstrip().encode(),
    ],
)
def test_how_the_file_was_saved_changes_nothing(written, encode):
    clean = loaded(written())
    assert loaded(written(encode=encode)) == clean


@pytest.mark.parametrize(
    ("text", "chip"), [("950", "950"), ('"950"', "950"), ("910_9381", "910_9381"), ("ascend910b3", "910B3")]
)
def test_a_chip_is_a_name_even_where_it_looks_like_a_number(written, text, chip):
    assert load_config(written("a2", text)).chip == chip


def test_names_that_old_yaml_takes_for_other_things(written):
    config = load_config(written("tensors:\n", "tensors:\n  on: {shape: 1}\n  no: {shape: 2}\n  10: {shape: 3}\n"))
    assert list(config.tensors) == ["on", "no", "10", "x", "y"]


def test_paths_start_from_the_config_and_may_hold_spaces_and_chinese(tmp_path):
    folder = tmp_path / "算子 一"
    folder.mkdir()
    (folder / "核 函数.py").touch()
    (folder / "数据 8.npy").touch()
    (folder / "配置.yaml").write_text(
        "chip: a2\nparams: {n: 8}\ntensors:\n  x:\n    shape: $n\n    init: 数据 ${n}.npy\n"
        "streams: {main: [{kernel: 核 函数.py:f}]}",
        encoding="utf-8",
    )
    config = load_config(folder / "配置.yaml")
    assert config.tensors["x"].init == str(folder / "数据 8.npy")
    assert config.streams["main"][0].kernel == f"{folder}/核 函数.py:f"


def test_a_cpp_kernel_keeps_its_namespace_and_template_arguments(tmp_path):
    for name in ("k.asc", "more.cpp"):
        (tmp_path / name).touch()
    (tmp_path / "c.yaml").write_text("chip: a2\nsources: more.cpp\nstreams: {s: [{kernel: k.asc:ns::add<half, 4>}]}")
    config = load_config(tmp_path / "c.yaml")
    assert config.streams["s"][0].kernel == f"{tmp_path}/k.asc:ns::add<half,4>"
    assert config.sources == (str(tmp_path / "more.cpp"),)


def test_overrides_reach_into_lists_and_through_parameters(written):
    overrides = {"params.tiles": 7, "streams.main.0.blocks": 3, "streams.main[0].batch_mode": False, "delays": None}
    config = load_config(written(), overrides)
    launch = config.streams["main"][0]
    assert (config.tensors["y"].shape, launch.args["tiles"]) == ((7, 256), 7)
    assert (launch.blocks, launch.batchmode, config.delays) == (3, False, ())


def test_an_override_changes_neither_an_alias_nor_the_callers_mapping():
    tensor = {"shape": [4]}
    mapping = {"chip": 950, "tensors": {"x": tensor, "y": tensor}, "streams": {"s": [{"kernel": print}]}}
    config = load_config(mapping, {"tensors.x.shape.0": 9})
    assert (config.tensors["x"].shape, config.tensors["y"].shape, tensor) == ((9,), (4,), {"shape": [4]})


def test_python_values(written):
    array = np.ones((2, 3), np.int16)
    config = load_config(
        written(),
        {
            "tensors": {"x": array, "z": {"dtype": np.uint8, "shape": (np.int64(5),)}},
            "delays": [Delay(core="aic0", until="idle")],
            "allow": [Kind.RACE],
            "sweep": {"params.tiles": range(3)},
        },
    )
    assert list(config.tensors) == ["x", "y", "z"]
    assert (config.tensors["x"].dtype, config.tensors["x"].shape) == ("int16", (2, 3))
    assert config.tensors["x"].init is array
    assert (config.tensors["z"].dtype, config.tensors["z"].shape) == ("uint8", (5,))
    assert (config.delays, config.allow[0].kind) == ((Delay(core="aic0", until="idle"),), Kind.RACE)
    assert config.sweep == {"params.tiles": [0, 1, 2]}
    assert stored_config(config)["tensors"]["x"]["init"] == "<python array int16[2, 3]>"


def test_sweep_forms(written):
    sweep = "sweep:\n  params: {tiles: [0, 3..5]}\n  streams.main.0.type: [mix(1,1), mix(1, 2)]\n  chip: 950\ndelays:"
    assert load_config(written("delays:", sweep)).sweep == {
        "params.tiles": [0, 3, 4, 5],
        "streams.main.0.type": ["mix(1,1)", "mix(1,2)"],
        "chip": [950],
    }


def test_a_stored_config_loads_again_from_any_folder(written, monkeypatch):
    stored = loaded(written("init: 1", "init: -.inf"), defines={"PRICE": "$$5", "TEXT": "a$${b}", "FLAG": None})
    monkeypatch.chdir("/")
    again = load_config(json.loads(json.dumps(stored, allow_nan=False)))
    assert stored_config(again) == stored
    assert again.tensors["x"].init == -np.inf
    assert again.defines == {"PRICE": "$5", "TEXT": "a${b}", "FLAG": 1}


def test_the_environment_gives_a_seed_that_an_override_beats(written, monkeypatch):
    monkeypatch.setenv("ASCDIST_SEED", "7")
    assert [load_config(written(), overrides).seed for overrides in ({}, {"seed": 3}, {"seed": None})] == [7, 3, None]


@pytest.mark.parametrize("value", ["950", "true", "aic*", "a: b", "数据 #1", "", None, 1e-9, [{"a": [1, "x,y"]}], True])
def test_flow_text_reads_back(value):
    assert parse_yaml(flow_text(value).encode(), "--set").value == value
