"""The exceptions that cross layers."""

from ascdist.findings import Kind


class InputError(ValueError):
    """The command line, the config or the kernel's source is wrong. Nothing ran."""


class CoreStop(BaseException):
    """Ends a core's program. Not an `Exception`, so that a kernel's own handlers cannot swallow it."""


class KernelFault(CoreStop):
    """The core cannot go on; this becomes an error at the line that is being issued."""

    def __init__(self, kind: Kind, message: str, fix: str = "") -> None:
        super().__init__(message)
        self.kind, self.message, self.fix = kind, message, fix


class Unsupported(CoreStop):
    """The kernel needs something that is not modelled, or passed a limit. The verdict is `incomplete`."""
