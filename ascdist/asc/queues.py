"""`TQue`, `TQueBind` and `TBuf`. Their bookkeeping happens at issue (H49 to H51)."""

from collections import deque
from operator import index
from typing import Any

from ascdist.asc.dtypes import DataType
from ascdist.asc.enums import HardEvent, TPosition
from ascdist.asc.sync.handover import Handover, QueueBuffer, Stage
from ascdist.asc.tensor import LocalTensor, local_space_of, space_of
from ascdist.errors import KernelFault, Unsupported
from ascdist.findings import Kind
from ascdist.hardware.memory import Space

__all__ = ["TBuf", "TQue", "TQueBind"]

QUEUE_ENDS = {
    **{pos: (TPosition.GM, pos) for pos in (TPosition.VECIN, TPosition.A1, TPosition.B1, TPosition.C1)},
    TPosition.VECOUT: (TPosition.VECOUT, TPosition.GM),
    TPosition.A2: (TPosition.A1, TPosition.A2),
    TPosition.B2: (TPosition.B1, TPosition.B2),
    TPosition.C2: (TPosition.C1, TPosition.C2),
    TPosition.CO1: (TPosition.CO1, TPosition.CO2),
    TPosition.C2PIPE2GM: (TPosition.B1, TPosition.C2PIPE2GM),
}
_READY_EVENTS = {
    (Space.GM, Space.UB): HardEvent.MTE2_V,
    (Space.GM, Space.L1): HardEvent.MTE2_MTE1,
    (Space.GM, Space.L0A): HardEvent.MTE2_M,
    (Space.GM, Space.L0B): HardEvent.MTE2_M,
    (Space.UB, Space.GM): HardEvent.V_MTE3,
    (Space.UB, Space.UB): HardEvent.MTE2_MTE3,
    (Space.UB, Space.L1): HardEvent.MTE3_MTE1,
    (Space.L1, Space.L0A): HardEvent.MTE1_M,
    (Space.L1, Space.L0B): HardEvent.MTE1_M,
    (Space.L1, Space.BT): HardEvent.MTE1_M,
    (Space.L1, Space.FB): HardEvent.MTE1_FIX,
    (Space.L0C, Space.GM): HardEvent.M_FIX,
}


def _ready_event(source: TPosition, destination: TPosition) -> HardEvent:
    try:
        if TPosition.TSCM not in (source, destination):
            return _READY_EVENTS[space_of(source), space_of(destination)]
    except KeyError:
        pass
    ends = f"{TPosition(source).name} to {TPosition(destination).name}"
    raise Unsupported(f"uses a queue from {ends}, which is not modelled")


def _misuse(message: str, fix: str = "") -> KernelFault:
    return KernelFault(Kind.QUEUE_MISUSE, message, fix)


