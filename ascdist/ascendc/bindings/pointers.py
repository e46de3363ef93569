"""C++ pointers (include/ascdist/wire.h): what they point at, loads and stores through them, and local arrays."""

from typing import Any

from ascdist import asc
from ascdist.asc.tensor import _SPACES, round_up
from ascdist.errors import KernelFault
from ascdist.findings import Kind
from ascdist.hardware.memory import ALIGNMENTS, Space
from ascdist.machine.arena import ARENA_BYTES
from ascdist.machine.core import Core, current_core

WINDOW = 0x6000_0000_0000
_LOCAL_WINDOW = WINDOW + ARENA_BYTES
_SPACE_BITS = 32

SPACES = _SPACES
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
    return tensor_at(pointer, _WORDS[size]).get_value(0)


def store(pointer: int, size: int, bits: int) -> int:
    tensor_at(pointer, _WORDS[size]).set_value(0, bits)
    return bits


def peek(pointer: int, size: int, _bits: int) -> int:
    """What a load would give, with nothing recorded. A bad address is left for the store to report."""
    target, memory = tensor_at(pointer, asc.uint8), current_core().memory
    if target.space is not Space.GM and not 0 <= target.address <= memory.ranges[target.space][1] - size:
        return 0
    return int.from_bytes(memory.peek(target.space, target.address, size), "little")


class _Arrays:
    """Where each declaration of a local array lies. They fill each memory from its start, in order of first use."""

    def __init__(self, _core: Core) -> None:
        self.pointers: dict[tuple[int, int], int] = {}
        self.used = dict.fromkeys(Space, 0)


def static_array(core: Core, space_number: int, size: int, name: str, function: int, declaration: int) -> int:
    arrays, space = core.local(_Arrays), Space(space_number)
    if (function, declaration) not in arrays.pointers:
        start, room = arrays.used[space], core.memory.ranges[space][1]
        if start + size > room:
            message = f"`{name}` needs bytes {start} to {start + size} of {space.name}, which has {room}"
            raise KernelFault(Kind.OUT_OF_BOUNDS, message, "Make the kernel's local arrays smaller.")
        arrays.used[space] = round_up(start + size, ALIGNMENTS[space])
        arrays.pointers[function, declaration] = local_pointer(space, start)
        core.label(space, start, size, name)
    return arrays.pointers[function, declaration]


def dynamic_array(core: Core, space_number: int) -> int:
    """`extern __ubuf__ T x[]` starts where the arrays with a size end."""
    return local_pointer(space_number, core.local(_Arrays).used[Space(space_number)])
