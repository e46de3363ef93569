"""The config's delays and faults, laid over chaos if a seed is given."""

from collections import Counter

from ascdist.config.schema import Fault
from ascdist.findings import Delay
from ascdist.hardware.pipes import Pipe, Role, core_name
from ascdist.machine.timing import CoreTiming, Pause, Plan, Timing
from ascdist.matching import selects_core, selects_step
from ascdist.record import FLAG_ACTIONS, Action, Launch, Step

Numbered = list[tuple[int, Delay | Fault]]


class Rules:
    """A rule's number is its place among the delays and then the faults; it is also the rank of what it holds."""

    def __init__(self, delays: tuple[Delay, ...], faults: tuple[Fault, ...], chaos: Timing | None) -> None:
        self.matched: set[int] = set()
        self._rules: Numbered = list(enumerate((*delays, *faults)))
        self._chaos = chaos
        self._dispatches: Counter[tuple[int, int]] = Counter()

    def for_core(self, launch: Launch, block: int, role: Role) -> CoreTiming:
        rules = [(n, rule) for n, rule in self._rules if selects_core(rule, launch, core_name(block, role))]
        return _CoreRules(rules, self._chaos.for_core(launch, block, role) if self._chaos else None)

    def dispatch(self, launch: Launch, block: int) -> Pause | None:
        pause = self._chaos.dispatch(launch, block) if self._chaos else None
        for number, rule in self._rules:
            if not isinstance(rule, Delay) or rule.at != "dispatch":
                continue
            if any(selects_core(rule, launch, core_name(block, role)) for role in launch.kernel_type.roles):
                self._dispatches[number, launch.number] += 1
                if rule.nth in (None, self._dispatches[number, launch.number]):
                    self.matched.add(number)
                    pause = _lengthened(pause, rule, number)
        return pause

    def pick(self, count: int) -> int:
        return self._chaos.pick(count) if self._chaos else 0


class _CoreRules:
    def __init__(self, rules: Numbered, chaos: CoreTiming | None) -> None:
        self.matched: set[int] = set()
        self._rules, self._chaos = rules, chaos
        self._by_step: dict[int, Numbered] = {}
        self._seen: Counter[int] = Counter()

    def plan(self, step: Step) -> Plan | None:
        plan = self._chaos.plan(step) if self._chaos else None
        if (rules := self._by_step.get(id(step))) is None:
            rules = self._by_step[id(step)] = [(n, rule) for n, rule in self._rules if _applies(rule, step)]
        for number, rule in rules:
            self._seen[number] += 1
            if rule.nth in (None, self._seen[number]):
                self.matched.add(number)
                plan = _with_rule(plan or Plan(), rule, number, step)
        return plan


def _applies(rule: Delay | Fault, step: Step) -> bool:
    if isinstance(rule, Fault) and rule.do != "kill":
        return step.op.action in (FLAG_ACTIONS if rule.at else (Action.ARRIVE,)) and selects_step(rule, step)
    return selects_step(rule, step)


def _with_rule(plan: Plan, rule: Delay | Fault, number: int, step: Step) -> Plan:
    if isinstance(rule, Fault):
        return plan._replace(fault=rule.do)
    if rule.at == "arrive":
        return plan._replace(arrive=_lengthened(plan.arrive, rule, number))
    if rule.at == "complete" and step.op.pipe is not Pipe.S:
        return plan._replace(complete=_lengthened(plan.complete, rule, number))
    return plan._replace(start=_lengthened(plan.start, rule, number))


def _lengthened(pause: Pause | None, rule: Delay, number: int) -> Pause:
    ms, rank = pause or Pause()
    return Pause(ms + (rule.ms or 0), number if rule.until else rank)
