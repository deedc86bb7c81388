"""Audit results as text, JSON and JUnit XML."""

import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from importlib import metadata
from typing import Any

from properties.audit.core.law import LAWS, SEVERITIES
from properties.audit.core.results import AuditResult, FailOn, Finding
from properties.reports import views
from properties.reports.views import Line, block, line, show_value
from properties.version import __version__

_STYLES = {"fault": "bold red", "warning": "bold yellow", "note": "bold blue"}
_DESCRIPTIVE = ("algebra", "crash-window")
_NOTHING_THROUGH = "No input got through the graph, so this audit is not a pass."
_WIDTH = 86


def render(name: str, results: Sequence[AuditResult], fail_on: FailOn) -> str:
    if name == "json":
        return views.json_text(_document(results, fail_on))
    if name == "junit":
        return views.junit_xml("graphlaws audit", [_suite(each, fail_on) for each in results])
    return views.plain(text(results, fail_on))


def text(results: Sequence[AuditResult], fail_on: FailOn) -> list[Line]:
    return [row for result in results for row in (line(), *_result_lines(result, fail_on))][1:]


def _result_lines(result: AuditResult, fail_on: FailOn) -> list[Line]:
    lines = [line((result.graph, "bold"), (f"  seed {result.seed}", "dim"))]
    for finding in (each for each in result.findings if each.law not in _DESCRIPTIVE):
        lines += [line(), *_finding_lines(finding)]
    lines.append(line())
    for finding in (each for each in result.findings if each.law in _DESCRIPTIVE):
        lines += _prose("note", f"{finding.law}: {finding.message}")
    laws_by_reason: dict[str, list[str]] = {}
    for skip in result.skipped:
        laws_by_reason.setdefault(skip.reason, []).append(skip.law)
    for reason, laws in laws_by_reason.items():
        lines += _prose("skipped", f"{', '.join(laws)}: {reason}")
    lines += _prose("ignored", ", ".join(result.ignored))
    lines += _prose("unreached", ", ".join(result.nodes_not_reached), "yellow")
    if lines[-1]:
        lines.append(line())
    if not result.completed:
        lines.append(line((_NOTHING_THROUGH, "bold red")))
    return [*lines, _summary(result, fail_on)]


def _finding_lines(finding: Finding) -> list[Line]:
    also = f" (also breaks {', '.join(finding.also)})" if finding.also else ""
    heading = (f"{finding.severity} {finding.law}", _STYLES[finding.severity])
    return [
        line(heading, also, (f"  {finding.location}", "dim")),
        *_prose("what", finding.message),
        *block("input", show_value(finding.input)),
        *block("context", show_value(finding.context) if finding.context else ""),
        *(row for turn in finding.conversation for row in _turn_lines(turn)),
        *block("answers", show_value(list(finding.answers)) if finding.answers else ""),
        *_prose("mend", finding.hint),
        *block("reproduce", finding.reproduce, "cyan"),
    ]


def _turn_lines(turn: dict[str, Any]) -> list[Line]:
    if "tool" in turn:
        outcome = f"raised {turn['raised']}" if "raised" in turn else f"gave {turn['returned']!r}"
        return _prose("tool", f"{turn['node']}: {turn['tool']} ({turn['mode']}) {outcome}")
    said = [repr(turn["replied"])] if "replied" in turn else []
    said += [f"{call['name']}({call['args']!r})" for call in turn.get("tool_calls", ())]
    return _prose("model", f"{turn['node']}: {' and '.join(said)}")


def _prose(label: str, words: str, style: str = "") -> list[Line]:
    rows = textwrap.wrap(
        views.one_line(words), _WIDTH, break_long_words=False, break_on_hyphens=False
    )
    return block(label, "\n".join(rows), style)


def _summary(result: AuditResult, fail_on: FailOn) -> Line:
    counts = Counter(finding.severity for finding in result.findings)
    tally = ", ".join(_counted(counts[severity], severity) for severity in SEVERITIES)
    nodes = len(result.nodes_reached) + len(result.nodes_not_reached)
    verdict = ("Passed", "bold green") if result.passed(fail_on) else ("Failed", "bold red")
    return line(
        verdict,
        f": {tally}. {result.completed} of {_counted(result.examples, 'input')} got through, ",
        f"and {len(result.nodes_reached)} of {_counted(nodes, 'node')} ran.",
    )


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _document(results: Sequence[AuditResult], fail_on: FailOn) -> dict[str, Any]:
    return {
        "format": 1,
        "graphlaws": __version__,
        "langgraph": metadata.version("langgraph"),
        "seed": results[0].seed,
        "results": [{**asdict(each), "passed": each.passed(fail_on)} for each in results],
    }


def _suite(result: AuditResult, fail_on: FailOn) -> views.TestSuite:
    cases = [_case(law, result, fail_on) for law in LAWS]
    unreached = "\n".join(f"Not reached: {node}" for node in result.nodes_not_reached)
    properties = [("seed", str(result.seed)), ("examples", str(result.examples))]
    return views.TestSuite(name=result.graph, cases=cases, properties=properties, output=unreached)


def _case(law: str, result: AuditResult, fail_on: FailOn) -> views.TestCase:
    findings = [each for each in result.findings if each.law == law]
    details = views.plain(row for each in findings for row in _finding_lines(each))
    failing = [each for each in result.failures(fail_on) if each.law == law]
    if failing or (law == "completes" and not result.completed):
        message, kind = (
            (failing[0].message, failing[0].severity) if failing else (_NOTHING_THROUGH, "")
        )
        return views.TestCase(
            name=law, outcome="failure", message=message, kind=kind, details=details
        )
    reasons = [skip.reason for skip in result.skipped if skip.law == law]
    reasons += ["Ignored."] if law in result.ignored else []
    reasons += [f"Reported under {each.law}." for each in result.findings if law in each.also]
    outcome: Any = "skipped" if reasons else "passed"
    return views.TestCase(name=law, outcome=outcome, message=" ".join(reasons), output=details)
