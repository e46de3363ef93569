import pytest
from junitparser import Error, Failure, JUnitXml

from ascdist.findings import Reason, Report, Verdict
from ascdist.report import junit


def read(report):
    (suite,) = JUnitXml.fromstring(junit.render(report))
    stated = suite.tests, suite.failures, suite.errors
    suite.update_statistics()
    assert stated == (suite.tests, suite.failures, suite.errors)
    return list(suite)


def test_an_error_fails_its_case_and_a_warning_does_not(report):
    race, advice = read(report)
    (failure,) = race.result
    assert (type(failure), failure.type, race.name) == (Failure, "race", "finding 0: race at k.py:2")
    assert "asc.data_copy(dst, src, 256)" in failure.text
    assert advice.is_passed
    assert "ID 17 acts as 1" in advice.system_out


@pytest.mark.parametrize("verdict", [Verdict.PROVED, Verdict.PASSED])
def test_a_run_without_errors_is_one_passing_case(verdict):
    (case,) = read(Report(verdict=verdict))
    assert case.is_passed
    assert case.system_out.startswith(verdict)


def test_an_incomplete_run_is_an_error():
    (case,) = read(Report(verdict=Verdict.INCOMPLETE, unproved=[Reason("uses `X`, which is not modelled")]))
    assert [(type(result), result.message) for result in case.result] == [(Error, "uses `X`, which is not modelled")]


def test_markup_and_characters_that_xml_forbids_stay_text(report, race):
    race.message = '</failure>]]>&"\x00\x1b\ud800核'
    assert read(report)[0].result[0].message == r'</failure>]]>&"\x00\x1b\ud800核'
