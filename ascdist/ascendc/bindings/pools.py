"""Queues and pools, where C++ works in place or lays memory out by itself."""

from ascdist import asc
from ascdist.hardware.memory import Space


def allocated(queue: asc.TQueBind, dtype: asc.DataType) -> asc.LocalTensor:
    queue.alloc_tensor(tensor := asc.LocalTensor(dtype))
    return tensor


class UsersPool(asc.TBufPool):
    """Behind `EXTERN_IMPL_BUFPOOL`: the user's class chooses each buffer's address."""

    def __init__(self, position: asc.TPosition) -> None:
        super().__init__(position)
        self._addresses: list[int] = []

    def get_address(self) -> int:
        return self.start + self._used

    def set_address(self, address: int) -> None:
        self._used = address - self.start

    def place(self, target: asc.TQueBind | asc.TBuf, count: int, address: int, length: int) -> None:
        self._addresses.append(address)
        if len(self._addresses) < count:
            return
        if isinstance(target, asc.TBuf):
            self.init_buffer(target, length)
        else:
            self.init_buffer(target, count, length)

    def _reserve(self, space: Space, size: int) -> int:
        return self._addresses.pop(0) if self._addresses else super()._reserve(space, size)
