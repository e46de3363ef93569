"""The compiler's inserted sync between an AIV's pipes and its scalar unit (H43, H44).

Only this direction needs anything, since issue already puts S before later work. Nothing is tracked until the
first scalar access, which catches up from the record.
"""

from ascdist.hardware.memory import ALIGNMENTS, SIZES, Space
from ascdist.hardware.pipes import Pipe
from ascdist.isa import sync
from ascdist.machine.core import Core
from ascdist.record import AUTO_SYNC, AUTO_SYNC_ID, Action, Use

_BLOCK = ALIGNMENTS[Space.UB]


class _Touched:
    """What a stretch of one pipe's work reads and writes, as bit sets over UB blocks and then GM allocations."""

    __slots__ = ("closed_by", "read", "written")

    def __init__(self) -> None:
        self.read = self.written = 0
        self.closed_by: int | None = None
        """The ID of the set to S that ends the stretch."""


class AutoSync:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._ub_size = SIZES[core.arch][Space.UB]
        self._allocation_bits: dict[int, int] = {}
        self._pending = {pipe: [_Touched()] for pipe in (Pipe.V, Pipe.MTE2, Pipe.MTE3)}
        """For each pipe, the stretches that S has not waited for, oldest first."""

    def before_access(self, space: Space, address: int, size: int, writes: bool) -> None:
        """Makes S wait for each pipe that has unfinished work on which this access depends."""
        self._catch_up()
        bits = self._bits(space, address, size)
        for pipe, stretches in self._pending.items():
            for touched in stretches:
                if touched.written & bits or (writes and touched.read & bits):
                    self._core.issue(sync.set_event(pipe, Pipe.S, AUTO_SYNC_ID, AUTO_SYNC))
                    self._core.issue(sync.wait_event(pipe, Pipe.S, AUTO_SYNC_ID, AUTO_SYNC))
                    stretches[:] = [_Touched()]
                    break

    def _catch_up(self) -> None:
        pending = self._pending
        for step, addresses in self._core.recorder.take_recent():
            op = step.op
            if op.action is Action.DRAIN:
                for stretches in pending.values():
                    stretches[:] = [_Touched()]
            elif op.action is Action.WAIT and op.pipe is Pipe.S and op.peer in pending:
                closers = [touched.closed_by for touched in pending[op.peer]]
                if op.flag in closers:
                    del pending[op.peer][: closers.index(op.flag) + 1]
            elif op.pipe not in pending:
                continue
            elif op.action is Action.SET and op.peer is Pipe.S:
                pending[op.pipe][-1].closed_by = op.flag
                pending[op.pipe].append(_Touched())
            elif not step.raw:
                touched = pending[op.pipe][-1]
                for access in op.accesses:
                    low, high = access.extent if access.runs else (0, self._ub_size - addresses[access.operand])
                    bits = self._bits(access.space, addresses[access.operand] + low, high - low)
                    if access.use is Use.READ:
                        touched.read |= bits
                    else:
                        touched.written |= bits

    def _bits(self, space: Space, address: int, size: int) -> int:
        if space is Space.UB and 0 <= address < self._ub_size:
            first, last = address // _BLOCK, (address + size - 1) // _BLOCK
            return (2 << last) - (1 << first)
        if space is Space.GM and (buffer := self._core.memory.allocation_at(address)):
            known = self._allocation_bits
            return 1 << known.setdefault(buffer.start, self._ub_size // _BLOCK + 1 + len(known))
        return 0
