"""The scalar cache, the ways round it, and scalar atomics (H54 to H56)."""

import operator
from typing import Any

from ascdist.asc.enums import CacheLine, DcciDst
from ascdist.asc.numbers import run_time
from ascdist.asc.tensor import BaseTensor, GlobalAddress, GlobalTensor, LocalTensor
from ascdist.errors import KernelFault
from ascdist.findings import Kind
from ascdist.hardware.memory import Space
from ascdist.hardware.pipes import Arch
from ascdist.isa import scalar, sync
from ascdist.isa.instruction import Effect
from ascdist.machine.core import current_core

__all__ = [
    "atomic_add", "atomic_and", "atomic_cas", "atomic_dec", "atomic_exch", "atomic_inc", "atomic_max", "atomic_min",
    "atomic_or", "atomic_sub", "atomic_xor", "data_cache_clean_and_invalid", "data_cache_preload",
    "read_gm_by_pass_dcache", "write_gm_by_pass_dcache",
]  # fmt: skip

Pointer = GlobalAddress | GlobalTensor


def data_cache_clean_and_invalid(
    entire_type: CacheLine,
    dst: BaseTensor | GlobalAddress | DcciDst | None = None,
    dcci_dst: DcciDst | BaseTensor | None = None,
) -> None:
    """pyasc takes the last two arguments in either order."""
    tensor, scope = (dcci_dst, dst) if isinstance(dst, DcciDst) else (dst, dcci_dst)
    if scope in (DcciDst.CACHELINE_UB, DcciDst.CACHELINE_ATOMIC):
        return
    if CacheLine(entire_type) is CacheLine.ENTIRE_DATA_CACHE:
        current_core().issue(sync.clean_cache(one_line=False))
    elif not isinstance(tensor, LocalTensor):
        current_core().issue(sync.clean_cache(one_line=True), (_pointer(tensor).address,))


def data_cache_preload(src: GlobalTensor, cache_offset: int) -> None:
    current_core().unproved("`data_cache_preload` can leave a stale line in the scalar cache, which is not modelled")


def read_gm_by_pass_dcache(addr: Pointer) -> Any:
    load = scalar.load(Space.GM, _pointer(addr).dtype.numpy, bypass_cache=True)
    return run_time(current_core().issue(load, (addr.address,)).item())


def write_gm_by_pass_dcache(addr: Pointer, value: Any) -> None:
    store = scalar.store(Space.GM, _pointer(addr).dtype.numpy, bypass_cache=True)
    current_core().issue(store, scalar.store_operands(addr.address), (addr.dtype.convert(value),))


def atomic_add(address: Pointer, value: Any) -> Any:
    """Like each scalar atomic, it returns the old value."""
    return _atomic("add", operator.add, address, value)


def atomic_sub(address: Pointer, value: Any) -> Any:
    return _atomic("sub", operator.sub, address, value)


def atomic_and(address: Pointer, value: Any) -> Any:
    return _atomic("and", operator.and_, address, value)


def atomic_or(address: Pointer, value: Any) -> Any:
    return _atomic("or", operator.or_, address, value)


def atomic_xor(address: Pointer, value: Any) -> Any:
    return _atomic("xor", operator.xor, address, value)


def atomic_inc(address: Pointer, value: Any) -> Any:
    """Counts up to `value`, and then starts again at 0."""
    return _atomic("inc", _count_up, address, value)


def atomic_dec(address: Pointer, value: Any) -> Any:
    """Counts down to 0, and then starts again at `value`."""
    return _atomic("dec", _count_down, address, value)


def atomic_max(address: Pointer, value: Any) -> Any:
    return _atomic("max", max, address, value)


def atomic_min(address: Pointer, value: Any) -> Any:
    return _atomic("min", min, address, value)


def atomic_exch(address: Pointer, value: Any) -> Any:
    return _atomic("exch", _exchange, address, value)


def atomic_cas(address: Pointer, value1: Any, value2: Any) -> Any:
    """Stores `value2` if the word equals `value1`."""
    return _atomic("cas", _compare_and_swap, address, value1, value2)


def _count_up(old: Any, limit: Any) -> Any:
    return 0 if old >= limit else old + 1


def _count_down(old: Any, limit: Any) -> Any:
    return limit if old == 0 or old > limit else old - 1


def _exchange(_old: Any, new: Any) -> Any:
    return new


def _compare_and_swap(old: Any, expected: Any, new: Any) -> Any:
    return new if old == expected else old


def _atomic(name: str, update: Effect, address: Pointer, *values: Any) -> Any:
    core, dtype = current_core(), _pointer(address).dtype
    if core.arch is not Arch.A5:
        message = f"architecture {core.arch.value} has no scalar atomics (H56)"
        raise KernelFault(Kind.ILLEGAL_USE, message, "Copy to GM under `set_atomic_add` or its kin.")
    if dtype.bitwidth < 32:
        raise KernelFault(Kind.ILLEGAL_USE, f"`atomic_{name}` works on 32-bit and 64-bit words, not on {dtype}")
    old = core.issue(scalar.atomic(name, dtype.numpy, update), (address.address,), tuple(map(dtype.convert, values)))
    return run_time(old.item())


def _pointer(value: object) -> Pointer:
    if not isinstance(value, GlobalAddress | GlobalTensor):
        raise TypeError(f"expected an address or a tensor in GM, not {value!r}")
    return value
