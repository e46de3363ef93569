import re
from pathlib import Path

import pytest

from ascdist.ascendc import api_table
from ascdist.ascendc.headers import render_headers
from ascdist.ascendc.wire import resolve
from ascdist.hardware.pipes import Arch


@pytest.mark.parametrize("arch", Arch)
def test_every_python_name_in_a_header_exists(arch):
    strings = re.findall(r'"((?:\\.|[^"\\\n])*)"', "".join(render_headers(arch).values()))
    paths = {path for text in strings for path in re.findall(r"(?<![\w./])(?:asc|c_api|bindings)(?:\.\w+)+", text)}
    missing = set()
    for path in paths:
        try:
            if type(resolve(path)).__name__ == "NotModelled":
                missing.add(path)
        except (AttributeError, ImportError):
            missing.add(path)
    assert len(paths) > 50
    assert not missing


def test_the_table_of_the_api_is_current():
    stored = (Path(__file__).parents[2] / "docs" / "ascend-c-api.md").read_text()
    assert stored == api_table.render(), "run: python -m ascdist.ascendc.api_table > docs/ascend-c-api.md"
