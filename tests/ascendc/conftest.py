"""C++ sources live in kernels/. A line that a test names ends in a comment such as `// @store`."""

from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from ascdist.config.loading import load_config
from ascdist.engines.inline import InlineEngine
from ascdist.runner import execute
from tests.support import tensor_section

KERNELS = Path(__file__).with_name("kernels")


@pytest.fixture(scope="package", autouse=True)
def build_cache(request, tmp_path_factory):
    """Kept from one session to the next where pytest has a cache, and never the user's own."""
    cache = getattr(request.config, "cache", None)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ASCDIST_CACHE", str(cache.mkdir("ascendc") if cache else tmp_path_factory.mktemp("ascendc")))
        yield


def run_document(document):
    config = load_config({"chip": "a2", "engine": "inline"} | document)
    if config.engine != "inline":
        return execute(config)
    with closing(InlineEngine()) as engine:
        return execute(config, engine)


@pytest.fixture
def run_program():
    """`run_program("host.asc", "first argument", chip="950")`."""

    def run(file, *argv, **config):
        return run_document({"program": str(KERNELS / file), "argv": [str(word) for word in argv]} | config)

    return run


@pytest.fixture
def run_kernel():
    """`run_kernel("sync.asc:name", {"x": array, "count": 3}, blocks=2, chip="950")`. Arrays become tensors."""

    def run(kernel, arguments, blocks=1, type=None, **config):
        arrays = {name: value for name, value in arguments.items() if isinstance(value, np.ndarray)}
        launch = {
            "kernel": str(KERNELS / kernel),
            "blocks": blocks,
            "args": arguments | {name: name for name in arrays},
        }
        streams = {"main": [launch | ({"type": type} if type else {})]}
        return run_document({"tensors": tensor_section(arrays), "streams": streams} | config)

    return run


@pytest.fixture
def line_of():
    def find(file, mark):
        lines = (KERNELS / file).read_text().splitlines()
        (number,) = (number for number, line in enumerate(lines, 1) if line.endswith(f"// @{mark}"))
        return number

    return find
