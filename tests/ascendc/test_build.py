import os

import pytest

from ascdist import InputError
from ascdist.ascendc import cache
from ascdist.ascendc.build import build
from ascdist.config.schema import Config


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text)
        return str(tmp_path / name)

    return write


def test_a_build_is_reused_until_something_that_it_uses_changes(write):
    source = write("main.asc", '#include "size.h"\nint main() { return SIZE - N; }\n')
    write("size.h", "#define SIZE 1\n")
    first = build(source, Config(chip="a2", defines={"N": 1}))
    built_at = first.executable.stat().st_mtime_ns
    assert build(source, Config(chip="a3", defines={"N": 1})) == first
    assert first.executable.stat().st_mtime_ns == built_at
    assert not first.library("AIC").exists()
    write("size.h", "#define SIZE 2\n")
    assert build(source, Config(chip="a2", defines={"N": 1})) != first


def test_a_kernel_may_lie_in_another_source(run_program, write, capsys):
    kernel = write("kernel.asc", '__global__ __aicore__ void greet(int n) { printf("%d\\n", n * N); }')
    main = write("main.cpp", "__global__ void greet(int);\nint main() { greet<<<1>>>(6); }")
    result = run_program(main, sources=[kernel], defines={"N": 7})
    assert (result.verdict, capsys.readouterr().out) == ("proved", "42\n")
    assert "declares no type, so it ran as vector" in result.report.notes[0]


def test_a_compile_error_shows_the_users_line(run_program, write):
    source = write("typo.asc", "__global__ __vector__ void k()\n{\n    AscendC::SyncAl();\n}\nint main() {}\n")
    with pytest.raises(InputError, match=r"typo\.asc:3:\d+: error: 'SyncAl' is not a member"):
        run_program(source)


def test_every_call_that_we_lack_is_named_at_once(run_program, write):
    lines = [
        "template <int n> void never() { AscendC::CheckLocalMemoryIA({}); }",
        "__global__ __vector__ void k() { AscendC::GetHcclContext<0>(); }",
        "int main() { aclmdlUnload(0); }",
    ]
    result = run_program(write("lacking.asc", "\n".join(lines)))
    assert result.verdict == "incomplete"
    assert [(reason.line, reason.reason.split("`")[1]) for reason in result.unproved] == [
        (1, "CheckLocalMemoryIA"),
        (2, "GetHcclContext"),
        (3, "aclmdlUnload"),
    ]


def test_a_configured_kernel_that_we_cannot_build_is_incomplete(run_kernel, write):
    source = write("lacking.cpp", '#include "hccl/hccl_types.h"\n__global__ __vector__ void k() {}')
    result = run_kernel(f"{source}:k", {})
    assert (result.verdict, result.unproved[0].line) == ("incomplete", 1)


def test_a_file_with_no_main_says_how_to_run_it(run_program, write):
    with pytest.raises(InputError, match="run a kernel-only file from a config"):
        run_program(write("kernel.asc", "__global__ __vector__ void k() {}"))


def test_a_missing_compiler_says_how_to_get_it(run_program, monkeypatch):
    monkeypatch.setenv("ASCDIST_CXX", "no-such-g++")
    with pytest.raises(InputError, match=r"apt install g\+\+"):
        run_program("host.asc")


def test_the_cache_drops_what_is_old_and_over_budget(tmp_path, monkeypatch):
    monkeypatch.setenv("ASCDIST_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "_BUDGET_BYTES", 150)
    old, recent, new = (cache.digest(name) for name in "abc")

    def make(key):
        return cache.cached("build", key, lambda folder: (folder / "data").write_bytes(bytes(100)))

    os.utime(make(old) / "done", (0, 0))
    make(recent), make(new)
    assert {folder.name for folder in tmp_path.iterdir()} == {f"build-{recent}", f"build-{new}"}
