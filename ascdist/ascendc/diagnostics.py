"""Reads g++'s messages, and tells an error in the user's source from a part of the vendor's API that we lack."""

import re
from collections.abc import Iterator

from ascdist.ascendc.tokens import Token
from ascdist.ascendc.toolkit import Toolkit
from ascdist.ascendc.vendor import is_vendors
from ascdist.errors import InputError
from ascdist.findings import Reason

_MOST_LINES = 40
_MESSAGE = re.compile(r"^(?P<file>[^\s:][^:\n]*):(?P<line>\d+):(?:\d+:)? +(?P<text>.*)$", re.MULTILINE)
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
    r"fatal error: ((?:acl|aclnn|adv_api|ascendc|basic_api|c_api|exe_graph|ge|graph|hccl|lib|register|simt_api"
    r"|tensor_api|tiling|torch_npu)/\S+): No such file"
)
_SHARED_CONTEXT = re.compile(r"^(In file included from|\s+from) <stdin>.*\n", re.MULTILINE)


class MissingApi(Exception):
    """The source does not build because of what we lack, so the verdict is `incomplete`."""

    def __init__(self, reasons: list[Reason]) -> None:
        super().__init__("; ".join(reason.reason for reason in reasons))
        self.reasons = reasons


def explain(output: str, tokens: list[Token], tools: Toolkit) -> Exception:
    missing: dict[str, tuple[str, int]] = {}
    ours = _declared_names(tools)
    for file, line, text in _errors(output, str(tools.include)):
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


def _errors(output: str, our_folder: str) -> Iterator[tuple[str, int, str]]:
    """Each error, at the innermost line of the user's that led to it."""
    context: list[tuple[str, int]] = []
    for message in _MESSAGE.finditer(output):
        place = message["file"], int(message["line"])
        is_users = not place[0].startswith((our_folder, "/usr/"))
        if "error: " in message["text"]:
            yield *(place if is_users or not context else context[0]), message["text"]
            context = []
        elif is_users and "required from" in message["text"]:
            context.append(place)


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
    code = "".join(header.read_text() for header in (tools.include / "ascdist").rglob("*.h"))
    return set(re.findall(r"\w+", re.sub(r'//[^\n]*|"[^"\n]*"', "", code)))


def _readable(output: str) -> str:
    if "undefined reference to `main'" in output:
        return "the program has no `main`; run a kernel-only file from a config, with `kernel: FILE:NAME`"
    lines = _SHARED_CONTEXT.sub("", output).splitlines()
    more = [f"... and {len(lines) - _MOST_LINES} more lines"] if len(lines) > _MOST_LINES else []
    return "\n".join(["the source does not compile:", *lines[:_MOST_LINES], *more])
