import textwrap
from pathlib import Path

import pytest

import ascdist
from ascdist.findings import Kind
from ascdist.report.explain import explain, explanations, manual

PREAMBLE = """\
import asc

def kernel(x_address, y_address):
    x, y = asc.GlobalTensor(), asc.GlobalTensor()
    x.set_global_buffer(x_address, 256)
    y.set_global_buffer(y_address, 256)
    a, b = (asc.LocalTensor(asc.float32, asc.TPosition.VECCALC, offset, 256) for offset in (0, 1024))
"""


def run_example(kind, without, path):
    entry = explanations()[kind]
    body = "\n".join(line[2:] for line in entry.example.splitlines() if not line.startswith(without))
    path.write_text(PREAMBLE + textwrap.indent(body, "    ") + "\n")
    launch = {"kernel": f"{path}:kernel", "type": "vector", "args": ["x", "y"]} | entry.launch
    expect = launch.pop("expect", {})
    tensors = {"x": {"shape": [256], "init": 1}, "y": {"shape": [256]}}
    return ascdist.run(
        {"chip": "a2", "tensors": tensors, "streams": {"s": [launch]}, "expect": expect}, engine="inline"
    )


@pytest.mark.parametrize("kind", Kind)
def test_an_example_has_its_finding_until_it_is_fixed(kind, tmp_path):
    broken = run_example(kind, "+", tmp_path / "broken.py")
    assert {finding.kind for finding in broken.findings} == {kind}, broken
    mended = run_example(kind, "-", tmp_path / "mended.py")
    assert mended.findings == [], mended
    assert mended.verdict == "proved", mended


def test_an_explanation_gives_the_rule_and_the_example():
    text = explain("misaligned")
    assert text.startswith("misaligned: An access off its required alignment.")
    assert "(H2)" in text
    assert "\n  + asc.data_copy(a[8:], x, 128)\n" in text


def test_the_manual_is_up_to_date():
    page = Path(__file__).parents[2] / "docs" / "findings.md"
    assert page.read_text() == manual(), "run: python -m ascdist.report.explain > docs/findings.md"
