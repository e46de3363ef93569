"""A C++ file with its own `main`, as a host program."""

import signal
from contextlib import closing, suppress

from ascdist.ascendc.acl import Host
from ascdist.ascendc.build import Build, build
from ascdist.ascendc.diagnostics import MissingApi
from ascdist.ascendc.process import HostProcess, ProgramGone
from ascdist.ascendc.wire import Forwarded, forwarded
from ascdist.config.schema import Config
from ascdist.errors import KernelFault, Unsupported
from ascdist.findings import Finding, Kind, Reason, Severity, Site
from ascdist.host.device import HOST, Device, RunEnded
from ascdist.isa.instruction import Array


class CppProgram:
    """Each run is a new process, so runs share nothing and a crash takes nothing else with it."""

    def __init__(self, config: Config) -> None:
        assert config.program is not None
        self._argv = [config.program, *config.argv]
        self._build: Build | None = None
        self._missing: list[Reason] = []
        try:
            self._build = build(config.program, config)
        except MissingApi as missing:
            self._missing = missing.reasons

    def run(self, device: Device) -> dict[str, Array]:
        for reason in self._missing:
            device.ledger.incomplete(reason)
        if self._build is not None:
            with closing(HostProcess(self._build.executable, self._argv, device.config.limits.host_seconds)) as process:
                host = Host(self._build, process, device)
                with suppress(RunEnded):
                    _run_main(host, process, device)
                    host.has_ended = True
                    device.synchronize()
        return {}


def _run_main(host: Host, process: HostProcess, device: Device) -> None:
    seconds = device.config.limits.seconds
    try:
        with suppress(ProgramGone):
            _serve(host, process, seconds)
        status, host.stack = process.wait(), ()
        if status < 0:
            raise KernelFault(Kind.KERNEL_ERROR, f"the program was ended by {signal.Signals(-status).name}")
        if status:
            raise KernelFault(Kind.WRONG_RESULT, f"the program's `main` returned {status}", "See what it printed.")
        host.require_no_stray_call()
    except TimeoutError:
        device.ledger.incomplete(Reason(f"the program made no call for {seconds:g} s (limits.seconds)"))
    except Unsupported as error:
        device.ledger.incomplete(host.reason(f"the program {error}"))
    except KernelFault as fault:
        sites = [Site(file=at.file, line=at.line, core=HOST, stack=list(host.stack[1:])) for at in host.stack[:1]]
        device.ledger.add(
            Finding(
                kind=fault.kind,
                severity=Severity.ERROR,
                observed=True,
                message=fault.message,
                fix=fault.fix,
                sites=sites,
            )
        )


def _serve(host: Host, process: HostProcess, seconds: float) -> None:
    known: dict[int, Forwarded] = {}
    while (message := process.next_message(seconds)) is not None:
        host.stack = host.lines.stack(message.frame[: message.frames])
        if (call := known.get(message.key)) is None:
            call = known[message.key] = forwarded(message, process)
        try:
            if "core" in call.roots:
                raise LookupError
            call.run(process, host, memoryview(message).cast("B"))
        except (LookupError, RuntimeError):
            if "host" in call.roots:
                raise
            raise KernelFault(Kind.KERNEL_ERROR, "the host makes a call that belongs inside a kernel") from None
        process.reply(message)
