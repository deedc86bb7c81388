"""Audit results as text and JUnit XML, and the way to every other format."""

import functools
from collections import Counter
from collections.abc import Sequence
from typing import Any

from properties.audit.core.results import (
    DIFF_LAWS,
    SEVERITIES,
    UPGRADE_LAWS,
    AuditResult,
    FailOn,
    Finding,
    RealThread,
    Remembered,
)
from properties.reports import audit_json, audit_sarif, views
from properties.reports.audit_case import case_lines, prose
from properties.reports.views import Line, block, line

CUT_SHORT = "The audit was cut short. This is what it had found by then."

_STYLES = {"fault": "bold red", "warning": "bold yellow", "note": "bold blue"}
_OUTCOMES = {"passes": "green", "unfit": "yellow"}
_FATES = {"breaks": "red", "differs": "red", "unchecked": "yellow"}
_THREADS_NAMED = 10
_UPGRADED = "{breaks} would break, {survives} would survive, {unchecked} unchecked"
_COMPARED = "{differs} would differ, {same} would be the same, {unchecked} unchecked"
_REPLAYED = "{replayed} replayed, {unchecked} unchecked"
_FROM_PYTHON = "properties.replay(result, graph)"
_VERDICTS = {"passed": "bold green", "failed": "bold red", "inconclusive": "bold yellow"}
_STANDINGS = {
    "mended": ("green", "With --update-baseline, the audit fails if it comes back."),
    "returned": ("red", "The baseline has this as mended."),
    "worse": ("red", "The baseline has this with a lower severity."),
    "changed": ("yellow", "Its case now shows another finding."),
    "unfit": ("yellow", "Nothing shows that it is fixed. --update-baseline drops it."),
}
_UNFIT = "A case that does not fit the graph shows nothing. Audit the graph again."
_BARRIERS = 5
_FULL_FINDINGS = 2


def render(
    name: str,
    results: Sequence[AuditResult],
    fail_on: FailOn,
    replay: str = _FROM_PYTHON,
    *,
    verbose: bool = False,
) -> str:
    """`replay` is how a reader replays these findings."""
    if name == "json":
        return audit_json.render(results, fail_on)
    if name == "sarif":
        return audit_sarif.render(results, fail_on)
    if name == "html":
        from properties.reports import audit_page

        return audit_page.render(results, fail_on, replay)
    if name == "markdown":
        from properties.reports import audit_markdown

        return audit_markdown.render(results, fail_on)
    if name == "junit":
        suites = [_suite(each, fail_on, replay) for each in results]
        return views.junit_xml("graphlaws audit", suites)
    return views.plain(text(results, fail_on, replay, verbose=verbose))


def text(
    results: Sequence[AuditResult], fail_on: FailOn, replay: str, *, verbose: bool = False
) -> list[Line]:
    """Unless `verbose`, the descriptions and the routine skips are left out."""
    pages = (_result_lines(each, fail_on, replay, verbose) for each in results)
    return [row for page in pages for row in (line(), *page)][1:]


