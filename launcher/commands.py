"""The sub-commands and their options. Each imports its work on use, so that `--help` answers at once."""

import sys
from collections.abc import Callable
from typing import Any

import click

WRONG_INPUT, INCOMPLETE = 2, 3

_EXITS = """\b
Exit status:
  0    proved (no legal schedule has an error), or passed (none was found)
  1    failed: at least one error
  2    the command line, the config or the kernel's source is wrong
  3    incomplete: no error was found, but the run did not finish
  130  interrupted"""

_ENGINE = click.option("--engine", metavar="processes|inline", help="A process for each core (default), or one in all.")
_SET = click.option(
    "--set", "settings", multiple=True, metavar="KEY=VALUE", help="Change a config key, as in streams.main.0.blocks=4."
)
_CONFIG_OPTIONS = (
    click.argument("target"),
    click.argument("argv", nargs=-1, metavar="[-- ARGS]"),
    click.option("--chip", metavar="NAME", help="a2, a3, 950 or a SKU; `ascdist chips` lists them."),
    _SET,
    _ENGINE,
    click.option("-D", "defines", multiple=True, metavar="NAME[=VALUE]", help="Define a C++ macro."),
    click.option("-I", "include", multiple=True, metavar="DIR", help="Add a C++ include folder."),
    click.option("--source", "sources", multiple=True, metavar="FILE", help="Build another C++ file with TARGET."),
    click.option("--dask", metavar="ADDRESS", help="A Dask scheduler, for the runs of `stress` or for `hosts`."),
)
_NEEDLESS_SYNC = click.option(
    "--needless-sync", is_flag=True, help="Name the sync that can go, or be narrowed, at every point of the sweep."
)
_OUTPUT_OPTIONS = (
    click.option("--json", metavar="FILE", help="Write the report, which `replay` reads. `-` is standard output."),
    click.option("--html", metavar="FILE", help="Write the report with its timeline as one page."),
    click.option("--trace", metavar="FILE", help="Write the timeline for Perfetto."),
    click.option("--sarif", metavar="FILE", help="Write the findings for code scanning."),
    click.option("--junit", metavar="FILE", help="Write the findings as test results."),
    click.option("--events", metavar="FILE", help="Write each arrive as a line of JSON, in the order applied."),
    click.option("--save", metavar="DIR", help="Write each tensor as NAME.npy."),
)


def _with(*options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def run_command(arguments: list[str]) -> int:
    try:
        return int(ascdist.main(arguments, "ascdist", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
        return WRONG_INPUT
    except click.Abort:
        raise KeyboardInterrupt from None
    except MemoryError:
        click.echo("error: this machine has too little memory for the run", err=True)
        return INCOMPLETE
    except Exception as error:
        return _complain(error)


def _complain(error: Exception) -> int:
    import traceback

    from ascdist.errors import InputError
    from ascdist.report.wording import harmless

    if isinstance(error, InputError | OSError):
        click.echo(f"error: {harmless(str(error))}", err=True)
        return WRONG_INPUT if isinstance(error, InputError) else INCOMPLETE
    # Python's own exit status, 1, would say that the kernel has an error.
    traceback.print_exception(error)
    click.echo("error: this is a fault in ascdist, not in your kernel; there is no verdict", err=True)
    return INCOMPLETE


@click.group(epilog=_EXITS, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="ascdist", message="%(prog)s %(version)s")
def ascdist() -> None:
    """Run Ascend NPU kernels with no NPU, and get one verdict for every schedule."""


@ascdist.command(epilog=_EXITS)
@_with(*_CONFIG_OPTIONS)
@click.option("--seed", metavar="N", help="Turn chaos on, with this seed.")
@_with(_NEEDLESS_SYNC, *_OUTPUT_OPTIONS)
def launch(**options: Any) -> int:
    """Run once, and give the verdict for every schedule.

    TARGET is a YAML config, a pyasc script (.py) or an Ascend C program (.asc, .cpp). ARGS go to the program.
    """
    from launcher.launching import launch

    return launch(options)


@ascdist.command(epilog=_EXITS)
@_with(*_CONFIG_OPTIONS)
@click.option("--runs", type=click.IntRange(1, 10**9), default=100, metavar="N", help="Seeds at each point (100).")
@click.option("--seed", metavar="N", help="The first seed (0).")
@click.option("--seconds", type=click.FloatRange(0, min_open=True), metavar="S", help="Stop after this long.")
@click.option("-x", "--stop-at-first", is_flag=True, help="Stop at the first error.")
@click.option("-j", "--workers", type=click.IntRange(1, 1024), metavar="N", help="Runs at once (one for each CPU).")
@_with(_NEEDLESS_SYNC, *_OUTPUT_OPTIONS)
def stress(**options: Any) -> int:
    """Run many chaos seeds at every point of the config's sweep.

    Each finding is given once, at its smallest failing point. Ctrl-C keeps the results so far.
    Timelines, events and tensors are those of the first finding's point and seed, run once more.
    """
    from launcher.stressing import stress

    return stress(options)


@ascdist.command(epilog=_EXITS)
@click.argument("report")
@click.option("--finding", type=int, metavar="K", help="Counts from 0. The default is the first error.")
@_with(_SET, _ENGINE, *_OUTPUT_OPTIONS)
def replay(**options: Any) -> int:
    """Run again so that a finding really happens.

    REPORT is a file that --json wrote. If the finding's witness no longer matches the kernel, the exit status is 3.
    """
    from launcher.launching import replay

    return replay(options)


@ascdist.command()
@click.argument("kind", required=False)
def explain(kind: str | None) -> None:
    """Explain a kind of finding, with an example and its fix."""
    from launcher.reference import explanation

    click.echo(explanation(kind))


@ascdist.command()
def chips() -> None:
    """List the chip presets."""
    from launcher.reference import chip_table

    click.echo(chip_table())


@ascdist.command()
def schema() -> None:
    """Print the config's JSON Schema, for editors."""
    from ascdist.config.json_schema import schema_text

    sys.stdout.write(schema_text())


@ascdist.command()
@click.argument("folder", default=".")
def init(folder: str) -> None:
    """Write a small working project: a kernel, a config and a test."""
    from launcher.starter import write_project

    click.echo(write_project(folder))
