"""`Matmul`, with pyasc's signatures. docs/matmul.md says what order each call gives."""

from collections.abc import Iterator
from itertools import count
from operator import index
from typing import Any, NoReturn

from ascdist.asc.adv import declarations
from ascdist.asc.adv.config import CubeFormat, MatmulConfig, MatmulType
from ascdist.asc.adv.declarations import unmodelled
from ascdist.asc.adv.direct import Direct, Driver
from ascdist.asc.adv.engine import Batch, Declaration, Operand
from ascdist.asc.adv.tiling import TCubeTiling
from ascdist.asc.copy_rules import illegal
from ascdist.asc.cube.registers import set_hf32_mode, set_hf32_trans_mode
from ascdist.asc.enums import LayoutMode, MatmulPolicy, TPosition
from ascdist.asc.numbers import run_time
from ascdist.asc.runtime.matmul_source import CUBE_ONLY
from ascdist.asc.tensor import BaseTensor, GlobalAddress, GlobalTensor, space_of
from ascdist.errors import Unsupported
from ascdist.hardware.memory import Space
from ascdist.hardware.pipes import Arch
from ascdist.machine.core import current_core

__all__ = ["Matmul"]


class Matmul:
    def __init__(
        self,
        a: MatmulType,
        b: MatmulType,
        c: MatmulType,
        bias: MatmulType | None = None,
        matmul_config: MatmulConfig | None = None,
        matmul_policy: int = 0,
        *,
        cube_only: bool | None = None,
    ) -> None:
        """With `cube_only`, by default the kernel's `matmul_cube_only`, the AIC drives it itself."""
        self._core = core = current_core()
        self.declared = Declaration(a, b, c, bias or c, matmul_config or MatmulConfig(), MatmulPolicy(matmul_policy))
        declarations.check(self.declared, core.arch)
        self.cube_only = CUBE_ONLY.get() if cube_only is None else cube_only
        self._attached: Driver | None = None
        self._batch: tuple[int, int] | None = None
        if self.cube_only:
            self.attach((Direct if core.is_aic else Driver)(core, self.declared))

    def attach(self, driver: Driver) -> None:
        self._attached = driver

    @property
    def _driver(self) -> Driver:
        if self._attached is None:
            raise illegal("this `Matmul` is not registered", "Use `REGIST_MATMUL_OBJ` or `register_matmul` first.")
        return self._attached

    def init(self, tiling: TCubeTiling) -> None:
        if self._attached is not None or not self._core.is_aic:
            self._driver.init(tiling.create_local())

    def end(self) -> None:
        self._driver.end()

    def set_tensor_a(self, tensor: BaseTensor, transpose: bool = False) -> None:
        self._set_input("a", "SetTensorA", tensor, transpose, restarts=True)

    def set_tensor_b(self, tensor: BaseTensor, transpose: bool = False) -> None:
        self._set_input("b", "SetTensorB", tensor, transpose, restarts=True)

    def set_bias(self, tensor: BaseTensor) -> None:
        if self.declared.config.enable_set_bias:
            self._set_input("bias", "SetBias", tensor, restarts=self.cube_only)

    def disable_bias(self) -> None:
        self._set("bias", None)

    def set_tensor_scale_a(self, tensor: BaseTensor, transpose: bool = False) -> None:
        self._set_scales("a", tensor, transpose)

    def set_tensor_scale_b(self, tensor: BaseTensor, transpose: bool = True) -> None:
        self._set_scales("b", tensor, transpose)

    def set_sparse_index(self, index_global: GlobalTensor) -> None:
        if not self.cube_only or self._core.arch is not Arch.A2:
            raise illegal("sparse weights need a cube-only `Matmul` on architecture 2201")
        self._set("sparse_index", Operand(index_global))

    def set_quant_scalar(self, quant_scalar: int) -> None:
        self._set("quant", index(quant_scalar) % (1 << 64))

    def set_quant_vector(self, quant_vector: BaseTensor) -> None:
        if quant_vector.space is not Space.GM:
            raise unmodelled("a quantisation vector in L1")
        self._set("quant", Operand(quant_vector))

    def set_org_shape(
        self, org_m: int, org_n: int, org_ka: int, org_kb: int | None = None, org_kc: int | None = None
    ) -> None:
        sizes = org_m, org_n, org_ka, org_ka if org_kb is None else org_kb, org_kc or 0
        self._driver.set_original(lambda engine: engine.shapes.set_original(*sizes))

    def set_tail(self, tail_m: int = -1, tail_n: int = -1, tail_k: int = -1) -> None:
        if self.cube_only or self.declared.config.enable_set_tail:
            self._driver.set(lambda engine: engine.shapes.set_tail(tail_m, tail_n, tail_k))

    def set_single_shape(self, single_m: int, single_n: int, single_k: int) -> None:
        self.set_tail(single_m, single_n, single_k)

    def set_batch_num(self, batch_a: int, batch_b: int) -> None:
        self._batch = index(batch_a), index(batch_b)

    def set_hf32(self, enable_hf32: bool = False, trans_mode: int = 0) -> None:
        self._driver.notify("SetHF32")
        set_hf32_mode(enable_hf32)
        set_hf32_trans_mode(trans_mode == 1)

    def set_user_def_info(self, tiling_ptr: Any) -> None:
        """Only callbacks read it."""
        self._driver.notify("SetUserDefInfo")

    def set_self_define_data(self, data_ptr: Any) -> None:
        """Only callbacks read it."""

    def set_workspace(self, addr: GlobalTensor | GlobalAddress, size: int | None = None) -> None:
        self._driver.set_workspace(GlobalTensor.at(TPosition.GM, addr.address, self.declared.c.dtype))

    def iterate_once(
        self, en_partial_sum: bool = False, sync: bool = True, local_c_matrix: BaseTensor | None = None
    ) -> bool:
        """C++'s `Iterate`: starts the next tile, and says whether there was one."""
        declarations.check_tile_by_tile(self.declared)
        return self._driver.iterate(bool(en_partial_sum), bool(sync), local_c_matrix)

    def iterate(
        self, en_partial_sum: bool = False, sync: bool = True, local_c_matrix: BaseTensor | None = None
    ) -> "_Iterations":
        """A loop over the tiles, which gives their numbers: use it in a `for`, or in a `jit` function in a `with`."""
        return _Iterations(self, en_partial_sum, sync, local_c_matrix)

    def iterate_all(
        self,
        tensor: BaseTensor,
        en_atomic: int = 0,
        sync: bool = True,
        en_sequential_write: bool | None = None,
        wait_iterate_all: bool | None = None,
        fake_msg: bool | None = None,
    ) -> None:
        if self.declared.a.layout != LayoutMode.NONE:
            raise illegal("a `Matmul` whose matrices have a batch layout has no `IterateAll`", "Use `IterateBatch`.")
        if en_sequential_write:
            declarations.check_tile_by_tile(self.declared)
        replies = bool(sync or wait_iterate_all)
        self._driver.iterate_all(tensor, int(en_atomic), bool(en_sequential_write), bool(sync), replies, bool(fake_msg))

    def wait_iterate_all(self) -> None:
        self._driver.wait("WaitIterateAll")

    def get_tensor_c(self, *args: Any, **keywords: Any) -> GlobalTensor | None:
        """Into a tensor. With none, it gives the place in the workspace of an asynchronous `iterate`'s next tile."""
        if "tensor" in keywords or (args and isinstance(args[0], BaseTensor)):
            self._get_tensor_c(*args, **keywords)
            return None
        return self._driver.next_in_workspace("GetTensorC")

    def async_get_tensor_c(self, c: BaseTensor) -> None:
        self._driver.copy_in(c, self._driver.next_in_workspace("AsyncGetTensorC"))

    def wait_get_tensor_c(self) -> None:
        self._driver.wait_for_copies()

    def iterate_batch(self, tensor: BaseTensor, *args: Any, **keywords: Any) -> None:
        """An AIV gives the batch sizes here. An AIC gives `en_partial_sum` in their place, after `set_batch_num`."""
        takes_sizes = "batch_a" in keywords or (args and not isinstance(args[0], bool) and not self.cube_only)
        (self._batch_with_sizes if takes_sizes else self._batch_as_set)(tensor, *args, **keywords)

    def wait_iterate_batch(self) -> None:
        self._driver.wait("WaitIterateBatch")

    def iterate_n_batch(
        self,
        batch_loop: int,
        batch_a: int,
        batch_b: int,
        en_sequential_write: bool,
        matrix_stride_a: int = 0,
        matrix_stride_b: int = 0,
        matrix_stride_c: int = 0,
        sync: bool = True,
        wait_iterate_batch: bool = False,
        en_partial_sum: bool = False,
        en_atomic: int = 0,
    ) -> None:
        batch = _batch((batch_a, batch_b, matrix_stride_a, matrix_stride_b), en_sequential_write, en_partial_sum)
        replies = bool(sync or wait_iterate_batch)
        self._driver.iterate_n_batch(index(batch_loop), int(en_atomic), batch, bool(sync), replies)

    def get_batch_tensor_c(self, *args: Any, **keywords: Any) -> GlobalTensor | None:
        """`([tensor,] batch_a, batch_b, ...)`: the next round of an asynchronous `iterate_n_batch`."""
        rest = list(args)
        tensor = rest.pop(0) if rest and isinstance(rest[0], BaseTensor) else keywords.get("tensor")
        sizes = dict(zip(("batch_a", "batch_b"), rest, strict=False)) | keywords
        result = self._driver.next_in_workspace("GetBatchTensorC", int(max(sizes["batch_a"], sizes["batch_b"])))
        if tensor is None:
            return result
        self._driver.copy_in(tensor, result)
        self._driver.wait_for_copies()
        return None

    def get_offset_c(self) -> NoReturn:
        raise unmodelled("`GetOffsetC`")

    def _set(self, name: str, value: Any, restarts: bool = False) -> None:
        self._driver.set(lambda engine: setattr(engine.settings, name, value), restarts)

    def _set_input(
        self, name: str, call: str, tensor: BaseTensor, transpose: bool = False, *, restarts: bool = False
    ) -> None:
        if not isinstance(tensor, BaseTensor):
            raise unmodelled(f"a scalar in `{call}`")
        declared = getattr(self.declared, name)
        if tensor.space is not space_of(declared.position):
            message = f"`{call}` is given a tensor in {tensor.space.name}, but its type says {declared.position.name}"
            raise illegal(message, "Give the `MatmulType` the tensor's position.")
        self._set(name, Operand(self._driver.place(call, tensor), bool(transpose)), restarts)

    def _set_scales(self, name: str, tensor: BaseTensor, transpose: bool) -> None:
        if tensor.space is not Space.GM or getattr(self.declared, name).scale_format != CubeFormat.ND:
            raise unmodelled("scales that are not ND and in GM")
        self._set(f"scale_{name}", Operand(tensor, bool(transpose)))

    def _get_tensor_c(
        self,
        tensor: BaseTensor,
        en_atomic: int = 0,
        en_sequential_write: bool = False,
        sync: bool = True,
        optional_tensor: BaseTensor | None = None,
    ) -> None:
        if optional_tensor is not None:
            raise unmodelled("`GetTensorC` into both GM and UB")
        self._driver.get_tensor_c(tensor, int(en_atomic), bool(en_sequential_write), bool(sync))

    def _batch_with_sizes(
        self,
        tensor: BaseTensor,
        batch_a: int,
        batch_b: int,
        en_sequential_write: bool,
        matrix_stride_a: int = 0,
        matrix_stride_b: int = 0,
        matrix_stride_c: int = 0,
        en_partial_sum: bool = False,
        en_atomic: int = 0,
        sync: bool = True,
        wait_iterate_batch: bool | None = None,
    ) -> None:
        batch = _batch((batch_a, batch_b, matrix_stride_a, matrix_stride_b), en_sequential_write, en_partial_sum)
        self._driver.iterate_batch(tensor, int(en_atomic), batch, bool(sync), bool(sync or wait_iterate_batch))

    def _batch_as_set(
        self,
        tensor: BaseTensor,
        en_partial_sum: bool,
        en_atomic: int,
        en_sequential_write: bool,
        matrix_stride_a: int = 0,
        matrix_stride_b: int = 0,
        matrix_stride_c: int = 0,
        sync: bool = True,
    ) -> None:
        if self._batch is None:
            raise unmodelled("`IterateBatch` on an AIC and no `SetBatchNum`")
        batch = _batch((*self._batch, matrix_stride_a, matrix_stride_b), en_sequential_write, en_partial_sum)
        self._driver.iterate_batch(tensor, int(en_atomic), batch, bool(sync), bool(sync))


def _batch(numbers: tuple[int, int, int, int], sequential: bool, accumulates: bool) -> Batch:
    if accumulates:
        raise unmodelled("`enPartialSum` on a batch")
    a, b, stride_a, stride_b = map(int, numbers)
    return Batch(a, b, stride_a, stride_b, bool(sequential))


class _Iterations:
    def __init__(self, matmul: Matmul, *arguments: Any) -> None:
        self._matmul, self._arguments = matmul, arguments

    def __iter__(self) -> Iterator[int]:
        for number in count():
            if not self._matmul.iterate_once(*self._arguments):
                return
            yield run_time(number)

    def __enter__(self) -> NoReturn:
        raise Unsupported("uses `with matmul.iterate()` outside a `jit` function's source; write it with `for`")

    def __exit__(self, *_error: object) -> None: ...
