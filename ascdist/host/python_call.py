"""A Python kernel with its arguments, as a config or a script launches it."""

import inspect
import pickle
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ascdist.asc.lifetime import end_kernel
from ascdist.asc.numbers import C_ARITHMETIC, run_time
from ascdist.asc.runtime.matmul_source import CUBE_ONLY, KernelReturns, registers_matmul
from ascdist.asc.structs import Struct
from ascdist.asc.tensor import GlobalAddress
from ascdist.config.spelling import suggestion
from ascdist.errors import InputError, Unsupported
from ascdist.hardware.kernel_types import KernelType, find_kernel_type
from ascdist.host.packing import pack
from ascdist.machine.core import Core


@dataclass(frozen=True)
class PythonCall:
    packed: bytes
    """The function and its other arguments, packed while the user's modules were loaded."""
    addresses: dict[str, GlobalAddress]
    options: Mapping[str, Any]
    follows_c: bool = False

    def __call__(self, core: Core) -> None:
        if self.options.get("insert_sync"):
            raise Unsupported("uses `insert_sync`, which is not modelled")
        C_ARITHMETIC.set(self.follows_c)
        CUBE_ONLY.set(bool(self.options.get("matmul_cube_only")))
        function, positional, values, constants = pickle.loads(self.packed)
        arguments = {name: run_time(value) for name, value in values.items()} | constants | self.addresses
        try:
            with suppress(KernelReturns):
                function(*map(arguments.pop, positional), **arguments)
        except ImportError as error:
            raise Unsupported(
                f"cannot import inside a kernel ({error}); import `asc` and your own files at the top of the file"
            ).with_traceback(error.__traceback__) from None
        end_kernel(core)


class KernelFunction:
    """A function that can be a kernel, with its parameters."""

    def __init__(self, kernel: Callable[..., Any]) -> None:
        self.options: dict[str, Any] = getattr(kernel, "options", {})
        self.name: str = getattr(kernel, "__name__", "kernel")
        self._kernel = kernel
        bare = inspect.unwrap(kernel)
        if inspect.isgeneratorfunction(bare) or inspect.iscoroutinefunction(bare) or inspect.isasyncgenfunction(bare):
            raise InputError(f"kernel `{self.name}` yields or is async, so calling it would run nothing")
        self._signature = inspect.signature(kernel)
        self._parameters = self._signature.parameters

    def name_arguments(self, positional: Sequence[Any], keywords: Mapping[str, Any]) -> dict[str, Any]:
        if any(parameter.kind is parameter.VAR_POSITIONAL for parameter in self._parameters.values()):
            raise InputError(f"kernel `{self.name}` takes `*args`; give each of its parameters a name")
        try:
            bound = self._signature.bind(*positional, **keywords)
        except TypeError as error:
            for name in keywords.keys() - self._parameters.keys():
                raise InputError(
                    f"kernel `{self.name}` has no parameter `{name}`{suggestion(name, self._parameters)}"
                ) from None
            raise InputError(f"kernel `{self.name}({', '.join(self._parameters)})`: {error}") from None
        return dict(zip(self._parameters, bound.args, strict=False)) | bound.kwargs

    def default_type(self, options: Mapping[str, Any]) -> Any:
        """As in pyasc, a kernel that registers a Matmul needs no type."""
        if (chosen := options.get("kernel_type")) is not None or not registers_matmul(self._kernel):
            return chosen
        return KernelType.CUBE if options.get("matmul_cube_only") else KernelType.MIX_1_2

    def takes(self, name: str) -> bool:
        return name in self._parameters

    def annotation(self, name: str) -> str:
        """The bare name of a parameter's type, such as `ConstExpr`, whether it was written as a string or not."""
        annotation = getattr(self._parameters.get(name), "annotation", "")
        text = annotation if isinstance(annotation, str) else getattr(annotation, "__name__", "")
        return re.sub(r"^.*\.", "", text.partition("[")[0])

    def check_kind(self, name: str, is_tensor: bool) -> None:
        wanted = self.annotation(name)
        if wanted in (("int", "float", "bool", "ConstExpr") if is_tensor else ("GlobalAddress",)):
            given = "a tensor" if is_tensor else "no tensor"
            raise InputError(f"parameter `{name}` of kernel `{self.name}` is declared {wanted}, but is given {given}")

    def as_declared(self, name: str, value: Any) -> Any:
        """A mapping, for a parameter that is declared a struct, becomes that struct."""
        declared = getattr(inspect.unwrap(self._kernel), "__globals__", {}).get(self.annotation(name))
        if not (isinstance(value, dict) and isinstance(declared, type) and issubclass(declared, Struct)):
            return value
        try:
            return declared(**value)
        except (TypeError, ValueError) as error:
            raise InputError(f"argument `{name}`: {error}") from None

    def pack(self, values: dict[str, Any]) -> bytes:
        positional = [name for name, p in self._parameters.items() if p.kind is p.POSITIONAL_ONLY]
        defaults = {name: self._parameters[name].default for name in positional}
        values = {name: value for name, value in defaults.items() if value is not inspect.Parameter.empty} | values
        constants = {name: value for name, value in values.items() if self.annotation(name) == "ConstExpr"}
        return pack((self._kernel, positional, values, constants), self.name)


def kernel_type_of(chosen: Any) -> KernelType:
    """From a spelling or pyasc's enumeration. A kernel that names none is a vector kernel, as in pyasc."""
    name = str(getattr(chosen, "name", KernelType.VECTOR if chosen is None else chosen))
    if kernel_type := chosen if isinstance(chosen, KernelType) else find_kernel_type(name):
        return kernel_type
    raise InputError(f"`{name}` is not a kernel type{suggestion(name, KernelType)}")
