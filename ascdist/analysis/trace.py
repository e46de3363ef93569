"""An epoch as flat arrays. Every instruction has one number; those of a core are consecutive, in program order."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ascdist.arrays import starts_of
from ascdist.hardware.kernel_types import KernelType
from ascdist.hardware.memory import Space
from ascdist.hardware.pipes import Pipe, Role
from ascdist.record import UNIT_FULL, Access, Action, CoreRecord, Epoch, HostStep, Launch, Op, Step, Transfer, Use

Numbers = NDArray[np.int64]
NEVER = 2**31 - 1
"""Later than every instruction."""
_HOST_LAUNCH = Launch(number=-1, name="host", stream="host", kernel_type=KernelType.CUBE, blocks=1)


@dataclass(eq=False, slots=True)
class Core:
    """One core's share of one block. A host transfer is a core too, with one instruction."""

    number: int
    record: CoreRecord
    launch: Launch
    host: HostStep
    first: int
    end: int
    block: dict[Role, "Core"] = field(default_factory=dict, repr=False)
    """The cores of its block, itself included."""

    @property
    def is_host(self) -> bool:
        return self.launch is _HOST_LAUNCH

    @property
    def name(self) -> str:
        return "host" if self.is_host else self.record.name

    def is_ordered_with(self, other: "Core") -> bool:
        """Whether streams, events and synchronise calls keep the two apart."""
        return self.host.follows(other.host) or other.host.follows(self.host)


