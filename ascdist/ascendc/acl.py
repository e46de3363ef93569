"""What the user's `main` calls: `host` in include/ascdist/acl.h.j2. Each method is a thin client of the `Device`."""

import os
import re
from collections.abc import Callable
from itertools import count
from typing import Any, NoReturn

import numpy as np

from ascdist.ascendc.bindings.faults import describe_crash
from ascdist.ascendc.bindings.pointers import WINDOW, gm_address
from ascdist.ascendc.build import Build
from ascdist.ascendc.kernels import KernelNotes, kernel_call
from ascdist.ascendc.process import HostProcess
from ascdist.errors import KernelFault, Unsupported
from ascdist.findings import Frame, Kind, Reason
from ascdist.hardware.chips import Chip
from ascdist.host.device import DEFAULT_STREAM, HOST, Device, StreamEvent
from ascdist.isa.instruction import Array
from ascdist.record import Transfer
from ascdist.source import source_line

SUCCESS, INVALID_PARAMETER = 0, 100000
_ADDRESS_TAKEN = re.compile(r"acl\w+\s*\([^&;]*&\s*\(?\s*([\w.\[\]]+)")


class Host(KernelNotes):
    """A call that the real runtime would refuse raises `KernelFault`, since programs seldom check their statuses."""

    def __init__(self, build: Build, process: HostProcess, device: Device) -> None:
        super().__init__(build, process)
        self.stack: tuple[Frame, ...] = ()
        """Of the call that is being served."""
        self.has_ended = False
        self._build, self._device = build, device
        self._handles = count(1)
        self._streams = {0: DEFAULT_STREAM}
        self._events: dict[int, StreamEvent | None] = {}
        self._blocking_events: set[int] = set()
        """On these, a stream that waits before the event is recorded blocks; on the others it goes on."""
        self._names: set[str] = {HOST, DEFAULT_STREAM}
        self._downloads: list[range] = []
        """The host bytes that queued copies are yet to write."""

    @property
    def chip(self) -> Chip:
        return self._device.chip

    def note(self, text: str) -> None:
        self._device.ledger.note(text)

    def depends_on_timing(self, name: str) -> None:
        self._device.ledger.unproved([self.reason(f"the host calls `{name}`, whose answer depends on timing")])

    def reason(self, text: str) -> Reason:
        return Reason(text, self.stack[0].file, self.stack[0].line) if self.stack else Reason(text)

    def allocate(self, size: int) -> int:
        return WINDOW + self._device.allocate(size, self._new_name("memory"))

    def free(self, pointer: int) -> int:
        if not pointer:
            return INVALID_PARAMETER
        try:
            self._device.free(pointer - WINDOW)
        except ValueError:
            _refuse("`aclrtFree` is given an address that is not from `aclrtMalloc`, or is already free")
        return SUCCESS

    def copy(self, destination: int, room: int, source: int, size: int, stream: int | None) -> int:
        """The pointers say which way it goes."""
        if not size:
            return SUCCESS
        lane = self._lane(stream)
        to, origin = self._place("aclrtMemcpy", destination, size, room), self._place("aclrtMemcpy", source, size)
        if origin is not None and to is not None:
            effect = self._effect(destination, size, lambda: self._device.view(origin, size))
            self._device.transfer(Transfer("copy on the device", (origin, size), (to, size), self.stack), effect, lane)
        elif origin is not None:
            effect = self._effect(destination, size, lambda: self._device.view(origin, size))
            self._device.transfer(Transfer("copy to the host", (origin, size), None, self.stack), effect, lane)
        elif lane != HOST and any(r.start < source + size and source < r.stop for r in self._downloads):
            effect = self._effect(destination, size, lambda: self._read(source, size))
            written = None if to is None else (to, size)
            self._device.transfer(Transfer("copy from the host", None, written, self.stack), effect, lane)
        else:
            self._write(destination, self._read(source, size), lane)
        return SUCCESS

    def fill(self, destination: int, room: int, value: int, size: int, stream: int | None) -> int:
        if size:
            self._place("aclrtMemset", destination, size, room)
            self._write(destination, np.full(size, value & 0xFF, np.uint8), self._lane(stream))
        return SUCCESS

    def launch(self, blocks: int, stream: int) -> None:
        kernel, self.noted = self.noted, None
        if kernel is None:
            _refuse("`<<<...>>>` follows a function that is not `__global__`")
        if kernel.inference:
            self.note(kernel.inference)
        call = kernel_call(self._build, kernel, kernel.kernel_type, [argument.value for argument in kernel.arguments])
        self._device.launch(call, kernel.name, kernel.kernel_type, blocks, self._lane(stream), kernel.batch_mode)

    def note_kernel(self, *description: Any) -> None:
        self.require_no_stray_call()
        super().note_kernel(*description)

    def require_no_stray_call(self) -> None:
        if self.noted:
            _refuse(f"kernel `{self.noted.name}` is called on the host without `<<<...>>>`")

    def create_stream(self) -> int:
        self._streams[handle := next(self._handles)] = self._new_name("stream")
        return handle

    def destroy_stream(self, stream: int) -> int:
        """It waits for the stream's work."""
        if not stream:
            return INVALID_PARAMETER
        self.synchronize(stream)
        del self._streams[stream]
        return SUCCESS

    def synchronize(self, stream: int | None) -> int:
        self._device.synchronize(None if stream is None else self._lane(stream))
        return SUCCESS

    def create_event(self, blocks_until_recorded: bool) -> int:
        self._events[handle := next(self._handles)] = None
        if blocks_until_recorded:
            self._blocking_events.add(handle)
        return handle

    def destroy_event(self, event: int) -> int:
        self._event(event)
        del self._events[event]
        return SUCCESS

    def record_event(self, event: int, stream: int) -> int:
        self._event(event)
        self._events[event] = self._device.record_event(self._lane(stream))
        return SUCCESS

    def reset_event(self, event: int) -> int:
        self._event(event)
        self._events[event] = None
        return SUCCESS

    def wait_event(self, event: int, stream: int | None) -> int:
        if (recorded := self._event(event)) is None and stream is not None and event in self._blocking_events:
            raise Unsupported("makes a stream wait for an event that is yet to be recorded, which is not modelled")
        self._device.wait_event(self._lane(stream), recorded or {})
        return SUCCESS

    def exits(self, status: int) -> None:
        if status:
            raise KernelFault(Kind.KERNEL_ERROR, f"the program called `exit({status})`")

    def crashed(self, counter: int, signal: int, address: int) -> NoReturn:
        self._interrupted_at(counter)
        raise KernelFault(Kind.KERNEL_ERROR, f"the program {describe_crash(signal, address)}")

    def stayed_silent(self, counter: int) -> NoReturn:
        self._interrupted_at(counter)
        seconds = self._device.config.limits.host_seconds
        raise Unsupported(f"ran for {seconds:g} s without calling the runtime (limits.host_seconds)")

    def _interrupted_at(self, counter: int) -> None:
        """The innermost frame is not a return address, so it lies one byte later than the others would."""
        if exact := self.lines.stack([counter + 1]):
            self.stack = exact + self.stack[len(self.lines.stack([counter])) :]

    def _lane(self, stream: int | None) -> str:
        if stream is not None and stream not in self._streams:
            _refuse("this call is given a stream that was never created, or is destroyed")
        return HOST if stream is None else self._streams[stream]

    def _event(self, event: int) -> StreamEvent | None:
        if event not in self._events:
            _refuse("this call is given an event that was never created, or is destroyed")
        return self._events[event]

    def _place(self, name: str, pointer: int, size: int, room: int | None = None) -> int | None:
        """The GM address of one end of a copy, or None if it is on the host."""
        if not pointer:
            _refuse(f"`{name}` is given a null pointer")
        if room is not None and size > room:
            raise KernelFault(Kind.OUT_OF_BOUNDS, f"`{name}` writes {size} bytes to a destination of {room}")
        address = gm_address(pointer)
        if address is not None and not self._device.holds(address, size):
            raise KernelFault(Kind.OUT_OF_BOUNDS, f"`{name}` uses {size} bytes of GM that no live allocation holds")
        return address

    def _read(self, pointer: int, size: int) -> Array:
        data = np.zeros(size, np.uint8)
        if not self.has_ended:
            self._process.read_into(pointer, data.data)
        return data

    def _write(self, destination: int, data: Array, lane: str) -> None:
        if (address := gm_address(destination)) is not None:
            self._device.upload(address, data, lane, self.stack)
        elif lane == HOST:
            self._process.write(destination, data.data)
        else:
            effect = self._effect(destination, len(data), lambda: data)
            self._device.transfer(Transfer("copy on the host", None, None, self.stack), effect, lane)

    def _effect(self, destination: int, size: int, fetch: Callable[[], Array]) -> Callable[[], None]:
        """A copy that reads its source only when its turn comes."""
        if (address := gm_address(destination)) is not None:
            return lambda: np.copyto(self._device.view(address, size), fetch())
        self._downloads.append(span := range(destination, destination + size))

        def download() -> None:
            self._downloads.remove(span)
            if not self.has_ended:
                self._process.write(destination, fetch().data)

        return download

    def _new_name(self, what: str) -> str:
        """The variable that the calling line fills, where it can be told."""
        frame = self.stack[0] if self.stack else Frame("", 0)
        variable = _ADDRESS_TAKEN.search(source_line(frame.file, frame.line))
        stem = variable[1] if variable else f"{what} of {os.path.basename(frame.file)}:{frame.line}"
        name = next(name for n in count(1) if (name := stem if n == 1 else f"{stem}#{n}") not in self._names)
        self._names.add(name)
        return name


def _refuse(message: str) -> NoReturn:
    raise KernelFault(Kind.KERNEL_ERROR, message)
