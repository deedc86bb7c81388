"""Audit results as a short comment for a pull request, in GitHub's Markdown."""

import re
from collections.abc import Iterator, Sequence

from properties.audit.core.results import AuditResult, FailOn, Finding
from properties.reports import audit_case, audits, views

_MOST_FINDINGS = 10
_MOST_OBSTACLES = 10


def render(results: Sequence[AuditResult], fail_on: FailOn) -> str:
    """All that comes from the user's code or data stands in code spans and fences."""
    return "\n\n".join(part for result in results for part in _parts(result, fail_on)) + "\n"


def _parts(result: AuditResult, fail_on: FailOn) -> Iterator[str]:
    yield f"### graphlaws: {_code(result.graph)}, {_code(audits.subtitle(result))}"
    yield views.plain([audits.summary(result, fail_on)]).strip()
    findings = [
        finding
        for finding in result.findings
        if not (finding.known or result.laws.get(finding.law) == "note")
        and not (finding.hardening and finding.severity == "note")
    ]
    for finding in findings[:_MOST_FINDINGS]:
        yield f"**{finding.severity}** {_code(finding.law)} at {_code(finding.location)}"
        yield _fenced(_case(finding))
    if more := len(findings[_MOST_FINDINGS:]):
        yield f"The full report has {more} more."
    if result.obstacles:
        yield "\n".join(f"- {_code(text)}" for text in result.obstacles[:_MOST_OBSTACLES])
    if result.interrupted:
        yield audits.CUT_SHORT
    for command in {finding.reproduce for finding in findings[:1]} - {""}:
        yield f"To reproduce: {_code(command)}"


def _case(finding: Finding) -> str:
    return views.plain(audit_case.case_lines(finding)).rstrip("\n")


def _ticks(text: str, least: int) -> str:
    """More backticks than the text has in a row."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    text = views.one_line(text)
    ticks = _ticks(text, 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def _fenced(text: str) -> str:
    ticks = _ticks(text, 3)
    return f"{ticks}text\n{text}\n{ticks}"
