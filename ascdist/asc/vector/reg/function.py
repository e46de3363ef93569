"""A vector function. It is collected whole and then issued, so that each load knows which of its bytes are used."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ascdist.asc.dtypes import DataType
from ascdist.asc.tensor import BaseTensor
from ascdist.asc.vector.reg.enums import MemType
from ascdist.asc.vector.reg.ordering import Fence, Touch, hazards
from ascdist.asc.vector.unit import VectorUnit, at
from ascdist.errors import KernelFault
from ascdist.findings import Kind
from ascdist.hardware.pipes import Arch, Pipe
from ascdist.isa import sync
from ascdist.isa.copy import BYTE
from ascdist.isa.instruction import Instruction
from ascdist.isa.vector.lanes import REPEAT, builder
from ascdist.isa.vector.registers import transfers
from ascdist.isa.vector.registers.operations import shuffle
from ascdist.isa.vector.registers.patterns import Pattern, Shape
from ascdist.isa.vector.registers.values import ALL, SLOTS, Operation, Value, compute_all, constant, slots_of
from ascdist.machine.callsites import CallSite
from ascdist.machine.core import Core, current_core

NO_FLAGS = constant(np.zeros(SLOTS, np.bool_))
_ZEROS = constant(np.zeros(REPEAT, BYTE))
EVERY_FLAG = constant(np.ones(SLOTS, np.bool_))


class Register(NamedTuple):
    value: Value
    dtype: DataType
    length: int = REPEAT
    """In bytes. A 64-bit type may take two registers."""
    identity: int = 0
    """The same for each use of one variable."""

    @property
    def size(self) -> int:
        return max(self.dtype.bitwidth // 8, 1)

    @property
    def lanes(self) -> int:
        return self.length // self.size


class Transfer(NamedTuple):
    site: CallSite
    kind: MemType
    instruction: Callable[[int], Instruction]
    """From the slots of a loaded value that are needed."""
    operands: tuple[BaseTensor, ...]
    values: tuple[Value, ...]
    """The value that it loads, or the inputs that it stores."""
    needs: Iterable[int]
    """The slots that it needs of each input."""
    identity: int


class VectorFunction:
    def __init__(self, core: Core) -> None:
        if core.arch is not Arch.A5:
            raise KernelFault(Kind.ILLEGAL_USE, "register-level vector code needs architecture 3510")
        self.core, self.unit = core, core.local(VectorUnit)
        self.values = [NO_FLAGS]
        """By number. A register that was never written has the number 0."""
        self.depth = 0
        self.squeezed = NO_FLAGS
        """The mask of the last squeeze that counts what it keeps."""
        self.unfinished: dict[int, CallSite] = {}
        """The unaligned stores whose last bytes are still in their buffer register, by that register."""
        self._steps: list[Value | Transfer | Fence | Touch] = []
        self._events: list[Fence | Touch] = []
        self._undecided: dict[int, int] = {}
        """For each event whose bytes the data decides, the number of its instruction."""

    def keep(self, value: Value) -> Value:
        value.number = len(self.values)
        self.values.append(value)
        return value

    def apply(self, operation: Operation, inputs: Sequence[Value], *scalars: Any) -> Value:
        value = self.keep(Value(operation, inputs, scalars))
        if not value.is_constant:
            self._steps.append(value)
        return value

    def load(
        self,
        instruction: Callable[[int], Instruction],
        source: BaseTensor,
        identity: int,
        inputs: Sequence[Value] = (),
        needs: Iterable[int] = (),
    ) -> Value:
        value = self.keep(Value(None, inputs))
        self._add(Transfer(self.core.here(), MemType.VEC_LOAD, instruction, (source,), (value,), needs, identity))
        return value

    def store(
        self,
        instruction: Instruction,
        operands: tuple[BaseTensor, ...],
        inputs: tuple[Value, ...],
        needs: Iterable[int],
        identity: int = 0,
        kind: MemType = MemType.VEC_STORE,
    ) -> None:
        self._add(Transfer(self.core.here(), kind, lambda _: instruction, operands, inputs, needs, identity))

    def fence(self, source: MemType, destination: MemType) -> None:
        self._steps.append(Fence(source, destination, len(self.values)))

    def before_scalar_load(self, source: BaseTensor, size: int) -> None:
        """Issues what was collected so far, if it may store to these bytes."""
        touch = Touch(self.core.here(), MemType.SCALAR_LOAD, source.address, (1 << size) - 1)
        stores = (step for step in self._steps if isinstance(step, Transfer) and step.kind is not MemType.VEC_LOAD)
        if any(_may_touch(step, touch) for step in stores):
            self.issue(is_last=False)
        self._steps.append(touch)

    def issue(self, is_last: bool) -> None:
        """Unless this `is_last`, any value may yet be used whole."""
        steps, self._steps = self._steps, []
        _mark_needed(steps, 0 if is_last else ALL)
        core, own_site = self.core, self.core.site
        pending: list[Value] = []
        for step in steps:
            if isinstance(step, Value):
                if step.needed:
                    pending.append(step)
            elif not isinstance(step, Transfer):
                self._events.append(step)
            elif step.kind is not MemType.VEC_LOAD or step.values[0].needed:
                core.site = step.site
                self._issue(step, pending)
                pending = []
        core.site = own_site
        if is_last:
            self._end()
        else:
            self._steps += pending

    def finish_so_far(self) -> None:
        self.issue(is_last=False)
        self.core.issue(sync.barrier(Pipe.ALL, "DumpTensor"))
        compute_all(step for step in self._steps if isinstance(step, Value))

    def _add(self, transfer: Transfer) -> None:
        self._steps.append(transfer)
        if not self.depth:
            self.core.unproved("uses vector registers outside `asc_vf_call`, so the function's end is not known")
            self.issue(is_last=False)
            self._events, self._undecided = [], {}

    def _issue(self, transfer: Transfer, pending: list[Value]) -> None:
        is_load = transfer.kind is MemType.VEC_LOAD
        instruction = transfer.instruction(transfer.values[0].needed if is_load else 0)
        self.unit.issue(instruction, transfer.operands, pending, transfer.values[0] if is_load else transfer.values)
        if transfer.values:
            if instruction.views[0].indexed:
                self._undecided[len(self._events)] = len(self.core.recorder.program) - 1
            self._events.append(_touch_of(transfer, instruction))

    def _end(self) -> None:
        for site in self.unfinished.values():
            message = "the last bytes of this unaligned store stay in their register on the chip"
            self._warn(site, Kind.WRONG_RESULT, message, "Call `StoreUnAlignPost` after the last store.")
        check = partial(self._check_order, self._events, self._undecided)
        if self._undecided:
            self.unit.issue(transfers.after_all("end of a vector function"), (at(0),), check)
        else:
            check()
        self.values, self.unfinished, self._events, self._undecided = [NO_FLAGS], {}, [], {}

    def _check_order(self, events: list[Any], undecided: dict[int, int]) -> None:
        for position, instruction in undecided.items():
            runs = np.frombuffer(self.core.memory.footprints[instruction][0], np.int64).reshape(-1, 2).tolist()
            events[position] = events[position]._replace(bytes=sum((1 << size) - 1 << start for start, size in runs))
        for earlier, later in hazards(events):
            line = earlier.site.stack[0].line if earlier.site.stack else 0
            self._warn(
                later.site,
                Kind.SAME_PIPE_HAZARD,
                f"this access and the one at line {line} touch the same bytes of UB in no forced order",
                f"Put `LocalMemBar<MemType::{earlier.kind.name}, MemType::{later.kind.name}>()` between the two.",
            )

    def _warn(self, site: CallSite, kind: Kind, message: str, fix: str) -> None:
        own_site, self.core.site = self.core.site, site
        self.core.warn(kind, message, fix)
        self.core.site = own_site


def _mark_needed(steps: Sequence[object], at_least: int) -> None:
    for step in reversed(steps):
        inputs: Sequence[Value] = ()
        needs: Iterable[int] = ()
        if isinstance(step, Value):
            step.needed |= at_least
            if step.needed and step.operation:
                inputs, needs = step.inputs, step.operation.demand(step.needed, step.inputs)
        elif isinstance(step, Transfer):
            inputs, needs = step.values, step.needs
            if step.kind is MemType.VEC_LOAD:
                loaded = step.values[0]
                loaded.needed |= at_least
                inputs, needs = loaded.inputs, step.needs if loaded.needed else ()
        for value, needed in zip(inputs, needs, strict=False):
            value.needed |= needed


@builder
def _bytes_of(instruction: Instruction) -> int:
    mask = instruction.views[0].mask
    return 0 if mask is None else slots_of(mask)


def _touch_of(transfer: Transfer, instruction: Instruction) -> Touch:
    address = transfer.operands[0].address
    return Touch(transfer.site, transfer.kind, address, _bytes_of(instruction), transfer.identity, transfer.values)


def _may_touch(store: Transfer, touch: Touch) -> bool:
    instruction = store.instruction(0)
    return instruction.views[0].indexed or _touch_of(store, instruction).overlaps(touch)


def running() -> VectorFunction:
    return current_core().local(VectorFunction)


def is_inside(core: Core) -> bool:
    return core.arch is Arch.A5 and core.local(VectorFunction).depth > 0


def begin() -> bool:
    """Says whether to run the function: an AIC skips it."""
    if current_core().is_aic:
        return False
    running().depth += 1
    return True


def end() -> None:
    function = running()
    function.depth -= 1
    if not function.depth:
        function.issue(is_last=True)


def mask(number: int) -> Value:
    """A mask register, from the number that the C++ variable holds."""
    values = running().values
    return values[number] if 0 < number < len(values) else NO_FLAGS


def vector(dtype: DataType, identity: int, *numbers: int) -> Register:
    """A vector register, from the numbers that the C++ variable holds. Two are joined into whole elements."""
    values = [_ZEROS if value is NO_FLAGS else value for value in map(mask, numbers)]
    if len(values) == 1:
        return Register(values[0], dtype, REPEAT, identity)
    joining = shuffle(Pattern(Shape.INTERLEAVE, dtype.sizeof() // 2, length=2 * REPEAT), REPEAT)
    return Register(running().apply(joining, values), dtype, 2 * REPEAT, identity)


def halves(number: int, size: int) -> list[Value]:
    """The low and the high halves of the elements of a value that takes two registers."""
    patterns = (Pattern(Shape.EVERY, size // 2, 2, start) for start in (0, size // 2))
    return [running().apply(shuffle(pattern, 2 * REPEAT), (mask(number),)) for pattern in patterns]
