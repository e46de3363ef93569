"""The vector unit's state on one core, and how a call's arguments become a span and layouts."""

from collections.abc import Callable, Sequence
from functools import wraps
from operator import index
from typing import Any, Concatenate, ParamSpec, TypeVar

from ascdist.asc.dtypes import DataType, uint8
from ascdist.asc.enums import MaskMode, TPosition
from ascdist.asc.issuing import issue_on
from ascdist.asc.tensor import BaseTensor, LocalTensor
from ascdist.asc.vector.params import RepeatParams, Strides
from ascdist.errors import KernelFault
from ascdist.findings import Kind
from ascdist.hardware.memory import Space
from ascdist.hardware.pipes import Arch, Pipe
from ascdist.isa import sync
from ascdist.isa.copy import unsigned
from ascdist.isa.instruction import Instruction
from ascdist.isa.vector import special
from ascdist.isa.vector.lanes import EVERY_LANE, DType, Layout, Span, builder
from ascdist.isa.vector.special import Special
from ascdist.machine.core import Core, current_core
from ascdist.record import AUTO_SYNC_ID

__all__ = ["MASK_PLACEHOLDER", "reset_mask", "set_mask_count", "set_mask_norm", "set_vector_mask"]

MASK_PLACEHOLDER = 0
Mask = int | list[int] | tuple[int, ...]
"""The number of leading lanes, or words of bits from the lowest."""
Call = Callable[..., None]

_SPACES = (Space.UB, Space.REG)
_WORDS = (list, tuple)
_WORD = (1 << 64) - 1
_MOST_LANES = 256

P = ParamSpec("P")
T = TypeVar("T")


class VectorUnit:
    """The scalar unit sets these registers in program order, so they are known when an instruction is issued."""

    __slots__ = ("_writes", "core", "counter", "deq_scale", "is_a2", "mask")

    def __init__(self, core: Core) -> None:
        self.core = core
        self.is_a2 = core.arch is Arch.A2
        self.counter, self.mask = False, EVERY_LANE
        self.deq_scale: Any = None
        self._writes = dict.fromkeys(Special, 0)

    def span(
        self, name: str, count: Mask | None, mask: Mask | None, repeats: int | None, is_set_mask: bool = True
    ) -> Span:
        """For either form of a call. The mask of the repeat form stands where the count does, unless it is named."""
        if repeats is not None:
            return self.masked(name, count if mask is None else mask, self.narrowed(name, repeats), is_set_mask)
        if count is None or mask is not None or isinstance(count, _WORDS):
            raise TypeError(f"`{name}` takes either `count`, or `mask` with a repeat count and strides")
        return self.counted(count)

    def counted(self, count: int) -> Span:
        if self.is_a2:
            self.counter, self.mask = False, EVERY_LANE
        return Span.first(index(count))

    def masked(self, name: str, mask: Mask | None, repeats: int, is_set_mask: bool = True) -> Span:
        if is_set_mask:
            if mask is None:
                raise TypeError(f"`{name}` needs a `mask` beside its repeat count")
            self.set_mask(mask, self.counter)
        return Span.first(self.mask & _WORD) if self.counter else Span(index(repeats), self.mask)

    def set_mask(self, mask: Mask, is_count: bool) -> None:
        if isinstance(mask, _WORDS):
            self.mask = sum((index(word) & _WORD) << 64 * n for n, word in enumerate(mask))
        elif is_count:
            self.mask = index(mask)
        else:
            self.mask = (1 << index(mask)) - 1 if 0 <= mask < _MOST_LANES else EVERY_LANE

    def narrowed(self, name: str, value: int, what: str = "repeat count", bits: int = 8) -> int:
        """An argument as its field holds it."""
        kept = index(value) % (1 << bits)
        if kept != value:
            message = f"`{name}` keeps {bits} bits of a {what}, so {value} acts as {kept}"
            self.core.warn(Kind.ADVICE, message, "Split the call, or use the form that takes a count.")
        return kept

    def layouts(self, params: RepeatParams | None, *tensors: BaseTensor) -> tuple[Layout, ...]:
        return layouts_of(params.strides if params else None, *[tensor.dtype for tensor in tensors])

    def issue(self, instruction: Instruction, tensors: Sequence[BaseTensor], *scalars: Any) -> Any:
        for tensor in tensors:
            if tensor.space not in _SPACES:
                raise KernelFault(
                    Kind.ILLEGAL_USE,
                    f"`{instruction.op.name}` works on UB, but was given a tensor in {tensor.space.name}",
                    "Copy the data into a VECIN, VECCALC or VECOUT tensor first.",
                )
        return issue_on(instruction, tensors, scalars)

    def barrier(self, library: str) -> None:
        """The barrier inside a library call of architecture 2201; 3510 needs none (H42)."""
        if self.is_a2:
            self.core.issue(sync.barrier(Pipe.V, library))

    def order(self, source: Pipe, destination: Pipe, library: str) -> None:
        self.core.issue(sync.set_event(source, destination, AUTO_SYNC_ID, library))
        self.core.issue(sync.wait_event(source, destination, AUTO_SYNC_ID, library))

    def register(self, which: Special, written: bool = False) -> LocalTensor:
        self._writes[which] += written
        tensor = at(which.address(self._writes[which]))
        tensor.space = Space.REG
        return tensor

    def read(self, name: str, which: Special, size: int) -> bytes:
        """The scalar unit waits for the vector unit, then reads a special register."""
        self.order(Pipe.V, Pipe.S, name)
        data: bytes = self.issue(special.read(name, size), (self.register(which),))
        return data


