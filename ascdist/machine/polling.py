"""Recognises a core that is going round a loop with nothing changing."""

from typing import Any

from ascdist.hardware.memory import Space
from ascdist.hardware.pipes import Pipe
from ascdist.machine.recorder import Mark, Recorder
from ascdist.record import Action, Step, Use
from ascdist.source import conditional_loops

_SHORTEST_WINDOW, _LONGEST_WINDOW = 8, 1024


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


def _is_visible(step: Step) -> bool:
    """Whether other cores can tell that this ran. A failed scalar atomic is how a lock is polled."""
    op = step.op
    if op.action in (Action.ARRIVE, Action.CROSS_WAIT, Action.SLOT_POST):
        return True
    return op.pipe is not Pipe.S and any(a.space is Space.GM and a.use is not Use.READ for a in op.accesses)
