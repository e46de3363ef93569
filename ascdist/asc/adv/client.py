"""A `Matmul` on an AIV, whose calls are requests to the AIC."""

from collections import deque

from ascdist.asc import dtypes
from ascdist.asc.adv.config import CubeFormat
from ascdist.asc.adv.direct import Change, Driver, atomic_of
from ascdist.asc.adv.engine import Batch, Declaration, Engine
from ascdist.asc.adv.matrices import Matrix, flat
from ascdist.asc.adv.server import BOTH_AIVS_FLAG, Service
from ascdist.asc.adv.shapes import per_block
from ascdist.asc.adv.steps import LIBRARY, Place, Staging, Ticket
from ascdist.asc.adv.tiling import TCubeTiling
from ascdist.asc.copy.calls import data_copy
from ascdist.asc.copy_rules import illegal
from ascdist.asc.enums import HardEvent, LayoutMode
from ascdist.asc.sync.handover import EventPool
from ascdist.asc.tensor import BaseTensor, GlobalTensor, LocalTensor, space_of
from ascdist.errors import KernelFault, Unsupported
from ascdist.findings import Kind
from ascdist.hardware.flags import COUNTER_LIMIT
from ascdist.hardware.memory import Space
from ascdist.hardware.pipes import SERVED_PIPES, Pipe, Role
from ascdist.isa import sync as flags
from ascdist.isa.copy import BLOCK, round_up

_MOST_REPLIES = 14
"""To one asynchronous request. The last of them stands for all the results that remain."""


