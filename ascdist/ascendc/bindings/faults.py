"""The ways in which C++ stops a core."""

import signal
from typing import NoReturn

from ascdist.ascendc.bindings.pointers import WINDOW
from ascdist.errors import KernelFault, Unsupported
from ascdist.findings import Kind

_NULL_PAGE = 4096
_WINDOW_BYTES = 1 << 41


def describe_crash(number: int, address: int) -> str:
    """Completes "the kernel" or "the program"."""
    cause = ""
    if number == signal.SIGSEGV and address < _NULL_PAGE:
        cause = ": it used a null pointer"
    elif number == signal.SIGSEGV and is_device_pointer(address):
        cause = ": it used a device pointer as its own"
    elif number == signal.SIGFPE:
        cause = ": an integer division by zero, or one that overflows"
    return f"crashed with {signal.Signals(number).name}{cause}"


def is_device_pointer(address: int) -> bool:
    return 0 <= address - WINDOW < _WINDOW_BYTES


def crashed(number: int, address: int) -> NoReturn:
    if number == signal.SIGSEGV and is_device_pointer(address):
        unsupported("device memory in a call of the C library")
    raise KernelFault(Kind.KERNEL_ERROR, f"the kernel {describe_crash(number, address)}")


def overflowed_stack() -> NoReturn:
    raise KernelFault(
        Kind.KERNEL_ERROR, "the kernel overflowed its stack", "Look for recursion or a large local array."
    )


def strayed(address: int, is_write: int) -> NoReturn:
    verb = "writes" if is_write else "reads"
    if address < _NULL_PAGE:
        raise KernelFault(Kind.KERNEL_ERROR, f"the kernel {verb} through a null pointer")
    raise KernelFault(
        Kind.KERNEL_ERROR,
        f"the kernel {verb} memory that is neither the chip's nor one of its own variables",
        "Check the pointer and its index. A kernel cannot use the host's memory, nor a heap.",
    )


def called(name: str) -> NoReturn:
    raise KernelFault(Kind.KERNEL_ERROR, f"the kernel called `{name}`")


def failed_assertion(condition: str) -> NoReturn:
    raise KernelFault(Kind.KERNEL_ERROR, f"the kernel's assertion `{condition}` failed")


def unsupported(what: str) -> NoReturn:
    raise Unsupported(f"uses {what}, which is not modelled")
