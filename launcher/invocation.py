"""What the command line says about the config, and the command lines that run it again."""

import os
import shlex
from dataclasses import dataclass, fields
from typing import Any

from ascdist.config.document import Document
from ascdist.config.loading import open_document
from ascdist.config.spelling import shown
from ascdist.config.storing import escaped, stored_value
from ascdist.config.yaml_text import flow_text, parse_yaml
from ascdist.errors import InputError
from ascdist.findings import Finding


@dataclass(frozen=True)
class Invocation:
    target: str = ""
    argv: tuple[str, ...] = ()
    chip: str | None = None
    engine: str | None = None
    seed: str | None = None
    dask: str | None = None
    settings: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()

    @classmethod
    def of(cls, options: dict[str, Any]) -> "Invocation":
        return cls(**{field.name: options[field.name] for field in fields(cls) if field.name in options})

    def document(self) -> Document:
        return self.applied_to(open_document(self.target))

    def applied_to(self, document: Document) -> Document:
        for setting in self.settings:
            key, equals, text = setting.partition("=")
            if not equals:
                raise InputError(f"--set takes KEY=VALUE, as in params.tiles=4, but was given {shown(setting)}")
            value = parse_yaml(os.fsencode(text), f"--set {key}").value
            document = document.overridden({key.strip(): value}, "--set")
        for key in ("chip", "engine", "seed", "dask"):
            if (value := getattr(self, key)) is not None:
                document = document.overridden({key: value}, f"--{key}")
        for define in self.defines:
            name, equals, text = define.partition("=")
            document = document.overridden({"defines": {name: escaped(text) if equals else 1}}, "-D")
        for key, option in (("include", "-I"), ("sources", "--source")):
            if paths := [escaped(os.path.abspath(path)) for path in getattr(self, key)]:
                written = document.data.get(key) or []
                paths += written if isinstance(written, list) else [written]
                document = document.overridden({key: paths}, option)
        return document.overridden({"argv": list(map(escaped, self.argv))}, "ARGS") if self.argv else document

    def launch_command(self, finding: Finding, seed: int | None, point: dict[str, Any] | None = None) -> str:
        """Launches the same thing under the finding's witness, or else under the seed that found it."""
        settings = dict(point or {})
        if finding.witness:
            settings |= {"delays": stored_value(finding.witness)} | ({} if seed is None else {"seed": None})
        words = ["ascdist", "launch", as_argument(self.target)]
        for option, values in (
            ("--chip", [self.chip]),
            ("--engine", [self.engine]),
            ("--dask", [self.dask]),
            ("-D", self.defines),
            ("-I", self.include),
            ("--source", self.sources),
            ("--set", [given for given in self.settings if given.partition("=")[0] not in settings]),
            ("--set", [f"{key}={flow_text(value)}" for key, value in settings.items()]),
            ("--seed", [None if finding.witness else seed]),
        ):
            words += [word for value in values if value is not None for word in (option, str(value))]
        return shlex.join(words + (["--", *self.argv] if self.argv else []))


def replay_command(report_file: str, index: int) -> str:
    return shlex.join(["ascdist", "replay", as_argument(report_file), *(["--finding", str(index)] if index else [])])


def as_argument(path: str) -> str:
    return f"./{path}" if path.startswith("-") else path