class Trace:
    def __init__(self, epoch: Epoch, host: Sequence[HostStep] | None = None) -> None:
        """`host` leaves out steps of the epoch that need no analysis."""
        self.epoch = epoch
        self.launches = epoch.launches
        self.cores: list[Core] = []
        self.blocks: dict[tuple[int, int], dict[Role, Core]] = {}
        """By launch and block; one that never started is missing."""
        self.cores_of: dict[int, list[Core]] = {number: [] for number in self.launches}
        records: dict[int, list[CoreRecord]] = {}
        for record in epoch.cores:
            records.setdefault(record.launch, []).append(record)
        for step in epoch.host if host is None else host:
            if isinstance(step.work, Transfer):
                self._add(_as_record(step.work), _HOST_LAUNCH, step, {})
                continue
            for record in records.get(step.work.number, ()):
                core = self._add(record, step.work, step, self.blocks.setdefault((record.launch, record.block), {}))
                self.cores_of[record.launch].append(core)
        self.size = self.cores[-1].end if self.cores else 0

        interned: dict[Step, int] = {}
        local_steps = [interned.setdefault(step, len(interned)) for core in self.cores for step in core.record.steps]
        self.steps: list[Step] = list(interned)
        lengths = [core.end - core.first for core in self.cores]
        self.core_of = np.repeat(np.arange(len(self.cores), dtype=np.int32), lengths)
        table_starts = starts_of(np.array([len(core.record.steps) for core in self.cores], np.int64))
        self.local_code = self._joined("packed_program", np.int32) + table_starts[:-1].astype(np.int32)[self.core_of]
        """Indexes the cores' step tables, laid end to end."""
        self.code: NDArray[np.int32] = np.array(local_steps, np.int32)[self.local_code]
        self.operands = self._joined("packed_operands", np.int64)
        self.operand_at = starts_of(self.per_instruction([step.op.operands for step in self.steps])).astype(np.int32)

    def step(self, number: int) -> Step:
        return self.steps[self.code.item(number)]

    def core(self, number: int) -> Core:
        return self.cores[self.core_of.item(number)]

    def operands_of(self, number: int) -> list[int]:
        operands: list[int] = self.operands[self.operand_at.item(number) : self.operand_at.item(number + 1)].tolist()
        return operands

    def per_instruction(self, per_step: Sequence[int]) -> NDArray[np.int8]:
        values: NDArray[np.int8] = np.array(per_step, np.int8)[self.code]
        return values

    def where(self, per_step: Sequence[bool]) -> Numbers:
        """The instructions whose steps are marked."""
        return np.flatnonzero(self.per_instruction(per_step)) if any(per_step) else np.empty(0, np.int64)

    def is_whole(self, launch: Launch) -> bool:
        """Whether the launch ran to its end."""
        cores = self.cores_of[launch.number]
        return len(cores) == launch.blocks * len(launch.kernel_type.roles) and all(
            core.record.returned and not core.record.stops for core in cores
        )

    @cached_property
    def pipe(self) -> NDArray[np.int8]:
        return self.per_instruction([step.op.pipe for step in self.steps])

    @cached_property
    def position(self) -> NDArray[np.int32]:
        """Counts the entries of each pipe's queue, so that a difference is a distance (R15)."""
        is_entry = self.per_instruction([not _is_unit_flag(step.op) for step in self.steps]).view(np.bool_)
        position = np.zeros(self.size, np.int32)
        for pipe in {step.op.pipe for step in self.steps}:
            on_pipe = np.flatnonzero((self.pipe == pipe.value) & is_entry)
            position[on_pipe] = np.arange(len(on_pipe))
        return position

    @cached_property
    def ticket(self) -> NDArray[np.int32]:
        ticket = np.zeros(self.size, np.int32)
        ticketed = self.where([step.op.action in (Action.RELEASE, Action.ACQUIRE) for step in self.steps])
        ticket[ticketed] = self._joined("packed_tickets", np.int64)
        return ticket

    @cached_property
    def _log(self) -> tuple[NDArray[np.int32], Numbers]:
        rows = np.concatenate([core.record.log for core in self.cores])
        firsts = np.repeat([core.first for core in self.cores], [len(core.record.log) for core in self.cores])
        row_of = np.full(self.size, -1, np.int32)
        row_of[rows[:, 0] + firsts] = np.arange(len(rows))
        return row_of, rows

    @property
    def has_read_log(self) -> bool:
        return "_log" in vars(self)

    def logged(self, number: int) -> "Logged | None":
        row_of, rows = self._log
        row = row_of.item(number) if number < self.size else -1
        return None if row < 0 else Logged(*rows[row, 1:].tolist())

    def _add(self, record: CoreRecord, launch: Launch, host: HostStep, block: dict[Role, Core]) -> Core:
        first = self.cores[-1].end if self.cores else 0
        core = block[record.role] = Core(
            len(self.cores), record, launch, host, first, first + len(record.program), block
        )
        self.cores.append(core)
        return core

    def _joined(self, name: str, dtype: type[np.int32 | np.int64]) -> Numbers:
        return np.frombuffer(b"".join([getattr(core.record, name) for core in self.cores]), dtype)


@dataclass(frozen=True, slots=True)
class Logged:
    """What this one run saw of an instruction. Only `observed`, polls and the test for equal writes rest on it."""

    ready: int
    began: int
    done: int
    checksum: int


def _is_unit_flag(op: Op) -> bool:
    """The hardware has these as part of Mmad and Fixpipe, not as entries of their own."""
    return op.action in (Action.RELEASE, Action.ACQUIRE) and op.flag >= UNIT_FULL


def _as_record(transfer: Transfer) -> CoreRecord:
    spans = [
        (use, *span) for use, span in ((Use.READ, transfer.read), (Use.WRITE, transfer.written)) if span and span[1]
    ]
    accesses = tuple(Access(Space.GM, use, operand, ((0, size),)) for operand, (use, _, size) in enumerate(spans))
    return CoreRecord(
        launch=-1,
        block=0,
        role=Role.AIC,
        physical=0,
        steps=[Step(Op(transfer.name, Action.WORK, Pipe.MTE2, accesses, len(spans)), transfer.stack)],
        packed_program=np.zeros(1, np.int32).tobytes(),
        packed_operands=np.array([address for _, address, _ in spans], np.int64).tobytes(),
    )