class TQueBind:
    """With depth 0 the calls work in place, on a tensor that the kernel made."""

    def __init__(
        self,
        src: TPosition = TPosition.VECIN,
        dst: TPosition = TPosition.VECIN,
        depth: int = 0,
        mask: int = 0,
        *,
        enable_static_evt_id: bool = False,
    ) -> None:
        self.ready_event = _ready_event(src, dst)
        self.position = TPosition(src if space_of(dst) is Space.GM else dst)
        self.space = local_space_of(self.position)
        self.depth, self.has_static_ids = index(depth), enable_static_evt_id
        self._buffers: list[QueueBuffer] = []
        self._by_address: dict[int, QueueBuffer] = {}
        self._queued: deque[QueueBuffer] = deque()
        self._cursor = 0
        self._handover: Handover

    def attach(self, buffers: list[QueueBuffer], handover: Handover) -> None:
        """How a `TPipe` or a `TBufPool` gives the queue its memory."""
        self._buffers, self._handover, self._cursor = buffers, handover, 0
        self._by_address = {buffer.address: buffer for buffer in buffers}
        self._queued.clear()

    def alloc_tensor(self, dtype: DataType | LocalTensor | None = None, *, tensor: LocalTensor | None = None) -> Any:
        target = self._checked_form("alloc_tensor", tensor or dtype)
        buffers = self._buffers
        for _ in buffers:
            buffer = buffers[self._cursor]
            self._cursor = (self._cursor + 1) % len(buffers)
            if buffer.stage is Stage.FREE:
                break
        else:
            raise _misuse(
                f"all {len(buffers)} buffers of this {self.position.name} queue are in use, "
                "so `alloc_tensor` would spin for ever (H51)",
                "Call `free_tensor` on an earlier tensor first, or give the queue more buffers in `init_buffer`.",
            )
        buffer.stage = Stage.HELD
        self._handover.allocate(buffer)
        if isinstance(target, DataType):
            return LocalTensor.at(self.position, buffer.address, target, buffer.end)
        target.space, target.position, target.address, target.end = (
            self.space,
            self.position,
            buffer.address,
            buffer.end,
        )
        return None

    def enque(
        self, tensor: LocalTensor, src_user_pos: TPosition | None = None, dst_user_pos: TPosition | None = None
    ) -> bool:
        buffer = self._held_buffer("enque", tensor)
        if self.depth:
            if len(self._queued) >= self.depth:
                raise _misuse(
                    f"`enque` on a queue that already holds its depth of {self.depth} (H51)",
                    "Call `deque` first, or declare a deeper queue.",
                )
            self._queued.append(buffer)
        buffer.stage = Stage.QUEUED
        self._handover.enqueue(buffer, self._event(src_user_pos, dst_user_pos))
        return True

    def deque(
        self,
        dtype: DataType | LocalTensor | None = None,
        src_user_pos: TPosition | None = None,
        dst_user_pos: TPosition | None = None,
        *,
        tensor: LocalTensor | None = None,
    ) -> Any:
        target = self._checked_form("deque", tensor or dtype)
        if isinstance(target, DataType):
            buffer = self._queued.popleft() if self._queued else None
        else:
            buffer = self._buffer_of("deque", target)
        if buffer is None or buffer.stage is not Stage.QUEUED:
            raise _misuse(
                f"`deque` on an empty {self.position.name} queue: it does not wait for an `enque` (H51)",
                "Call `enque` earlier in program order.",
            )
        buffer.stage = Stage.HELD
        self._handover.dequeue(buffer, self._event(src_user_pos, dst_user_pos))
        return (
            LocalTensor.at(self.position, buffer.address, target, buffer.end) if isinstance(target, DataType) else None
        )

    def free_tensor(self, tensor: LocalTensor) -> None:
        buffer = self._held_buffer("free_tensor", tensor)
        buffer.stage = Stage.FREE
        self._handover.free(buffer)

    def free_all_event(self) -> None:
        for buffer in self._buffers:
            self._handover.settle(buffer)

    def get_tensor_count_in_que(self) -> int:
        return len(self._queued)

    def has_tensor_in_que(self) -> bool:
        return bool(self._queued)

    def vacant_in_que(self) -> bool:
        return len(self._queued) < self.depth

    def has_idle_buffer(self) -> bool:
        return any(buffer.stage is Stage.FREE for buffer in self._buffers)

    def init_buf_handle(self, *_args: object, **_keywords: object) -> None:
        raise Unsupported("uses a buffer pool of its own making, which is not modelled")

    init_start_buf_handle = init_buf_handle

    def _event(self, source: TPosition | None, destination: TPosition | None) -> HardEvent:
        return self.ready_event if source is None or destination is None else _ready_event(source, destination)

    def _checked_form(self, name: str, target: object) -> DataType | LocalTensor:
        if not self._buffers:
            raise _misuse(f"`{name}` on a queue that has no buffers", "Call `pipe.init_buffer(queue, num, len)` first.")
        if not isinstance(target, DataType | LocalTensor):
            raise TypeError(f"`{name}` takes an element type, such as `asc.float32`, not {target!r}")
        if isinstance(target, DataType) != bool(self.depth):
            takes = "an element type" if self.depth else "a tensor, and works in place"
            raise _misuse(f"on a queue of depth {self.depth}, `{name}` takes {takes}")
        return target

    def _buffer_of(self, name: str, tensor: LocalTensor) -> QueueBuffer:
        if tensor.space is self.space:
            if buffer := self._by_address.get(tensor.address):
                return buffer
            for buffer in self._buffers:
                if buffer.address <= tensor.address < buffer.end:
                    return buffer
        raise _misuse(f"`{name}` is given a tensor that is not from this queue", "Use the queue that allocated it.")

    def _held_buffer(self, name: str, tensor: LocalTensor) -> QueueBuffer:
        buffer = self._buffer_of(name, tensor)
        if buffer.stage is not Stage.HELD:
            state = "already been freed" if buffer.stage is Stage.FREE else "been enqueued and not yet dequeued"
            fix = "Keep to the order `alloc_tensor`, `enque`, `deque`, `free_tensor`."
            raise _misuse(f"`{name}` is given a tensor that has {state}", fix)
        return buffer


class TQue(TQueBind):
    def __init__(
        self, pos: TPosition = TPosition.VECIN, depth: int = 1, mask: int = 0, *, enable_static_evt_id: bool = False
    ) -> None:
        super().__init__(*QUEUE_ENDS.get(pos, (pos, pos)), depth, mask, enable_static_evt_id=enable_static_evt_id)


class TBuf:
    """Scratch memory, with no sync of its own."""

    def __init__(self, pos: TPosition = TPosition.VECCALC) -> None:
        self.position, self.space = TPosition(pos), local_space_of(pos)
        self.buffer: QueueBuffer | None = None

    def get(self, dtype: DataType, len: int | None = None, shape: Any = None) -> LocalTensor:
        if self.buffer is None:
            raise _misuse("`get` on a `TBuf` that has no memory", "Call `pipe.init_buffer(buf, len)` first.")
        tensor = LocalTensor.at(self.position, self.buffer.address, dtype, self.buffer.end)
        if len is not None and not isinstance(len, tuple | list):
            tensor.end = min(tensor.end, tensor[len].address)
        return tensor

    alloc_tensor = get

    def free_tensor(self, tensor: LocalTensor) -> None:
        """A `TBuf` has the queue's calls in name only: nothing is handed over."""

    def get_with_offset(self, size: int, buf_offset: int, dtype: DataType) -> LocalTensor:
        """`size` is in elements and `buf_offset` in bytes."""
        tensor = self.get(dtype)
        tensor.address += index(buf_offset)
        tensor.end = min(tensor.end, tensor[size].address)
        return tensor
