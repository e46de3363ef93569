"""A synchronisation protocol as plain data. Nothing here or in the search imports ascdist."""

from dataclasses import dataclass
from typing import NamedTuple

ROW_BYTES = 64
GLOBAL_SPACES = ("shared", "out")
INBOXES = ("aic_inbox", "aiv0_inbox", "aiv1_inbox")
"""Parts of L1 and of each UB that the rest of the group writes by the direct paths (H6)."""
QUEUE_PIPES = {"VECIN": ("MTE2", "V"), "VECOUT": ("V", "MTE3")}
ROLES = {
    "vector": ("aiv0",),
    "cube": ("aic",),
    "mix(0,1)": ("aiv0",),
    "mix(1,0)": ("aic",),
    "mix(1,1)": ("aic", "aiv0"),
    "mix(1,2)": ("aic", "aiv0", "aiv1"),
}


class Core(NamedTuple):
    block: int
    role: str

    @property
    def is_cube(self):
        return self.role == "aic"


def pipes_of(core, chip):
    """H3, without S."""
    if not core.is_cube:
        return ("MTE2", "V", "MTE3")
    return ("MTE2", "MTE1", "M", "FIX", "MTE3") if chip == "a2" else ("MTE2", "MTE1", "M", "FIX")


@dataclass(frozen=True)
class Span:
    """`rows` rows, `pitch` apart, in GM or in a local buffer.

    The space `mark` is local, is never written, and holds a value that no other core has, which keeps R23 out.
    The name of a queue stands for the tensor that it last handed out.
    """

    space: str
    start: int = 0
    rows: int = 1
    pitch: int = 1

    @property
    def covered(self):
        return range(self.start, self.start + self.rows * self.pitch, self.pitch)


@dataclass(frozen=True)
class Move:
    """A copy or a computation; on S, a scalar read with no target."""

    pipe: str
    target: Span | None
    source: Span
    atomic: str | None = None


@dataclass(frozen=True)
class Arrive:
    pipe: str
    mode: int
    flag: int


@dataclass(frozen=True)
class Await:
    pipe: str
    mode: int
    flag: int


@dataclass(frozen=True)
class SyncAll:
    aiv_only: bool


@dataclass(frozen=True)
class SetEvent:
    source: str
    target: str
    flag: int


@dataclass(frozen=True)
class WaitEvent:
    source: str
    target: str
    flag: int


@dataclass(frozen=True)
class Barrier:
    pipe: str


@dataclass(frozen=True)
class Lock:
    pipe: str
    mutex: int
    blocking: bool = True


@dataclass(frozen=True)
class Unlock:
    pipe: str
    mutex: int
    blocking: bool = True


@dataclass(frozen=True)
class Queue:
    name: str
    position: str
    buffers: int


@dataclass(frozen=True)
class QueueCall:
    queue: Queue
    call: str
    """`alloc`, `enque`, `deque` or `free`. The second and the last take the tensor that was last handed out."""


def uses_queue(op):
    spans = (op.target, op.source) if isinstance(op, Move) else ()
    return isinstance(op, QueueCall) or any(span and span.space.upper() in QUEUE_PIPES for span in spans)


def queues_of(program):
    return list(dict.fromkeys(op.queue for op in program if isinstance(op, QueueCall)))


@dataclass
class Launch:
    kernel_type: str
    blocks: int
    programs: dict[Core, list]
    stream: int = 0
    batch_mode: bool = False


@dataclass
class Protocol:
    chip: str
    """`a2` or `950`."""
    ai_cores: int
    launches: list[Launch]
    auto_sync: bool = False


class Place(NamedTuple):
    """Where an operation stands in a protocol."""

    launch: int
    core: Core
    index: int
