"""How a call on tensors becomes an instruction on the running core."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from ascdist.errors import KernelFault
from ascdist.findings import Kind
from ascdist.hardware.memory import DATA_PATHS, Space
from ascdist.hardware.pipes import Arch, Pipe, Role
from ascdist.isa.copy import Path
from ascdist.isa.instruction import Instruction
from ascdist.machine.core import Core, current_core

if TYPE_CHECKING:
    from ascdist.asc.tensor import BaseTensor

NO_END = 1 << 62
NO_BUFFER = -NO_END


def issue_on(instruction: Instruction, tensors: Sequence["BaseTensor"], scalars: tuple[Any, ...] = ()) -> Any:
    """Issues an instruction whose operands are these tensors, in order."""
    core = current_core()
    reach = instruction.reach
    addresses: tuple[int, ...] = ()
    fits = True
    for tensor in tensors:
        address = tensor.address
        if address + reach[len(addresses)] > tensor.end:
            require_buffer(instruction.op.name, tensor)
            fits = False
        addresses += (address,)
    result = core.issue(instruction, addresses, scalars)
    if not fits:
        for tensor, size in zip(tensors, reach, strict=True):
            check_declared_size(core, instruction.op.name, tensor, size)
    return result


def require_buffer(name: str, tensor: "BaseTensor") -> None:
    if tensor.end == NO_BUFFER:
        fix = "Call `set_global_buffer` first." if tensor.space is Space.GM else "Give it a position and an address."
        raise KernelFault(Kind.OUT_OF_BOUNDS, f"`{name}` uses a tensor that has no memory yet", fix)


def check_declared_size(core: Core, name: str, tensor: "BaseTensor", size: int) -> None:
    """Declared sizes are often loose, so passing one is only advice (R22). Call it after the issue."""
    if size and (excess := tensor.address + size - tensor.end) > 0:
        core.warn(
            Kind.ADVICE,
            f"`{name}` goes {excess} bytes past the declared size of a tensor in {tensor.space.name}",
            "Declare the size that is really used, or shorten the access.",
        )


@cache
def path_pipe(name: str, source: Space, destination: Space, arch: Arch, role: Role) -> Pipe:
    """The pipe on which the call `name` moves data between two spaces, or an `illegal-use` fault (H5)."""
    path = f"`{name}` moves data from {source.name} to {destination.name}"
    kind, pipe, archs = DATA_PATHS.get(Path(source, destination).listed, ("", Pipe.S, ()))
    if arch not in archs:
        fix = f"Only architecture {archs[0].value} has this path." if archs else ""
        raise KernelFault(Kind.ILLEGAL_USE, f"{path}, a path that architecture {arch.value} does not have", fix)
    if role.kind != kind:
        fix = f"Put the call under `if asc.ascend_is_{kind.lower()}():`, in a kernel type that has an {kind}."
        raise KernelFault(Kind.ILLEGAL_USE, f"{path}, which only an {kind} can do", fix)
    return pipe
