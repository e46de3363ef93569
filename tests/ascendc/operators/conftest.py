import numpy as np
import pytest

from tests.ascendc.conftest import KERNELS, run_document


@pytest.fixture
def run_operator():
    """Launches a kernel of kernels/project, which writes what it sees to `out`. Keywords go to the launch."""

    def run(name, x=None, config=None, **launch):
        x = np.ones(8, np.float16) if x is None else x
        inputs = {f"x{number}": each for number, each in enumerate(x)} if isinstance(x, list) else {"x": x}
        kernel = f"{KERNELS}/project/math/{name}/op_kernel/{name}.cpp:{name}"
        launch = {"kernel": kernel, "args": [list(inputs) if isinstance(x, list) else "x", "out"]} | launch
        return run_document(
            {"tensors": inputs | {"out": {"shape": [8]}}, "streams": {"main": [launch]}} | (config or {})
        )

    return run
