"""The files that a command writes. Each is refused before the run or written whole after it."""

import io
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stdout, suppress
from importlib import import_module
from typing import Any

from ascdist.config.schema import Config
from ascdist.config.streams import KERNEL_NAME
from ascdist.errors import InputError
from ascdist.findings import Report, Verdict
from ascdist.report.terminal import ReplayCommand, print_report
from ascdist.result import Result

_OF_THE_REPORT = ("json", "sarif", "junit")
_WITH_A_TIMELINE = ("html", "trace")
_STANDARD_OUTPUT = ("-", "/dev/stdout")


class Outputs:
    def __init__(self, options: dict[str, Any]) -> None:
        names = (*_OF_THE_REPORT, *_WITH_A_TIMELINE, "events")
        self._given: dict[str, str] = {name: options[name] for name in names if options[name] is not None}
        # A program may change the working directory.
        self._files = {name: _resolved(path) for name, path in self._given.items()}
        self._tensor_folder: str | None = options["save"] and os.path.abspath(options["save"])
        self._standard_output = sys.stdout
        self.needs_timeline = any(name in self._files for name in _WITH_A_TIMELINE)
        self.needs_a_run = self.needs_timeline or "events" in self._files or bool(self._tensor_folder)
        self.report_file = self._given.get("json") if not _is_stream(self._files.get("json", "-")) else None
        """The `--json` file as the user named it, if `replay` could read it."""

    def check(self, config: Config, config_file: str = "") -> None:
        taken = {os.path.realpath(path): "an input of this run" for path in (config_file, *_inputs(config)) if path}
        for name, path in self._files.items():
            with _refusing(f"--{name}", self._given[name]):
                if path in taken and path != os.devnull:
                    raise OSError(f"it is also {taken[path]}")
                taken[path] = f"the file of --{name}"
                _probe(path)
        if folder := self._tensor_folder:
            with _refusing("--save", folder):
                while not os.path.lexists(folder):
                    folder = os.path.dirname(folder)
                _probe(os.path.join(folder, f"ascdist-{os.getpid()}.npy"))

    def kept_clear(self) -> AbstractContextManager[object]:
        """While a file goes to standard output, all else that is printed goes to standard error."""
        return redirect_stdout(sys.stderr) if "-" in self._files.values() else nullcontext()

    def deliver(self, report: Report, run: Result, replay_command: ReplayCommand | None = None) -> int:
        """Writes the files, prints the report and gives the exit status. `run` has the timeline and tensors."""
        failures = []
        for path, content in self._contents(report, run, replay_command):
            try:
                self._write(path, content)
            except OSError as error:
                failures.append(f"error: cannot write {path}: {error.strerror}")
        with self.kept_clear():
            try:
                print_report(report, replay_command=replay_command)
            except BrokenPipeError:
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        for failure in failures:
            print(failure, file=sys.stderr)
        return report.verdict.exit_status or (Verdict.INCOMPLETE.exit_status if failures else 0)

    def _contents(
        self, report: Report, run: Result, replay_command: ReplayCommand | None
    ) -> Iterator[tuple[str, bytes | memoryview]]:
        for name, path in self._files.items():
            render = import_module(f"ascdist.report.{name}").render
            if name in _OF_THE_REPORT:
                yield path, render(report)
            elif name == "html":
                yield path, render(report, run.timeline, replay_command)
            elif name == "trace":
                yield path, render(report, run.timeline)
            else:
                yield path, render(run.events)
        if self._tensor_folder:
            import numpy as np

            for name, values in run.tensors.items():
                np.save(content := io.BytesIO(), values)
                file_name = name.replace("%", "%25").replace("/", "%2F") + ".npy"
                yield os.path.join(self._tensor_folder, file_name), content.getbuffer()

    def _write(self, path: str, content: bytes | memoryview) -> None:
        if path == "-":
            self._standard_output.buffer.write(content)
            self._standard_output.flush()
        elif _is_stream(path):
            with open(path, "wb") as stream:
                stream.write(content)
        else:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with _draft_of(path) as draft:
                with open(draft, "xb") as stream:
                    stream.write(content)
                with suppress(FileNotFoundError):
                    shutil.copymode(path, draft)
                os.replace(draft, path)


def _resolved(path: str) -> str:
    """Through links, so that the file is replaced and the link stays."""
    if path in _STANDARD_OUTPUT:
        return "-"
    if _is_stream(path):
        return os.path.abspath(path)
    return os.path.realpath(path) + ("/" if path.endswith("/") else "")


def _is_stream(path: str) -> bool:
    """A pipe or a device, which cannot be replaced."""
    return path == "-" or (os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path))


def _probe(path: str) -> None:
    if os.path.isdir(path) or path.endswith("/"):
        raise OSError("it is a folder")
    if path != "-" and os.path.exists(path) and not os.access(path, os.W_OK):
        raise OSError("it is read-only")
    if not _is_stream(path):
        with suppress(FileNotFoundError):
            os.stat(path)  # Fails if the name itself is impossible.
        with _draft_of(path) as draft:
            open(draft, "xb").close()


@contextmanager
def _draft_of(path: str) -> Iterator[str]:
    """A free name beside the file, where nothing stays behind."""
    draft = os.path.join(os.path.dirname(path), f".ascdist-{os.urandom(6).hex()}.tmp")
    try:
        yield draft
    finally:
        with suppress(OSError):
            os.unlink(draft)


@contextmanager
def _refusing(option: str, path: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{option}: cannot write {path}: its folder does not exist") from None
    except OSError as error:
        raise InputError(f"{option}: cannot write {path}: {error.strerror or error}") from None


def _inputs(config: Config) -> Iterable[str]:
    kernels = (launch.kernel for launches in config.streams.values() for launch in launches)
    data = (*(tensor.init for tensor in config.tensors.values()), *(want.value for want in config.expect.values()))
    yield from (parts["file"] for kernel in kernels if (parts := KERNEL_NAME.fullmatch(str(kernel))))
    yield from (
        file for file in (config.program, *config.sources, *data) if isinstance(file, str) and os.path.isabs(file)
    )
