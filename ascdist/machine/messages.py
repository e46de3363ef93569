"""What the host, the scheduler and the cores say to each other. Engines only carry these."""

from msgspec import Struct

from ascdist.config.schema import Fault, Limits
from ascdist.findings import Delay, Reason
from ascdist.hardware.pipes import Arch, Role
from ascdist.record import Buffer, CoreRecord, Launch


class Setup(Struct, frozen=True, array_like=True):
    arch: Arch
    ai_cores: int
    allocations: tuple[Buffer, ...]
    limits: Limits
    delays: tuple[Delay, ...] = ()
    faults: tuple[Fault, ...] = ()
    seed: int | None = None


class Batch(Struct, frozen=True, array_like=True):
    """Host to scheduler: run these to their end."""

    setup: Setup
    launches: list[Launch]


class Arrival(Struct, frozen=True, array_like=True, gc=False):
    """An arrive, as the scheduler applied it."""

    launch: int
    block: int
    role: Role
    mode: int
    flag: int


class Outcome(Struct, array_like=True):
    """Scheduler to host: the batch has ended."""

    records: list[CoreRecord]
    arrivals: list[Arrival]
    finished: bool
    """Every block ran to its end."""
    matched: list[int] = []
    lost: Reason | None = None
    """A process died or time ran out, so only the records of finished launches are here."""


class Order(Struct, frozen=True, array_like=True, tag=True):
    """Scheduler to core."""


class Start(Order, frozen=True):
    setup: Setup
    launch: Launch
    block: int
    role: Role


class Increment(Order, frozen=True):
    launch: int
    bank: int
    flag: int


class LetGo(Order, frozen=True):
    rank: float


class Retry(Order, frozen=True):
    """Poll this many more times."""

    polls: int


class Stop(Order, frozen=True):
    hung: bool


AnyOrder = Start | Increment | LetGo | Retry | Stop


class Status(Struct, array_like=True):
    """Core to scheduler: all that has happened since the last one."""

    physical: int
    launch: int
    arrives: list[tuple[int, int]]
    """(mode, ID) pairs."""
    received: int = -1
    """If the core cannot move, the orders that it has had for this block."""
    rank: float | None = None
    """The lowest rank that it holds until idle."""
    polling: bool = False
    fruitless: bool = False
    """It only polled again, and saw no change."""
    faulted: bool = False
    killed_by: list[int] | None = None
    """An injected fault is ending its process; these rules had matched."""
    record: CoreRecord | None = None
    """Its block has ended."""
