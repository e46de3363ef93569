"""Renders the headers. One whose name ends in .j2 is a Jinja template, written in the notation of forwarding.py."""

import re
from enum import IntEnum
from importlib import import_module
from pathlib import Path
from typing import Any

from ascdist.ascendc.forwarding import expand
from ascdist.ascendc.vendor import vendor_headers
from ascdist.ascendc.wire import resolve
from ascdist.hardware.pipes import Arch

INCLUDE = Path(__file__).with_name("include")
EVERYTHING = "ascdist/everything.h"
"""Includes all of include/ascdist/. It is precompiled, and comes before the user's first line."""

_STANDARD_HEADERS = (
    "algorithm cmath cstdint cstdio cstdlib cstring fstream iostream iterator limits string tuple vector"
)
_RAW_FOLDERS = ("ascdist/c_api/", "ascdist/reg/")
"""Their calls work on raw pointers, which the compiler's inserted sync does not follow (H44)."""
_QUALIFIER = re.compile(r"\b__(gm|ubuf|cbuf|ca|cb|cc|fbuf|biasbuf)__ ")
_FIELD = re.compile(r"\s*(?P<type>.+?)\s*\b(?P<name>\w+)(?:\s*=\s*(?P<default>.+?))?(?:\s+as\s+(?P<keyword>\w+))?\s*")


def render_headers(arch: Arch) -> dict[str, str]:
    """The text of each header, by the name that includes it."""
    headers = dict.fromkeys(vendor_headers(), "#include <kernel_operator.h>\n")
    for name, text in render_templates(arch).items():
        try:
            headers[name] = expand(_QUALIFIER.sub("", text), raw=name.startswith(_RAW_FOLDERS))
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from error
    ours = sorted(name for name in headers if name.startswith("ascdist/"))
    included = [*_STANDARD_HEADERS.split(), "ascdist/base.h", *ours]
    return headers | {EVERYTHING: "".join(f"#include <{name}>\n" for name in included)}


def render_templates(arch: Arch) -> dict[str, str]:
    """The headers while they are still in the forwarding notation."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(INCLUDE),
        variable_start_string="${",
        variable_end_string="}",
        line_statement_prefix="%",
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.globals.update(arch=int(arch), enum=_enum, params=_params, python=resolve, module=import_module)
    environment.filters.update(snake=snake_case)
    return {
        name.removesuffix(".j2"): (
            environment.get_template(name).render() if name.endswith(".j2") else (INCLUDE / name).read_text()
        )
        for name in environment.list_templates(filter_func=lambda name: name.endswith((".h", ".hpp", ".h.j2")))
    }


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def _enum(path: str, name: str = "", base: str = "uint8_t", scoped: bool = True, **more: int) -> str:
    """Declares a Python enumeration in C++, with `more` members that only C++ has. Its values cross as members."""
    enumeration: type[IntEnum] = resolve(path)
    name = name or path.rpartition(".")[2]
    members = ", ".join(f"{member} = {int(value)}" for member, value in (enumeration.__members__ | more).items())
    return (
        f"enum {'class ' * scoped}{name} : {base} {{ {members} }}; "
        f'constexpr const char* ascdist_enumeration({name}) {{ return "{path}"; }}'
    )


def _params(name: str, fields: str, python: str = "", required: int | None = None, **extra: Any) -> str:
    """The members of a struct of parameters, from `TYPE name = default; ...`.

    They are its fields, a constructor of none and one of at least `required` of them, and its Python value. That takes
    each field by its name in snake case, or by the one after `as`, or with `as _` not at all; and then `extra`.
    """
    parsed = [match for text in fields.split(";") if (match := _FIELD.fullmatch(" ".join(text.split())))]
    required = len(parsed) if required is None else required
    members = " ".join(f"{field['type']} {field['name']} = {field['default'] or '{}'};" for field in parsed)
    parameters = ", ".join(
        f"{field['type']} {field['name']}" + (f" = {field['default'] or '{}'}" if number >= required else "")
        for number, field in enumerate(parsed)
    )
    initialisers = ", ".join(f"{field['name']}({field['name']})" for field in parsed)
    keywords = {field["keyword"] or snake_case(field["name"]): f"`{field['name']}`" for field in parsed} | extra
    value = ", ".join(f"{keyword}={value}" for keyword, value in keywords.items() if keyword != "_")
    return (
        f"{members} constexpr {name}() {{}} constexpr {name}({parameters}) : {initialisers} {{}} "
        f"PY_VALUE({python or 'asc.' + name}({value}));"
    )
