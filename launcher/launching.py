"""`ascdist launch` and `ascdist replay`: one run."""

import os
from contextlib import chdir, closing
from typing import Any

from ascdist.config.loading import build_config
from ascdist.config.schema import Config
from ascdist.result import Result
from ascdist.runner import execute, prepare, start_engine
from launcher.invocation import Invocation, replay_command
from launcher.outputs import Outputs
from launcher.progress import ticking


def launch(options: dict[str, Any]) -> int:
    invocation, outputs = Invocation.of(options), Outputs(options)
    config = build_config(invocation.document())
    outputs.check(config, invocation.target)
    result = run_once(config, outputs, keep_record=options["needless_sync"])
    if options["needless_sync"]:
        from ascdist.stress.grid import grid
        from ascdist.stress.needless import review_sync

        points = [point for point in grid(invocation.document()) if point.settings]
        review_sync(result, points, lambda swept: run_once(swept, outputs, keep_record=True))

    def command(index: int) -> str | None:
        if not (finding := result.findings[index]).witness or list(config.delays) == finding.witness:
            return None
        if outputs.report_file:
            return replay_command(outputs.report_file, index)
        return invocation.launch_command(finding, config.seed)

    return outputs.deliver(result.report, result, command)


def replay(options: dict[str, Any]) -> int:
    from ascdist.replaying import plan_replay

    outputs = Outputs(options)
    plan = plan_replay(options["report"], options["finding"], Invocation.of(options).applied_to)
    outputs.check(plan.config)
    with chdir(plan.workdir):
        result = plan.judge(run_once(plan.config, outputs))

    def command(index: int) -> str | None:
        finding = result.findings[index]
        is_open = finding.witness and not finding.observed
        return replay_command(outputs.report_file, index) if outputs.report_file and is_open else None

    return outputs.deliver(result.report, result, command)


def run_once(config: Config, outputs: Outputs, keep_record: bool = False) -> Result:
    workdir = os.getcwd()
    with outputs.kept_clear():
        with ticking("building"):
            program = prepare(config)
        with closing(start_engine(config, fork=True)) as engine, ticking("running"):
            result = execute(config, engine, program=program, keep_record=keep_record or outputs.needs_timeline)
    if config.program:
        result.report.workdir = workdir
    return result
