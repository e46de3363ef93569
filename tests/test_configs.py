"""The bundled configs give the verdicts that their comments promise, and the values that NumPy gives."""

from pathlib import Path

import numpy as np
import pytest

import ascdist
from tests.support import CHIPS, assert_fails, assert_proved, errors

CONFIGS = Path(__file__).parents[1] / "configs"
SOUND = (
    "mode0", "mode1", "mode2", "mode4", "reduce_16_aivs", "reduce_2_aivs", "split_k_matmul", "consecutive_arrives",
    "streams_batchmode",
)  # fmt: skip


def run(name, *random, **overrides):
    """With tensors to make `random`, the config's own `expect` no longer holds and is left out."""
    if random:
        config = ascdist.run(CONFIGS / f"{name}.yaml", engine="inline").report.config
        for tensor in random:
            config["tensors"][tensor]["init"] = "random"
        return ascdist.run(config | {"expect": {}} | overrides)
    return ascdist.run(CONFIGS / f"{name}.yaml", engine="inline", **overrides)


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_config_is_proved(name):
    assert_proved(run(name))


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize(("name", "aivs"), [("reduce_16_aivs", 16), ("reduce_2_aivs", 2)])
def test_the_reductions_match_numpy(name, aivs, chip):
    result = run(name, "x", chip=chip)
    assert_proved(result)
    np.testing.assert_allclose(result.tensors["y"], result.tensors["x"] * sum(range(aivs + 1)), rtol=1e-5)


@pytest.mark.parametrize("chip", CHIPS)
def test_the_split_k_matmul_matches_numpy(chip):
    result = run("split_k_matmul", "a", "b", chip=chip)
    assert_proved(result)
    product = result.tensors["a"].astype(np.float32) @ result.tensors["b"].astype(np.float32)
    assert product.min() < 0 < product.max()
    np.testing.assert_array_equal(result.tensors["y"], np.where(product < 0, product / 8, product))


def test_the_cube_squares_its_matrix():
    tensors = run("mode2", "a").tensors
    a = tensors["a"].astype(np.float32)
    np.testing.assert_allclose(tensors["y"][3].reshape(16, 16), a @ a / 2, atol=1e-5)


def test_the_second_arrive_lands_first():
    assert [event["flag"] for event in run("consecutive_arrives").events] == [1, 0]


def test_two_streams_deadlock_without_batch_mode():
    assert_fails(run("streams_deadlock"), "deadlock")


def test_the_first_hang_names_the_aiv_that_is_not_signalled():
    result = run("first_hang")
    assert_fails(result, "deadlock")
    assert result.errors[0].sites[0].core == "aiv0.1"


def test_the_race_is_found_although_the_values_are_right():
    result = run("race")
    assert errors(result) == {"race"}
    assert (result.tensors["y"] == 2 * result.tensors["x"]).all()
