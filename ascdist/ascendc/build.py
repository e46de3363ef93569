"""Builds one source file: a library for each kind of core that it needs, and an executable for the host."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ascdist.ascendc.cache import cached, digest
from ascdist.ascendc.symbols import Lines, write_lines
from ascdist.ascendc.toolchain import ToolError, in_parallel, run_tool
from ascdist.ascendc.toolkit import DEVICE_SCRIPT, Toolkit, toolkit
from ascdist.config.schema import Config
from ascdist.errors import InputError
from ascdist.hardware.chips import find_chip
from ascdist.hardware.kernel_types import KernelType

KINDS = ("AIV", "AIC")
_WRAPPED = "memcpy memmove memset printf puts putchar abort exit _exit _Exit quick_exit __assert_fail".split()
_MACRO = re.compile(r"[A-Za-z_]\w*(\([\w, .]*\))?")


@dataclass(frozen=True)
class Build:
    folder: Path
    core_runtime: Path

    @property
    def executable(self) -> Path:
        return self.folder / "host.exe"

    def library(self, kind: str) -> Path:
        return (self.folder / f"{kind}.so").resolve()

    def lines(self, kind: str) -> Lines:
        return Lines.beside(self.library(kind))


def build(source: str, config: Config, main: str = "", kernel_type: KernelType | None = None) -> Build:
    """Raises `InputError`, or `MissingApi`. With `main`, that C++ follows the source and its `__wrap_main` runs."""
    chip = find_chip(config.chip) if config.chip else None
    if chip is None:
        raise InputError("no chip is named: pass --chip, or give `chip` in the config")
    if not os.path.isfile(source):
        raise InputError(f"{source}: no such file")
    tools = toolkit(chip.arch)
    unit = "".join(
        [
            "#include <ascdist/everything.h>\n",
            *(_definition(name, value) for name, value in config.defines.items()),
            "#include <ascdist_core_kind.h>\n",
            f'#include "{os.path.abspath(source)}"\n',
            f'#line 1 "<config>"\n{main}\n',
        ]
    )
    texts = in_parallel(partial(_preprocess, tools, unit, config.include, kind) for kind in KINDS)
    key = digest(str(tools), _recipe(), str(kernel_type), *texts)
    fill = partial(_compile, tools, dict(zip(KINDS, texts, strict=True)), bool(main), kernel_type)
    return Build(cached("build", key, fill), tools.core_runtime)


def _recipe() -> str:
    """The code that turns preprocessed text into a build."""
    return digest(
        *(Path(__file__).with_name(f"{name}.py").read_bytes() for name in ("build", "rewrite", "tokens", "symbols"))
    )


def _definition(name: str, value: Any) -> str:
    """Definitions follow our headers, so that a short name such as `N` cannot break them."""
    text = "1" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    if not _MACRO.fullmatch(name) or "\n" in text:
        raise InputError(f"`{name}={text}` is not a macro definition")
    return f"#define {name} {text}\n"


def _preprocess(tools: Toolkit, unit: str, folders: Iterable[str], kind: str) -> str:
    search = [f"-I{folder}" for folder in folders]
    try:
        return run_tool(
            "g++", *tools.flags, "-E", "-fpch-preprocess", "-fno-working-directory", f"-DASCDIST_{kind}",
            "-I", tools.include, *search, "-x", "c++", "-", stdin=unit,
        )  # fmt: skip
    except ToolError as error:
        from ascdist.ascendc.diagnostics import explain

        raise explain(str(error), [], tools) from None


def _compile(tools: Toolkit, texts: dict[str, str], has_stub: bool, chosen: KernelType | None, folder: Path) -> None:
    from ascdist.ascendc.diagnostics import explain
    from ascdist.ascendc.rewrite import rewrite

    sources = {text: rewrite(text) for text in set(texts.values())}
    types = {chosen} if chosen else {found for source in sources.values() for found in source.kernel_types}
    needed = [k for k in KINDS if any(t is None or k in (role.kind for role in t.roles) for t in types)] or ["AIV"]
    # Code that never asks which core it is on is built once.
    owners = {texts[kind]: kind for kind in reversed(needed)}

    def make(kind: str) -> None:
        source, target = sources[texts[kind]], folder / f"{kind}.o"
        files = {token.file for token in source.tokens if not token.file.startswith((str(tools.include), "<"))}
        try:
            run_tool("g++", *tools.flags, "-c", "-x", "c++-cpp-output", "-", "-o", target, stdin=source.text)
            jobs = [partial(_link_library, target, files)]
            if kind == needed[0]:
                jobs.append(partial(_link_executable, target, files, tools, has_stub))
            in_parallel(jobs)
        except ToolError as error:
            raise explain(str(error), source.tokens, tools) from None
        target.unlink()

    in_parallel(partial(make, kind) for kind in owners.values())
    for kind in set(needed) - set(owners.values()):
        (folder / f"{kind}.so").unlink(missing_ok=True)
        (folder / f"{kind}.so").symlink_to(f"{owners[texts[kind]]}.so")


def _link_library(code: Path, users_files: set[str]) -> None:
    library = code.with_suffix(".so")
    options = [
        "--gc-sections",
        "--as-needed",
        "-Bsymbolic",
        "-z",
        "now",
        "-z",
        "relro",
        *(f"--wrap={n}" for n in _WRAPPED),
    ]
    run_tool("g++", "-shared", code, "-T", DEVICE_SCRIPT, f"-Wl,{','.join(options)}", "-o", library)
    write_lines(library, users_files)


def _link_executable(code: Path, users_files: set[str], tools: Toolkit, has_stub: bool) -> None:
    executable = code.with_name("host.exe")
    options = ["--gc-sections", "--wrap=exit", *["--wrap=main"] * has_stub]
    run_tool("g++", "-no-pie", "-pthread", code, tools.host_runtime, f"-Wl,{','.join(options)}", "-o", executable)
    write_lines(executable, users_files)
