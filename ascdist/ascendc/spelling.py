"""Both languages share the model, which speaks Python. A finding in C++ is reworded to name calls as C++ does."""

import inspect
import re
from collections.abc import Collection
from functools import cache

from msgspec.structs import replace

from ascdist import asc
from ascdist.ascendc.vendor import is_vendors, vendor_names
from ascdist.findings import Finding, Frame, Report
from ascdist.source import source_line, source_lines

_QUOTED = re.compile(r"`([^`]+)`")
_WORD = re.compile(r"\w+")
_CALLEE = re.compile(r"\s*(?:\w+::)*(\w+)\s*(?:<[^()]*>)?\(")
_CALL_OR_NAME = re.compile(r"\w+(?=\()|^\w+$")
_IDIOMS = {
    "if asc.ascend_is_aic():": "if ASCEND_IS_AIC",
    "if asc.ascend_is_aiv():": "if ASCEND_IS_AIV",
    "asc.TPipe()": "TPipe pipe;",
    "sync_all(is_aiv_only=False)": "SyncAll<false>()",
}


def respell(report: Report, tensors: Collection[str]) -> None:
    """The names of `tensors`, like those of the source's own variables, stay as they are."""
    for finding in report.findings:
        frames = [Frame(site.file, site.line) for site in finding.sites if site.file]
        if frames and not frames[0].file.endswith(".py"):
            _respell_finding(finding, _Speller(frames, tensors))
    for number, reason in enumerate(report.unproved):
        if reason.file and not reason.file.endswith(".py"):
            text = _Speller([Frame(reason.file, reason.line)], tensors).sentence(reason.reason)
            report.unproved[number] = replace(reason, reason=text)


def _respell_finding(finding: Finding, speller: "_Speller") -> None:
    finding.message = speller.sentence(finding.message)
    finding.fix = speller.text(finding.fix)
    finding.notes = [speller.text(note) for note in finding.notes]
    for site in finding.sites:
        site.label = speller.text(site.label)


class _Speller:
    def __init__(self, frames: list[Frame], tensors: Collection[str]) -> None:
        files = {frame.file for frame in frames}
        self._own = {*tensors, *(word for file in files for word in _WORD.findall("".join(source_lines(file))))}
        line = source_line(frames[0].file, frames[0].line)
        self._on_line = {_squashed(word): word for word in _WORD.findall(line)}
        self._callee = call[1] if (call := _CALLEE.match(line)) and is_vendors(call[1]) else ""

    def sentence(self, text: str) -> str:
        """One that opens with an instruction is about the line's own call, such as `asc_copy_gm2ub` for a copy."""
        first = _QUOTED.match(text)
        if first and self._callee and first[1] not in self._own and first[1] in _python_names():
            text = f"`{self._callee}`{text[first.end() :]}"
        return self.text(text)

    def text(self, text: str) -> str:
        return _QUOTED.sub(lambda quoted: f"`{self._code(quoted[1])}`", text)

    def _code(self, code: str) -> str:
        if code in _IDIOMS:
            return _IDIOMS[code]
        return _CALL_OR_NAME.sub(lambda word: self._name(word[0]), code)

    def _name(self, name: str) -> str:
        if name in self._own or name not in _python_names():
            return name
        key = _squashed(name)
        written = self._on_line.get(key, "")
        return written if is_vendors(written) else _calls().get(key, name)


def _squashed(name: str) -> str:
    return name.replace("_", "").lower()


@cache
def _python_names() -> set[str]:
    """The API's functions and methods."""
    members = vars(asc) | vars(asc.adv)
    owners = [member for member in members.values() if isinstance(member, type)]
    methods = {name for owner in owners for name, _ in inspect.getmembers_static(owner, inspect.isfunction)}
    return methods | {name for name, member in members.items() if callable(member) and not isinstance(member, type)}


@cache
def _calls() -> dict[str, str]:
    return {_squashed(name): name for name in sorted(vendor_names()) if name[0].isupper() and not name.isupper()}
