from types import SimpleNamespace

import pytest
import yaml

from launcher.commands import run_command


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `ascdist` in this process and in an empty folder. `config` is first written as c.yaml."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, config=None):
        if config:
            (tmp_path / "c.yaml").write_text(yaml.safe_dump(config))
        status = run_command(list(arguments))
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run
