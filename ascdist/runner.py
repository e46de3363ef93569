"""One run: a config in, a result out."""

import time
from collections.abc import Hashable
from contextlib import closing, nullcontext
from typing import TYPE_CHECKING, Any

from ascdist.config.schema import Config, KernelLaunch
from ascdist.engines import Engine
from ascdist.host.device import Device
from ascdist.host.ledger import Ledger
from ascdist.host.program import ConfiguredKernel, HostProgram
from ascdist.result import Result

if TYPE_CHECKING:
    from ascdist.config.document import Target


def run(target: "Target", **overrides: Any) -> Result:
    """Runs a config (a path or a mapping), a pyasc script or an Ascend C program. Keywords override its keys."""
    from ascdist.config.loading import load_config

    return execute(load_config(target, overrides))


def execute(
    config: Config,
    engine: Engine | None = None,
    *,
    program: HostProgram | None = None,
    keep_record: bool = False,
    check_fixes: bool = True,
) -> Result:
    """A warm `engine` and a prepared `program` can serve many runs. `keep_record` is needed for a timeline."""
    from ascdist.config.storing import stored_config

    started = time.perf_counter()
    program = program or prepare(config)
    ledger = Ledger(config, keep_record, check_fixes)
    with (
        nullcontext(engine) if engine else closing(start_engine(config)) as running,
        closing(Device(config, running, ledger)) as device,
    ):
        tensors = program.run(device)
        ledger.stats.processes = running.count_processes(len(ledger.physical_cores))
    ledger.stats.seconds = round(time.perf_counter() - started, 4)
    report = ledger.report()
    if _has_cpp(config) and (report.findings or report.unproved):
        from ascdist.ascendc.spelling import respell

        respell(report, config.tensors)
    report.config = stored_config(config)
    return Result(report, tensors, ledger)


def prepare(config: Config) -> HostProgram:
    if config.program is None:
        from ascdist.host.configured import ConfiguredProgram

        return ConfiguredProgram(config, _configured_kernel)
    if config.program.endswith(".py"):
        from ascdist.host.script import ScriptProgram

        return ScriptProgram(config)
    from ascdist.ascendc.program import CppProgram

    return CppProgram(config)


def _has_cpp(config: Config) -> bool:
    if config.program is not None:
        return not config.program.endswith(".py")
    return any(launch.is_cpp for launches in config.streams.values() for launch in launches)


def _configured_kernel(config: Config, launch: KernelLaunch) -> ConfiguredKernel:
    if launch.is_cpp:
        from ascdist.ascendc.configured import CppKernel
        from ascdist.ascendc.operators.kernel import OperatorKernel, is_operator

        return (OperatorKernel if is_operator(launch) else CppKernel)(config, launch)
    from ascdist.host.python_kernel import PythonKernel

    return PythonKernel(config, launch)


class WarmEngines:
    """Engines that start on first use, and serve every later config that can share them."""

    def __init__(self, fork: bool = False) -> None:
        self._fork = fork
        self._engines: dict[Hashable, Engine] = {}

    def engine_for(self, config: Config) -> Engine:
        key = (config.dask, config.hosts) if config.hosts else config.engine
        if key not in self._engines:
            self._engines[key] = start_engine(config, self._fork)
        return self._engines[key]

    def close(self) -> None:
        while self._engines:
            self._engines.popitem()[1].close()


def start_engine(config: Config, fork: bool = False) -> Engine:
    """`fork` starts processes faster, by copying this one. It suits a command, not a library's caller."""
    if config.hosts:
        from ascdist.remote.engine import SpreadCluster

        return SpreadCluster(config.dask, config.hosts)
    if config.engine == "inline":
        from ascdist.engines.inline import InlineEngine

        return InlineEngine()
    from ascdist.engines.cluster import Cluster

    return Cluster(fork)
