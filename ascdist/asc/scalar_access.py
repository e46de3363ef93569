"""Loads and stores by the scalar unit, of the first element of a tensor (H53)."""

from typing import TYPE_CHECKING, Any

from ascdist.asc.issuing import check_declared_size, require_buffer
from ascdist.asc.numbers import run_time
from ascdist.asc.sync.auto import AutoSync
from ascdist.errors import KernelFault, Unsupported
from ascdist.findings import Kind
from ascdist.hardware.memory import Space
from ascdist.isa import scalar
from ascdist.machine.core import Core, current_core

if TYPE_CHECKING:
    from ascdist.asc.tensor import BaseTensor


def load(element: "BaseTensor") -> Any:
    core, dtype = current_core(), element.dtype
    if not _prepare(core, "get_value", element, writes=False):
        return run_time(dtype.convert(0))
    value = core.issue(scalar.load(element.space, dtype.numpy), (element.address,))
    check_declared_size(core, "get_value", element, dtype.sizeof())
    return run_time(value.item())


def store(element: "BaseTensor", value: Any) -> None:
    core, dtype = current_core(), element.dtype
    if _prepare(core, "set_value", element, writes=True):
        addresses = scalar.store_operands(element.address)
        core.issue(scalar.store(element.space, dtype.numpy), addresses, (dtype.convert(value),))
        check_declared_size(core, "set_value", element, dtype.sizeof())


def _prepare(core: Core, name: str, element: "BaseTensor", writes: bool) -> bool:
    """Whether the access happens: the C++ API skips one to UB on an AIC."""
    space, bits = element.space, element.dtype.bitwidth
    if space is not Space.GM and space is not Space.UB:
        raise KernelFault(
            Kind.ILLEGAL_USE, f"`{name}` reaches GM and UB only, and this tensor is in {space.name} (H53)"
        )
    if core.is_aic and space is Space.UB:
        return False
    if bits % 8:
        raise Unsupported(f"uses `{name}` on {element.dtype}, which is not modelled")
    require_buffer(name, element)
    if core.launch.auto_sync and not core.is_aic and not (core.site and core.site.raw):
        core.local(AutoSync).before_access(space, element.address, bits // 8, writes)
    return True
