"""A `Matmul` that the AIC drives itself. Its calls only issue work: none of them waits."""

from collections.abc import Callable
from typing import NoReturn

from ascdist.asc.adv.engine import Batch, Declaration, Engine
from ascdist.asc.adv.server import BOTH_AIVS_FLAG
from ascdist.asc.adv.steps import LIBRARY, Place, Steps
from ascdist.asc.adv.tiling import TCubeTiling
from ascdist.asc.copy.registers import set_atomic_none
from ascdist.asc.copy_rules import Dma, illegal
from ascdist.asc.dtypes import DataType
from ascdist.asc.tensor import BaseTensor, GlobalTensor
from ascdist.errors import Unsupported
from ascdist.hardware.memory import Space
from ascdist.hardware.pipes import Pipe
from ascdist.isa import sync
from ascdist.isa.copy import Atomic
from ascdist.machine.core import Core

Change = Callable[[Engine], None]
_ATOMICS = {1: "add", 2: "max", 3: "min"}


def atomic_of(kind: int, dtype: DataType) -> Atomic | None:
    if kind and kind not in _ATOMICS:
        raise illegal(f"`enAtomic` is {kind}", "Use 0 for none, 1 to add, 2 for the maximum or 3 for the minimum.")
    return Atomic(_ATOMICS[kind], dtype.numpy) if kind else None


class Driver:
    """How a core's calls reach the engine. This one does nothing, like the object on an AIC that only serves."""

    def __init__(self, core: Core, declared: Declaration) -> None:
        self.core, self.declared = core, declared

    def init(self, tiling: TCubeTiling) -> None: ...

    def place(self, name: str, tensor: BaseTensor) -> Place:
        """Where the engine will find an input."""
        return tensor

    def set(self, change: Change, restarts: bool = False) -> None: ...

    def set_original(self, change: Change) -> None:
        self.set(change)

    def notify(self, name: str) -> None:
        """For a call that is a request of its own, but asks for no work."""

    def iterate(self, accumulates: bool, sync: bool, l0c: BaseTensor | None) -> bool:
        return False

    def iterate_all(self, c: BaseTensor, atomic: int, packed: bool, sync: bool, replies: bool, fake: bool) -> None: ...

    def iterate_batch(self, c: BaseTensor, atomic: int, batch: Batch, sync: bool, replies: bool) -> None: ...

    def get_tensor_c(self, c: BaseTensor, atomic: int, packed: bool, sync: bool) -> None: ...

    def set_workspace(self, workspace: GlobalTensor) -> None: ...

    def wait(self, name: str) -> None: ...

    def end(self) -> None: ...

    def iterate_n_batch(self, rounds: int, atomic: int, batch: Batch, sync: bool, replies: bool) -> None: ...

    def next_in_workspace(self, name: str, batch: int = 0) -> GlobalTensor:
        return GlobalTensor()

    def copy_in(self, c: BaseTensor, result: GlobalTensor) -> None: ...

    def wait_for_copies(self) -> None: ...


class Direct(Driver):
    def __init__(self, core: Core, declared: Declaration) -> None:
        super().__init__(core, declared)
        self._engine = Engine(declared, core.local(Steps), (Pipe.MTE2, Pipe.MTE1, Pipe.M, Pipe.FIX))

    def init(self, tiling: TCubeTiling) -> None:
        self._engine.init(tiling)

    def place(self, name: str, tensor: BaseTensor) -> Place:
        if tensor.space is not Space.GM:
            raise Unsupported(f"uses `{name}` with a tensor in {tensor.space.name} on an AIC, which is not modelled")
        return tensor

    def set(self, change: Change, restarts: bool = False) -> None:
        change(self._engine)
        if restarts:
            self._engine.restart()

    def iterate(self, accumulates: bool, sync: bool, l0c: BaseTensor | None) -> bool:
        if not self._engine.iterate(accumulates):
            return False
        if l0c is not None:
            if accumulates:
                raise Unsupported("uses `enPartialSum` on a result that the kernel keeps in L0C, which is not modelled")
            self._engine.leave_in_l0c(l0c)
        return True

    def iterate_all(self, c: BaseTensor, atomic: int, packed: bool, sync: bool, replies: bool, fake: bool) -> None:
        """On an AIC, `IterateAll` ignores `enSequentialWrite`."""
        self._engine.iterate_all(self.place("IterateAll", c), self._atomic(atomic))

    def iterate_batch(self, c: BaseTensor, atomic: int, batch: Batch, sync: bool, replies: bool) -> None:
        self._engine.iterate_batch(self.place("IterateBatch", c), self._atomic(atomic), batch)

    def get_tensor_c(self, c: BaseTensor, atomic: int, packed: bool, sync: bool) -> None:
        if c.space is not Space.L0C:
            self._engine.store(self.place("GetTensorC", c), self._atomic(atomic), packed)

    def iterate_n_batch(self, rounds: int, atomic: int, batch: Batch, sync: bool, replies: bool) -> None:
        _needs_client("IterateNBatch")

    def next_in_workspace(self, name: str, batch: int = 0) -> GlobalTensor:
        _needs_client(name)

    def _atomic(self, kind: int) -> Atomic | None:
        """With no `enAtomic` the core's own setting holds. With one, the library leaves atomics off."""
        mode = self.core.local(Dma).mode
        if kind:
            set_atomic_none()
        elif mode.atomic_operation:
            return Atomic(mode.atomic_operation, mode.atomic_type.numpy)
        return atomic_of(kind, self.declared.c.dtype)


class DualMasterAic(Direct):
    """With `enableMixDualMaster` all three cores run the kernel, and meet in `IterateAll`."""

    def __init__(self, core: Core, declared: Declaration, number: int) -> None:
        super().__init__(core, declared)
        self._reply = sync.arrive(2, Pipe.FIX, number, LIBRARY)

    def iterate_all(self, c: BaseTensor, atomic: int, packed: bool, sync: bool, replies: bool, fake: bool) -> None:
        self.core.issue(_AIC_WAITS)
        super().iterate_all(c, atomic, packed, sync, replies, fake)
        if replies:
            self.core.issue(self._reply)


class DualMasterAiv(Driver):
    def __init__(self, core: Core, declared: Declaration, number: int) -> None:
        super().__init__(core, declared)
        self._reply = sync.cross_wait(2, Pipe.S, number, LIBRARY)

    def iterate_all(self, c: BaseTensor, atomic: int, packed: bool, sync: bool, replies: bool, fake: bool) -> None:
        self.core.issue(_AIV_IS_READY)
        if sync:
            self.wait("IterateAll")

    def wait(self, name: str) -> None:
        self.core.issue(self._reply)


_AIV_IS_READY = sync.arrive(2, Pipe.MTE3, BOTH_AIVS_FLAG, LIBRARY)
_AIC_WAITS = sync.cross_wait(2, Pipe.S, BOTH_AIVS_FLAG, LIBRARY)


def _needs_client(name: str) -> NoReturn:
    raise illegal(f"only an AIV's `Matmul` has this form of `{name}`", "Use `IterateAll`, `IterateBatch` or `Iterate`.")
