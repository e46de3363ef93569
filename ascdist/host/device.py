"""The chip as a host program sees it. A config, a pyasc script and a C++ `main` are all clients of this."""

from collections import Counter
from collections.abc import Callable
from functools import partial

from ascdist.config.schema import Config
from ascdist.engines import Engine
from ascdist.errors import InputError
from ascdist.findings import Frame, Reason
from ascdist.hardware.chips import Chip, find_chip
from ascdist.hardware.kernel_types import MOST_BLOCKS, KernelType
from ascdist.host.allocator import Allocator
from ascdist.host.ledger import Ledger
from ascdist.host.packing import pack
from ascdist.isa.instruction import Array
from ascdist.machine.core import KernelCall
from ascdist.machine.messages import Batch, Setup
from ascdist.record import CoreRecord, Epoch, HostStep, Launch, Transfer

HOST = "host"
"""The lane of the host's own blocking copies."""
DEFAULT_STREAM = "default"
_CODE_BYTES = 1 << 32

StreamEvent = dict[str, int]
"""For each stream, how many of its steps have ended."""


class RunEnded(BaseException):
    """A hang, a fault or a limit has ended the run, so the host program cannot go on. The ledger has the cause."""


class Device:
    """Work is only queued until the host waits for something; then all that is queued runs.

    GM addresses are offsets into `arena`. What is recorded is the order that the program forces, not the order
    in which it ran, so a missing synchronise is found either way.
    """

    def __init__(self, config: Config, engine: Engine, ledger: Ledger) -> None:
        self.config, self.arena, self.ledger = config, engine.arena, ledger
        self._engine = engine
        self._chip = find_chip(config.chip) if config.chip else None
        self._allocator = Allocator(engine.arena)
        self._code_start = self._code_end = self._allocator.allocate(_CODE_BYTES, "kernel code")
        del self._allocator.live[self._code_start]
        self._knows: dict[str, StreamEvent] = {HOST: {}}
        self._queued: list[tuple[HostStep, Callable[[], None] | None]] = []
        self._steps: list[HostStep] = []
        self._records: list[CoreRecord] = []
        self._freed: list[int] = []
        self._launches = 0
        self._last_launch: dict[str, dict[int, int]] = {}
        self._ended = False

    @property
    def chip(self) -> Chip:
        if self._chip is None:
            raise InputError("no chip is named: pass --chip, or give `chip` in the config")
        return self._chip._replace(ai_cores=self.config.ai_cores or self._chip.ai_cores)

    def suggest_chip(self, chip: Chip) -> None:
        """The program's own choice, which the config and the command line override."""
        if self.config.chip is None:
            self._chip = chip

    def allocate(self, size: int, name: str, initialised: bool = False) -> int:
        """The memory holds zeros. Unless it is `initialised`, reading it before any write is a warning (R21)."""
        address = self._allocator.allocate(size, name)
        self.ledger.allocated(self._allocator.live[address], initialised)
        return address

    def free(self, address: int) -> None:
        """Takes effect once the work that is in flight has been analysed."""
        if address not in self._allocator.live or address in self._freed:
            raise ValueError("this address is not the start of a live GM allocation")
        self._freed.append(address)
        if all(step.stream == HOST for step in self._steps):
            self._settle()

    def holds(self, address: int, size: int) -> bool:
        """Whether one live allocation has all of these bytes."""
        live = self._allocator.live.values()
        return any(
            b.start <= address and address + size <= b.start + b.size and b.start not in self._freed for b in live
        )

    def view(self, address: int, size: int) -> Array:
        """The bytes themselves, with nothing recorded."""
        return self.arena.bytes[address : address + size]

    def upload(self, address: int, data: Array, stream: str = HOST, stack: tuple[Frame, ...] = ()) -> None:
        """`data` is bytes, as a flat uint8 array. With a stream, the copy is asynchronous."""
        transfer = Transfer("copy to the device", None, (address, len(data)), stack, blank=not data.any())
        self.transfer(transfer, partial(self.view(address, len(data)).__setitem__, ..., data), stream)

    def download(self, address: int, into: Array, stream: str = HOST, stack: tuple[Frame, ...] = ()) -> None:
        transfer = Transfer("copy to the host", (address, len(into)), None, stack)
        self.transfer(transfer, partial(into.__setitem__, ..., self.view(address, len(into))), stream)

    def transfer(self, transfer: Transfer, effect: Callable[[], None], stream: str = HOST) -> None:
        self._enqueue(transfer, stream, effect)
        if stream == HOST:
            self._run_queued()

    def launch(
        self,
        call: KernelCall,
        name: str,
        kernel_type: KernelType,
        blocks: int,
        stream: str = DEFAULT_STREAM,
        batch_mode: bool = False,
        auto_sync: bool = True,
    ) -> None:
        """`auto_sync` is the kernel's own setting, which the config overrides."""
        if not 1 <= blocks <= MOST_BLOCKS:
            raise InputError(f"kernel `{name}` is launched with {blocks} blocks; the chip takes 1 to {MOST_BLOCKS}")
        packed = pack(call, name)
        self.view(self._code_end, len(packed)).data[:] = packed
        knows = self._knowledge(stream)
        launch = Launch(
            number=self._launches,
            name=name,
            stream=stream,
            kernel_type=kernel_type,
            blocks=blocks,
            batch_mode=batch_mode,
            auto_sync=auto_sync if self.config.auto_sync is None else self.config.auto_sync,
            after=tuple(
                number
                for other, last in self._last_launch.items()
                if (number := last.get(knows.get(other, 0), -1)) >= 0
            ),
            code=(self._code_end, len(packed)),
        )
        self._launches += 1
        self._code_end += len(packed)
        self._enqueue(launch, stream, None)

    def record_event(self, stream: str) -> StreamEvent:
        return dict(self._knowledge(stream))

    def wait_event(self, stream: str, event: StreamEvent) -> None:
        """Later work on the stream follows the event. For `HOST`, this blocks."""
        _join(self._knowledge(stream), event)
        if stream == HOST:
            self._run_queued()
            host = self._knows[HOST]
            if all(host.get(name, 0) >= knows.get(name, 0) for name, knows in self._knows.items()):
                self._settle()

    def synchronize(self, stream: str | None = None) -> None:
        """Waits for one stream, or for all."""
        streams = self._knows if stream is None else {stream: self._knowledge(stream)}
        event: StreamEvent = {}
        for knows in streams.values():
            _join(event, knows)
        self.wait_event(HOST, event)

    def close(self) -> None:
        self._allocator.free_all()

    def _knowledge(self, stream: str) -> StreamEvent:
        """What has ended before the stream's next step, which includes all that the host has waited for."""
        knows = self._knows.setdefault(stream, {})
        _join(knows, self._knows[HOST])
        return knows

    def _enqueue(self, work: Launch | Transfer, stream: str, effect: Callable[[], None] | None) -> None:
        if self._ended:
            raise RunEnded
        knows = self._knowledge(stream)
        position = knows.get(stream, 0) + 1
        step = HostStep(work, stream, position, dict(knows))
        knows[stream] = position
        last = self._last_launch.setdefault(stream, {})
        last[position] = work.number if isinstance(work, Launch) else last.get(position - 1, -1)
        self._queued.append((step, effect))
        self._steps.append(step)

    def _run_queued(self) -> None:
        """Alternates between the transfers that can go now and the largest batch of launches that can."""
        if self._ended:
            raise RunEnded
        while self._queued:
            batch: list[Launch] = []
            later = []
            first_in_batch: dict[str, HostStep] = {}
            first_later: dict[str, HostStep] = {}
            for step, effect in self._queued:
                if any(map(step.follows, first_later.values())) or (
                    effect is not None and any(map(step.follows, first_in_batch.values()))
                ):
                    later.append((step, effect))
                    first_later.setdefault(step.stream, step)
                elif effect is not None:
                    effect()
                elif isinstance(step.work, Launch):
                    batch.append(step.work)
                    first_in_batch.setdefault(step.stream, step)
            self._queued = later
            if batch:
                self._execute(batch)

    def _execute(self, launches: list[Launch]) -> None:
        config, chip = self.config, self.chip
        allocations = tuple(self._allocator.live.values())
        setup = Setup(chip.arch, chip.ai_cores, allocations, config.limits, config.delays, config.faults, config.seed)
        outcome = self._engine.execute(Batch(setup, launches))
        self._records += outcome.records
        self.ledger.executed(launches, outcome)
        if not outcome.finished:
            is_untried = self._could_end_a_poll(outcome.records)
            never_ran = {id(step) for step, _ in self._queued}
            self._steps = [step for step in self._steps if id(step) not in never_ran]
            self._ended = True
            self._queued = []
            self._settle(hung=outcome.lost is None and not is_untried)
            raise RunEnded

    def _could_end_a_poll(self, records: list[CoreRecord]) -> bool:
        """Whether a queued copy, which cannot run in the middle of a batch, was free to run while a core polled."""
        if all(record.spinning is None for record in records):
            return False
        ended = Counter(record.launch for record in records if record.returned and not record.stops)
        ran = {id(step) for step in self._steps} - {id(step) for step, _ in self._queued}
        stuck = [
            step
            for step in self._steps
            if id(step) in ran
            and isinstance(work := step.work, Launch)
            and ended[work.number] < work.blocks * len(work.kernel_type.roles)
        ]
        for step, _ in self._queued:
            if isinstance(step.work, Transfer) and not any(map(step.follows, stuck)):
                frame = step.work.stack[0] if step.work.stack else Frame("", 0)
                text = "a kernel polls memory while this copy waits on another stream, which is not modelled"
                self.ledger.incomplete(Reason(text, frame.file, frame.line))
                return True
        return False

    def _settle(self, hung: bool = False) -> None:
        """Analyses all that happened since the streams were last level, and drops its record."""
        if self._queued:
            return
        if self._steps and self._chip is not None:
            self._records.sort(key=lambda record: (record.launch, record.block, record.role))
            epoch = Epoch(
                arch=self.chip.arch,
                ai_cores=self.chip.ai_cores,
                host=self._steps,
                cores=self._records,
                allocations=list(self._allocator.live.values()),
                hung=hung,
            )
            self.ledger.analyse(epoch, self.arena.bytes)
        self._steps, self._records, self._last_launch = [], [], {}
        self._code_end = self._code_start
        while self._freed:
            self._allocator.free(self._freed.pop())


def _join(knows: StreamEvent, more: StreamEvent) -> None:
    for stream, position in more.items():
        if knows.get(stream, 0) < position:
            knows[stream] = position
