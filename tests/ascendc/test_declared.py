import numpy as np
import pytest

from ascdist.errors import InputError

CALL = {"pipe": "V", "writes": 1, "reads": 2, "scratch": 3, "count": 4, "types": {"RmsNormTiling": "hLength"}}


@pytest.fixture
def run(run_kernel):
    def run(call=CALL, waits=1):
        arguments = {"x": np.ones(64, np.float32), "waits": waits}
        return run_kernel(
            "declared.asc:normalise", arguments, declare={"RmsNorm": call} if call else {}, expect={"x": 5}
        )

    return run


def test_an_undeclared_call_gives_no_verdict(run):
    assert run(None).verdict == "incomplete"


def test_a_declared_call_passes_and_its_values_are_not_held_against_it(run, line_of):
    report = run().report
    assert (report.verdict, report.findings) == ("passed", [])
    assert [(reason.line, "`RmsNorm`" in reason.reason) for reason in report.unproved] == [
        (line_of("declared.asc", "call"), True)
    ]
    assert any("Values are not checked" in note for note in report.notes)


def test_its_sync_is_checked(run, line_of):
    lines = [{site.line for site in finding.sites} for finding in run(waits=0).errors if finding.kind == "race"]
    assert {line_of("declared.asc", "load"), line_of("declared.asc", "call")} in lines


def test_without_a_count_it_covers_each_declared_size(run):
    (finding,) = run(CALL | {"count": None}).findings
    assert (finding.kind, "bytes 256 to 512" in finding.message) == ("uninitialised-read", True)


def test_an_argument_that_is_no_tensor_gives_no_verdict(run):
    report = run(CALL | {"reads": 4, "count": None}).report
    assert (report.verdict, "not a tensor" in report.unproved[0].reason) == ("incomplete", True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (CALL | {"reads": 7}, "names argument 7, but this call has fewer"),
        (CALL | {"reads": 0}, "a whole number from 1"),
        (CALL | {"count": 1}, "both a tensor and the `count`"),
        (CALL | {"pipe": "all"}, "one pipe"),
        ({"pipe": "V"}, "say which arguments"),
    ],
)
def test_a_mistake_names_its_cause(run, call, message):
    with pytest.raises(InputError, match=message):
        run(call)
