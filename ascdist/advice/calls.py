"""Sync calls: how each language and API spells them, and what a core makes of them.

A call is given as the `Op` that it asks for.
"""

import ast
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from textwrap import indent

from ascdist.advice.statements import Block, Shape, Statement
from ascdist.asc.enums import HardEvent
from ascdist.asc.sync import all_cores, cross_core, events
from ascdist.errors import KernelFault
from ascdist.hardware.kernel_types import KernelType
from ascdist.hardware.pipes import Arch, Pipe, Role, pipes_of
from ascdist.isa import sync
from ascdist.record import CROSS_CORE, Action, Op
from ascdist.source import source_lines

SYNC_AIVS = Op("sync_all", Action.DRAIN, Pipe.S, library="SyncAll")
SYNC_ALL_CORES = Op("sync_all", Action.DRAIN, Pipe.S, mode=2, library="SyncAll")
CLEAN = sync.clean_cache(one_line=False).op
EVENTS = (Action.SET, Action.WAIT)
BARRIERS = (Action.BARRIER, Action.DRAIN)

_SCOPES = {0: "inter", 1: "subblock", 2: "block", 4: "intra"}
_SIGNATURES = {
    r"(set|wait)_flag": ("event", "event_id"),
    r"(Set|Wait)Flag": ("event", "event_id"),
    r"cross_core_(set|wait)_flag": ("flag_id", "mode_id", "pipe"),
    r"CrossCore(Set|Wait)Flag": ("mode_id", "pipe", "flag_id"),
    r"asc_sync_(notify|wait)": ("pipe", "tpipe", "id"),
    r"asc_sync_\w+_(arrive|wait)": ("pipe", "flag_id"),
}
_FIELDS = {"event_id": "flag", "flag_id": "flag", "sync_id": "flag", "id": "flag", "mode_id": "mode"}
_CALL = re.compile(r"(?:\w+(?:\.|::))*(\w+)\s*(?:<(.*)>)?\s*\((.*)\)\s*;?", re.DOTALL)
_SCALAR_ACCESS = re.compile(r"([\w.]+)\.(?:[gs]et_value|[GS]etValue)\(")


class Unfit(Exception):
    """The change cannot be written, or the record cannot tell what it would do."""


def event_of(op: Op) -> tuple[Pipe, Pipe]:
    return (op.pipe, op.peer) if op.action is Action.SET else (op.peer, op.pipe)


def partner(op: Op) -> Op:
    """The wait for an in-core set, and the reverse."""
    return (sync.wait_event if op.action is Action.SET else sync.set_event)(*event_of(op), op.flag).op


def as_written(op: Op) -> Op:
    """The call behind a recorded set or wait, which the API may have dropped."""
    if op.action is not Action.DROPPED:
        return op
    if not op.name.startswith("cross_core") or "injected" in op.library:
        raise Unfit
    return (sync.arrive if "set" in op.name else sync.cross_wait)(op.mode, op.peer, op.flag).op


def arguments(statement: Statement) -> tuple[dict[str, str], bool]:
    """Of a direct call of a set or a wait: the code of each argument, and whether it is the C API's."""
    call = _CALL.fullmatch(statement.text) if statement.shape is Shape.CALL else None
    names = next((names for name, names in _SIGNATURES.items() if call and re.fullmatch(name, call[1])), None)
    if call is None or names is None:
        raise Unfit
    template, plain = _split(call[2] or ""), _split(call[3])
    if len(template) + len(plain) > len(names) or any(text.startswith("*") for text in plain):
        raise Unfit
    given = dict(zip(names, template, strict=False))
    for name, text in zip(names[-1:] if call[1][0].isupper() else names, plain, strict=False):
        keyword = re.fullmatch(r"(\w+)\s*=(?!=)\s*(.*)", text, re.DOTALL)
        given |= {keyword[1]: keyword[2]} if keyword else {name: text}
    return {_FIELDS.get(name, name): text for name, text in given.items()}, call[1].startswith("asc_")


def _split(text: str) -> list[str]:
    parts, depth, start = [], 0, 0
    for position, letter in enumerate(text + ","):
        depth += (letter in "([{") - (letter in ")]}")
        if letter == "," and not depth:
            parts.append(" ".join(text[start:position].split()))
            start = position + 1
    return [part for part in parts if part]


