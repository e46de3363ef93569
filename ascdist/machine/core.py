"""One core running one block: the scalar unit that kernels call, in front of its pipes."""

import math
import pickle
import sys
import traceback
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from typing import Any, Protocol, TypeVar

import numpy as np
from greenlet import GreenletExit, getcurrent, greenlet

from ascdist.errors import CoreStop, KernelFault, Unsupported
from ascdist.findings import Finding, Frame, Kind, Reason, Severity, Site
from ascdist.hardware.memory import Space, is_reachable
from ascdist.hardware.pipes import OVERLAP_WINDOW, Role, core_name
from ascdist.isa import sync
from ascdist.isa.instruction import Instruction
from ascdist.machine.callsites import CallSite, PythonSites, user_frames
from ascdist.machine.memory import CoreMemory
from ascdist.machine.messages import Start
from ascdist.machine.pipes import Addresses, BoundStep, PipeFailure, Pipes, Scalars
from ascdist.machine.polling import SpinDetector
from ascdist.machine.recorder import Recorder
from ascdist.machine.timing import CoreTiming, Pause, Pauses, Plan
from ascdist.record import Action, Buffer, CoreRecord, Step, Use

CORE: ContextVar["Core"] = ContextVar("CORE")
"""The core whose kernel is running. Each kernel has its own greenlet, and so its own context."""

THROTTLE_RANK = -math.inf
_CIRCLING_RANK = math.inf
"""A core that may be polling lets every hold go first, since the chip would otherwise never be idle."""
_SLICE = 1024
"""The scalar unit gives way after this many instructions, so that signals leave and arrive."""
_RUN_AHEAD = 16384
_READ_ON = 100_000
_POLLS_BEFORE_PARKING = 2
_BUFFERS_KEPT = 4096

T = TypeVar("T")


class KernelCall(Protocol):
    """A kernel with its arguments. Each block unpickles its own, and so starts from fresh globals."""

    def __call__(self, core: "Core") -> None: ...


class Killed(CoreStop):
    """An injected fault ends this core's process."""


