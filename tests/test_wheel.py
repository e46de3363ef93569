"""What an installed copy has, where the other tests see the checkout."""

from pathlib import Path
from zipfile import ZipFile

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_every_file_of_both_packages(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    files = {
        path.relative_to(ROOT).as_posix()
        for package in ("ascdist", "launcher")
        for path in (ROOT / package).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert {".j2", ".h", ".cpp", ".js", ".template"} <= {Path(file).suffix for file in files}
    with ZipFile(wheel) as archive:
        assert files - set(archive.namelist()) == set()
