import struct

import numpy as np
import pytest

from ascdist import InputError

CASES = [
    "fresh-globals", "structs", "local-memory", "one-line", "past-the-end", "null", "divide", "stray", "recursion",
    "abort", "exit", "assert", "trap", "spin", "print", "by-value", "library", "narrow-floats", "tensor-list",
    "operators",
]  # fmt: skip
SCALE = "language.asc:ops::scale<float, 3>"
TILING = np.frombuffer(struct.pack("IfI", 5, 0.5, 0), np.uint8)


@pytest.fixture
def run_case(run_kernel):
    def run(name, **config):
        arguments = {"memory": np.arange(1, 65, dtype=np.int32), "which": CASES.index(name)}
        return run_kernel("language.asc:cases", arguments, **config)

    return run


def scale_arguments(**changes):
    return {"x": np.arange(8, dtype=np.float32), "tiling": TILING, "ascdist_parameter_2": 0, "bias": 0.25} | changes


def test_a_template_takes_a_struct_by_value_and_scalars(run_kernel):
    result = run_kernel(SCALE, scale_arguments())
    assert result.verdict == "proved"
    assert result.tensors["x"].tolist() == [3.25, 3.75, 4.25, 4.75, 5.25, 5, 6, 7]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tiling": TILING[:8]}, "a struct of 12 bytes, but tensor `tiling` has 8"),
        ({"x": 3}, "is a pointer, so it takes the name of a tensor"),
        ({"ascdist_parameter_2": 1 << 70}, "does not fit"),
        ({"ascdist_parameter_2": 0.5}, "has the type int64, and cannot take 0.5"),
        ({"extra": 1}, "`extra` is not one of them"),
    ],
)
def test_wrong_arguments_are_refused(run_kernel, changes, message):
    with pytest.raises(InputError, match=message):
        run_kernel(SCALE, scale_arguments(**changes))


def test_a_plain_function_is_no_kernel(run_kernel):
    with pytest.raises(InputError, match="not a `__global__` function"):
        run_kernel("language.asc:not_a_kernel", {})


def test_each_block_has_its_own_globals(run_case):
    for _ in range(2):
        assert run_case("fresh-globals", blocks=4).tensors["memory"][::16].tolist() == [42, 43, 44, 45]


def test_structs_bit_fields_and_library_copies_reach_gm(run_case):
    result = run_case("structs")
    assert result.verdict == "proved"
    copy = [6, 2, 21 << 3 | 3]
    assert result.tensors["memory"][:14].tolist() == [1, 2, 3, *copy, 7, 8, *copy, 12, 0x01010101, 0x0101]


def test_a_struct_is_passed_by_value_from_gm(run_case):
    assert run_case("by-value").tensors["memory"][1] == 9 + 4


def test_arrays_casts_and_tensors_share_one_ub(run_case):
    assert run_case("local-memory").tensors["memory"][0] == 2 + 3 + 32


def test_a_list_of_tensors(run_case):
    assert run_case("tensor-list").tensors["memory"][0] == 2 * 1000 + 5 * 100 + 11


def test_operators_on_whole_tensors(run_case):
    assert run_case("operators").check().tensors["memory"][0] == 7 * 7


def test_narrow_floats_round_to_even(run_case):
    memory = run_case("narrow-floats").tensors["memory"]
    assert memory[:2].tolist() == [0x3F823F82, 65 + 65504]


def test_raw_stores_go_through_the_scalar_cache(run_case, line_of):
    (finding,) = run_case("one-line", blocks=2).errors
    assert finding.kind == "cache-hazard"
    assert line_of("language.asc", "store") in {site.line for site in finding.sites}


def test_a_finding_has_the_call_stack(run_case, line_of):
    (finding,) = run_case("past-the-end").errors
    (site,) = finding.sites
    assert (finding.kind, site.line) == ("out-of-bounds", line_of("language.asc", "store"))
    assert site.file.endswith("language.asc")
    assert [(frame.function, frame.line) for frame in site.stack] == [
        ("cases", line_of("language.asc", "past-the-end"))
    ]


@pytest.mark.parametrize(
    ("name", "message", "engine"),
    [
        ("null", "null pointer", "inline"),
        ("divide", "SIGFPE", "inline"),
        ("divide", "SIGFPE", "processes"),
        ("stray", "neither the chip's nor one of its own", "inline"),
        ("recursion", "overflowed its stack", "inline"),
        ("abort", "`abort`", "inline"),
        ("exit", "`exit`", "inline"),
        ("assert", "`me == 1` failed", "inline"),
        ("trap", "`trap`", "inline"),
    ],
)
def test_a_crash_is_a_kernel_error_at_its_line(run_case, line_of, name, message, engine):
    (finding,) = run_case(name, engine=engine).errors
    assert (finding.kind, finding.sites[0].line) == ("kernel-error", line_of("language.asc", name))
    assert message in finding.message


@pytest.mark.parametrize(("name", "reason"), [("spin", "limits.silent_seconds"), ("library", "C library")])
def test_what_cannot_be_followed_is_incomplete(run_case, line_of, name, reason):
    result = run_case(name, limits={"silent_seconds": 0.1})
    assert (result.verdict, result.unproved[0].line) == ("incomplete", line_of("language.asc", name))
    assert reason in result.unproved[0].reason


def test_printing(run_case, capsys):
    run_case("print")
    lines = capsys.readouterr().out.splitlines()
    assert lines[::2] == ["word 4 2.5", "[2, 3, 4]", "[1.0, 0.0]"]