class Client(Driver):
    """By way of the system workspace in GM: the only way on 2201, and the default on 3510."""

    def __init__(self, service: Service, declared: Declaration, tiling: TCubeTiling | None) -> None:
        super().__init__(service.core, declared)
        self._service, self._steps = service, service.steps
        self._engine = Engine(declared, service.steps, SERVED_PIPES, pads_ub_rows=service.by_ssbuf)
        self._changes: list[Change] = []
        self._is_first = False
        """The next request carries the changes, and starts a new product."""
        self._is_sync = False
        self._replies: deque[Ticket] = deque()
        self._workspace: GlobalTensor | None = None
        self._iterations_left = self._fetched = 0
        if tiling is not None:
            self._engine.init(tiling)

    def init(self, tiling: TCubeTiling) -> None:
        self.notify("Init")
        self._workspace = None
        if self.declared.config.enable_init:
            self._engine.init(tiling)

    def place(self, name: str, tensor: BaseTensor) -> Place:
        if self._space(name, tensor) is Space.GM:
            return tensor
        self._handshake(HardEvent.V_MTE3)
        return self._stage(name, tensor)

    def set(self, change: Change, restarts: bool = False) -> None:
        self._changes.append(change)
        self._is_first |= restarts

    def set_original(self, change: Change) -> None:
        self.notify("SetOrgShape")
        if self.declared.config.enable_set_org_shape:
            change(self._engine)

    def notify(self, name: str) -> None:
        if self._changes and name != "End":
            message = f"`{name}` is a request of its own, which drops the tensors and shapes that were set before it"
            self.core.warn(
                Kind.ADVICE, message, f"Call `{name}` before `SetTensorA`, `SetBias`, `SetTail` and their kin."
            )
        self._changes.clear()
        self._is_first = False
        self._service.post()

    def set_workspace(self, workspace: GlobalTensor) -> None:
        self._workspace, self._fetched = workspace, 0

    def end(self) -> None:
        if self._is_sync:
            self.notify("End")

    def iterate(self, accumulates: bool, sync: bool, l0c: BaseTensor | None) -> bool:
        if l0c is not None:
            raise illegal("only an AIC's own `Matmul` can leave a result in L0C", "Define ASCENDC_CUBE_ONLY.")
        is_first = self._is_first
        if not is_first:
            self._iterations_left -= 1
            if self._iterations_left <= 0 or not sync:
                return self._iterations_left > 0
        self._request(sync)
        if is_first:
            self._iterations_left, self._fetched = len(self._engine.tiles), 0
        if sync:
            self._engine.iterate(accumulates)
        else:
            self._iterate_ahead(accumulates)
        return True

    def iterate_all(self, c: BaseTensor, atomic: int, packed: bool, sync: bool, replies: bool, fake: bool) -> None:
        target = self._target("IterateAll", c)
        self._request(sync)
        if self.declared.a.ib_share != self.declared.b.ib_share:
            self.core.unproved("a `Matmul` with one shared matrix serves its AIVs in turn, which is not checked")
        if not fake:
            self._engine.iterate_all(target, atomic_of(atomic, c.dtype), packed)
        self._finish("IterateAll", c, target, sync, replies or fake)

    def iterate_batch(self, c: BaseTensor, atomic: int, batch: Batch, sync: bool, replies: bool) -> None:
        target = self._target("IterateBatch", c)
        self._request(sync)
        self._engine.iterate_batch(target, atomic_of(atomic, c.dtype), batch)
        self._finish("IterateBatch", c, target, sync, replies)

    def iterate_n_batch(self, rounds: int, atomic: int, batch: Batch, sync: bool, replies: bool) -> None:
        if not self.declared.config.is_n_batch:
            raise illegal("`IterateNBatch` does nothing unless the configuration has `isNBatch`")
        workspace = self._required_workspace("IterateNBatch")
        self._request(sync)
        self._fetched = 0
        for number in range(rounds):
            self._engine.iterate_batch(workspace, atomic_of(atomic, workspace.dtype), batch, number)
            if not replies and (number + 1 < _MOST_REPLIES or number + 1 == rounds):
                self._reply()
        self._finish("IterateNBatch", workspace, workspace, sync, replies)

    def get_tensor_c(self, c: BaseTensor, atomic: int, packed: bool, sync: bool) -> None:
        if not self._is_sync:
            if c.space is Space.GM:
                raise Unsupported("uses `GetTensorC` into GM after an asynchronous `Iterate`, which is not modelled")
            self.copy_in(c, self.next_in_workspace("GetTensorC"))
            self.wait_for_copies()
            return
        target = self._target("GetTensorC", c)
        self.notify("GetTensorC")
        self._engine.store(target, atomic_of(atomic, c.dtype), packed)
        sync |= c.space is Space.UB
        self._finish("GetTensorC", c, target, sync, sync)

    def next_in_workspace(self, name: str, batch: int = 0) -> GlobalTensor:
        """The next result of an asynchronous `Iterate`, or with `batch` of `IterateNBatch`."""
        workspace, shapes, number = self._required_workspace(name), self._engine.shapes, self._fetched
        self._fetched += 1
        if number < _MOST_REPLIES:
            self._wait(name, Space.GM)
        size = batch * shapes.single.m * shapes.single.n if batch else shapes.base.m * shapes.base.n
        result = workspace[number * size]
        result.end = result[size].address
        return result

    def copy_in(self, c: BaseTensor, result: GlobalTensor) -> None:
        if self.declared.c.format == CubeFormat.ND_ALIGN or self.declared.c.layout in (
            LayoutMode.BSNGD,
            LayoutMode.SBNGD,
        ):
            raise Unsupported("fetches an ND_ALIGN, BSNGD or SBNGD result from the workspace, which is not modelled")
        is_batch = self.declared.c.layout != LayoutMode.NONE
        size = _as_bytes("GetTensorC", c, (result if is_batch else c).get_size()).columns
        data_copy(c, GlobalTensor.at(result.position, result.address, c.dtype), size // c.dtype.sizeof())

    def wait_for_copies(self) -> None:
        self._handshake(HardEvent.MTE2_V)

    def wait(self, name: str) -> None:
        self._wait(name, space_of(self.declared.c.position) if name == "WaitIterateAll" else Space.GM)

    def _request(self, sync: bool) -> None:
        if self._is_first:
            self._engine.settings.bias = None
            for change in self._changes:
                change(self._engine)
            self._engine.restart()
        self._changes.clear()
        self._send_inputs()
        self._is_first, self._is_sync = False, sync
        self._service.post()

    def _send_inputs(self) -> None:
        """Here the `Set` calls have already copied them."""

    def _iterate_ahead(self, accumulates: bool) -> None:
        workspace, count = self._required_workspace("Iterate<false>"), len(self._engine.tiles)
        for done, _ in enumerate(self._engine.each_tile(workspace, None, True, accumulates), 1):
            if done < _MOST_REPLIES or done == count or self._service.by_ssbuf:
                self._reply()

    def _target(self, name: str, c: BaseTensor) -> Place:
        return c if self._space(name, c) is Space.GM else Staging(c.get_size() * c.dtype.sizeof())

    def _finish(self, name: str, c: BaseTensor, target: Place, sync: bool, replies: bool) -> None:
        if replies:
            self._reply()
        if sync:
            self._wait(name, c.space)
        if not isinstance(target, Staging) or target.parcel is None:
            return
        if not sync:
            raise illegal(f"an asynchronous `{name}` never delivers its result to UB", "Use the synchronous form.")
        count, single = c.get_size(), self._engine.shapes.single
        if target.size > count * c.dtype.sizeof():
            message = f"`{name}` has {target.size} bytes of results for a UB tensor of {count * c.dtype.sizeof()}"
            self.core.warn(Kind.ADVICE, f"{message}; the rest is lost", "Use `enSequentialWrite`, or a larger tensor.")
        if self.declared.c.format == CubeFormat.ND_ALIGN and self.declared.c.layout == LayoutMode.NONE:
            count = min(count, single.m * round_up(single.n, per_block(c.dtype)))
        self._steps.write(name, Pipe.MTE2, c, 0, _as_bytes(name, c, count), target.parcel)
        self.wait_for_copies()

    def _reply(self) -> None:
        self._replies.append(self._steps.signal(Pipe.AIC_FIX))
        if len(self._replies) > COUNTER_LIMIT:
            message = f"over {COUNTER_LIMIT} replies of this `Matmul` can be waiting, more than a counter holds (H18)"
            self.core.warn(Kind.COUNTER_OVERFLOW, message, "Wait for each result that is asked for.")

    def _wait(self, name: str, space: Space) -> None:
        if not self._replies:
            raise KernelFault(
                Kind.DEADLOCK,
                f"`{name}` waits for a reply from the AIC that no request has asked for",
                "Pass `waitIterateAll` (or `waitIterateBatch`) to the asynchronous call, and wait once for each.",
            )
        self._steps.wait(self._waiting_pipe(space), self._replies.popleft())

    def _waiting_pipe(self, space: Space) -> Pipe:
        return Pipe.S

    def _required_workspace(self, name: str) -> GlobalTensor:
        if self._workspace is None:
            raise illegal(f"`{name}` needs a workspace for its results", "Call `SetWorkspace` first.")
        return self._workspace

    def _space(self, name: str, tensor: BaseTensor) -> Space:
        if tensor.space not in (Space.GM, Space.UB):
            raise Unsupported(f"uses `{name}` with a tensor in {tensor.position.name}, which is not modelled")
        return tensor.space

    def _stage(self, name: str, tensor: BaseTensor, count: int | None = None) -> Staging:
        whole = _as_bytes(name, tensor, tensor.get_size() if count is None else count)
        return Staging(whole.columns, self._steps.read(name, Pipe.MTE3, tensor, 0, whole).parcel)

    def _handshake(self, event: HardEvent) -> None:
        pool = self.core.local(EventPool)
        pool.set(event, event_id := pool.fetch(event), LIBRARY)
        pool.wait(event, event_id, LIBRARY)


class SsbufClient(Client):
    """On 3510, by way of the SSBuffer. The AIC writes UB itself, and a wait holds only V or MTE2."""

    _accumulates = False

    def place(self, name: str, tensor: BaseTensor) -> Place:
        self._space(name, tensor)
        return tensor

    def set_original(self, change: Change) -> None:
        if self.declared.config.enable_set_org_shape:
            self.set(change)

    def get_tensor_c(self, c: BaseTensor, atomic: int, packed: bool, sync: bool) -> None:
        if self._is_sync or self._workspace is not None:
            super().get_tensor_c(c, atomic, packed, sync)
            return
        self._engine.store(self._target("GetTensorC", c), atomic_of(atomic, c.dtype), packed)
        self._finish("GetTensorC", c, c, True, True)
        self._engine.iterate(self._accumulates)

    def _iterate_ahead(self, accumulates: bool) -> None:
        if self._workspace is None:
            self._accumulates = accumulates
            self._engine.iterate(accumulates)
        elif space_of(self.declared.c.position) is Space.UB:
            super()._iterate_ahead(accumulates)
        else:
            raise Unsupported("uses `Iterate<false>` with C in GM over the SSBuffer, which is not modelled")

    def _send_inputs(self) -> None:
        settings, inputs = self._engine.settings, {name: getattr(self.declared, name) for name in ("a", "b", "bias")}
        local = {
            name: (operand, operand.place)
            for name in inputs
            if (operand := getattr(settings, name)) and isinstance(operand.place, LocalTensor)
        }
        if local and self.declared.a.layout != LayoutMode.NONE:
            raise Unsupported("uses a batched `Matmul` on tensors in UB over the SSBuffer, which is not modelled")
        if local:
            self._steps.order(Pipe.AIC_MTE2, Pipe.MTE3)
        for name, (operand, tensor) in local.items():
            staged = self._stage(f"Matmul {name.upper()}", tensor, self._engine.local_size(name, operand))
            setattr(settings, name, operand._replace(place=staged))
        if local or any(space_of(declared.src_position) is Space.UB for declared in inputs.values()):
            self._steps.order(Pipe.MTE3, Pipe.AIC_MTE2)

    def _target(self, name: str, c: BaseTensor) -> Place:
        if self._space(name, c) is Space.UB:
            self._steps.order(Pipe.V, Pipe.AIC_FIX)
        return c

    def _waiting_pipe(self, space: Space) -> Pipe:
        return Pipe.V if space is Space.UB else Pipe.MTE2


class SharedClient(Client):
    """Both A and B are shared: the first AIV's request counts for both, and starts when both have made theirs."""

    def __init__(self, service: Service, declared: Declaration, tiling: TCubeTiling | None, reply_flag: int) -> None:
        super().__init__(service, declared, tiling)
        self._reply_flag = reply_flag
        self._is_silent = service.core.role is Role.AIV1

    def notify(self, name: str) -> None:
        if not self._is_silent:
            super().notify(name)

    def iterate(self, accumulates: bool, sync: bool, l0c: BaseTensor | None) -> bool:
        raise illegal("a `Matmul` that shares both A and B has no `Iterate`", "Use `IterateAll`.")

    def iterate_batch(self, c: BaseTensor, atomic: int, batch: Batch, sync: bool, replies: bool) -> None:
        raise Unsupported("uses `IterateBatch` with both A and B shared, which is not modelled")

    def iterate_all(self, c: BaseTensor, atomic: int, packed: bool, sync: bool, replies: bool, fake: bool) -> None:
        if c.space is not Space.GM or fake:
            raise Unsupported("uses `fakeMsg` or a result in UB with both A and B shared, which is not modelled")
        if not self._is_silent:
            self._request(sync)
        self.core.issue(flags.arrive(1, Pipe.MTE3, BOTH_AIVS_FLAG, LIBRARY))
        self.core.issue(flags.cross_wait(1, Pipe.AIC_MTE2, BOTH_AIVS_FLAG, LIBRARY))
        if not self._is_silent:
            self._engine.iterate_all(c, atomic_of(atomic, c.dtype), packed)
        self._finish("IterateAll", c, c, sync, replies)

    def _reply(self) -> None:
        self.core.issue(flags.arrive(1, Pipe.AIC_FIX, self._reply_flag, LIBRARY))

    def _wait(self, name: str, space: Space) -> None:
        self.core.issue(flags.cross_wait(1, Pipe.S, self._reply_flag, LIBRARY))


def _as_bytes(name: str, tensor: BaseTensor, count: int) -> Matrix:
    """The whole blocks that the library copies of so many elements."""
    if size := count * tensor.dtype.bitwidth // 8 // BLOCK * BLOCK:
        return flat(dtypes.uint8, size)
    raise illegal(f"`{name}` copies a UB tensor's declared size, and this one has none", "Call `SetSize` on it first.")
