"""`--html`: one page that needs no network. Its template, style and script are in `page/`."""

import base64
import hashlib
import linecache
import os
import re
from functools import partial
from importlib.resources import files
from textwrap import dedent

import jinja2
from markupsafe import Markup, escape

from ascdist.findings import Report
from ascdist.report import excerpts, lanes, wording
from ascdist.report.explain import explanations
from ascdist.report.page_data import page_data
from ascdist.report.terminal import ReplayCommand
from ascdist.timeline import Timeline

_SCRIPTS = ("model.js", "rows.js", "surface.js", "painter.js", "overview.js", "source.js", "view.js", "main.js")


def render(report: Report, timeline: Timeline, replay_command: ReplayCommand | None = None) -> bytes:
    linecache.checkcache()
    data = page_data(report, timeline)
    style, script = _asset("style.css"), '"use strict";\n' + "\n".join(map(_asset, _SCRIPTS))
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True, finalize=_shown
    )
    page = environment.from_string(_asset("page.html")).render(
        report=report,
        subject=", ".join(list(dict.fromkeys(launch.name for launch in timeline.launches.values()))[:3]),
        data=data,
        style=Markup(style),
        script=Markup(script),
        # Even if text did get through as markup, the browser would run and fetch nothing for it.
        policy=f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}",
        notes=wording.run_notes(report) + [lanes.TRUNCATED] * timeline.truncated,
        time_axis=lanes.TIME_AXIS,
        replay_command=replay_command or (lambda index: None),
        explanations=explanations(),
        wording=wording,
        diffs=partial(excerpts.diffs, flush_left=True),
        statement=_statement,
        prose=_prose,
        basename=os.path.basename,
    )
    return page.encode()


def _asset(name: str) -> str:
    return (files(__package__) / "page" / name).read_text("utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _statement(file: str, line: int) -> str:
    return dedent("\n".join(excerpts.without_comment(file, text) for text in excerpts.statement(file, line).values()))


def _prose(text: str) -> Markup:
    """Escaped, with what stands in backticks set as code."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(wording.harmless(text)))))


def _shown(value: object) -> object:
    return wording.harmless(value) if isinstance(value, str) and not isinstance(value, Markup) else value
