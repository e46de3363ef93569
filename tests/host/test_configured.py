import ml_dtypes
import numpy as np
import pytest
import yaml

import ascdist
from ascdist.config.loading import load_config
from ascdist.runner import execute, prepare
from tests.protocols import config_of, credits_config, relay_config


def run(tensors, **keys):
    return ascdist.run(config_of("nothing", tensors=tensors, **keys))


def test_each_kind_of_init(tmp_path):
    values = np.arange(6, dtype=np.int32).reshape(2, 3) - 2
    np.save(tmp_path / "v.npy", np.asfortranarray(values.astype(">i8")))
    values.tofile(tmp_path / "v.bin")
    inits = {"npy": tmp_path / "v.npy", "bin": tmp_path / "v.bin", "list": values.tolist(), "array": values}
    inits |= {"number": -7, "arange": "arange", "default": None}
    tensors = run({name: {"dtype": "int32", "shape": [2, 3], "init": init} for name, init in inits.items()}).tensors
    expected = dict.fromkeys(("npy", "bin", "list", "array"), values)
    expected |= {"number": np.full((2, 3), -7), "arange": values + 2, "default": np.zeros((2, 3))}
    for name, wanted in expected.items():
        np.testing.assert_array_equal(tensors[name], wanted.astype(np.int32), strict=True)


def test_bfloat16_survives_a_npy_file(tmp_path):
    np.save(tmp_path / "v.npy", np.array([1.5, -3], ml_dtypes.bfloat16))
    result = run({"x": {"dtype": "bf16", "shape": [2], "init": tmp_path / "v.npy"}}, expect={"x": [1.5, -3]}).check()
    assert result.tensors["x"].dtype == ml_dtypes.bfloat16


def test_a_torch_tensor_is_an_array():
    torch = pytest.importorskip("torch")
    x = torch.tensor([1.5, -3], dtype=torch.bfloat16)
    w = torch.ones(2, requires_grad=True)
    assert run({"x": x, "w": w}, expect={"x": x, "w": w}).check().tensors["x"].tolist() == [1.5, -3]


def test_empty_and_scalar_tensors():
    tensors = (
        run(
            {"none": {"shape": [0, 8], "init": "random"}, "one": {"shape": [], "init": 2}}, expect={"none": 1, "one": 2}
        )
        .check()
        .tensors
    )
    assert (tensors["none"].shape, tensors["one"].shape) == ((0, 8), ())


def test_random_data_differs_by_tensor_but_not_by_seed():
    tensors = {name: {"shape": [64], "init": "random"} for name in "ab"}
    first, second = run(tensors).tensors, run(tensors, seed=5).tensors
    assert (first["a"] == second["a"]).all()
    assert (first["a"] != first["b"]).all()
    assert -1 <= first["a"].min() < 0 < first["a"].max() <= 1


def test_a_wrong_result_names_its_first_element_and_the_count():
    (finding,) = run({"y": np.array([[1, 1], [5, 7]], np.int32)}, expect={"y": 1}).errors
    assert (finding.kind, finding.observed) == ("wrong-result", True)
    assert finding.message == "y[1, 0] is 5, but 1 is expected: 2 of 4 elements differ"


def test_a_tensor_of_several_pieces():
    size = (2 << 20) + 5
    expected = np.arange(size, dtype=np.int32)
    expected[[(1 << 20) + 3, -1]] = 0
    (finding,) = run({"y": {"dtype": "int32", "shape": size, "init": "arange"}}, expect={"y": expected}).errors
    assert finding.message == "y[1048579] is 1048579, but 0 is expected: 2 of 2,097,157 elements differ"


@pytest.mark.parametrize(
    ("actual", "expect", "right"),
    [
        (np.float16([1.001]), 1, True),
        (np.float32([1.001]), 1, False),
        (np.float32([1.001]), {"value": 1, "atol": 0.01}, True),
        (np.float16([1.001]), {"value": 1, "rtol": 0, "atol": 0}, False),
        (np.float32([np.nan]), 1, False),
        (np.float32([np.nan]), "nan", True),
        (np.float32([np.inf]), 1e38, False),
        (np.int64([2**60 + 1]), 2**60, False),
        (np.int32([11]), {"value": 10, "atol": 1}, True),
    ],
)
def test_tolerance(actual, expect, right):
    assert (not run({"y": actual}, expect={"y": expect}).errors) == right


def test_two_expectations_on_one_line_are_two_findings(tmp_path):
    config = config_of("nothing", tensors={"y": {"shape": [1]}, "z": {"shape": [1]}})
    (tmp_path / "c.yaml").write_text("expect: {y: 1, z: 1}\n" + yaml.safe_dump(config))
    errors = ascdist.run(tmp_path / "c.yaml").errors
    assert [(error.subject, error.sites[0].line) for error in errors] == [("y", 1), ("z", 1)]


def test_a_hang_is_not_also_a_wrong_result():
    config = credits_config(params={"tiles": 5}, tensors={"y": {"shape": [4], "init": 3}}, expect={"y": 1})
    result = ascdist.run(config)
    assert [error.kind for error in result.errors] == ["deadlock"]
    assert result.tensors["y"].tolist() == [3] * 4


def test_a_prepared_program_runs_many_times():
    config = load_config(relay_config(expect={"y": 3}))
    program = prepare(config)
    assert [execute(config, program=program).verdict for _ in range(2)] == ["proved"] * 2


@pytest.mark.parametrize(
    ("init", "problem"),
    [
        ("short.bin", "has 8 bytes, but int8[2, 3] takes 6"),
        ("turned.npy", "has shape [3, 2], but the tensor's is [2, 3]"),
        ("text.npy", "cannot read"),
        ("objects.npy", "cannot read"),
        (300, "int8 cannot hold the value 300"),
        (1.5, "int8 cannot hold the value 1.5"),
        (10**30, "int8 can"),
        ([[1, 2, 3], [4]], "rows"),
    ],
)
def test_wrong_data_is_refused_with_its_line(tmp_path, init, problem):
    (tmp_path / "short.bin").write_bytes(bytes(8))
    (tmp_path / "text.npy").write_text("1 2 3")
    np.save(tmp_path / "turned.npy", np.ones((3, 2)))
    np.save(tmp_path / "objects.npy", np.full((2, 3), None))
    tensors = f"tensors:\n  x: {{dtype: int8, shape: [2, 3], init: {init}}}\n"
    (tmp_path / "c.yaml").write_text(tensors + yaml.safe_dump(config_of("nothing")))
    with pytest.raises(ascdist.InputError, match=r"c\.yaml:2: tensors\.x\.init: ") as raised:
        prepare(load_config(tmp_path / "c.yaml"))
    assert problem in str(raised.value)


@pytest.mark.parametrize(("kernel", "args", "hint"), [("credit", {}, "credits"), ("credits", {"tile": 1}, "tiles")])
def test_a_wrong_kernel_or_argument_is_refused_with_its_line(tmp_path, kernel, args, hint):
    (tmp_path / "c.yaml").write_text(yaml.safe_dump(config_of(kernel, args)))
    with pytest.raises(ascdist.InputError, match=rf"c\.yaml:\d+: streams\.main\.0.*{hint}"):
        prepare(load_config(tmp_path / "c.yaml"))
