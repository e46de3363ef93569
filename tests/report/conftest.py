"""A hand-made report over a small source file, in a working directory of its own; and a headless browser."""

import shutil

import pytest

from ascdist.findings import Delay, Edit, Finding, Frame, Kind, Report, Severity, Site, Stats, Verdict

SOURCE = """\
def load(dst, src):
    asc.data_copy(dst, src, 256)


def kernel(x, y):
    for tile in range(4):
        load(a, x)
        count = 256
        asc.adds(b, a, 1.0,
                 count=count)
    输出 = "结果"  # 注释
"""


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "k.py"
    path.write_text(SOURCE, encoding="utf-8")
    return str(path)


@pytest.fixture
def race(source):
    caller = Frame(source, 7, "kernel")
    return Finding(
        kind=Kind.RACE,
        severity=Severity.ERROR,
        message="V can read `a` before MTE2 has written it",
        fix="order them with MTE2_V 0",
        fix_checked=True,
        edits=[Edit("insert-after", source, 7, "set()"), Edit("insert-before", source, 9, "wait()")],
        sites=[
            Site(file=source, line=2, core="aiv0.0", pipe="MTE2", label="writes a[0:1024]", stack=[caller]),
            Site(file=source, line=9, core="aiv0.0", pipe="V", label="reads a[0:1024]", iteration=2),
        ],
        witness=[Delay(core="aiv0.0", pipe="MTE2", nth=1, until="idle")],
        cores=[f"aiv{block}.{sub_block}" for block in range(32) for sub_block in (0, 1)],
    )


@pytest.fixture
def report(race, source):
    advice = Finding(
        kind=Kind.ADVICE, severity=Severity.WARNING, message="ID 17 acts as 1", sites=[Site(file=source, line=8)]
    )
    stats = Stats(processes=97, launches=1, instructions=1200, arrives=3, seconds=0.25)
    return Report(verdict=Verdict.FAILED, findings=[race, advice], config={"chip": "950"}, stats=stats)


@pytest.fixture(scope="package")
def browser():
    from playwright.sync_api import sync_playwright

    executable = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not executable:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=["--disable-gpu", "--disable-quic"])
