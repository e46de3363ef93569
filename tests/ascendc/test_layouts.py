import numpy as np

from tests.support import assert_proved


def test_coordinates_become_offsets_in_flat_and_nested_layouts(run_kernel):
    result = run_kernel("layouts.asc:offsets", {"out": np.zeros(3, np.int32), "row": 19, "column": 37})
    assert_proved(result)
    assert result.tensors["out"].tolist() == [19 * 48 + 37, 2 * 512 + 19 * 16 + 5, 19 * 48 + 37]
