"""Lets a script that was written for the NPU backend keep its torch tensors on the CPU."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch


def _on_cpu(value: Any) -> Any:
    return "cpu" if isinstance(value, str) and value.partition(":")[0] == "npu" else value


@contextmanager
def npu_on_cpu(torch: Any) -> Iterator[None]:
    class Redirect(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
        def __torch_function__(self, function: Any, _types: Any, args: Any = (), keywords: Any = None) -> Any:
            return function(*map(_on_cpu, args), **{name: _on_cpu(value) for name, value in (keywords or {}).items()})

    npu = SimpleNamespace(
        is_available=lambda: True, device_count=lambda: 1, set_device=lambda _: None, synchronize=lambda *_: None
    )
    with ExitStack() as stack:
        stack.enter_context(patch.object(torch, "npu", npu, create=True))
        stack.enter_context(patch.object(torch.Tensor, "npu", lambda tensor, *_: tensor.clone(), create=True))
        stack.enter_context(Redirect())
        yield
