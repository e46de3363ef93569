import struct
from pathlib import Path

import numpy as np
import pytest

import ascdist
from ascdist.errors import InputError
from tests.support import assert_proved

EXAMPLE = Path(__file__).parents[3] / "configs" / "operator.yaml"
FIELDS = {"small": 200, "sizes": [3, -4], "part": {"shift": -7, "flag": True}, "gain": 0.5}
ECHO = "project/math/echo/op_kernel/echo.cpp"


def out(result):
    assert_proved(result)
    return result.tensors["out"].tolist()


@pytest.mark.parametrize(("chip", "key", "operation"), [("a2", 0, np.divide), ("950", 1, np.subtract)])
def test_the_example_matches_numpy(chip, key, operation):
    x = np.random.default_rng(1).uniform(1, 2, (9, 64)).astype(np.float32)
    overrides = {"params.rows": 9, "tensors.x.init": x, "streams.main.0.tiling_key": key}
    assert_proved(ascdist.run(EXAMPLE, chip=chip, expect={"y": 2.5 * operation(x, x.mean(0))}, **overrides))


def test_idle_cores_that_skip_the_barrier_hang_only_with_few_rows():
    def run(rows):
        return ascdist.run(EXAMPLE, engine="inline", defines={"IDLE_CORES_RETURN": 1}, params={"rows": rows})

    assert_proved(run(4))
    (finding,) = run(3).errors
    site = finding.sites[0]
    assert (finding.kind, Path(site.file).read_text().splitlines()[site.line - 1].strip()) == ("deadlock", "SyncAll();")


@pytest.mark.parametrize(("chip", "size"), [("a2", 40), ("950", 56)])
def test_fields_fill_the_hosts_struct_for_this_architecture(run_operator, chip, size):
    result = run_operator("echo", config={"chip": chip}, tiling_key=1, tiling=FIELDS)
    assert out(result) == [200, 3, -4, 0, -7, 1, 0.5, size]


def test_a_stored_config_runs_again(run_operator):
    first = run_operator("echo", tiling_key=1, tiling=FIELDS).report.config
    first["tensors"]["x"]["init"] = 1
    assert out(ascdist.run(first))[:3] == [200, 3, -4]


def test_a_dump_gives_the_same_and_must_be_long_enough(run_operator, tmp_path):
    (dump := tmp_path / "tiling.bin").write_bytes(struct.pack("B3qh?f", 200, 3, -4, 0, -7, True, 0.5))
    assert out(run_operator("echo", tiling_key=1, tiling=str(dump))) == [200, 3, -4, 0, -7, 1, 0.5, 40]
    dump.write_bytes(bytes(36))
    with pytest.raises(InputError, match=r"tiling\.bin has 36 bytes, but `EchoTiling` has 40"):
        run_operator("echo", tiling_key=1, tiling=str(dump))


def test_a_key_has_its_own_struct_and_kernel_type_and_tensors_give_dtypes(run_operator):
    result = run_operator("echo", tiling_key=2, tiling={"shift": 1})
    assert out(result)[:6] == [4, 2, 1, 1, 64, 16]
    assert any("`EchoPart` at their defaults or 0: `flag`" in note for note in result.report.notes)


def test_the_kernel_gets_the_user_workspace_and_may_not_pass_its_end(run_operator, line_of):
    assert out(run_operator("echo", tiling_key=3, tiling={}, workspace=64))[:2] == [1, 16 << 20]
    (finding,) = run_operator("echo", tiling_key=3, tiling={}, workspace=63).errors
    file = "project/math/neighbour/op_kernel/stray.h"
    assert (finding.kind, finding.sites[0].line) == ("out-of-bounds", line_of(file, "write"))
    assert finding.sites[0].file.endswith(file)


def test_a_list_of_names_is_a_tensor_list(run_operator):
    tensors = [np.full((2, 3 + number), 10 + number, np.float32) for number in range(3)]
    assert out(run_operator("echo", tensors, tiling_key=4, tiling={}))[:5] == [3, 11, 12, 2, 5]


def test_a_key_that_reaches_gaps_lists_them_all(run_operator, line_of):
    report = run_operator("echo", tiling_key=6, tiling={}).report
    reasons = {reason.line: reason.reason for reason in report.unproved}
    assert report.verdict == "incomplete"
    for mark, name in {
        "launch": "dim3",
        "threads": "threadIdx",
        "member": "SortConfig",
        "deep": "PhiloxRandom",
    }.items():
        assert f"`{name}`" in reasons[line_of(ECHO, mark)]


def test_a_specialisation_that_does_not_build_is_never_passed_over(run_operator):
    config = {"defines": {"BROKEN_SPECIALISATION": 1}}
    assert run_operator("echo", config=config, tiling_key=2, tiling={"shift": 1}).verdict == "incomplete"


@pytest.mark.parametrize(
    ("launch", "message"),
    [
        ({"tiling_key": None}, r"give `tiling_key` \(choices: 1, 2, 3, 4, 5, 6, 7\)"),
        ({"tiling_key": 8}, "has no tiling key 8"),
        ({"tiling_key": {"mode": 1}}, "`tiling_key` is a number here"),
        ({"tiling_key": 7}, "no tensor gives `DTYPE_BIAS`"),
        ({"tiling_key": 7, "config": {"defines": {"DTYPE_BIAS": "float32"}}}, "static assertion failed"),
        ({"tiling": None}, r"`tiling` is missing: the kernel reads `EchoTiling` \(small, sizes, part, gain\)"),
        ({"tiling": {"gian": 1}}, "`EchoTiling` has no field `gian`; did you mean `gain`"),
        ({"tiling": FIELDS | {"small": 256}}, "`small` of `EchoTiling` has the type uint8, in which 256 does not fit"),
        ({"tiling": FIELDS | {"sizes": [1, 2, 3, 4]}}, "holds 3 values, but is given 4"),
        ({"tiling": {"small; abort()": 1}}, "not the name of a field"),
        ({"tiling": FIELDS | {"gain": "x"}}, "expected a number"),
        ({"args": ["x", "out", "x", "x"]}, "`tiling` fills the last parameter"),
        ({"args": {"x": "x"}}, "`out` is missing"),
    ],
)
def test_a_mistake_names_its_cause(run_operator, launch, message):
    with pytest.raises(InputError, match=message):
        run_operator("echo", **{"tiling_key": 1, "tiling": FIELDS} | launch)
