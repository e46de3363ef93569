import numpy as np

from tests.support import assert_fails, assert_proved


def test_a_templates_own_settings_function_pointers_and_internal_copies(run_kernel):
    squares = np.arange(64, dtype=np.float32) ** 2
    result = run_kernel("idioms.asc:idioms", {"x": squares}, chip="950")
    assert_proved(result)
    np.testing.assert_array_equal(result.tensors["x"], 4 * squares % 7)


def test_the_older_names_of_cross_core_flags(run_kernel):
    assert_proved(run_kernel("idioms.asc:older_names", {"x": 0, "notifies": 1}))
    assert_fails(run_kernel("idioms.asc:older_names", {"x": 0, "notifies": 0}), "deadlock", "flag 5")
