import numpy as np
import pytest

import ascdist
from ascdist import asc


def fill(y, address, declared):
    tile = asc.LocalTensor(asc.int32, asc.TPosition.VECCALC, address, declared)
    tile.set_value(7, 5)
    out = asc.GlobalTensor()
    out.set_global_buffer(y)
    out.set_value(0, tile.get_value(7))


@pytest.mark.parametrize(("kib", "declared", "verdict"), [(255, 8, "passed"), (255, 0, "failed"), (256, 8, "failed")])
def test_only_a_declared_tensor_may_use_the_reserved_end_of_ub(kib, declared, verdict):
    launch = {"kernel": fill, "type": "vector", "args": ["y", kib * 1024, declared]}
    tensors = {"y": {"dtype": "int32", "shape": [1]}}
    result = ascdist.run({"chip": "950", "engine": "inline", "tensors": tensors, "streams": {"main": [launch]}})
    assert (result.verdict, result.findings[0].kind) == (verdict, "out-of-bounds")
    np.testing.assert_array_equal(result.tensors["y"], 5 if verdict == "passed" else 0)
