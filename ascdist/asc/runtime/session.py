"""The host program that a pyasc script is running under."""

from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Protocol

from ascdist.hardware.chips import Chip

if TYPE_CHECKING:
    from ascdist.asc.runtime.jit import JitFunction, LaunchOptions


class Session(Protocol):
    uses_npu: bool

    @property
    def chip(self) -> Chip: ...

    def choose_platform(self, chip: Chip, npu: bool) -> None: ...

    def launch(
        self, kernel: "JitFunction", where: "LaunchOptions", args: tuple[Any, ...], keywords: dict[str, Any]
    ) -> None: ...


SESSION: ContextVar[Session] = ContextVar("SESSION")


def current_session() -> Session:
    try:
        return SESSION.get()
    except LookupError:
        raise RuntimeError("this call belongs in a script that `ascdist launch SCRIPT.py` runs") from None
