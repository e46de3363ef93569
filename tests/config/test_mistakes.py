"""A wrong config gets one message with the file, the line, the key and the nearest valid choice."""

import copy
from pathlib import Path

import pytest
import yaml

from ascdist import InputError
from ascdist.config.loading import load_config
from tests.config.conftest import CLEAN


def refusal(target, overrides=None):
    with pytest.raises(InputError) as raised:
        load_config(target, overrides)
    assert "\n" not in str(raised.value)
    return str(raised.value)


@pytest.mark.parametrize(
    ("old", "new", "start", "hint"),
    [
        ("tensors:", "tensor:", "c.yaml:3: tensor: unknown key", "did you mean `tensors`?"),
        ("blocks:", "block:", "c.yaml:10: streams.main.0.block: unknown key", "did you mean `blocks`?"),
        ("delays:", "delay: &d", "c.yaml:15: delay: unknown key", "did you mean `delays`?"),
        ("expect:", "chip: a3\nexpect:", "c.yaml:13: chip: this key is repeated", "line 1"),
        ("blocks: 2", "batch_mode: no", "c.yaml:11: streams.main.0.batchmode: this key is repeated", "batch_mode"),
        ("a2", "910B5", "c.yaml:1: chip: `910B5` is not a chip", "did you mean `910B"),
        ("chip: a2\n", "", "c.yaml:1: `chip` is missing", "--chip"),
        ("float16", "flaot16", "c.yaml:4: tensors.x.dtype:", "did you mean `float16`?"),
        ("shape: [$tiles, 256], ", "", "c.yaml:4: tensors.x: `shape` is missing", ""),
        ("[$tiles, 256]", "[4, -1]", "c.yaml:4: tensors.x.shape.1: expected a whole number", "`-1`"),
        ("[$tiles, 256]", "[$tile]", "c.yaml:4: tensors.x.shape.0: `$tile` is not", "did you mean `$tiles`?"),
        ("{tiles: 4}", "{tiles: $a, a: $tiles}", "c.yaml:2: params.tiles:", "through itself"),
        ("init: 1", "init: randn", "c.yaml:4: tensors.x.init: expected a number", "did you mean `random`?"),
        ("init: 1", "init: x.npy", "c.yaml:4: tensors.x.init: there is no file", "x.npy"),
        ("k.py:scale", "kk.py:scale", "c.yaml:8: streams.main.0.kernel: there is no file", "did you mean `k.py`?"),
        ("k.py:scale", "k.py", "c.yaml:8: streams.main.0.kernel: expected `file.py:name`", ""),
        ("mix(1,2)", "vectr", "c.yaml:9: streams.main.0.type:", "did you mean `vector`?"),
        ("blocks: 2", "blocks: 0", "c.yaml:10: streams.main.0.blocks:", "from 1 to 65,535"),
        ("blocks: 2", "blocks: 2.5", "c.yaml:10: streams.main.0.blocks:", "`2.5`"),
        ("blocks: 2", "blocks: true", "c.yaml:10: streams.main.0.blocks:", "`true`"),
        ("blocks: 2", "blocks:", "c.yaml:10: streams.main.0.blocks: this has no value", ""),
        ("nth: 1", "nth:1", "c.yaml:16: delays.0.nth:1: this has no value", "needs a space"),
        ("chip: a2", "chip:\u00a0a2", "c.yaml:2: not valid YAML", "full-width punctuation or spaces"),
        ("y: y", "y: yy", "c.yaml:12: streams.main.0.args.y: there is no tensor `yy`", "did you mean `y`?"),
        ("  y: {value", "  Y: {value", "c.yaml:14: expect.Y: there is no tensor", "did you mean `y`?"),
        ("aiv0.1", "aiv2.1", "c.yaml:16: delays.0.core: `aiv2.1` names no core of this config", "aiv1.1"),
        ("aiv0.1", "aiv0", "c.yaml:16: delays.0.core:", "did you mean `aiv0."),
        ("MTE3", "MTE4", "c.yaml:16: delays.0.pipe:", "did you mean `MTE"),
        ("flag: 0", "stream: mian", "c.yaml:16: delays.0.stream:", "did you mean `main`?"),
        ("flag: 0", "launch: 1", "c.yaml:16: delays.0.launch:", "from 0 to 0"),
        ("nth: 1", "nth: 0", "c.yaml:16: delays.0.nth:", "at least 1"),
        (", ms: 50", "", "c.yaml:16: delays.0: a delay takes exactly one", ""),
        ("ms: 50", "ms: .nan", "c.yaml:16: delays.0.ms:", "from 0 to 600,000"),
        ("expect:", "allow: [rac]\nexpect:", "c.yaml:13: allow.0.kind:", "did you mean `race`?"),
        ("expect:", "program: k.py\nexpect:", "c.yaml:3: tensors: this cannot stand beside `program`", ""),
        ("expect:", "sweep: {tiles: [1]}\nexpect:", "c.yaml:13: sweep.tiles:", "did you mean `params.tiles`?"),
        ("chip: a2", "chip: !!python/name:os.getcwd ''", "c.yaml:1: chip: the YAML tag", ""),
        ("  y: {dtype", "\ty: {dtype", "c.yaml:5: not valid YAML", "not tabs"),
        ("blocks: 2", "blocks\uff1a2", "c.yaml:11: not valid YAML", "full-width"),
        ("core: aiv0.1", "core: *", "c.yaml:16: not valid YAML", "needs quotes"),
        ("blocks: 2", "blocks: *missing", "c.yaml:10: not valid YAML", "undefined alias"),
        ("expect:", "---\nexpect:", "c.yaml:13: not valid YAML", "single document"),
        (CLEAN, "", "c.yaml:1: a config is a mapping", "holds nothing"),
    ],
)
def test_a_mistake_is_placed(written, old, new, start, hint):
    message = refusal(written(old, new))
    assert message.startswith(start)
    assert hint in message


