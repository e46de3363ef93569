"""Operations on vector registers. Each returns the new value; `dst` gives its type and what it held before."""

from typing import Any

from ascdist.asc.vector.conversions import rounding_of
from ascdist.asc.vector.reg.function import EVERY_FLAG, Register, running
from ascdist.isa.copy import BLOCK, unsigned
from ascdist.isa.vector.formulas import FORMULAS, Formula, conversion
from ascdist.isa.vector.lanes import REPEAT, is_packed
from ascdist.isa.vector.reductions import Reduction
from ascdist.isa.vector.registers import operations
from ascdist.isa.vector.registers.patterns import Pattern, Shape
from ascdist.isa.vector.registers.values import Value
from ascdist.isa.vector.rounding import Rounding, is_integer, scalar_of


def compute(
    name: str,
    dst: Register,
    mask: Value | None,
    *operands: Any,
    merges: bool = False,
    part: int = 0,
    flushes: bool = False,
) -> Value:
    """`name` is one of `FORMULAS`. The operands are registers, then perhaps a scalar."""
    formula = FORMULAS[name]
    if flushes and not is_integer(dst.dtype.numpy):
        formula = operations.flushing(formula, dst.dtype.numpy)
    return _lanewise(name, formula, dst, mask or EVERY_FLAG, operands, merges, part)


def cast(
    dst: Register,
    mask: Value,
    src: Register,
    round_mode: int,
    saturate: bool | None,
    part: int = 0,
    merges: bool = False,
) -> Value:
    """Between equal float types, it rounds to whole numbers."""
    if is_integer(src.dtype.numpy) and dst.size > src.size:
        saturate = is_integer(dst.dtype.numpy)
    elif dst.dtype.is_float() and (dst.dtype.bitwidth == 4 or dst.size >= 4):
        saturate = dst.dtype.bitwidth == 4
    formula = conversion(src.dtype.numpy, dst.dtype.numpy, rounding_of(round_mode), saturate)
    return _lanewise("cast", formula, dst, mask, (src,), merges, max(part, 0))


def _lanewise(
    name: str, formula: Formula, dst: Register, mask: Value, operands: tuple[Any, ...], merges: bool, part: int
) -> Value:
    sources = [operand for operand in operands if type(operand) is Register]
    dtypes = tuple([source.dtype.numpy for source in sources])
    scalars = [scalar_of(scalar, (sources or [dst])[0].dtype.numpy) for scalar in operands[len(sources) :]]
    lanes = min([register.lanes for register in (dst, *sources)])
    if formula.converts and any(map(is_packed, (dst.dtype.numpy, *dtypes))):
        lanes //= 2
    operation = operations.lanewise(name, formula, dst.dtype.numpy, dtypes, lanes, part, merges)
    inputs = [mask, *[source.value for source in sources], *[dst.value] * (formula.accumulates + merges)]
    return running().apply(operation, inputs, *scalars)


def broadcast(dst: Register, mask: Value, src: Register, highest: bool = False, merges: bool = False) -> Value:
    """The lowest or highest element, in every active lane."""
    filled = _shuffled(Pattern(Shape.BROADCAST, src.size, 1, highest * (src.length - src.size), src.length), src.value)
    return compute("copy", dst, mask, dst._replace(value=filled), merges=merges)


def arange(dst: Register, first: Any, descends: bool) -> Value:
    dtype = dst.dtype.numpy
    return running().apply(operations.counting(dtype, dst.lanes, descends), (), scalar_of(first, dtype))


def compare(mode: int, mask: Value, src: Register, other: Any) -> Value:
    dtype, function = src.dtype.numpy, running()
    if type(other) is Register:
        flags = function.apply(operations.compare(mode, dtype, src.lanes, 2), (mask, src.value, other.value))
    else:
        flags = function.apply(
            operations.compare(mode, dtype, src.lanes, 1), (mask, src.value), scalar_of(other, dtype)
        )
    return flags.within(mask)


def select(mask: Value, chosen: Register, other: Register) -> Value:
    return running().apply(operations.select(chosen.lanes), (mask, chosen.value, other.value))


def with_carry(subtracts: bool, mask: Value, left: Register, right: Register, *carry: Value) -> list[Value]:
    """The carry and the sum."""
    inputs = mask, left.value, right.value, *carry
    return [running().apply(operations.with_carry(subtracts, gives_carry), inputs) for gives_carry in (True, False)]


def multiply_wide(dst: Register, mask: Value, left: Register, right: Register) -> list[Value]:
    """The low and the high half of each product."""
    return [compute(name, dst, mask, left, right) for name in ("mul", "mul_high")]


def reduce(reduction: int, over: str, dst: Register, mask: Value, src: Register) -> Value:
    """`over` is `register`, `block` or `pair`."""
    group = {"register": src.lanes, "block": BLOCK // src.size, "pair": 2}[over]
    operation = operations.reduce(Reduction(reduction), dst.dtype.numpy, src.dtype.numpy, src.lanes, group)
    return running().apply(operation, (mask, src.value))


def squeeze(mask: Value, src: Register, counts: bool) -> Value:
    """With `counts`, the next `memory.append` stores what it keeps."""
    function = running()
    if counts:
        function.squeezed = mask
    return function.apply(operations.squeeze(src.size), (mask, src.value))


def unsqueeze(dst: Register, mask: Value) -> Value:
    return running().apply(operations.flags_before(dst.size), (mask,))


def look_up(table: Register, indices: Register) -> Value:
    return running().apply(operations.look_up(table.size), (table.value, indices.value))


def histogram(dst: Register, mask: Value, src: Register, upper: bool, accumulates: bool) -> Value:
    return running().apply(operations.histogram(bool(upper), bool(accumulates)), (mask, src.value, dst.value))


def interleave(size: int, first: Value, second: Value, registers: int = 1) -> list[Value]:
    """Of vectors or masks, as are the three below. `size` is that of an element."""
    length = registers * REPEAT
    patterns = (Pattern(Shape.INTERLEAVE, size, registers, start, length) for start in (0, length // 2))
    return [_shuffled(pattern, first, second) for pattern in patterns]


def deinterleave(size: int, first: Value, second: Value, registers: int = 1) -> list[Value]:
    return [_shuffled(Pattern(Shape.EVERY, size, 2, start, registers * REPEAT), first, second) for start in (0, size)]


def pack(size: int, source: Value, upper: bool) -> Value:
    """Every other element, in one half of the result."""
    return _shuffled(Pattern(Shape.HIGH_HALF if upper else Shape.LOW_HALF, size), source)


def unpack(size: int, source: Value, upper: bool) -> Value:
    """The elements of one half, each followed by a zero."""
    return _shuffled(Pattern(Shape.WIDEN, size, 2, upper * REPEAT // 2), source)


def widen(dst: Register, src: Register, upper: bool) -> Value:
    """`unpack` for numbers: a signed one keeps its sign."""
    spread = unpack(src.size, src.value, upper)
    if src.dtype.numpy == unsigned(src.size):
        return spread
    formula = conversion(src.dtype.numpy, dst.dtype.numpy, Rounding.NEAREST_EVEN, False)
    return _lanewise("unpack", formula, dst, EVERY_FLAG, (src._replace(value=spread),), False, 0)


def _shuffled(pattern: Pattern, *sources: Value) -> Value:
    return running().apply(operations.shuffle(pattern, pattern.length), sources)
