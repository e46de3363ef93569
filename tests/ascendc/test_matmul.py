from tests.support import assert_fails, assert_proved

SSBUF = {"chip": "950", "defines": {"ENABLE_CV_COMM_VIA_SSBUF": True}}


def test_a_cube_only_kernel_with_a_constant_tiling(run_program):
    assert_proved(run_program("matmul.asc", defines={"ASCENDC_CUBE_ONLY": 1}))


def test_each_request_through_gm_follows_the_store_of_the_tile_before(run_program):
    assert_proved(run_program("matmul.asc", "no wait"))


def test_over_the_ssbuffer_the_kernel_must_wait_for_that_store(run_program, line_of):
    assert_proved(run_program("matmul.asc", **SSBUF))
    result = run_program("matmul.asc", "no wait", **SSBUF)
    assert_fails(result, "race")
    lines = {line_of("matmul.asc", mark) for mark in ("fetch", "store")}
    assert lines in [{site.line for site in error.sites} for error in result.errors]
