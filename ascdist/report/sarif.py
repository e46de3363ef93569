"""`--sarif`: SARIF 2.1.0, for code scanning in CI and for editors."""

import hashlib
import linecache
import os
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec

from ascdist.findings import Edit, Finding, Frame, Kind, Reason, Report, Site, Verdict
from ascdist.report import wording
from ascdist.report.excerpts import new_text
from ascdist.report.explain import explain, explanations
from ascdist.source import source_line

Json = dict[str, Any]

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_ROOT = "SRCROOT"


def render(report: Report) -> bytes:
    """Files below the working directory get relative addresses, which is how a forge matches them to a checkout."""
    linecache.checkcache()
    kinds = list(dict.fromkeys(finding.kind for finding in report.findings))
    level = "error" if report.verdict is Verdict.INCOMPLETE else "note"
    notifications = [_notification(reason, level) for reason in report.unproved]
    notifications += [{"level": "note", "message": _message(note)} for note in wording.run_notes(report)]
    run = {
        "tool": {"driver": {"name": "ascdist", "version": version("ascdist"), "rules": list(map(_rule, kinds))}},
        "originalUriBaseIds": {_ROOT: {"uri": Path.cwd().as_uri().removesuffix("/") + "/"}},
        "invocations": [
            {
                "executionSuccessful": report.verdict is not Verdict.INCOMPLETE,
                "exitCode": report.verdict.exit_status,
                "toolExecutionNotifications": notifications,
            }
        ],
        "columnKind": "unicodeCodePoints",
        "results": [_result(finding, kinds.index(finding.kind), report) for finding in report.findings],
        "properties": {"verdict": report.verdict, "seed": report.seed},
    }
    return msgspec.json.format(msgspec.json.encode({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})) + b"\n"


def _rule(kind: Kind) -> Json:
    entry = explanations()[kind]
    return {
        "id": kind,
        "shortDescription": {"text": entry.summary},
        "fullDescription": {"text": entry.rule},
        "help": {"text": explain(kind)},
    }


def _notification(reason: Reason, level: str) -> Json:
    locations = [_location(reason.file, reason.line)] if reason.file else []
    return {"level": level, "message": _message(reason.reason), "locations": locations}


def _result(finding: Finding, rule_index: int, report: Report) -> Json:
    sites = [site for site in finding.sites if site.file]
    located = [_location(site.file, site.line, wording.caption(site)) for site in sites]
    fix = finding.fix and f"{wording.fix_title(finding)}: {finding.fix}"
    result = {
        "ruleId": finding.kind,
        "ruleIndex": rule_index,
        "level": finding.severity,
        "message": _message("\n".join(filter(None, (finding.message, *wording.remarks(finding), fix)))),
        "locations": located[:1] or [_location(file, 1) for file in _entry_files(report)[:1]],
        "relatedLocations": [{"id": number, **location} for number, location in enumerate(located[1:], 1)],
        "partialFingerprints": {"ascdistIdentity/v1": _fingerprint(finding)},
        "occurrenceCount": finding.count,
        "properties": {"observed": finding.observed, "fixChecked": finding.fix_checked, "cores": finding.cores},
    }
    # SARIF wants the stacks to differ from each other.
    stacks = {(site.file, site.line, *site.stack): _stack(site) for site in reversed(sites) if site.stack}
    if stacks:
        result["stacks"] = list(reversed(stacks.values()))
    if finding.edits:
        result["fixes"] = [_fix(finding)]
    return result


def _entry_files(report: Report) -> list[str]:
    """Forges refuse a result with no location, so one about the whole run points at the program or a kernel."""
    launches = [launch for stream in report.config.get("streams", {}).values() for launch in stream]
    files = [report.config.get("program"), *(str(launch["kernel"]).rpartition(":")[0] for launch in launches)]
    return list(filter(None, files))


def _stack(site: Site) -> Json:
    frames = (Frame(site.file, site.line), *site.stack)
    return {"frames": [{"location": _location(frame.file, frame.line, frame.function)} for frame in frames]}


def _fix(finding: Finding) -> Json:
    changes = [
        {
            "artifactLocation": _artifact(file),
            "replacements": [_replacement(edit) for edit in finding.edits if edit.file == file],
        }
        for file in dict.fromkeys(edit.file for edit in finding.edits)
    ]
    return {"description": _message(finding.fix or finding.message), "artifactChanges": changes}


def _replacement(edit: Edit) -> Json:
    first = edit.line + (edit.action == "insert-after")
    last = first + (edit.action in ("replace", "delete"))
    text = new_text(edit)
    return {
        "deletedRegion": {"startLine": first, "startColumn": 1, "endLine": last, "endColumn": 1},
        "insertedContent": {"text": text and text.removesuffix("\n") + "\n"},
    }


def _fingerprint(finding: Finding) -> str:
    """From the lines' text and not their numbers, so that an alert outlives edits elsewhere in the file."""
    frames = (frame for site in finding.sites for frame in (Frame(site.file, site.line), *site.stack))
    lines = sorted({(wording.short_path(frame.file), source_line(frame.file, frame.line).strip()) for frame in frames})
    return hashlib.sha256(ascii((finding.kind.value, lines or finding.message)).encode()).hexdigest()[:32]


def _location(file: str, line: int, message: str = "") -> Json:
    physical = {"artifactLocation": _artifact(file)} | ({"region": {"startLine": line}} if line > 0 else {})
    return {"physicalLocation": physical} | ({"message": _message(message)} if message else {})


def _artifact(file: str) -> Json:
    path = Path(wording.short_path(file))
    return {"uri": path.as_uri()} if path.is_absolute() else {"uri": quote(os.fsencode(path)), "uriBaseId": _ROOT}


def _message(text: str) -> Json:
    """`[text](target)` is a link in a SARIF message; a space keeps users' text from making one."""
    return {"text": wording.harmless(text).replace("](", "] (")}
