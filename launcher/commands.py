"""The sub-commands."""

import sys
from pathlib import Path
from typing import Any

import click


@click.group()
def ascdist() -> None:
    """Run Ascend NPU kernels with no NPU, and get one verdict for every schedule."""


@ascdist.command()
@click.argument("target")
@click.argument("argv", nargs=-1)
@click.option("--chip")
@click.option("--engine")
@click.option("--seed", type=int)
@click.option("--set", "settings", multiple=True)
@click.option("--json", "json_path")
def launch(target: str, argv: tuple[str, ...], settings: tuple[str, ...], json_path: str | None, **keys: Any) -> None:
    import msgspec
    import yaml

    from ascdist import InputError, run

    overrides = {key: value for key, value in (keys | {"argv": argv or None}).items() if value is not None}
    overrides |= {key: yaml.safe_load(value) for key, _, value in (text.partition("=") for text in settings)}
    try:
        report = run(target, **overrides).report
    except InputError as error:
        click.echo(f"error: {error}", err=True)
        sys.exit(2)
    if json_path:
        Path(json_path).write_bytes(msgspec.json.encode(report))
    from ascdist.report.terminal import print_report

    print_report(report)
    sys.exit(report.verdict.exit_status)