@builder
def layouts_of(strides: Strides | None, *dtypes: DataType) -> tuple[Layout, ...]:
    if strides is None:
        return tuple(Layout(dtype.numpy) for dtype in dtypes)
    if len(strides) < len(dtypes):
        raise TypeError("this call takes `BinaryRepeatParams`, with strides for two sources")
    return tuple(Layout(dtype.numpy, *map(index, pair)) for dtype, pair in zip(dtypes, strides, strict=False))


def at(address: int, dtype: DataType = uint8) -> LocalTensor:
    return LocalTensor.at(TPosition.VECCALC, address, dtype)


def bits_of(tensor: BaseTensor) -> DType:
    """The type in which a tensor's elements are moved without being looked at."""
    return unsigned(max(tensor.dtype.bitwidth // 8, 1))


def require_one_type(name: str, *tensors: BaseTensor) -> None:
    if any(tensor.dtype is not tensors[0].dtype for tensor in tensors):
        found = ", ".join(tensor.dtype.name for tensor in tensors)
        raise KernelFault(Kind.ILLEGAL_USE, f"`{name}` needs operands of one type, but was given {found}")


def named(call: Call, name: str) -> Call:
    call.__name__ = call.__qualname__ = name
    return call


def on_aiv(function: Callable[Concatenate[VectorUnit, P], T]) -> Callable[P, T | None]:
    """Hands a call its vector unit. On an AIC the call does nothing, as in the vendor's library."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T | None:
        core = current_core()
        return None if core.is_aic else function(core.local(VectorUnit), *args, **kwargs)

    return call


@on_aiv
def set_mask_count(unit: VectorUnit) -> None:
    unit.counter = True


@on_aiv
def set_mask_norm(unit: VectorUnit) -> None:
    unit.counter = False


@on_aiv
def reset_mask(unit: VectorUnit) -> None:
    unit.mask = EVERY_LANE


@on_aiv
def set_vector_mask(
    unit: VectorUnit, /, *args: Any, dtype: Any = None, mode: MaskMode = MaskMode.NORMAL, **keywords: int
) -> None:
    """Takes `length`, or `mask_high` and `mask_low`; then `dtype` and `mode`."""
    values = [value for value in args if not isinstance(value, DataType | MaskMode)]
    values += [keywords.pop(key) for key in ("length", "mask_high", "mask_low") if key in keywords]
    if keywords or len(values) not in (1, 2):
        raise TypeError("`set_vector_mask` takes `length`, or `mask_high` and `mask_low`")
    is_count = any(value is MaskMode.COUNTER for value in (*args, mode))
    unit.set_mask(values[0] if len(values) == 1 else values[::-1], is_count)