def issued(call: Op, is_c_api: bool, arch: Arch, role: Role, kernel_type: KernelType) -> list[Op]:
    """What the call becomes on one core. One that would draw a fault or a warning is `Unfit`."""
    try:
        if call.library:
            expansion = all_cores.expansion_of(
                call == SYNC_AIVS, Pipe.ALL, Pipe.ALL, arch, role is Role.AIC, kernel_type
            )
            return [instruction.op for instruction in expansion]
        if call.action in CROSS_CORE:
            is_set = call.action is Action.ARRIVE
            instruction, cautions = cross_core.resolve_flag(
                is_set, call.flag, call.mode, call.pipe, not is_c_api, arch, role, kernel_type
            )
            if cautions:
                raise Unfit
            return [instruction.op]
        if call.action in EVENTS and not is_c_api:
            pair = events.event_instructions(HardEvent[_event_name(call)], call.flag, arch, role)
            if pair[call.action is Action.WAIT] is None:
                return []
        elif (
            call.action is Action.BARRIER and not is_c_api and events.barrier_instruction(call.pipe, arch, role) is None
        ):
            return []
    except (KernelFault, KeyError):
        raise Unfit from None
    if not {call.pipe, call.peer} <= set(pipes_of(arch, role)):
        raise Unfit
    return [call]


def named(op: Op) -> str:
    """Such as "MTE2_V ID 0" or "mode 2 flag 3"."""
    return f"{_event_name(op)} ID {op.flag}" if op.action in EVENTS else f"mode {op.mode} flag {op.flag}"


def _event_name(op: Op) -> str:
    return "_".join(pipe.name for pipe in event_of(op))


@dataclass(frozen=True)
class Dialect:
    """The language of one file, with the names under which it reaches the APIs. None stands for one that it lacks."""

    is_python: bool
    api: str | None
    c_api: str | None
    events: str
    pipes: str
    is_c_api: bool
    """Which of the two to write."""

    def call(self, op: Op, kept: Mapping[str, str] | None = None) -> str:
        """`kept` has the code of arguments that are not to be written as plain values."""
        prefix = self.c_api if self.is_c_api else self.api
        if prefix is None:
            raise Unfit
        pipes = prefix if self.is_c_api else self.pipes
        source, destination = event_of(op) if op.action in EVENTS else (op.pipe, op.peer)
        is_named_id = op.action in EVENTS and not self.is_python
        words = {
            "flag": f"EVENT_ID{op.flag}" if is_named_id else str(op.flag),
            "mode": str(op.mode),
            "pipe": f"{pipes}PIPE_{'ALL' if op.action is Action.DRAIN else source.name}",
            "tpipe": f"{pipes}PIPE_{destination.name}",
            "event": f"{self.events}{source.name}_{destination.name}",
            "scope": _SCOPES[op.mode],
            "api": prefix,
        } | dict(kept or {})
        template = _TEMPLATES[op if op.library else op.action][2 if self.is_c_api else not self.is_python]
        try:
            return prefix + template.format_map(words) + ("" if self.is_python else ";")
        except KeyError:
            raise Unfit from None

    def under(self, condition: str, lines: list[str]) -> list[str]:
        if not condition:
            return lines
        is_macro = re.fullmatch(r"ASCEND_IS_AI.", condition)
        return self._nested(f"if {condition}" if self.is_python or is_macro else f"if ({condition})", lines)

    def repeated(self, times: int, lines: list[str]) -> list[str]:
        if times <= 1:
            return lines * times
        head = f"for _ in range({times})" if self.is_python else f"for (int turn = 0; turn < {times}; ++turn)"
        return self._nested(head, lines)

    def on_cores(self, kind: str, test: str, lines: list[str]) -> list[str]:
        """Lines for one kind of core, if given, and for those that pass a test of `{block}` or `{sub_block}`."""
        if self.api is None and self.is_python and kind:
            raise Unfit
        prefix = self.c_api if self.api is None else self.api
        block, sub_block = _INDICES[2 if self.api is None else not self.is_python]
        test = test.format(block=f"{prefix}{block}()", sub_block=f"{prefix}{sub_block}()")
        if not self.is_python:
            return self.under(kind and f"ASCEND_IS_{kind}", self.under(test.replace(" or ", " || "), lines))
        kind = kind and f"{self.api}ascend_is_{kind.lower()}()"
        return self.under(" and ".join(filter(None, (kind, f"({test})" if kind and " or " in test else test))), lines)

    def _nested(self, head: str, lines: list[str]) -> list[str]:
        body = [indent(line, "    ") for line in lines]
        return [f"{head}:", *body] if self.is_python else [f"{head} {{", *body, "}"]


