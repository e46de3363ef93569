import numpy as np
import pytest

from ascdist.errors import InputError
from tests.support import assert_proved

NARROW = {"step": 3, "ranges": [{"low": 1}, {"high": 0.5}]}
HALF_IN_MODE_3 = 1 | 1 << 8
"""DT_FLOAT16 in eight bits, then the index of 3 among the modes."""


@pytest.mark.parametrize("key", [{"mode": 3}, {"T": "half", "mode": 3, "wide": False}, HALF_IN_MODE_3])
def test_a_key_by_name_or_by_number_picks_the_instance(run_operator, key):
    result = run_operator("floor", tiling_key=key, tiling=NARROW)
    assert_proved(result)
    assert result.tensors["out"].tolist()[:7] == [2, 3, HALF_IN_MODE_3, 5, 3, 3.5, 0]


def test_a_selection_gives_the_kernel_type_and_a_condition_the_struct(run_operator):
    result = run_operator("floor", tiling_key={"wide": True}, tiling={"step": 6, "count": 7})
    assert_proved(result)
    assert result.tensors["out"].tolist()[:7] == [2, 9, 1 | 3 << 8 | 1 << 12, 7, 6, 0, 1]


def test_fields_that_fit_two_structs_need_a_choice(run_operator):
    launch = {"tiling_key": {"mode": 4}, "tiling": {"step": 6, "count": 7}}
    with pytest.raises(InputError, match=r"fits both `shapes::\w+` and `shapes::\w+`"):
        run_operator("floor", **launch)
    assert run_operator("floor", tiling_struct="shapes::Narrow", **launch).tensors["out"].tolist()[3:5] == [7, 6]


@pytest.mark.parametrize(
    ("launch", "message"),
    [
        ({"tiling_key": None}, "`tiling_key` needs `mode`: 2, 3, 4, 9"),
        ({"tiling_key": {"mod": 2}}, "did you mean `mode`"),
        ({"tiling_key": {"mode": 5}}, r"`mode` of the tiling key cannot be 5 \(choices: 2, 3, 4, 9\)"),
        ({"tiling_key": {"mode": 9}, "x": np.ones(8, np.float32)}, "selects the tiling key {T: float, mode: 9}"),
        ({"tiling_key": 1 << 13}, "encodes no values"),
        ({"tiling": {"ranges": [{}, {}, {"low": 1}]}}, r"no field `ranges\[2\].low`"),
    ],
)
def test_a_mistake_names_its_cause(run_operator, launch, message):
    with pytest.raises(InputError, match=message):
        run_operator("floor", **{"tiling_key": {"mode": 3}, "tiling": NARROW} | launch)
