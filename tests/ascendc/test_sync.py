from pathlib import Path

import numpy as np
import pytest

import ascdist

FAMILIES = [
    "flags", "cross-core", "sync-all", "soft-sync-all", "slots", "group-barrier", "c-api", "queue", "in-place-queue",
    "pool", "own-pool", "mutex", "c-mutex", "auto-sync", "raw-pointer", "cache", "dma-atomic", "scalar-atomic",
    "in-turn",
]  # fmt: skip
ROTATING = [
    (family, chip)
    for family in FAMILIES[: FAMILIES.index("dma-atomic")]
    for chip in ("a2", "950")
    if chip == "950" or "mutex" not in family
]
X = np.arange(1, 25, dtype=np.int32).reshape(3, 8)
CONFIGS = Path(__file__).parents[2] / "configs"


@pytest.fixture
def rotate(run_kernel):
    def run(family, chip, fault=False, **config):
        memory = {"x": X, "y": np.zeros_like(X), "zeros": np.zeros(1024, np.int32)}
        arguments = memory | {"family": FAMILIES.index(family), "fault": fault}
        return run_kernel("sync.asc:rotate", arguments, blocks=3, chip=chip, **config)

    return run


@pytest.mark.parametrize(("family", "chip"), ROTATING)
def test_each_family_orders_its_data_and_is_missed_when_left_out(rotate, family, chip):
    result = rotate(family, chip)
    assert result.verdict == ("passed" if family == "group-barrier" else "proved"), result
    np.testing.assert_array_equal(result.tensors["y"], np.roll(X, -1, axis=0))
    broken = rotate(family, chip, fault=True, auto_sync=family != "auto-sync")
    assert ("cache-hazard" if family == "cache" else "race") in {finding.kind for finding in broken.errors}


def test_atomics_and_turns(rotate):
    assert rotate("dma-atomic", "a2").check().tensors["y"][0].tolist() == X.sum(axis=0).tolist()
    assert rotate("scalar-atomic", "950").check().tensors["y"][0, :2].tolist() == [1 + 9 + 17, 17]
    assert rotate("in-turn", "a2").check().tensors["y"][0].tolist() == X[2].tolist()


def test_a_race_names_both_lines_and_its_witness_makes_it_happen(rotate, line_of):
    (race,) = rotate("flags", "a2", fault=True).errors
    assert {site.line for site in race.sites} == {line_of("sync.asc", "load"), line_of("sync.asc", "store")}
    held = [{"file": "sync.asc", "line": line_of("sync.asc", "load"), "until": "idle"}]
    assert not rotate("flags", "a2", fault=True, delays=held).tensors["y"].any()


def test_the_two_apis_count_blocks_differently(run_kernel):
    out = run_kernel("sync.asc:indices", {"out": np.zeros((4, 8), np.int64)}, blocks=2).check().tensors["out"]
    assert out.tolist() == [[n, n % 2, 2, n // 2, n // 2, 2, 3 + 3, 2 + 2] for n in range(4)]


def test_the_bundled_examples():
    assert ascdist.run(CONFIGS / "ascend_c_kernel.yaml", engine="inline").verdict == "proved"
    assert ascdist.run(CONFIGS / "ascend_c_program.yaml", seed=1).verdict == "proved"
    broken = ascdist.run(CONFIGS / "ascend_c_program.yaml", engine="inline", defines={"SET_PIPE": "PIPE_V"})
    assert "race" in {finding.kind for finding in broken.errors}