def _result_lines(result: AuditResult, fail_on: FailOn, replay: str, verbose: bool) -> list[Line]:
    lines = [line((result.graph, "bold"), (f"  {subtitle(result)}", "dim"))]
    descriptive = [each for each in result.findings if result.laws.get(each.law) == "note"]
    brief = [e for e in result.findings if e.hardening and e.severity == "note" and not verbose]
    told = [each for each in result.findings if each not in [*descriptive, *brief]]
    told = [finding for finding in told if verbose or not finding.known]
    further = [] if verbose else _further_notes(told)
    for finding in told:
        if finding not in further:
            lines += [line(), *_finding_lines(finding, replay, whole=verbose)]
    for each in (each for each in result.replayed if each.outcome != "fails"):
        heading = (f"{each.outcome} {each.law}", _OUTCOMES[each.outcome])
        lines += [line(), line(heading, (f"  {each.location}", "dim")), *prose("", each.reason)]
    lines.append(line())
    for finding in (each for each in result.findings if each.known and not verbose):
        lines += prose("known", f"{finding.law}: {finding.message} ({finding.location})")
    for entry in (each for each in result.baseline if each.status != "known"):
        lines += prose(entry.status, standing(entry), _STANDINGS[entry.status][0])
    for finding in further:
        lines += prose("note", f"{finding.law}: {finding.message} ({finding.location})")
    if further:
        lines += prose("", "--verbose shows the case of each note.")
    for finding in (each for each in brief if not (each.known or each.prebuilt)):
        lines += prose("hardening", f"{finding.law}: {finding.message} ({finding.location})")
    if stock := dict.fromkeys(each.law for each in brief if each.prebuilt and not each.known):
        lines += prose("hardening", f"{', '.join(stock)}: as in any prebuilt agent (--verbose).")
    for finding in descriptive if verbose else ():
        lines += prose("note", f"{finding.law}: {finding.message}")
    laws_by_reason: dict[str, list[str]] = {}
    for skip in (each for each in result.skipped if verbose or not each.routine):
        laws_by_reason.setdefault(skip.reason, []).append(skip.law)
    for reason, laws in laws_by_reason.items():
        lines += prose("skipped", f"{', '.join(laws)}: {reason}")
    for outcome, fate in fates(result, verbose=verbose):
        lines += prose(outcome, fate, _FATES.get(outcome, "green"))
    lines += prose("ignored", ", ".join(result.ignored))
    lines += prose("unreached", ", ".join(result.nodes_not_reached), "yellow")
    barriers = barriers_in(result)
    if not verbose and (more := len(barriers) - _BARRIERS) > 1:
        barriers[_BARRIERS:] = [f"{more} more places (--verbose)"]
    lines += [row for barrier in barriers for row in prose("not run", barrier)]
    lines += [row for each in result.obstacles for row in prose("obstacle", each, "yellow")]
    if lines[-1]:
        lines.append(line())
    if result.unfit(fail_on):
        lines.append(line((_UNFIT, "yellow")))
    if result.interrupted:
        lines.append(line((CUT_SHORT, "yellow")))
    return [*lines, summary(result, fail_on, hidden=0 if verbose else len(descriptive))]


def _further_notes(findings: Sequence[Finding]) -> list[Finding]:
    """The notes that get only a line, so that their cases do not bury the faults and warnings."""
    notes = [finding for finding in findings if finding.severity == "note"]
    alarms = len(findings) - len(notes)
    return notes[max(0, _FULL_FINDINGS - alarms) :]


def barriers_in(result: AuditResult) -> list[str]:
    """For each stretch of the user's code that did not run, the condition that stood in the way."""
    barriers = () if result.is_upgrade or result.is_diff else result.coverage.barriers
    return [f"{barrier.location}: `{barrier.code}` {barrier.reason}" for barrier in barriers]


def subtitle(result: AuditResult) -> str:
    earlier = result.options.get("old") or (result.options.get("since") or "")[:12]
    if result.is_diff:
        old = " on ".join(filter(None, [earlier, result.options.get("old_python")]))
        return f"against {old}, seed {result.seed}"
    return f"{f'after {earlier}, ' * result.is_upgrade}seed {result.seed}"


def fates(result: AuditResult, *, verbose: bool = False) -> list[tuple[str, str]]:
    """The outcome of each stored thread that needs a look, and a few words about it."""
    threads = [thread for thread in result.real_threads if verbose or thread.outcome in _FATES]
    if result.is_upgrade or verbose:
        return [(thread.outcome, _fate(thread, result)) for thread in threads]
    differing = [thread for thread in threads if thread.outcome == "differs"]
    told = [_fate(thread, result) for thread in differing]
    if (more := len(told) - _THREADS_NAMED) > 1:
        told[_THREADS_NAMED:] = [f"{more} more threads (--verbose)"]
    return [("differs", words) for words in told]


def _fate(thread: RealThread, result: AuditResult) -> str:
    where = f"waits at {', '.join(thread.waiting)}" if thread.waiting else "has ended"
    why = thread.reason or ", ".join(thread.findings)
    return f"thread {thread.id!r}{f', which {where}' * result.is_upgrade}{f': {why}' * bool(why)}"


def _stored(result: AuditResult) -> str:
    """How many of the stored threads had each outcome."""
    words = _UPGRADED if result.is_upgrade else _COMPARED if result.is_diff else _REPLAYED
    counts = Counter[str](thread.outcome for thread in result.real_threads)
    return f" Stored threads: {words.format_map(counts)}." if counts else ""


def standing(entry: Remembered) -> str:
    words = [f"{entry.law}: {entry.message}", entry.reason, _STANDINGS[entry.status][1]]
    return " ".join(filter(None, words))


def _finding_lines(finding: Finding, replay: str, *, whole: bool = True) -> list[Line]:
    also = f" (also breaks {', '.join(finding.also)})" if finding.also else ""
    heading = (
        f"{'known ' * finding.known}{finding.severity} {finding.law}",
        _STYLES[finding.severity],
    )
    return [
        line(heading, also, (f"  {finding.location}", "dim")),
        *case_lines(finding, whole=whole),
        *prose("fix", finding.hint),
        *block("reproduce", finding.reproduce, "cyan"),
        *block("replay", replay if finding.case else "", "cyan"),
    ]


