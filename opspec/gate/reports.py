"""A report as text, Markdown, JSON or JUnit XML. None holds a time or an absolute path."""

import json
import re
from dataclasses import asdict, replace
from textwrap import indent
from xml.etree import ElementTree

from opspec.artifacts.text import block, code, inline, table
from opspec.gate.findings import NOT_ASKED_TO_RUN, Finding, Status
from opspec.gate.judge import Report

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def as_text(reports: list[Report]) -> str:
    lines = []
    for report in reports:
        lines.append(f"{report.operator}, phase {report.phase}")
        for finding in _without_repeats(report.findings):
            lines.append(f"  {finding.status:<7} {finding.id:<19} {finding.summary}")
            lines += [indent(detail, " " * 10) for detail in _details(finding)]
        lines += [f"{report.operator}: {report.verdict}", *_gaps_by_name(report), ""]
    if len(reports) > 1:
        failed = [report.operator for report in reports if report.has_gap]
        lines.append(f"operators: {len(reports) - len(failed)} passed, {len(failed)} failed")
        lines += [f"failed operators: {', '.join(failed)}", ""] if failed else [""]
    return _printable("\n".join(lines))


def as_markdown(reports: list[Report]) -> str:
    sections = []
    for report in reports:
        rows = ((finding.status, code(finding.id), inline(finding.summary)) for finding in report.findings)
        sections += [f"# {inline(report.operator)}, phase {report.phase}", f"**Verdict:** {inline(report.verdict)}"]
        sections.append(table(("Status", "Check", "Summary"), rows))
        for finding in (finding for finding in report.findings if _details(finding)):
            sections += [f"## {code(finding.id)}", block("\n".join(_details(finding)), "text")]
    return _printable("\n\n".join(sections)) + "\n"


def as_json(reports: list[Report], as_list: bool) -> str:
    documents = [asdict(report) | {"counts": report.counts} for report in reports]
    return json.dumps(documents if as_list else documents[0], indent=2) + "\n"


def as_junit(reports: list[Report]) -> str:
    root = ElementTree.Element("testsuites", name="opspec")
    for report in reports:
        counts = report.counts
        skipped = (Status.NOT_APPLICABLE, Status.NOT_RUN, Status.MANUAL, Status.WAIVED)
        totals = {
            "tests": len(report.findings),
            "failures": counts[Status.GAP],
            "skipped": sum(counts[each] for each in skipped),
        }
        suite = ElementTree.SubElement(
            root, "testsuite", {key: str(value) for key, value in totals.items()}, name=report.operator
        )
        for finding in report.findings:
            case = ElementTree.SubElement(
                suite, "testcase", name=finding.id, classname=f"{report.operator}.{finding.domain}"
            )
            tag = (
                "failure" if finding.status is Status.GAP else "skipped" if finding.status in skipped else "system-out"
            )
            summary = f"{finding.status}: {finding.summary}"
            detail = ElementTree.SubElement(case, tag, {} if tag == "system-out" else {"message": summary})
            detail.text = "\n".join([summary, *_details(finding)])
    ElementTree.indent(root)
    return _printable(ElementTree.tostring(root, encoding="unicode")) + "\n"


def _gaps_by_name(report: Report) -> list[str]:
    """One line, if there is a gap. Checks that never ran come last, since they mostly follow from the others."""
    groups: dict[str, list[str]] = {"failed checks": [], "checks that did not run": []}
    for finding in report.findings:
        if finding.status is Status.GAP:
            groups["checks that did not run" if finding.did_not_run else "failed checks"].append(finding.id)
    line = "; ".join(f"{label}: {', '.join(names)}" for label, names in groups.items() if names)
    if any(finding.status is Status.GAP and finding.summary == NOT_ASKED_TO_RUN for finding in report.findings):
        line += " (add `--run`)"
    return [line] if line else []


def _details(finding: Finding) -> list[str]:
    return [*finding.evidence, f"fix: {finding.fix}"] if finding.fix else list(finding.evidence)


def _without_repeats(findings: list[Finding]) -> list[Finding]:
    """One cause can stop many checks. Each is listed, and its fix is given once."""
    seen, kept = set(), []
    for finding in findings:
        cause = finding.summary, finding.evidence, finding.fix
        kept.append(replace(finding, evidence=(), fix="") if cause in seen else finding)
        seen.add(cause)
    return kept


def _printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text)
