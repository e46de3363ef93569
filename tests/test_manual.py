"""Runs the commands that the manual shows, and compares what it says that they print."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
SECONDS = re.compile(r"[\d.]+ s$", re.MULTILINE)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture
def shell(tmp_path):
    shutil.copytree(ROOT / "configs", tmp_path / "configs")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    return lambda line: subprocess.run(line, shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("page", ["README.md", "docs/first-hang.md"])
def test_a_console_session_prints_what_the_page_shows(shell, page):
    steps = [step.partition("\n") for block in blocks(page, "console") for step in re.split(r"(?m)^\$ ", block)[1:]]
    assert steps
    for command, _, shown in steps:
        done = shell(command)
        assert SECONDS.sub("", shown) in SECONDS.sub("", done.stdout)
        assert done.returncode == ("failed:" in shown), done.stderr


def commands(page):
    return [line.partition("#")[0].strip() for block in blocks(page, "sh") for line in block.splitlines()]


def test_the_readmes_commands_succeed(shell):
    runnable = [command.removeprefix("scripts/") for command in commands("README.md") if "ascdist" in command]
    assert len(runnable) == 4
    for command in runnable:
        done = shell(command)
        assert done.returncode == 0, done.stdout + done.stderr


def test_the_chinese_readme_shows_the_same_commands():
    assert commands("README.zh-CN.md") == commands("README.md")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []
