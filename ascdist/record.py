"""What the host and the cores issued: the analysis's only input.

A core's program is an array of indices into its table of distinct steps, beside one flat array of addresses.
"""

from enum import IntEnum

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from ascdist.findings import Finding, Frame, Reason
from ascdist.hardware.flags import MUTEX_IDS
from ascdist.hardware.kernel_types import KernelType
from ascdist.hardware.memory import Space
from ascdist.hardware.pipes import Arch, Pipe, Role, core_name

UNIT_FULL = MUTEX_IDS
"""The channel on which Mmad hands L0C to Fixpipe (H45). Lower channels are the mutexes."""
UNIT_EMPTY = MUTEX_IDS + 1
"""The channel on which Fixpipe hands L0C back. It vouches for reads of L0C alone."""
MATMUL_CHANNELS = MUTEX_IDS + 2
"""The first of the channels on which Matmul orders its own steps."""
AUTO_SYNC_ID = 8
"""The event ID of inserted sync, kept apart from every ID that a kernel can name."""
AUTO_SYNC = "auto-sync"
"""The `library` of the sync that the compiler inserts (H43)."""

SLOT_BITS = 28
"""Each GM allocation starts its own slot of this many address bits, so an overrun never lands in a neighbour."""


class Action(IntEnum):
    WORK = 0
    """Reads and writes memory."""
    SET = 1
    """Raises the in-core flag `flag` from `pipe` to `peer`."""
    WAIT = 2
    """Holds `pipe` for the in-core flag `flag` from `peer`."""
    ARRIVE = 3
    """A cross-core set."""
    CROSS_WAIT = 4
    BARRIER = 5
    """Orders `pipe` with itself."""
    DRAIN = 6
    """Barrier(ALL): holds S until every pipe is done."""
    RELEASE = 7
    """Takes effect on channel `flag` after earlier work on `pipe`, and after the releases with lower tickets."""
    ACQUIRE = 8
    """Holds `pipe` until as many releases as its ticket have taken effect on channel `flag`."""
    CLEAN = 9
    """Writes back and discards one scalar cache line, or every line if it has no address."""
    SLOT_POST = 10
    """Writes a software sync slot in GM. Its operands are the address and the value."""
    SLOT_WAIT = 11
    """Polls software sync slots. Its operands are the address and the value; `flag` counts the participants."""
    DROPPED = 12
    """A set or wait that does nothing: compiled away (H24) or lost to an injected fault."""


CROSS_CORE = (Action.ARRIVE, Action.CROSS_WAIT)
FLAG_ACTIONS = (Action.SET, Action.WAIT, *CROSS_CORE)
WAIT_ACTIONS = (Action.WAIT, Action.CROSS_WAIT, Action.ACQUIRE, Action.SLOT_WAIT)


class Use(IntEnum):
    READ = 0
    WRITE = 1
    UPDATE = 2
    """Reads, then writes."""
    ATOMIC = 3
    LINE = 4
    """The cache line around a scalar store, which is written back whole (H55)."""


USE_VERBS = {
    Use.READ: "reads",
    Use.WRITE: "writes",
    Use.UPDATE: "updates",
    Use.ATOMIC: "atomically updates",
    Use.LINE: "writes back the cache line around",
}


class Access(Struct, frozen=True, array_like=True):
    """Bytes that an instruction touches: each of `runs`, repeated along each of `repeats`, from one operand."""

    space: Space
    use: Use
    operand: int
    runs: tuple[tuple[int, int], ...]
    """(offset, length) pairs. Empty where the data decides: see `CoreRecord.footprints`."""
    repeats: tuple[tuple[int, int], ...] = ()
    """(count, stride) pairs."""
    atomic: str = ""
    """Atomics with one name commute, such as `add float32`."""

    @property
    def extent(self) -> tuple[int, int]:
        """The lowest offset touched, and one past the highest."""
        spans = [(count - 1) * stride for count, stride in self.repeats]
        low = min((offset for offset, _ in self.runs), default=0)
        high = max((offset + length for offset, length in self.runs), default=0)
        return low + sum(span for span in spans if span < 0), high + sum(span for span in spans if span > 0)


class Op(Struct, frozen=True, array_like=True):
    """An instruction without its addresses."""

    name: str
    action: Action
    pipe: Pipe
    accesses: tuple[Access, ...] = ()
    operands: int = 0
    """How many integers each issue adds to `CoreRecord.operands`."""
    flag: int = 0
    peer: Pipe = Pipe.S
    mode: int = 0
    library: str = ""
    """The library call that this is part of, such as `SyncAll`."""
    in_order: bool = False
    """The hardware starts it only when earlier work on its pipe is complete (H42)."""
    cached: bool = False
    """A scalar GM access through the core's own cache (H54)."""
    opaque: bool = False
    """Its sync is modelled, but the values that it writes are unknown."""


class Step(Struct, frozen=True, array_like=True):
    """An op at one place in the source."""

    op: Op
    stack: tuple[Frame, ...]
    """The user's frames, innermost first."""
    raw: bool = False
    """Issued through the C API or a raw pointer, which auto-sync leaves alone (H44)."""

    @property
    def frame(self) -> Frame:
        return self.stack[0] if self.stack else Frame("", 0)


def keeps_order(arch: Arch, auto_sync: bool, earlier: Step, later: Step) -> bool:
    """Whether work waits, with no barrier, for earlier work on its own pipe (H42, H43)."""
    pipe = later.op.pipe
    if pipe is Pipe.V:
        return arch is Arch.A5 or (auto_sync and not earlier.raw and not later.raw)
    return pipe is Pipe.S or later.op.in_order


class Buffer(Struct, frozen=True, array_like=True):
    """A named range of memory: a GM allocation, or a tensor in a core's local memory."""

    name: str
    space: Space
    start: int
    size: int
    origin: Frame | None = None
    """Where it was declared; its name is then read from that line."""


class Launch(Struct, frozen=True, kw_only=True):
    number: int
    name: str
    stream: str
    kernel_type: KernelType
    blocks: int
    batch_mode: bool = False
    auto_sync: bool = True
    after: tuple[int, ...] = ()
    """The launches that must end first."""
    code: tuple[int, int] = (0, 0)
    """Where its packed kernel and arguments lie in GM, as (address, size)."""


class CoreRecord(Struct, kw_only=True):
    """What one core issued for one block."""

    launch: int
    block: int
    role: Role
    physical: int
    steps: list[Step]
    packed_program: bytes
    packed_operands: bytes
    packed_tickets: bytes = b""
    """One for each release and acquire, in program order."""
    packed_log: bytes = b""
    footprints: dict[int, dict[int, bytes]] = {}
    """For an instruction and an access whose bytes the data decided, packed (offset, length) pairs."""
    buffers: list[Buffer] = []
    returned: bool = True
    """The program is whole."""
    unissued: int = 0
    """How many instructions at its end lie beyond a hang: the kernel would have issued them, had it gone on."""
    stops: dict[int, int] = {}
    """For each pipe that did not finish, the instruction at which it stands."""
    spinning: int | None = None
    """The read at which the core was still polling when the run ended."""
    overflows: list[tuple[int, int]] = []
    """The (bank, ID) of each counter that reached 16 in this run."""
    findings: list[Finding] = []
    unproved: list[Reason] = []
    incomplete: Reason | None = None
    matched: list[int] = []
    """The delay and fault rules that matched on this core."""
    output: str = ""

    @property
    def name(self) -> str:
        return core_name(self.block, self.role)

    @property
    def program(self) -> NDArray[np.int32]:
        return np.frombuffer(self.packed_program, np.int32)

    @property
    def operands(self) -> NDArray[np.int64]:
        return np.frombuffer(self.packed_operands, np.int64)

    @property
    def tickets(self) -> NDArray[np.int64]:
        return np.frombuffer(self.packed_tickets, np.int64)

    @property
    def log(self) -> NDArray[np.int64]:
        """Rows of (instruction, time ready, time begun, time done, checksum of what it wrote to shared memory).

        Work on shared memory is always logged; all work is under delays or chaos.
        """
        return np.frombuffer(self.packed_log, np.int64).reshape(-1, 5)


class Transfer(Struct, frozen=True):
    """A copy or fill by the host. Each of its ranges is (address, size) in GM."""

    name: str
    read: tuple[int, int] | None
    written: tuple[int, int] | None
    stack: tuple[Frame, ...] = ()
    blank: bool = False
    """It wrote only zeros."""


class HostStep(Struct, frozen=True):
    """A launch or a transfer, with its place in the order that streams, events and synchronise calls force."""

    work: Launch | Transfer
    stream: str
    position: int
    """Counts the steps of its stream from 1."""
    knows: dict[str, int]
    """For each stream, the last position that has ended before this starts."""

    def follows(self, other: "HostStep") -> bool:
        return self.knows.get(other.stream, 0) >= other.position


class Epoch(Struct, kw_only=True):
    """Everything between two moments at which all streams were synchronised."""

    arch: Arch
    ai_cores: int
    host: list[HostStep]
    cores: list[CoreRecord]
    allocations: list[Buffer]
    hung: bool = False
    """The run went idle before its launches had ended."""

    @property
    def launches(self) -> dict[int, Launch]:
        return {step.work.number: step.work for step in self.host if isinstance(step.work, Launch)}
