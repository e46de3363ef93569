"""Runs a C++ kernel on a core: resumes it, and serves each call that it makes (runtime/fiber.h)."""

import ctypes
import os
from ctypes import c_bool, c_char_p, c_size_t, c_uint64, c_void_p
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ascdist.asc.lifetime import end_kernel
from ascdist.ascendc.symbols import Lines
from ascdist.ascendc.wire import Forwarded, Message, forwarded
from ascdist.errors import Unsupported
from ascdist.findings import Frame
from ascdist.machine.callsites import CallSite
from ascdist.machine.core import Core

_ARGUMENT_ALIGNMENT = 64


class Entry(NamedTuple):
    """A kernel in the library of one kind of core."""

    library: str
    caller: int
    """The offset of the function that unpacks its arguments."""
    kernel: int


@dataclass(frozen=True)
class CppCall:
    """A `KernelCall`. `entries` is by kind of core, AIC or AIV."""

    runtime: str
    entries: dict[str, Entry]
    arguments: tuple[bytes, ...]

    def __call__(self, core: Core) -> None:
        runtime, entry = _runtime(self.runtime), self.entries[core.role.kind]
        library, block = _library(self.runtime, entry.library), core.local(Block)
        packed = _pack(self.arguments)
        fiber = runtime.ascdist_create(library.handle, entry.caller, entry.kernel, packed, len(packed))
        if not fiber:
            raise MemoryError
        message = Message.from_address(fiber)
        mailbox, resume, handle = memoryview(message).cast("B"), runtime.ascdist_resume, c_void_p(fiber)
        sites: dict[int, tuple[CallSite, Any]] = {}
        core.site = CallSite(())
        try:
            while key := resume(handle):
                try:
                    core.site, run = sites[key]
                except KeyError:
                    core.site, run = sites[key] = library.site(message, core)
                run(block, core, mailbox)
        except Unsupported:
            # The watchdog strikes as soon as Python runs again, before the message has been read.
            # A tick that lands in a hook's prologue has no frames; the one before it then stands in.
            core.site = CallSite(library.stack(message) or core.site.stack)
            raise
        finally:
            runtime.ascdist_destroy(handle)
        end_kernel(core)


class Block:
    """The `Peer` of one core in one block."""

    def __init__(self, _core: Core) -> None:
        self.objects: list[Any] = [None]

    def string(self, address: int) -> str:
        return ctypes.string_at(address).decode(errors="replace") if address else ""


class _Library:
    def __init__(self, runtime: ctypes.PyDLL, path: str) -> None:
        self.handle = runtime.ascdist_adopt(ctypes.CDLL(path, os.RTLD_NOW)._handle)
        self._base = runtime.ascdist_base(self.handle)
        self._lines = Lines.beside(Path(path))
        self._known: dict[int, tuple[tuple[Frame, ...], Forwarded]] = {}

    def stack(self, message: Message) -> tuple[Frame, ...]:
        return self._lines.stack(address - self._base for address in message.frame[: message.frames])

    def site(self, message: Message, core: Core) -> tuple[CallSite, Any]:
        if message.key not in self._known:
            call = forwarded(message, core.local(Block))
            if "host" in call.roots:
                raise Unsupported("calls a function of the host's runtime from a kernel")
            self._known[message.key] = self.stack(message), call
        stack, call = self._known[message.key]
        return core.local(_sites).setdefault((stack, call.raw), CallSite(stack, call.raw)), call.run


def _sites(_core: Core) -> dict[tuple[tuple[Frame, ...], bool], CallSite]:
    return {}


@cache
def _library(runtime: str, path: str) -> _Library:
    return _Library(_runtime(runtime), path)


_loaded: list[ctypes.PyDLL] = []


def _runtime(path: str) -> ctypes.PyDLL:
    """A process has one, whichever cache it came from: every library binds to the first."""
    if not _loaded:
        runtime = ctypes.PyDLL(path, os.RTLD_GLOBAL)
        for name, result, parameters in (
            ("reserve_window", c_bool, []),
            ("adopt", c_void_p, [c_void_p]),
            ("base", c_uint64, [c_void_p]),
            ("create", c_void_p, [c_void_p, c_uint64, c_uint64, c_char_p, c_size_t]),
            ("resume", c_uint64, [c_void_p]),
            ("destroy", None, [c_void_p]),
        ):
            function = getattr(runtime, f"ascdist_{name}")
            function.restype, function.argtypes = result, parameters
        if not runtime.ascdist_reserve_window():
            raise Unsupported("cannot reserve address space for device pointers; is `ulimit -v` set?")
        _loaded.append(runtime)
    return _loaded[0]


def _pack(arguments: tuple[bytes, ...]) -> bytes:
    """A table of offsets, then each argument, as `ascdist::CallKernel` reads them."""
    packed = bytearray(8 * len(arguments))
    for number, argument in enumerate(arguments):
        packed += bytes(-len(packed) % _ARGUMENT_ALIGNMENT)
        packed[8 * number : 8 * number + 8] = len(packed).to_bytes(8, "little")
        packed += argument
    return bytes(packed)
