import io
import re
import subprocess
import sys
from pathlib import Path

import pytest

from ascdist.findings import Edit, Reason, Report, Sighting, Site, Stats, StressFigures, Verdict
from ascdist.phrases import fold_cores
from ascdist.report.terminal import finding_text, plain_text, print_report

COLOUR = re.compile(r"\x1b\[[\d;]*m")


class Terminal(io.StringIO):
    def isatty(self):
        return True


def printed(report, file, **options):
    print_report(report, file, **options)
    return file.getvalue()


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "200")


def test_a_failed_run_shows_both_sides_the_fix_and_the_replay(report):
    assert printed(report, io.StringIO(), replay_command={0: "ascdist replay r.json"}.get) == (
        """\
error[race]: V can read `a` before MTE2 has written it
  --> k.py:2
   |
 2 |     asc.data_copy(dst, src, 256)
   |     ^^^^^^^^^^^^^^^^^^^^^^^^^^^^ aiv0.0 MTE2: writes a[0:1024]
   | called from k.py:7: load(a, x)
   |
  ::: k.py:9
   |
 9 |         asc.adds(b, a, 1.0,
10 |                  count=count)
   |         --------------------- aiv0.0 V (iteration 2): reads a[0:1024]
   |
   = note: not hit in this run, but possible in another
   = note: 64 cores are involved: aiv0.0 to aiv31.1
   = fix (checked): order them with MTE2_V 0
  ::: k.py
   |
 7 |         load(a, x)
   +         set()
 8 |         count = 256
   +         wait()
 9 |         asc.adds(b, a, 1.0,
   |
   = replay: ascdist replay r.json

warning[advice]: ID 17 acts as 1
  --> k.py:8
   |
 8 |         count = 256
   |         ^^^^^^^^^^^
   |

failed: 1 error, 1 warning
  chip 950, 1 launch, 1,200 instructions, 3 arrives, 97 processes, 0.25 s
  For the rule and an example, run `ascdist explain race`.
"""
    )


def test_a_clean_run_is_two_lines():
    report = Report(verdict=Verdict.PROVED, seed=0, stats=Stats(launches=2, instructions=1, seconds=1))
    assert plain_text(report).splitlines() == [
        "proved: for these inputs, no legal schedule has an error",
        "  seed 0, 2 launches, 1 instruction, 1.00 s",
    ]


def test_a_clean_run_imports_no_heavy_library():
    program = (
        "import sys; from ascdist.findings import Report, Verdict; from ascdist.report.terminal import print_report\n"
        "print_report(Report(verdict=Verdict.PROVED)); print({'rich', 'jinja2'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).endswith("set()\n")


@pytest.mark.parametrize("verdict", [Verdict.PASSED, Verdict.INCOMPLETE])
def test_a_run_that_is_not_proved_says_why_and_where(source, verdict):
    report = Report(verdict=verdict, unproved=[Reason("polls memory", source, 8, "aic0")], notes=["a note"])
    text = plain_text(report)
    assert ": polls memory\n  --> k.py:8\n" in text
    assert "^^^ aic0" in text
    assert f"note: a note\n{verdict}: no error was found" in text


def test_colour_is_only_for_a_terminal_that_wants_it(report, monkeypatch):
    plain, coloured = printed(report, io.StringIO()), printed(report, Terminal())
    assert "\x1b" not in plain
    assert coloured != plain == COLOUR.sub("", coloured)
    monkeypatch.setenv("NO_COLOR", "1")
    assert printed(report, Terminal()) == plain


def test_prose_wraps_to_the_terminal_but_a_command_stays_whole(report, race, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    race.notes = ["word " * 50]
    command = "ascdist replay " + "long " * 30 + "r.json"
    lines = COLOUR.sub("", printed(report, Terminal(), replay_command={0: command}.get)).splitlines()
    assert [line for line in lines if len(line) > 80] == [f"   = replay: {command}"]


def test_control_characters_are_spelled_out(report, race, source):
    hostile = "\x1b]0;title\x07\r\x9b\u202e"
    Path(source).write_text(f"\n{hostile.replace(chr(13), '')}\n", encoding="utf-8")
    race.message = race.fix = race.sites[0].label = hostile
    race.sites[1].file = "two\nlines.py"
    report.notes = race.notes = [hostile]
    text = COLOUR.sub("", printed(report, Terminal()))
    assert all(character.isprintable() for character in text.replace("\n", ""))
    assert r"error[race]: \x1b]0;title\x07\r\x9b\u202e" in text
    assert r"::: two\nlines.py:9" in text


def test_an_underline_is_as_wide_as_its_chinese_code_and_spares_the_comment(race, source):
    race.sites = [Site(file=source, line=11)]
    assert f'11 |     输出 = "结果"  # 注释\n   |     {"^" * 13}\n' in finding_text(race)


def test_a_stream_that_cannot_carry_chinese_still_gets_the_report(report, race, source):
    race.sites = [Site(file=source, line=11)]
    stream = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    print_report(report, stream)
    assert rb"\u8f93\u51fa" in stream.buffer.getvalue()


def test_a_site_whose_file_is_gone_keeps_its_label(report, source):
    plain_text(report)
    Path(source).unlink()
    text = plain_text(report)
    assert "  --> k.py:2\n   | aiv0.0 MTE2: writes a[0:1024]\n" in text
    assert "data_copy" not in text


def test_sites_on_one_line_share_it(race, source):
    race.sites = [Site(file=source, line=2, core=f"aic{block}", label="waits") for block in range(30)]
    text = finding_text(race)
    assert text.count("data_copy") == 1
    assert "aic4: waits\n   |     ... and 25 more" in text


def test_replacements_and_deletions_read_as_a_diff(race, source):
    race.edits = [Edit("delete", source, 8), Edit("replace", source, 2, "copy()")]
    assert (
        " 2 -     asc.data_copy(dst, src, 256)\n   +     copy()\n 3 |\n...\n 8 -         count = 256\n"
        in finding_text(race)
    )


def test_a_stress_report_gives_the_smallest_point_and_its_command(report, race):
    race.sighting = Sighting(point={"params.tiles": 2}, command="ascdist launch c.yaml", runs=9, points=3)
    report.stress = StressFigures(points=4, planned_runs=20, runs=12, failed_runs=9, failed_points=3, stopped="time")
    text = plain_text(report)
    assert "found in 9 runs at 3 points, the smallest being params.tiles=2" in text
    assert "= repeat: ascdist launch c.yaml" in text
    assert "Stopped after 12 of 20 runs: time" in text
    assert "12 runs at 4 points, 9 failed at 3 points" in text


@pytest.mark.parametrize(
    ("names", "folded"),
    [
        ("aic1 aic0", "aic0, aic1"),
        ("aic10 aic9 aic8 aic7 aic2", "aic2, aic7 to aic10"),
        ("aiv0.1 aiv1.0 aiv1.1 aiv2.0 aiv3.0 aic0 host", "aic0, aiv0.1 to aiv2.0, aiv3.0, host"),
        ("aiv0.1 aiv1.1 aiv2.1 aiv3.1 aiv4.1", "aiv0.1, aiv1.1, ..., aiv4.1"),
    ],
)
def test_core_lists_fold_without_naming_a_core_that_is_not_in_them(names, folded):
    assert fold_cores(names.split()) == folded
