"""Recognises a core that is going round a loop with nothing changing."""

from typing import Any

from ascdist.hardware.memory import Space
from ascdist.hardware.pipes import Pipe
from ascdist.machine.recorder import Mark, Recorder
from ascdist.record import Action, Step, Use
from ascdist.source import conditional_loops

_SHORTEST_WINDOW, _LONGEST_WINDOW = 8, 1024
_CIRCLING_SLICES = 4


class SpinDetector:
    """Anchors on one scalar read, and compares each trip back to it with the trip before.

    An anchor that does not come round within a window is moved, and the window grows, as in Brent's cycle finding.
    """

    def __init__(self, recorder: Recorder) -> None:
        self.repeats = 0
        """How many trips in a row have been the same as the one before."""
        self.trip_start = recorder.mark()
        self._recorder = recorder
        self._anchor: tuple[int, tuple[int, ...]] | None = None
        self._mark = self.trip_start
        self._window = _SHORTEST_WINDOW
        self._values: list[Any] = []
        self._last_trip: object = None
        self._slice_start = self.trip_start
        self._slice_operands: set[int] = set()
        self._circling = 0

    def closes_repeat(self, code: int, addresses: tuple[int, ...], value: Any) -> bool:
        """Takes each scalar read, and says whether it ends a trip that changed nothing."""
        recorder, mark = self._recorder, self._mark
        self._values.append(value)
        if (code, addresses) == self._anchor:
            codes = recorder.program[mark.program :]
            trip = codes, recorder.operands[mark.operands :], [value.tobytes() for value in self._values]
            same = trip == self._last_trip and (self.repeats > 0 or self._is_poll(code, set(codes)))
            self.repeats = self.repeats + 1 if same else 0
            self.trip_start, self._last_trip = mark, trip
            self._restart(recorder.mark())
            return same
        if self._anchor is None or len(recorder.program) - mark.program > self._window:
            self._window = self._window * 2 if self._window < _LONGEST_WINDOW else _SHORTEST_WINDOW
            self._anchor, self._last_trip, self.repeats = (code, addresses), None, 0
            self._restart(recorder.mark())
        return False

    def is_circling(self) -> bool:
        """Takes the end of each slice. A poll whose trips differ, or write to GM, still reuses its addresses."""
        recorder, start = self._recorder, self._slice_start
        operands = set(recorder.operands[start.operands :])
        steps = (recorder.steps[code] for code in set(recorder.program[start.program :]))
        same = not self.repeats and operands <= self._slice_operands and any(map(_may_poll, steps))
        self._circling = self._circling + 1 if same else 0
        self._slice_start, self._slice_operands = recorder.mark(), operands
        return same and not self._circling % _CIRCLING_SLICES

    def forget_trip(self) -> bool:
        """Takes the trip that has just ended out of the record, if it can be."""
        if len(self._recorder.tickets) != self.trip_start.tickets:
            return False
        self._recorder.forget_since(self.trip_start)
        self._mark = self.trip_start
        return True

    def _restart(self, mark: Mark) -> None:
        self._mark, self._values = mark, []

    def _is_poll(self, anchor: int, codes: set[int]) -> bool:
        steps = self._recorder.steps
        return bool(conditional_loops(steps[anchor].stack)) and not any(_is_visible(steps[code]) for code in codes)


def _may_poll(step: Step) -> bool:
    reads = step.op.pipe is Pipe.S and any(access.use in (Use.READ, Use.ATOMIC) for access in step.op.accesses)
    return reads and step.op.action is Action.WORK and bool(conditional_loops(step.stack))


def _is_visible(step: Step) -> bool:
    """Whether other cores can tell that this ran. A failed scalar atomic is how a lock is polled."""
    op = step.op
    if op.action in (Action.ARRIVE, Action.CROSS_WAIT, Action.SLOT_POST):
        return True
    return op.pipe is not Pipe.S and any(a.space is Space.GM and a.use is not Use.READ for a in op.accesses)
