"""Which steps a delay or fault rule selects. Witnesses are written with the same rules that replay them."""

from fnmatch import fnmatchcase

from ascdist.findings import Match
from ascdist.hardware.pipes import Pipe
from ascdist.record import FLAG_ACTIONS, Action, Launch, Step
from ascdist.source import is_same_file

_ACTIONS_AT = {
    "wait": (Action.WAIT, Action.CROSS_WAIT, Action.ACQUIRE, Action.SLOT_WAIT),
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
    return (rule.file is None and rule.line is None) or any(
        rule.line in (None, frame.line) and (rule.file is None or is_same_file(rule.file, frame.file))
        for frame in step.stack
    )
