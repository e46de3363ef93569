from pathlib import Path

import pytest

from ascdist.errors import InputError
from ascdist.findings import Delay, Kind
from ascdist.report import events, json

STORED = Path(__file__).with_name("format_1.json").read_bytes()


def test_a_report_reads_back_as_it_was_written(report):
    assert json.parse(json.render(report)) == report


def test_a_stored_report_of_format_1_still_reads():
    (finding,) = json.parse(STORED).findings
    assert (finding.kind, finding.sites[0].stack[0].line) == (Kind.RACE, 40)
    assert finding.witness == [Delay(core="aiv0.1", pipe="MTE3", at="instruction", nth=4, until="idle")]


def test_a_newer_format_is_named_as_the_cause_whatever_else_changed():
    with pytest.raises(InputError, match=r"format 2.*upgrade"):
        json.parse(b'{"format": 2, "verdict": "new"}')


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "truncated"),
        (STORED[:200], "truncated"),
        (b"chip: 950", "malformed"),
        (b"[]", "Expected `object`"),
        (b'{"chip": 950}', "`format`"),
        (STORED.replace(b'"race"', b'"rase"'), r"findings\[0\].kind"),
        (STORED.replace(b"polls", b"\xff"), "(?i:utf-8)"),
    ],
    ids=range(7),
)
def test_a_broken_file_is_an_input_error(data, cause):
    with pytest.raises(InputError, match=f"not a report.*{cause}"):
        json.parse(data)


def test_events_are_json_lines():
    arrives = [{"core": "aiv0.1", "mode": 2, "flag": 3}, {"core": "aic0", "mode": 0, "flag": 1}]
    assert (
        events.render(arrives) == b'{"core": "aiv0.1", "mode": 2, "flag": 3}\n{"core": "aic0", "mode": 0, "flag": 1}\n'
    )
