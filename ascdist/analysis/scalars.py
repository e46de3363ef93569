"""When scalar accesses really touch memory: a cached one from its line's fill to its write-back (H53, H54)."""

from ascdist.analysis.trace import NEVER, Core, Trace
from ascdist.hardware.memory import CACHE_LINE, Space
from ascdist.hardware.pipes import Pipe
from ascdist.record import Action, Step, Use

_FENCES = (Action.SET, Action.ARRIVE, Action.RELEASE, Action.BARRIER, Action.DRAIN)


class ScalarWindows:
    def __init__(self, trace: Trace) -> None:
        self.fill: dict[int, int] = {}
        """For each cached access, the access that brought its line in."""
        self.end: dict[int, int] = {}
        """For each store that is not complete at once, the instruction that completes it."""
        self.repeated: set[int] = set()
        """Stores to a line that is already dirty, and so is written back no differently."""
        self._trace = trace
        if any(step.op.cached for step in trace.steps):
            self._follow_cache()
        if any(_is_local_store(step) for step in trace.steps):
            self._follow_local_stores()

    def _follow_cache(self) -> None:
        trace = self._trace
        lines: dict[int, tuple[int, list[int]]] = {}
        core: Core | None = None
        for number in trace.where([step.op.cached or step.op.action is Action.CLEAN for step in trace.steps]).tolist():
            if core is None or number >= core.end:
                core, lines = trace.core(number), {}
            op, operands = trace.step(number).op, trace.operands_of(number)
            if op.cached:
                self.fill[number], stores = lines.setdefault(operands[0] // CACHE_LINE, (number, []))
                if op.accesses[0].use is Use.WRITE:
                    self.repeated.update([number] if stores else ())
                    stores.append(number)
                    self.end[number] = NEVER
                continue
            for line in [operands[0] // CACHE_LINE] if operands else list(lines):
                self.end.update(dict.fromkeys(lines.pop(line, (0, ()))[1], number))

    def _follow_local_stores(self) -> None:
        """Without auto-sync, a store to UB needs an event from S before another pipe may rely on it."""
        trace = self._trace
        marks = [_is_local_store(s) or (s.op.pipe is Pipe.S and s.op.action in _FENCES) for s in trace.steps]
        fence = NEVER
        core: Core | None = None
        for number in reversed(trace.where(marks).tolist()):
            if core is None or number < core.first:
                core, fence = trace.core(number), NEVER
            step = trace.step(number)
            if step.op.action is not Action.WORK:
                fence = number
            elif step.raw or not core.launch.auto_sync:
                self.end[number] = fence


def _is_local_store(step: Step) -> bool:
    return step.op.pipe is Pipe.S and any(a.space is Space.UB and a.use is Use.WRITE for a in step.op.accesses)
