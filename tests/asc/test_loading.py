"""Kernels that a config loads from the user's files."""

import sys

import pytest

import ascdist
from ascdist import InputError
from tests.support import assert_fails, assert_proved

KERNEL = """
import asc
import helper

@asc.jit
def store(y: asc.GlobalAddress, offset: int = 0):
    asc.write_gm_by_pass_dcache(y + offset, helper.VALUE + -7 // (asc.get_block_num() + 1))
"""


def run(folder, source=KERNEL, value=10, file="kernel.py", name="store", args=("y",), engine="inline"):
    folder.mkdir(exist_ok=True)
    (folder / file).write_text(source)
    (folder / "helper.py").write_text(f"VALUE = {value}\n")
    launch = {"kernel": f"{folder / file}:{name}", "args": args if isinstance(args, dict) else list(args)}
    tensors = {"y": {"dtype": "int32", "shape": [1]}}
    return ascdist.run({"chip": "a2", "engine": engine, "tensors": tensors, "streams": {"main": [launch]}})


@pytest.mark.parametrize("engine", ["inline", "processes"])
def test_a_kernel_is_plain_python_and_imports_its_neighbours(tmp_path, engine):
    result = run(tmp_path, engine=engine)
    assert_proved(result)
    assert result.tensors["y"][0] == 10 + -7 // 2


def test_edited_and_same_named_files_are_loaded_afresh_and_leave_nothing(tmp_path):
    path, finders = sys.path[:], sys.meta_path[:]
    runs = run(tmp_path / "a", value=14), run(tmp_path / "a", value=24), run(tmp_path / "b", value=34)
    assert [result.tensors["y"][0] for result in runs] == [10, 20, 30]
    assert (sys.path, sys.meta_path) == (path, finders)
    assert not {"asc", "asc.runtime.config", "helper", "kernel"} & sys.modules.keys()
    assert not list(tmp_path.rglob("__pycache__"))


def test_a_file_may_be_named_like_a_library(tmp_path):
    before = sys.modules["pickle"]
    assert_proved(run(tmp_path, file="pickle.py"))
    assert sys.modules["pickle"] is before


@pytest.mark.parametrize(
    ("mistake", "says"),
    [
        ({"source": "\ndef store(:"}, r"kernel\.py:2"),
        ({"source": "\nimport nowhere"}, r"kernel\.py:2.*nowhere"),
        ({"value": "("}, r"helper\.py:1"),
        ({"source": "def store(y): yield"}, "run nothing"),
        ({"name": "stor"}, "did you mean `store`"),
        ({"args": {"y": "y", "ofset": 1}}, "did you mean `offset`"),
        ({"args": ()}, "missing.*'y'"),
        ({"args": (1,)}, "`y`.*GlobalAddress"),
        ({"args": ("y", "y")}, "`offset`.*a tensor"),
    ],
)
def test_a_wrong_file_name_or_argument_is_an_input_error(tmp_path, mistake, says):
    with pytest.raises(InputError, match=says):
        run(tmp_path, **mistake)


def test_a_kernels_exception_has_its_line(tmp_path):
    result = run(tmp_path, "def store(y):\n    return 1 // 0\n")
    assert_fails(result, "kernel-error", "ZeroDivisionError")
    assert result.errors[0].sites[0].line == 2


@pytest.mark.parametrize("statement", ["import asc", "from helper import VALUE"])
def test_an_import_inside_a_kernel_is_told_where_to_go(tmp_path, statement):
    result = run(tmp_path, f"def store(y):\n    {statement}\n")
    assert result.verdict == "incomplete"
    assert "at the top of the file" in result.unproved[0].reason
    assert result.unproved[0].line == 2


def test_a_kernel_only_file_run_as_a_script_is_told_about_configs(tmp_path):
    (file := tmp_path / "kernel.py").write_text("def store(y): pass\n")
    assert "`kernel: FILE:NAME`" in str(ascdist.run(file, engine="inline"))