@pytest.mark.parametrize(
    ("new", "limit"),
    [
        pytest.param("#" * (1 << 20), "at most 1,048,576 bytes", id="size"),
        pytest.param("x-a: " + "[" * 40 + "]" * 40, "nested more than 32 deep", id="nesting"),
        pytest.param("x-a:\n" + "- " * 200_000, "nested more than 32 deep", id="deeper than the stack"),
        pytest.param("x-a: &a [*a]", "contains itself", id="cycle"),
        pytest.param("x-a: &a {<<: *a}", "contains itself", id="merge cycle"),
        pytest.param(
            "x-0: &0 [1]\n" + "\n".join(f"x-{n + 1}: &{n + 1} [{f'*{n}, ' * 9}]" for n in range(12)),
            "more than 200,000 values",
            id="aliases",
        ),
        pytest.param("ai_cores: 37", "from 1 to 36", id="cores"),
        pytest.param("seed: " + "9" * 5000, "a whole number", id="digits"),
        pytest.param("sweep: {params.tiles: 1..200, ai_cores: 1..51}", "at most 10,000 points", id="grid"),
        pytest.param("sweep: {params.tiles: 1..99999999999999}", "at most 10,000 points", id="range"),
    ],
)
def test_a_limit_is_named(written, new, limit):
    assert limit in refusal(written("expect:", new + "\nexpect:"))


def test_parameters_cannot_blow_up(written):
    values = {"p0": [1]} | {f"p{n + 1}": [f"$p{n}"] * 9 for n in range(12)}
    assert "more than 200,000 values" in refusal(written(), {"params": values})
    texts = {"p0": "x" * 100} | {f"p{n + 1}": f"${{p{n}}}" * 9 for n in range(12)}
    assert "characters" in refusal(written(), {"params": texts})


def test_tensors_that_are_too_large(written):
    assert "the limit is 4 GiB" in refusal(written("tiles: 4", "tiles: 5000000"))


def test_a_file_in_another_encoding(written):
    message = refusal(written("params:", "# 参数\nparams:", lambda text: text.encode("gbk")))
    assert message.startswith("c.yaml:2: this is not UTF-8 text")


def test_a_target_that_is_not_there(written):
    written()
    assert refusal("c.yml") == "there is no file c.yml; did you mean `c.yaml`?"
    assert "is a folder" in refusal(Path.cwd())
    assert "there is no file" in refusal("main.asc", {"chip": "a2"})


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"params.tile": 1}, "params.tile: the config neither declares nor uses this parameter; did you mean `tiles`?"),
        ({"streams.main.1.blocks": 1}, "streams.main: there is no item `1`"),
        ({"chip.name": "a2"}, "chip: `a2` has no key `name`"),
        ({"sed": 1}, "sed: unknown key; did you mean `seed`?"),
        ({"streams..blocks": 1}, "`streams..blocks` is not a key"),
        ({"argv": ["a"]}, "argv: only a `program` takes arguments"),
    ],
)
def test_a_wrong_override_is_not_blamed_on_the_file(written, overrides, message):
    assert refusal(written(), overrides).startswith(message)


def test_a_rule_may_name_a_core_that_only_some_points_have(written):
    swept = {"delays.0.core": "aic5", "params.n": 2, "streams.main.0.blocks": "$n", "sweep": {"params.n": [2, 8]}}
    assert load_config(written(), swept).delays[0].core == "aic5"
    assert "names no core" in refusal(written(), swept | {"sweep": {"params.tiles": [2, 8]}})
    assert "names no core" in refusal(written(), swept | {"delays.0.core": "cube5"})


def paths_in(value, path=()):
    yield path
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield from paths_in(child, (*path, key))


@pytest.mark.parametrize("odd", [None, True, -1, 1e400, 10**30, "", "?", "a\0.py:f", "$", [], [[None]], {}, {"a": {}}])
def test_no_value_anywhere_gives_anything_but_a_config_or_a_message(written, odd):
    full = yaml.safe_load(CLEAN) | {
        "sweep": {"chip": ["a2"]},
        "faults": [{"do": "drop", "file": "k.py"}],
        "allow": [{"kind": "race", "line": 1}],
        "limits": {"seconds": 1},
        "defines": {"A": 1},
        "include": ["."],
    }
    refused = 0
    for *parents, last in filter(None, paths_in(full)):
        node = data = copy.deepcopy(full)
        for key in parents:
            node = node[key]
        node[last] = odd
        try:
            load_config(data)
        except InputError:
            refused += 1
    assert refused