def summary(result: AuditResult, fail_on: FailOn, hidden: int = 0) -> Line:
    counts = Counter(finding.severity for finding in result.findings if not finding.known)
    tally = ", ".join(_counted(counts[severity], severity) for severity in SEVERITIES)
    nodes = len(result.nodes_reached) + len(result.nodes_not_reached)
    tally += f" ({hidden} shown by --verbose)" if hidden else ""
    known = sum(finding.known for finding in result.findings)
    tally += f", and {known} known" if known else ""
    verdict = (result.verdict_at(fail_on).capitalize(), _VERDICTS[result.verdict_at(fail_on)])
    if result.replayed:
        ends = Counter[str](each.outcome for each in result.replayed)
        if result.unfit(fail_on) and not result.failures(fail_on):
            verdict = ("Not judged", "bold yellow")
        return line(
            verdict,
            f": {tally}. Of {_counted(len(result.replayed), 'case')} replayed, ",
            "{fails} failed, {passes} passed and {unfit} did not fit.".format_map(ends),
        )
    if result.is_diff:
        ran = f": {tally}. Both versions ran {_counted(result.compared, 'case')}."
        return line(verdict, ran, _stored(result))
    if result.is_upgrade:
        return line(
            verdict,
            f": {tally}. The new graph took over {_counted(result.resumed, 'thread')}, ",
            f"and {len(result.nodes_reached)} of {_counted(nodes, 'node')} of the old one ran.",
            _stored(result),
        )
    return line(
        verdict,
        f": {tally}. {result.finished} of {_counted(result.examples, 'run')} finished, ",
        f"and {len(result.nodes_reached)} of {_counted(nodes, 'node')} ran.",
        _extent(result),
        _stored(result),
    )


def _extent(result: AuditResult) -> str:
    """How many of the tools and of the user's statements ran."""
    parts, tools, coverage = [], Counter(result.tools.values()), result.coverage
    if tools:
        parts.append(f"{tools['ran']} of {_counted(tools.total(), 'tool')}")
    if coverage.statements:
        parts.append(f"{coverage.run} of {_counted(coverage.statements, 'statement')}")
    stubbed = f" ({tools['stubbed']} stubbed)" if tools["stubbed"] else ""
    parts[:1] = [parts[0] + stubbed] if parts else []
    return f" Covered: {' and '.join(parts)}." if parts else ""


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _suite(result: AuditResult, fail_on: FailOn, replay: str) -> views.TestSuite:
    cases = [_case(law, result, fail_on, replay) for law in result.laws]
    unreached = "\n".join(f"Not reached: {node}" for node in result.nodes_not_reached)
    properties = [("seed", str(result.seed)), ("examples", str(result.examples))]
    return views.TestSuite(name=result.graph, cases=cases, properties=properties, output=unreached)


def _case(law: str, result: AuditResult, fail_on: FailOn, replay: str) -> views.TestCase:
    findings = [each for each in result.findings if each.law == law]
    details = views.plain(row for each in findings for row in _finding_lines(each, replay))
    failure = functools.partial(views.TestCase, name=law, outcome="failure", details=details)
    for failing in (each for each in result.failures(fail_on) if each.law == law):
        return failure(message=failing.message, kind=failing.severity)
    is_first = law in ("completes", UPGRADE_LAWS[0], DIFF_LAWS[0])
    if is_first and not (result.saw_enough or result.replayed):
        return failure(message=" ".join(["Inconclusive.", *result.obstacles]))
    if law in result.untried or (law == DIFF_LAWS[2] and result.unaccepted_changes):
        has_two = result.is_upgrade or result.is_diff
        why = " ".join(each for each in result.obstacles if f" {law} " in each or has_two)
        return views.TestCase(name=law, outcome="error", message=why)
    for unfit in (each for each in result.unfit(fail_on) if each.law == law):
        return views.TestCase(name=law, outcome="error", message=unfit.reason)
    reasons = [skip.reason for skip in result.skipped if skip.law == law]
    reasons += [f"Known: {each.message}" for each in findings if each.known]
    reasons += ["Ignored."] if law in result.ignored else []
    reasons += [f"Reported under {each.law}." for each in result.findings if law in each.also]
    outcome: Any = "skipped" if reasons else "passed"
    return views.TestCase(name=law, outcome=outcome, message=" ".join(reasons), output=details)