class Core:
    """Kernel APIs use the public members: the indices, `issue`, and the ways to report."""

    def __init__(
        self,
        start: Start,
        physical: int,
        memory: CoreMemory,
        timing: CoreTiming | None,
        now: Callable[[], float],
        stamp: Callable[[], int],
    ) -> None:
        self.arch, self.ai_cores, self.limits = start.setup.arch, start.setup.ai_cores, start.setup.limits
        self.launch, self.block, self.role, self.physical = start.launch, start.block, start.role, physical
        self.is_aic = start.role is Role.AIC
        self.name = core_name(start.block, start.role)
        self.memory = memory
        self.site: CallSite | None = None
        """A front end that has no Python frames sets this before each call."""
        self.recorder = Recorder()
        self.pauses = Pauses(now)
        self.pipes = Pipes(
            self.arch, self.role, self.launch.auto_sync, memory, self.recorder, self.pauses, stamp, timing is not None
        )
        self.faulted = self.killed = False
        self.incomplete: Reason | None = None
        self.output: list[str] = []
        self.polls_left = 0
        self.printed = 0
        self._timing = timing
        self._locate = PythonSites().locate
        self._spins = SpinDetector(self.recorder)
        self._state: dict[Callable[[Core], Any], Any] = {}
        self._findings: dict[object, Finding] = {}
        self._unproved: dict[Reason, None] = {}
        self._buffers: dict[tuple[Space, int, int], Buffer] = {}
        self._parked_at: int | None = None
        self._throttled = self._circling = self._returned = self._stopped = False
        self._run_ahead = _RUN_AHEAD
        self._read_until: int | None = None
        self._scalar = greenlet(self._run_kernel)

    def issue(self, instruction: Instruction, addresses: Addresses = (), scalars: Scalars = ()) -> Any:
        """Hands an instruction to its pipe. One on S is waited for, and its result returned."""
        site = self.site or self._locate(sys._getframe(1))
        bound: BoundStep = site.steps.get(instruction) or self._bind(instruction, site)
        plan = None
        if self._timing is not None:
            plan = self._timing.plan(bound.step)
            if plan is not None and plan.fault:
                bound, plan = self._inject(bound, instruction, site, plan, addresses, scalars)
        recorder, pipes, lane = self.recorder, self.pipes, bound.lane
        if addresses:
            if bound.operation:
                self.memory.check(bound.operation, addresses)
            recorder.operands.extend(addresses)
        elif bound.ticketed:
            recorder.tickets.append(scalars[0])
        index = len(recorder.program)
        recorder.program.append(bound.code)
        if plan is not None or lane.queue or not bound.start(pipes, bound, addresses, scalars, index):
            if plan is not None and not lane.queue:
                pipes.ready.append(lane)
            lane.queue.append((bound, addresses, scalars, index, plan))
        else:
            lane.position += 1
        if pipes.ready:
            pipes.advance()
        if bound.on_scalar:
            while lane.queue:
                if self._read_until is not None:
                    return self._skip(bound, index)
                self._give_way()
            if (result := pipes.result) is not None:
                pipes.result = None
                if self._spins.closes_repeat(bound.code, addresses, result):
                    self._poll(index)
                if not index % _SLICE:
                    self._end_slice(index)
                return result
        if not index % _SLICE and index:
            self._end_slice(index)
        return None

    def local(self, make: Callable[["Core"], T]) -> T:
        """Library state that lasts for this block, made on first use."""
        try:
            state: T = self._state[make]
        except KeyError:
            state = self._state[make] = make(self)
        return state

    def here(self) -> CallSite:
        return self.site or self._locate(sys._getframe(1))

    def warn(self, kind: Kind, message: str, fix: str = "") -> None:
        """A warning at the line that is being issued."""
        self._report(kind, Severity.WARNING, message, fix, self.here().stack)

    def unproved(self, reason: str) -> None:
        """Limits the verdict to `passed`, at the line that is being issued."""
        self._unproved[self._reason(reason, self.here().stack)] = None

    def label(self, space: Space, start: int, size: int, name: str = "") -> None:
        """Names local bytes for reports. With no name, the line that is being issued supplies it."""
        if (space, start, size) not in self._buffers and len(self._buffers) < _BUFFERS_KEPT:
            stack = self.here().stack
            self._buffers[space, start, size] = Buffer(name, space, start, size, stack[0] if stack else None)

    def count_output(self, text: str) -> None:
        self.printed += len(text)
        if self.printed > self.limits.output:
            raise Unsupported(f"printed more than {self.limits.output:,} characters (limits.output)")

    def run(self) -> bool:
        """Moves as far as possible, or for one slice, and says whether it could go on at once."""
        try:
            if self.pauses.timed:
                self.pauses.run_due()
            self.pipes.advance()
        except PipeFailure as failure:
            self._fail_pipe(failure)
        waiting = self.pipes.scalar.queue
        if waiting or not self._can_issue():
            return False
        self._scalar.parent = getcurrent()
        self._scalar.switch()
        return not waiting and self._can_issue()

    def _can_issue(self) -> bool:
        if self._throttled and self.pipes.backlog < self._run_ahead // 2:
            self._throttled = False
        waiting = self._parked_at is not None or self._throttled or self._circling
        return not (waiting or self._stopped or self._scalar.dead)

    @property
    def is_over(self) -> bool:
        if self.incomplete or self._stopped:
            return True
        return self._scalar.dead and self.pipes.is_drained and not self.pauses.timed and not self.pauses.held

    @property
    def polling_at(self) -> int | None:
        return self.pipes.polled_slot if self._parked_at is None else self._parked_at

    @property
    def matched(self) -> list[int]:
        return sorted(self._timing.matched) if self._timing else []

    @property
    def repeats(self) -> int:
        return self._spins.repeats

    @property
    def held_rank(self) -> float | None:
        return THROTTLE_RANK if self._throttled else self.pauses.lowest_rank

    def let_go(self, rank: float) -> None:
        if rank == THROTTLE_RANK:
            self._run_ahead *= 4
        try:
            self.pauses.let_go(rank)
        except PipeFailure as failure:
            self._fail_pipe(failure)

    def retry(self, polls: int) -> None:
        self.polls_left, self._parked_at = polls - 1, None
        self.pipes.ready.append(self.pipes.scalar)

    def finish(self, hung: bool = False) -> CoreRecord:
        """Ends the block wherever it stands."""
        recorder = self.recorder
        issued = len(recorder.program)
        record = CoreRecord(
            launch=self.launch.number,
            block=self.block,
            role=self.role,
            physical=self.physical,
            steps=recorder.steps,
            packed_program=b"",
            packed_operands=b"",
            packed_log=recorder.log.tobytes(),
            footprints=self.memory.footprints,
            stops=self.pipes.stops(),
            spinning=self.polling_at,
            overflows=sorted(self.pipes.overflows),
            findings=list(self._findings.values()),
            unproved=list(self._unproved),
            incomplete=self.incomplete,
            matched=self.matched,
            output="".join(self.output),
        )
        if self._scalar:
            self._scalar.parent = getcurrent()
        if hung and self._scalar and self.pipes.scalar.queue and not self._stopped:
            self._read_on(issued)
        record.steps, record.buffers = recorder.steps[:], list(self._buffers.values())
        record.packed_program, record.packed_operands = recorder.program.tobytes(), recorder.operands.tobytes()
        record.packed_tickets = recorder.tickets.tobytes()
        record.returned, record.unissued = self._returned, len(recorder.program) - issued
        self._stopped = True
        if self._scalar:
            self._scalar.throw()
        return record

    @property
    def is_reading_on(self) -> bool:
        """The run has hung, and the kernel goes on only to be recorded. Nothing that it does may show."""
        return self._read_until is not None

    def _read_on(self, issued: int) -> None:
        """Records what the kernel would have issued next, which tells a missing set from one that is held up."""
        self._read_until, self._timing = issued + _READ_ON // self.launch.blocks + _SLICE, None
        self.pipes.freeze()
        self._scalar.switch()

    def _run_kernel(self) -> None:
        CORE.set(self)
        np.seterr(all="ignore")
        try:
            call: KernelCall = pickle.loads(self.memory.arena.read(*self.launch.code))
            call(self)
            if self.memory.is_dirty:
                self.issue(sync.clean_cache(one_line=False))
            self._returned = True
        except GreenletExit:
            pass
        except Killed:
            self.killed = True
        except PipeFailure as failure:
            self._fail_pipe(failure)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            self._fail(error)

    def _fail(self, error: BaseException) -> None:
        stack = self.site.stack if self.site else user_frames(traceback.walk_tb(error.__traceback__))[::-1]
        if isinstance(error, Unsupported):
            self.incomplete = self._reason(f"{self.name} {error}", stack)
            return
        if isinstance(error, SystemExit):
            error = KernelFault(Kind.KERNEL_ERROR, "the kernel called `exit`", "Use `return` to end a kernel early.")
        elif isinstance(error, MemoryError):
            error = KernelFault(Kind.KERNEL_ERROR, "the kernel ran out of host memory")
        elif not isinstance(error, KernelFault):
            error = KernelFault(Kind.KERNEL_ERROR, f"the kernel raised {type(error).__name__}: {error}")
        self.faulted = True
        self._report(error.kind, Severity.ERROR, error.message, error.fix, stack)

    def _fail_pipe(self, failure: PipeFailure) -> None:
        self.faulted = self._stopped = True
        fault = failure.fault
        self._report(fault.kind, Severity.ERROR, fault.message, fault.fix, failure.step.stack)

    def _report(self, kind: Kind, severity: Severity, message: str, fix: str, stack: tuple[Frame, ...]) -> None:
        if (kind, severity, stack) not in self._findings:
            frame = stack[0] if stack else Frame("", 0)
            site = Site(file=frame.file, line=frame.line, core=self.name, stack=list(stack[1:]))
            self._findings[kind, severity, stack] = Finding(
                kind=kind, severity=severity, observed=True, message=message, fix=fix, sites=[site], cores=[self.name]
            )

    def _reason(self, text: str, stack: tuple[Frame, ...]) -> Reason:
        return Reason(text, stack[0].file, stack[0].line, self.name) if stack else Reason(text, core=self.name)

    def _bind(self, instruction: Instruction, site: CallSite) -> BoundStep:
        op = instruction.op
        where = f"an {self.role.kind} of architecture {self.arch.value}"
        for pipe in (op.pipe, op.peer) if op.action in (Action.SET, Action.WAIT) else (op.pipe,):
            if pipe not in self.pipes.lanes:
                raise KernelFault(Kind.ILLEGAL_USE, f"`{op.name}` needs pipe {pipe.name}, which {where} does not have")
        for access in op.accesses:
            if not is_reachable(access.space, self.arch, self.role):
                raise KernelFault(Kind.ILLEGAL_USE, f"`{op.name}` uses {access.space.name}, which {where} cannot reach")
        step = Step(op, site.stack, site.raw)
        bound = site.steps[instruction] = BoundStep(self.pipes, instruction, step, len(self.recorder.steps))
        self.recorder.steps.append(step)
        return bound

    def _inject(
        self,
        bound: BoundStep,
        instruction: Instruction,
        site: CallSite,
        plan: Plan,
        addresses: Addresses,
        scalars: Scalars,
    ) -> tuple[BoundStep, Plan]:
        if plan.fault == "kill":
            raise Killed
        if plan.fault == "drop":
            lost = sync.dropped(instruction, "by an injected fault")
            return site.steps.get(lost) or self._bind(lost, site), Plan()
        timing, self._timing = self._timing, None
        self.issue(instruction, addresses, scalars)
        self._timing = timing
        return bound, plan

    def _give_way(self) -> None:
        if self._stopped:
            raise GreenletExit
        self._scalar.parent.switch()  # type: ignore[union-attr]

    def _skip(self, bound: BoundStep, index: int) -> None:
        """In reading on, S passes every wait, but cannot pass a load whose value the program needs."""
        op = bound.step.op
        if op.action is Action.WORK and any(access.use in (Use.READ, Use.ATOMIC) for access in op.accesses):
            raise GreenletExit
        self._end_slice(index)

    def _end_slice(self, index: int) -> None:
        if self._read_until is not None:
            if index > self._read_until:
                raise GreenletExit
            return
        if index >= self.limits.instructions:
            raise Unsupported(f"issued more than {self.limits.instructions:,} instructions (limits.instructions)")
        self._throttled = self.pipes.backlog > self._run_ahead
        if self._timing is not None and self._spins.is_circling():
            self._circling = True
            self.pauses.add(Pause(rank=_CIRCLING_RANK), partial(setattr, self, "_circling", False))
        self._give_way()

    def _poll(self, index: int) -> None:
        repeats = self._spins.repeats
        # Enough trips stay in the record to keep what lies on either side of the loop far apart (R15).
        if repeats > OVERLAP_WINDOW + 1 and self.pipes.is_drained and self._spins.forget_trip():
            index = len(self.recorder.program) - 1
        if repeats < _POLLS_BEFORE_PARKING:
            self.polls_left = 0
        elif self.polls_left:
            self.polls_left -= 1
        else:
            self._parked_at = index
            self._give_way()


def current_core() -> Core:
    try:
        return CORE.get()
    except LookupError:
        raise RuntimeError("this call belongs inside a kernel, and no kernel is running") from None
