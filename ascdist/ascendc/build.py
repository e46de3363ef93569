"""Builds one source file: a library for each kind of core that it needs, and an executable for the host."""

import linecache
import operator
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ascdist.ascendc.cache import cached, digest
from ascdist.ascendc.declared import declarations, redirect
from ascdist.ascendc.diagnostics import explain
from ascdist.ascendc.symbols import Lines, write_lines
from ascdist.ascendc.toolchain import ToolError, in_parallel, run_tool
from ascdist.ascendc.toolkit import DEVICE_SCRIPT, Toolkit, hash_of, toolkit
from ascdist.config.schema import Config
from ascdist.errors import InputError
from ascdist.hardware.chips import find_chip
from ascdist.hardware.kernel_types import KernelType

KINDS = ("AIV", "AIC")
_WRAPPED = "memcpy memmove memset printf puts putchar abort exit _exit _Exit quick_exit __assert_fail"
"""The C library calls that runtime/core.cpp stands in for."""
_MACRO = re.compile(r"[A-Za-z_]\w*(\([\w, .]*\))?")


@dataclass(frozen=True)
class Build:
    folder: Path
    core_runtime: Path

    @property
    def executable(self) -> Path:
        return self.folder / "host.exe"

    def library(self, kind: str) -> Path:
        return self.folder / f"{kind}.so"

    def lines(self, kind: str) -> Lines:
        return Lines.beside(self.library(kind))


class Variant(NamedTuple):
    """One of the many kernels that an operator's source holds. Only the code that it reaches has to compile."""

    prelude: str
    edit: Callable[[str], str]
    """Changes the preprocessed text."""


def build(
    source: str, config: Config, main: str = "", kernel_type: KernelType | None = None, variant: Variant | None = None
) -> Build:
    """Raises `InputError`, or `MissingApi`. With `main`, that C++ follows the source and its `__wrap_main` runs."""
    linecache.checkcache()  # The analysis reads the source too, and must not see it as an earlier run did.
    tools = _tools(config)
    definitions = _definitions(config) + (variant.prelude if variant else "")
    units = [_unit(source, definitions, main), *(_unit(other, definitions) for other in config.sources)]
    texts = in_parallel(partial(_preprocess, tools, unit, config.include, kind) for kind in KINDS for unit in units)
    if variant or config.declare:
        changed = {text: redirect(variant.edit(text) if variant else text, config.declare) for text in set(texts)}
        texts = [changed[text] for text in texts]
    by_kind = dict(zip(KINDS, (tuple(texts[: len(units)]), tuple(texts[len(units) :])), strict=True))
    key = digest(str(tools), hash_of("ascendc"), str(kernel_type), *texts)
    fill = partial(_compile, tools, by_kind, bool(main), kernel_type, variant is not None)
    return Build(cached("build", key, fill), tools.core_runtime)


def preprocess(source: str, config: Config, prelude: str) -> str:
    """The source as an AIV's build sees it."""
    return _preprocess(_tools(config), _unit(source, _definitions(config) + prelude), config.include, "AIV")


def _tools(config: Config) -> Toolkit:
    chip = find_chip(config.chip) if config.chip else None
    if chip is None:
        raise InputError("no chip is named: pass --chip, or give `chip` in the config")
    return toolkit(chip.arch)


def _definitions(config: Config) -> str:
    return declarations(config.declare) + "".join(_definition(name, value) for name, value in config.defines.items())


def _unit(source: str, definitions: str, main: str = "") -> str:
    path = os.path.abspath(source)
    if not os.path.isfile(path):
        raise InputError(f"{source}: no such file")
    if '"' in path or "\n" in path:
        raise InputError(f"{source}: g++ cannot include a file whose path has a quotation mark or a line break")
    return (
        f"#include <ascdist/everything.h>\n{definitions}#include <ascdist_core_kind.h>\n"
        f'#include "{path}"\n#line 1 "<config>"\n{main}\n'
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
        raise explain(str(error), [], tools) from None


def _compile(
    tools: Toolkit,
    texts: dict[str, tuple[str, ...]],
    has_stub: bool,
    chosen: KernelType | None,
    lenient: bool,
    folder: Path,
) -> None:
    from ascdist.ascendc.rewrite import rewrite
    from ascdist.ascendc.unreached import LenientCompiler

    sources = {text: rewrite(text) for units in texts.values() for text in units}
    types = {chosen} if chosen else {found for source in sources.values() for found in source.kernel_types}
    needed = [k for k in KINDS if any(t is None or k in (role.kind for role in t.roles) for t in types)] or ["AIV"]
    # Code that never asks which core it is on is compiled once.
    wanted = dict.fromkeys(text for kind in needed for text in texts[kind])
    objects = {text: folder / f"{number}.o" for number, text in enumerate(wanted)}
    tokens = [token for text in objects for token in sources[text].tokens]
    files = {file for file in {token.file for token in tokens} if not file.startswith((str(tools.include), "<"))}
    code = {kind: [objects[text] for text in texts[kind]] for kind in needed}
    compiler = LenientCompiler(tools)
    attempt = compiler.compile if lenient else operator.call
    try:
        in_parallel(
            partial(attempt, partial(_compile_object, tools, path), sources[text].text)
            for text, path in objects.items()
        )
        in_parallel(
            [
                partial(_link_executable, code[needed[0]], folder / "host.exe", files, tools, has_stub),
                *(partial(_link_library, code[kind], folder / f"{kind}.so", files) for kind in needed),
            ]
        )
    except ToolError as error:
        raise explain(str(error), tokens, tools) from None
    finally:
        for path in objects.values():
            path.unlink(missing_ok=True)
    if lenient:
        compiler.check(symbol for kind in needed for symbol in Lines.beside(folder / f"{kind}.so").symbols)


def _compile_object(tools: Toolkit, path: Path, text: str) -> None:
    run_tool(
        "g++", *tools.flags, "-fdiagnostics-column-unit=byte", "-c", "-x", "c++-cpp-output", "-", "-o", path, stdin=text
    )


def _link_library(code: list[Path], library: Path, users_files: set[str]) -> None:
    options = ["--gc-sections", "--as-needed", "-Bsymbolic", "-znow", "-zrelro"]
    options += [f"--wrap={name}" for name in _WRAPPED.split()]
    run_tool("g++", "-shared", *code, "-T", DEVICE_SCRIPT, f"-Wl,{','.join(options)}", "-o", library)
    write_lines(library, users_files)


def _link_executable(code: list[Path], executable: Path, users_files: set[str], tools: Toolkit, has_stub: bool) -> None:
    options = ["--gc-sections", "--wrap=exit", *["--wrap=main"] * has_stub]
    run_tool("g++", "-no-pie", "-pthread", *code, tools.host_runtime, f"-Wl,{','.join(options)}", "-o", executable)
    write_lines(executable, users_files)
