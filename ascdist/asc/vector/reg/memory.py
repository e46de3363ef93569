"""Loads and stores between UB and registers. `offset` is in bytes."""

from functools import cache, partial

import numpy as np

from ascdist.asc.tensor import BaseTensor
from ascdist.asc.vector.reg.enums import LoadDist, MaskDist, MemType, StoreDist
from ascdist.asc.vector.reg.function import EVERY_FLAG, Register, running
from ascdist.asc.vector.unit import VectorUnit, on_aiv
from ascdist.errors import Unsupported
from ascdist.isa.copy import BLOCK, BYTE
from ascdist.isa.vector import special
from ascdist.isa.vector.lanes import BLOCKS, REPEAT
from ascdist.isa.vector.registers import operations, transfers
from ascdist.isa.vector.registers.patterns import Pattern, Shape, blocks
from ascdist.isa.vector.registers.values import ALL, SLOTS, Value, constant, governed
from ascdist.isa.vector.special import Special

_LOAD, _STORE = "register load", "register store"
_MASK_BYTES = SLOTS // 8
_MASK_LOADS = {
    MaskDist.DIST_NORM: (Pattern(), _MASK_BYTES),
    MaskDist.DIST_US: (Pattern(Shape.REPEAT, 1, 2), _MASK_BYTES // 2),
    MaskDist.DIST_DS: (Pattern(Shape.EVERY, 1, 2), _MASK_BYTES),
}


def _parts(distribution: LoadDist | StoreDist) -> tuple[str, int]:
    """`DIST_BRC_B16` is ("BRC", 2)."""
    kind, _, bits = distribution.name.removeprefix("DIST_").rpartition("_B")
    return (kind, int(bits) // 8) if kind else (distribution.name.removeprefix("DIST_"), 0)


@cache
def _loading(distribution: LoadDist, length: int) -> tuple[tuple[Pattern, ...], int]:
    """A pattern for each register that is filled, and the alignment."""
    match _parts(distribution):
        case "NORM", _:
            return (Pattern(length=length),), BLOCK
        case "BRC", size:
            return (Pattern(Shape.BROADCAST, size),), size
        case "BLK", _:
            return (Pattern(Shape.BROADCAST, BLOCK),), BLOCK
        case "E2B", size:
            return (Pattern(Shape.REPEAT, size, BLOCK // size),), BLOCKS * size
        case "US", size:
            return (Pattern(Shape.REPEAT, size, 2),), BLOCK
        case "DS", size:
            return (Pattern(Shape.EVERY, size, 2),), BLOCK
        case "UNPACK" | "UNPACK4" as kind, size:
            return (Pattern(Shape.WIDEN, size, 4 if kind == "UNPACK4" else 2),), BLOCK
        case "DINTLV" | "BDINTLV", size:
            return tuple(Pattern(Shape.EVERY, size or BLOCK, 2, start) for start in (0, size or BLOCK)), BLOCK
    raise Unsupported(f"loads a register with `{distribution.name}`, which is not modelled")


@cache
def _storing(distribution: StoreDist, element: int, length: int) -> tuple[Pattern, int, int]:
    """The pattern, the size of the elements that the mask governs (0 if it is ignored), and the alignment."""
    match _parts(distribution):
        case "NORM", size:
            return Pattern(length=length), size or element, BLOCK
        case "FIRST_ELEMENT", size:
            return Pattern(length=size), 0, size
        case "PACK" | "PACK4" as kind, size:
            factor = 4 if kind == "PACK4" else 2
            return Pattern(Shape.EVERY, size // factor, factor, 0, REPEAT // factor), size, BLOCK
        case "INTLV", size:
            return Pattern(Shape.INTERLEAVE, size, length=2 * REPEAT), 0, BLOCK
    raise Unsupported(f"stores a register with `{distribution.name}`, which is not modelled")


@cache
def distribution(kinds: type[LoadDist] | type[StoreDist], kind: str, size: int) -> LoadDist | StoreDist:
    """The C API names only the kind, and takes the size from the elements."""
    for name in (f"DIST_{kind}", f"DIST_{kind}_B{8 * size}"):
        if name in kinds.__members__:
            return kinds[name]
    raise Unsupported(f"moves {size}-byte elements with the distribution {kind}, which is not modelled")


def _moved(tensor: BaseTensor, offset: int) -> BaseTensor:
    return tensor.at(tensor.position, tensor.address + offset, tensor.dtype) if offset else tensor


def _load(source: BaseTensor, pattern: Pattern, alignment: int, identity: int = 0) -> Value:
    return running().load(partial(transfers.load, _LOAD, pattern, alignment), source, identity)


def _store(
    target: BaseTensor,
    mask: Value,
    sources: tuple[Register, ...],
    how: tuple[Pattern, int, int],
    stride: int = 1,
    kind: MemType = MemType.VEC_STORE,
) -> None:
    pattern, step, alignment = how
    mask = mask if step else EVERY_FLAG
    instruction = transfers.store(_STORE, pattern, step, stride, alignment, mask.possible, mask.is_constant)
    needs = transfers.stored_slots(pattern, step, mask.possible, len(sources), sources[0].length)
    inputs = mask, *[source.value for source in sources]
    running().store(instruction, (target,), inputs, (mask.possible, *needs), sources[0].identity, kind)


def load(dst: Register, source: BaseTensor, offset: int, distribution: LoadDist) -> Value:
    patterns, alignment = _loading(distribution, dst.length)
    return _load(_moved(source, offset), patterns[0], alignment, dst.identity)


def load_pair(
    first: Register, second: Register, source: BaseTensor, offset: int, distribution: LoadDist
) -> list[Value]:
    patterns, alignment = _loading(distribution, first.length)
    places = zip(patterns, (first, second), strict=True)
    return [_load(_moved(source, offset), pattern, alignment, dst.identity) for pattern, dst in places]


def load_unaligned(dst: Register, source: BaseTensor, offset: int) -> Value:
    return _load(_moved(source, offset), Pattern(length=dst.length), 1, dst.identity)


def load_blocks(dst: Register, mask: Value, source: BaseTensor, offset: int, stride: int) -> Value:
    """A block with no active element is not read, and comes out as zeros."""
    function = running()
    active = function.apply(operations.whole_blocks(dst.size), (mask,))
    loaded = _load(_moved(source, offset), blocks(stride), BLOCK, dst.identity)
    return function.apply(operations.select(SLOTS), (active, loaded, constant(np.zeros(REPEAT, BYTE))))


def load_mask(source: BaseTensor, offset: int, distribution: MaskDist) -> Value:
    pattern, alignment = _MASK_LOADS[distribution]
    return running().apply(operations.flags_from_bits(pattern), (_load(_moved(source, offset), Pattern(), alignment),))


def gather(dst: Register, mask: Value | None, source: BaseTensor, indices: Register, by_blocks: bool = False) -> Value:
    size, lane_size = (BLOCK, BLOCK) if by_blocks else (max(source.dtype.bitwidth // 8, 1), dst.size)
    if lane_size < indices.size and not by_blocks and dst.length == indices.length:
        lane_size = indices.size
    instruction = partial(transfers.gather, "register gather", size, lane_size, indices.size, dst.length)
    mask, lanes = mask or EVERY_FLAG, dst.length // lane_size
    is_lane_for_lane = lanes == indices.lanes
    used = governed(mask.possible, SLOTS // lanes) if is_lane_for_lane else (1 << SLOTS * lanes // indices.lanes) - 1
    return running().load(instruction, source, dst.identity, (mask, indices.value), (ALL, used & ALL))


def store(target: BaseTensor, offset: int, distribution: StoreDist, mask: Value | None, *sources: Register) -> None:
    how = _storing(distribution, sources[0].size, sources[0].length)
    _store(_moved(target, offset), mask or EVERY_FLAG, sources, how)


def store_blocks(target: BaseTensor, offset: int, stride: int, mask: Value, source: Register) -> None:
    _store(_moved(target, offset), mask, (source,), (Pattern(), source.size, BLOCK), stride)


def store_unaligned(target: BaseTensor, offset: int, source: Register, count: int, buffer: int = 0) -> None:
    """The first `count` elements. `buffer` names the register that holds the last bytes back until `finish_store`."""
    size, function = min(count, source.lanes) * source.size, running()
    if size:
        _store(_moved(target, offset), EVERY_FLAG, (source,), (Pattern(length=size), 0, 1))
    if buffer and (target.address + offset + size) % BLOCK:
        function.unfinished[buffer] = function.core.here()
    elif buffer:
        finish_store(buffer)


def finish_store(buffer: int) -> None:
    running().unfinished.pop(buffer, None)


def store_mask(target: BaseTensor, offset: int, mask: Value, step: int, buffer: int = 0) -> None:
    """One bit for every `step` flags."""
    bits = Register(running().apply(operations.bits_from_flags(step), (mask,)), target.dtype)
    size = _MASK_BYTES // step
    if buffer:
        store_unaligned(target, offset, bits, size // bits.size, buffer)
    else:
        _store(_moved(target, offset), EVERY_FLAG, (bits,), (Pattern(length=size), 0, size))


def scatter(target: BaseTensor, mask: Value, source: Register, indices: Register) -> None:
    lanes = min(source.lanes, indices.lanes)
    active = governed(mask.possible, SLOTS // lanes)
    instruction = transfers.scatter("register scatter", source.size, lanes, indices.size)
    needs = mask.possible, active, active if lanes == indices.lanes else ALL
    running().store(instruction, (target,), (mask, source.value, indices.value), needs, source.identity)


def append(target: BaseTensor, source: Register, advances: bool) -> None:
    """Stores what the last counting squeeze kept, after what was appended before."""
    function = running()
    operands = target, function.unit.register(Special.APPENDED)
    instruction = transfers.append(_STORE, source.size, advances)
    function.store(instruction, operands, (function.squeezed, source.value), (ALL, ALL), source.identity)


@on_aiv
def clear_appended(unit: VectorUnit) -> None:
    function = running()
    instruction, operands = transfers.clear("clear_spr"), (unit.register(Special.APPENDED),)
    if function.depth:
        function.store(instruction, operands, (), ())
    else:
        unit.issue(instruction, operands, (), ())


def get_appended() -> int:
    function = running()
    return 0 if function.core.is_aic else int.from_bytes(function.unit.read("get_spr", Special.APPENDED, 8), "little")


def dump(source: Register, description: int, count: int) -> None:
    """Like every dump, it first drains the pipes."""
    function = running()
    function.finish_so_far()
    print(f"DumpTensor: desc={description}, core={function.core.name}, data_type={source.dtype}, position=REG")
    print(source.value.data.view(source.dtype.numpy)[:count].tolist())


def barrier(source: MemType, destination: MemType) -> None:
    running().fence(source, destination)


def load_scalar(source: BaseTensor, size: int) -> int:
    """The bits of a scalar that a vector function reads. The read is the vector pipe's, and the kernel waits for it."""
    function, name = running(), "scalar load in a vector function"
    function.before_scalar_load(source, size)
    function.core.unproved("a vector function reads a scalar from UB, which the model orders more than the chip does")
    unit = function.unit
    unit.issue(special.restore(name, size, 1), (source, unit.register(Special.SCALAR, written=True)))
    return int.from_bytes(unit.read(name, Special.SCALAR, size), "little")


def store_scalar(target: BaseTensor, size: int, bits: int) -> None:
    data = constant(np.frombuffer(bits.to_bytes(REPEAT, "little"), BYTE))
    how = Pattern(length=size), 0, 1
    _store(target, EVERY_FLAG, (Register(data, target.dtype),), how, kind=MemType.SCALAR_STORE)
