"""Reads g++'s messages, and tells an error in the user's source from a part of the vendor's API that we lack."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ascdist.ascendc.tokens import Token
from ascdist.ascendc.toolkit import Toolkit
from ascdist.ascendc.vendor import is_vendors
from ascdist.errors import InputError
from ascdist.findings import Reason

_MOST_LINES = 40
_MESSAGE = re.compile(r"^(?P<file>[^\s:][^:\n]*):(?P<line>\d+):(?:(?P<column>\d+):)? +(?P<text>.*)$", re.MULTILINE)
_EXCERPT = re.compile(r"(\n +\d* \|.*)+")
_UNKNOWN = re.compile(
    r"'(?:[\w:]*::)?(\w+)' (?:was not declared|is not a member of|has not been declared|does not name a"
    r"|in namespace '[\w:]+' does not name|is not a namespace-name|in '[^']*' does not name)"
    r"|has no member named '(\w+)'|there are no arguments to '(\w+)'|no type named '(\w+)'"
)
_NO_OVERLOAD = re.compile(
    r"no matching function for call to '(?P<callee>[^(]*)\((?P<arguments>.*)\)'"
    r"|too (?:many|few) arguments to function '(?P<function>[^(]*)\("
)
_FOREIGN_HEADER = re.compile(
    r"fatal error: ((?:acl|aclnn|adv_api|ascendc|atvoss|basic_api|c_api|exe_graph|ge|graph|hccl|lib|register|simt_api"
    r"|tensor_api|tiling|torch_npu)/\S+): No such file"
)
_SHARED_CONTEXT = re.compile(r"^(In file included from|\s+from) <stdin>.*\n", re.MULTILINE)


class Problem(NamedTuple):
    file: str
    line: int
    column: int
    text: str
    output: str
    """Its part of g++'s output."""
    is_instantiated: bool


class MissingApi(Exception):
    """The source does not build because of what we lack, so the verdict is `incomplete`."""

    def __init__(self, reasons: list[Reason]) -> None:
        super().__init__("; ".join(reason.reason for reason in reasons))
        self.reasons = reasons


def explain(output: str, tokens: list[Token], tools: Toolkit) -> Exception:
    missing: dict[str, tuple[str, int]] = {}
    ours = _declared_names(tools)
    for file, line, _, text, *_ in problems(output, str(tools.include)):
        if what := _what_we_lack(
            text, ours, {token.text for token in tokens if (token.file, token.line) == (file, line)}
        ):
            missing.setdefault(what, (file, line))
    if not missing:
        return InputError(_readable(output))
    # One error can hide others, so every qualified name is checked too.
    for before, scope, token in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if (before.text, scope.text) == ("AscendC", "::") and is_vendors(token.text) and token.text not in ours:
            missing.setdefault(f"`{token.text}`", (token.file, token.line))
    by_line: dict[tuple[str, int], list[str]] = {}
    for what, place in missing.items():
        by_line.setdefault(place, []).append(what)
    return MissingApi(
        [
            Reason(f"uses {' and '.join(names)}, which {'is' if len(names) == 1 else 'are'} not modelled", *place)
            for place, names in sorted(by_line.items())
        ]
    )


def problems(output: str, our_folder: str) -> Iterator[Problem]:
    """Each error, at the innermost line of the user's that led to it."""
    context: list[re.Match[str]] = []
    inherited: list[re.Match[str]] = []
    for message in _MESSAGE.finditer(output):
        is_users = not message["file"].startswith((our_folder, "/usr/", "<stdin>"))
        if "error: " in message["text"]:
            # g++ gives the context once for all the errors of one instantiation.
            inherited = context or ([] if is_users else inherited)
            place = message if is_users or not inherited else inherited[0]
            excerpt = _EXCERPT.match(output, message.end())
            yield Problem(
                place["file"],
                int(place["line"]),
                int(place["column"] or 0),
                message["text"],
                "\n".join([*(each[0] for each in inherited), message[0] + (excerpt[0] if excerpt else "")]),
                bool(inherited),
            )
            context = []
        elif is_users and "required from" in message["text"]:
            context.append(message)


def _what_we_lack(error: str, ours: set[str], words_on_line: set[str]) -> str | None:
    if header := _FOREIGN_HEADER.search(error):
        return f"the header `{header[1]}`"
    if unknown := _UNKNOWN.search(error):
        name = next(filter(None, unknown.groups()))
        # A name that we have and g++ did not find is the user's slip, unless it was looked up in a scope of ours.
        is_lacking = name not in ours or "AscendC" in error.partition("; did you mean")[0]
        return f"`{name}`" if is_vendors(name) and is_lacking else None
    if overload := _NO_OVERLOAD.search(error):
        callee = overload["callee"] or overload["function"]
        while (plain := re.sub(r"<[^<>]*>", "", callee)) != callee:
            callee = plain
        name = re.split(r"[ :]", callee)[-1]
        if is_vendors(name) and name in ours:
            arguments = (
                (overload["arguments"] or "these arguments").replace("AscendC::", "").replace("_Float16", "half")
            )
            return f"a form of `{name}` that takes ({arguments})"
    if "redefinition of" in error and words_on_line & {"__gm__", "__ubuf__", "__cbuf__"}:
        return "overloads that differ only in their pointers' memory"
    return None


def _declared_names(tools: Toolkit) -> set[str]:
    code = "".join(header.read_text() for header in tools.include.rglob("*.h"))
    return set(re.findall(r"\w+", re.sub(r'//[^\n]*|"[^"\n]*"', "", code)))


def _readable(output: str) -> str:
    if "undefined reference to `main'" in output:
        return "the program has no `main`; run a kernel-only file from a config, with `kernel: FILE:NAME`"
    lines = _SHARED_CONTEXT.sub("", output).splitlines()
    more = [f"... and {len(lines) - _MOST_LINES} more lines"] if len(lines) > _MOST_LINES else []
    return "\n".join(["the source does not compile:", *lines[:_MOST_LINES], *more])