# In Python, in C++, and in the C API of either.
_TEMPLATES: dict[Op | Action, tuple[str, str, str]] = {
    Action.SET: ("set_flag({event}, {flag})", "SetFlag<{event}>({flag})", "asc_sync_notify({pipe}, {tpipe}, {flag})"),
    Action.WAIT: ("wait_flag({event}, {flag})", "WaitFlag<{event}>({flag})", "asc_sync_wait({pipe}, {tpipe}, {flag})"),
    Action.ARRIVE: (
        "cross_core_set_flag({flag}, {mode}, {pipe})",
        "CrossCoreSetFlag<{mode}, {pipe}>({flag})",
        "asc_sync_{scope}_arrive({pipe}, {flag})",
    ),
    Action.CROSS_WAIT: (
        "cross_core_wait_flag({flag}, {mode}, {pipe})",
        "CrossCoreWaitFlag<{mode}, {pipe}>({flag})",
        "asc_sync_{scope}_wait({pipe}, {flag})",
    ),
    Action.BARRIER: ("pipe_barrier({pipe})", "PipeBarrier<{pipe}>()", "asc_sync_pipe({pipe})"),
    Action.DRAIN: ("pipe_barrier({pipe})", "PipeBarrier<{pipe}>()", "asc_sync()"),
    Action.CLEAN: (
        "data_cache_clean_and_invalid({api}CacheLine.ENTIRE_DATA_CACHE, {api}DcciDst.CACHELINE_OUT, {tensor})",
        "DataCacheCleanAndInvalid<{element}, {api}CacheLine::ENTIRE_DATA_CACHE, {api}DcciDst::CACHELINE_OUT>({tensor})",
        "asc_dcci_entire_out()",
    ),
    SYNC_AIVS: ("sync_all()", "SyncAll()", "{none}"),
    SYNC_ALL_CORES: ("sync_all(is_aiv_only=False)", "SyncAll<false>()", "{none}"),
}
_INDICES = (
    ("get_block_idx", "get_sub_block_idx"),
    ("GetBlockIdx", "GetSubBlockIdx"),
    ("asc_get_block_idx", "asc_get_sub_block_id"),
)


def tensor_of(statement: Statement) -> dict[str, str]:
    """The `tensor` on which a statement makes a scalar access and, in C++, its `element` type, where they are plain."""
    if not (access := _SCALAR_ACCESS.search(statement.text)):
        return {}
    text = "".join(source_lines(statement.block.file))
    types = set(re.findall(rf"GlobalTensor<([\w:]+)>[\w\s,&]*\b{re.escape(access[1])}\b", text))
    return {"tensor": access[1], "element": types.pop() if len(types) == 1 else f"decltype({access[1]}.GetValue(0))"}


def dialect_of(function: Block) -> Dialect:
    text = "".join(source_lines(function.file))
    uses_c_api = any("asc_sync" in statement.text for statement in function.walk())
    if function.file.endswith(".py"):
        return _python_dialect(text, uses_c_api)
    api: str | None = "" if re.search(r"using\s+namespace\s+AscendC\s*;", text) else "AscendC::"
    if re.search(r"\basc_\w+\s*\(", text) and not re.search(r"AscendC|kernel_operator", text):
        api = None
    return Dialect(False, api, "", f"{api}HardEvent::", "", uses_c_api or api is None)


def _python_dialect(text: str, uses_c_api: bool) -> Dialect:
    prefixes: dict[str, str] = {}
    top_level = set()
    for node in ast.parse(text).body:
        if isinstance(node, ast.Assign):
            top_level |= {name.id for name in ast.walk(node) if isinstance(name, ast.Name)}
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            name = (getattr(node, "module", "") or "") if alias.name == "*" else alias.name
            prefixes[name.removeprefix("ascdist.")] = "" if alias.name == "*" else f"{alias.asname or alias.name}."
            top_level.add(alias.asname or alias.name)
    api, c_api = prefixes.get("asc"), prefixes.get("c_api")

    def usual(members: str, default: str) -> str:
        """The name through which the file mostly reaches an enum."""
        found = re.findall(rf"(?<![\w.])((\w+)\.(?:\w+\.)*)(?:{members})\b", text)
        counts = Counter(prefix for prefix, root in found if root in top_level and prefix != c_api)
        return max(counts, key=counts.__getitem__, default=f"{api}{default}.")

    is_c_api = c_api is not None and (uses_c_api or api is None)
    events = usual("|".join(HardEvent.__members__), "HardEvent")
    return Dialect(True, api, c_api, events, usual(r"PIPE_(?:S|V|M|MTE\d|FIX|ALL)", "PipeID"), is_c_api)
