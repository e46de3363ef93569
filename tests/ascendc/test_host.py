import pytest

from tests.support import errors


@pytest.mark.parametrize("engine", ["inline", "processes"])
def test_an_event_orders_two_streams_and_every_run_starts_afresh(run_program, tmp_path, engine):
    for out in (tmp_path / "first", tmp_path / "second"):
        assert run_program("host.asc", "event", out, engine=engine).verdict == "proved"
        assert out.read_text() == "70 370 1"


def test_two_streams_with_no_event_race(run_program, tmp_path):
    assert "race" in errors(run_program("host.asc", "no-event", tmp_path / "out"))


def test_a_copy_with_no_synchronise_races_with_the_kernel(run_program, line_of):
    lines = {site.line for finding in run_program("host.asc", "no-synchronise").errors for site in finding.sites}
    assert {line_of("host.asc", "early-copy"), line_of("host.asc", "update")} <= lines


def test_fills_and_copies_on_the_device(run_program, capsys):
    run_program("host.asc", "device-copy")
    assert capsys.readouterr().out == "1010101 2 11\n"


def test_streams_contend_for_the_chip_unless_in_batch_mode(run_program):
    assert errors(run_program("host.asc", "contend", ai_cores=2)) == {"deadlock"}
    assert run_program("host.asc", "batch", ai_cores=2).verdict == "proved"


def test_output_keeps_its_order_and_each_core_runs_its_own_build(run_program, capsys):
    run_program("host.asc", "print", ai_cores=3)
    out, err = capsys.readouterr()
    first, *cores, cube, platform = out.splitlines()
    assert (first, cube, platform, err) == ("before", "on an AIC", "6 AIVs, 131072 bytes", "to stderr\n")
    assert sorted(cores) == ["cube 0", "vector 0", "vector 1"]


def test_a_status_from_main_is_a_wrong_result(run_program):
    (finding,) = run_program("host.asc", "return").errors
    assert finding.kind == "wrong-result"
    assert "returned 3" in finding.message


def test_work_that_is_queued_at_a_clean_exit_still_runs(run_program):
    result = run_program("host.asc", "exit-cleanly")
    assert (result.verdict, result.stats.launches) == ("proved", 1)


@pytest.mark.parametrize(
    ("case", "kind", "message"),
    [
        ("exit", "kernel-error", "`exit(2)`"),
        ("abort", "kernel-error", "SIGABRT"),
        ("throw", "kernel-error", "SIGABRT"),
        ("device-pointer", "kernel-error", "device pointer"),
        ("free-twice", "kernel-error", "already free"),
        ("copy-too-much", "out-of-bounds", "no live allocation"),
        ("device-call", "kernel-error", "belongs inside a kernel"),
    ],
)
def test_a_fault_of_the_host_has_its_line(run_program, line_of, case, kind, message):
    (finding,) = run_program("host.asc", case).errors
    assert (finding.kind, finding.sites[0].line) == (kind, line_of("host.asc", case))
    assert message in finding.message


def test_a_kernel_cannot_use_the_hosts_memory(run_program, line_of):
    (finding,) = run_program("host.asc", "host-pointer").errors
    assert (finding.kind, finding.sites[0].line) == ("kernel-error", line_of("host.asc", "update"))


@pytest.mark.parametrize("case", ["spin", "early-wait"])
def test_a_host_that_cannot_be_followed_is_incomplete(run_program, line_of, case):
    result = run_program("host.asc", case, limits={"host_seconds": 0.1})
    assert (result.verdict, result.unproved[0].line) == ("incomplete", line_of("host.asc", case))
