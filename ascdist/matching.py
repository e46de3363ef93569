"""Which steps a delay or fault rule selects. Witnesses are written with the same rules that replay them."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from ascdist.findings import Frame, Match, Site
from ascdist.hardware.pipes import Pipe
from ascdist.record import FLAG_ACTIONS, WAIT_ACTIONS, Action, Launch, Step
from ascdist.source import is_same_file

_ACTIONS_AT = {
    "wait": WAIT_ACTIONS,
    "complete": (Action.WORK,),
    "arrive": (Action.ARRIVE,),
    "dispatch": (),
}


def selects_core(rule: Match, launch: Launch, core: str) -> bool:
    return (
        rule.launch in (None, launch.number)
        and rule.stream in (None, launch.stream)
        and (rule.core is None or fnmatchcase(core, rule.core))
    )


def selects_step(rule: Match, step: Step) -> bool:
    """Leaves `nth` to the caller. `file` and `line` may name the call or any of its callers."""
    op = step.op
    if rule.at in _ACTIONS_AT and op.action not in _ACTIONS_AT[rule.at]:
        return False
    if rule.pipe is not None and Pipe[rule.pipe] is not op.pipe:
        return False
    if rule.flag is not None and (op.action not in FLAG_ACTIONS or op.flag != rule.flag):
        return False
    return selects_place(rule.file, rule.line, step.stack)


def selects_place(file: str | None, line: int | None, places: Iterable[Frame | Site]) -> bool:
    """Whether a rule's `file` and `line` name one of the places. With neither, it selects everything."""
    return (file is None and line is None) or any(
        line in (None, place.line) and (file is None or is_same_file(file, place.file)) for place in places
    )
