from contextlib import closing

import pytest

from tests.ascendc.conftest import build_cache

__all__ = ["build_cache"]


@pytest.fixture(scope="package")
def hidden(tmp_path_factory):
    """A folder that the workers do not share with the tests."""
    return tmp_path_factory.mktemp("hidden")


@pytest.fixture(scope="package")
def dask(tmp_path_factory, hidden, build_cache):
    pytest.importorskip("distributed")
    from tests.remote.cluster import DaskCluster

    with closing(DaskCluster(tmp_path_factory.mktemp("dask"), hidden=hidden)) as cluster:
        yield cluster


@pytest.fixture
def project(hidden, request, monkeypatch):
    """Writes files into a new working folder inside `hidden`."""
    folder = hidden / request.node.originalname
    folder.mkdir(exist_ok=True)
    monkeypatch.chdir(folder)

    def write(files):
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder

    return write
