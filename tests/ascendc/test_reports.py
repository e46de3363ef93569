"""What a report says about C++ source."""

import numpy as np
import pytest

from tests.ascendc.conftest import KERNELS


def arguments(slip):
    return {"x": np.ones(64, np.float32), "slip": slip}


@pytest.mark.parametrize(
    ("slip", "says"),
    [
        (0, "`DataCopy` reads bytes 128 to 384 of `x`"),
        (1, "`asc_copy_gm2ub` reads bytes 128 to 384 of `x`"),
        (2, "`Add` writes UB from byte 12"),
        (3, "Call `EnQue` earlier"),
        (4, "a `vector` kernel"),
        (5, "use `mul`"),
    ],
)
def test_calls_have_their_cpp_names_and_nothing_else_is_renamed(run_kernel, slip, says):
    assert says in str(run_kernel("slips.asc:slips", arguments(slip)))


def test_a_file_in_gbk_with_crlf_keeps_its_excerpts_and_its_checked_fix(run_kernel, tmp_path):
    file = tmp_path / "我的 算子.asc"
    text = (KERNELS / "slips.asc").read_text().replace("`slip`.", "`slip`. 每个值一个错误")
    file.write_text(text, encoding="gbk", newline="\r\n")
    result = run_kernel(f"{file}:slips", arguments(5))
    assert "Muls(mul, mul, 2.0f, 64);" in str(result)
    assert result.errors[0].fix_checked
