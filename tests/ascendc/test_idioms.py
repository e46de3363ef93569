import numpy as np

from tests.support import assert_proved


def test_a_templates_own_settings_function_pointers_and_internal_copies(run_kernel):
    squares = np.arange(64, dtype=np.float32) ** 2
    result = run_kernel("idioms.asc:idioms", {"x": squares}, chip="950")
    assert_proved(result)
    np.testing.assert_array_equal(result.tensors["x"], 4 * squares % 7)
