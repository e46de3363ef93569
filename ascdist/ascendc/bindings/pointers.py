"""C++ pointers (include/ascdist/wire.h): what they point at, loads and stores through them, and local arrays."""

from typing import Any

from ascdist import asc
from ascdist.asc.tensor import SPACES
from ascdist.asc.vector.reg import function as vector_function
from ascdist.asc.vector.reg import memory as vector_memory
from ascdist.errors import KernelFault
from ascdist.findings import Kind
from ascdist.hardware.memory import ALIGNMENTS, Space
from ascdist.isa.copy import round_up
from ascdist.machine.arena import ARENA_BYTES
from ascdist.machine.core import Core, current_core

WINDOW = 0x6000_0000_0000
_LOCAL_WINDOW = WINDOW + ARENA_BYTES
_SPACE_BITS = 32

_POSITIONS = {space: position for position, space in reversed(SPACES.items())} | {Space.UB: asc.TPosition.VECCALC}
_WORDS = {1: asc.uint8, 2: asc.uint16, 4: asc.uint32, 8: asc.uint64}


def gm_address(pointer: int) -> int | None:
    return pointer - WINDOW if WINDOW <= pointer < _LOCAL_WINDOW else None


def tensor_at(pointer: int, dtype: asc.DataType) -> Any:
    """A pointer crosses as a tensor with no declared size, and a null one as None."""
    if WINDOW <= pointer < _LOCAL_WINDOW:
        return asc.GlobalTensor.at(asc.TPosition.GM, pointer - WINDOW, dtype)
    # The nearest memory, so that a pointer just below one is out of that one's bounds.
    space = pointer - _LOCAL_WINDOW + (1 << _SPACE_BITS - 1) >> _SPACE_BITS
    if space and space in _POSITIONS:
        return asc.LocalTensor.at(_POSITIONS[Space(space)], pointer - local_pointer(space, 0), dtype)
    if not pointer:
        return None
    raise KernelFault(
        Kind.OUT_OF_BOUNDS,
        "this call is given a pointer that is in neither GM nor a local memory",
        "Pass memory from `aclrtMalloc`, or cast an offset with its qualifier, as in `(__ubuf__ half*)offset`.",
    )


def local_tensor(space: Space, address: int, dtype: asc.DataType) -> asc.LocalTensor:
    """For an integer parameter that holds an address: either an offset, or what `GetPhyAddr` gave."""
    return asc.LocalTensor.at(_POSITIONS[space], address % (1 << _SPACE_BITS), dtype)


def local_pointer(space: int, address: int) -> int:
    return _LOCAL_WINDOW + (space << _SPACE_BITS) + address


def pointer_to(target: Any) -> int:
    """From a tensor, a `GlobalAddress`, a pointer or None."""
    if target is None or isinstance(target, int):
        return target or 0
    space = getattr(target, "space", Space.GM)
    return int(WINDOW + target.address if space is Space.GM else local_pointer(space, target.address))


def load(pointer: int, size: int, _bits: int) -> Any:
    source = tensor_at(pointer, _WORDS[size])
    return vector_memory.load_scalar(source, size) if _is_vector_work(source) else source.get_value(0)


def store(pointer: int, size: int, bits: int) -> int:
    if _is_vector_work(target := tensor_at(pointer, _WORDS[size])):
        vector_memory.store_scalar(target, size, bits)
    else:
        target.set_value(0, bits)
    return bits


def _is_vector_work(tensor: asc.BaseTensor) -> bool:
    """Inside a vector function, even a scalar access to UB is the vector pipe's."""
    return tensor.space is Space.UB and vector_function.is_inside(current_core())


def peek(pointer: int, size: int, _bits: int) -> int:
    """What a load would give, with nothing recorded. A bad address is left for the store to report."""
    target, memory = tensor_at(pointer, asc.uint8), current_core().memory
    if target.space is not Space.GM and not 0 <= target.address <= memory.ranges[target.space][1] - size:
        return 0
    return int.from_bytes(memory.peek(target.space, target.address, size), "little")


class _Arrays:
    """Where each declaration of a local array lies, in order of first use."""

    def __init__(self, _core: Core) -> None:
        self.pointers: dict[tuple[int, int], int] = {}
        self.used = dict.fromkeys(Space, 0)


def static_array(core: Core, number: int, size: int, name: str, declaration: tuple[int, int], from_top: bool) -> int:
    """`from_top` keeps arrays clear of tensors and queues, which take a memory from its start."""
    arrays, space = core.local(_Arrays), Space(number)
    if declaration not in arrays.pointers:
        used, room = arrays.used[space], core.memory.ranges[space][1]
        if used + size > room:
            message = (
                f"with `{name}`, the kernel's arrays need {used + size:,} bytes of {space.name}, which has {room:,}"
            )
            raise KernelFault(Kind.OUT_OF_BOUNDS, message, "Make them smaller.")
        arrays.used[space] = round_up(used + size, ALIGNMENTS[space])
        start = room - arrays.used[space] if from_top else used
        arrays.pointers[declaration] = local_pointer(space, start)
        core.label(space, start, size, name)
    return arrays.pointers[declaration]
