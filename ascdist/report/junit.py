"""`--junit`: one test case for each finding, and one for the verdict of a run that has no error."""

import linecache
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from ascdist.findings import Finding, Report, Severity, Verdict
from ascdist.report import terminal, wording


def render(report: Report) -> bytes:
    linecache.checkcache()
    root = Element("testsuites", name="ascdist")
    suite = SubElement(root, "testsuite", name="ascdist")
    properties = SubElement(suite, "properties")
    for name, value in (("verdict", report.verdict), ("chip", report.config.get("chip")), ("seed", report.seed)):
        if value is not None:
            SubElement(properties, "property", name=name, value=wording.harmless(str(value)))
    for index, finding in enumerate(report.findings):
        _add_finding(suite, index, finding)
    if report.verdict is not Verdict.FAILED:
        _add_verdict(suite, report)
    for element in (root, suite):
        for total, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            element.set(total, str(len(suite.findall(f".//{tag}"))))
        element.set("time", f"{report.stats.seconds:.3f}")
    suite.set("skipped", "0")
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return document + b"\n"


def _add_finding(suite: Element, index: int, finding: Finding) -> None:
    # CI systems merge cases of one name, so the index is part of it.
    place = next((f" at {wording.place(site.file, site.line)}" for site in finding.sites if site.file), "")
    name = wording.harmless(f"finding {index}: {finding.kind}{place}")
    case = SubElement(suite, "testcase", classname=f"ascdist.{finding.kind}", name=name, time="0")
    if finding.severity is Severity.ERROR:
        body = SubElement(case, "failure", type=finding.kind.value, message=wording.harmless(finding.message))
    else:
        body = SubElement(case, "system-out")
    body.text = terminal.finding_text(finding)


def _add_verdict(suite: Element, report: Report) -> None:
    case = SubElement(suite, "testcase", classname="ascdist", name="verdict", time=f"{report.stats.seconds:.3f}")
    if report.verdict is Verdict.INCOMPLETE:
        cause = report.unproved[0].reason if report.unproved else wording.meaning(report)
        body = SubElement(case, "error", type=report.verdict.value, message=wording.harmless(cause))
    else:
        body = SubElement(case, "system-out")
    body.text = terminal.plain_text(report)
