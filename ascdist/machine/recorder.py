"""Builds one core's record as it issues."""

from array import array
from collections.abc import Iterator
from typing import NamedTuple

from ascdist.record import Step


class Mark(NamedTuple):
    """A place in the record: the lengths of its arrays."""

    program: int
    operands: int
    tickets: int
    log: int


class Recorder:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.program = array("i")
        self.operands = array("q")
        self.tickets = array("q")
        self.log = array("q")
        self._taken = self._taken_operands = 0

    def mark(self) -> Mark:
        return Mark(len(self.program), len(self.operands), len(self.tickets), len(self.log))

    def take_recent(self) -> Iterator[tuple[Step, "array[int]"]]:
        """Each instruction issued since the last call, with its operands."""
        offset = self._taken_operands
        codes = self.program[self._taken :]
        self._taken, self._taken_operands = len(self.program), len(self.operands)
        for code in codes:
            step = self.steps[code]
            yield step, self.operands[offset : offset + step.op.operands]
            offset += step.op.operands

    def forget_since(self, mark: Mark) -> None:
        """Drops the last trip of a loop, which repeated the trip before it."""
        self._taken -= len(self.program) - mark.program if self._taken > mark.program else 0
        self._taken_operands -= len(self.operands) - mark.operands if self._taken_operands > mark.operands else 0
        del self.program[mark.program :], self.operands[mark.operands :], self.log[mark.log :]
