"""Set an audit's findings against those that a team has accepted, or has fixed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from properties.audit.core.results import (
    DIFF_LAWS,
    SEVERITIES,
    UPGRADE_LAWS,
    AuditResult,
    Finding,
    Remembered,
)
from properties.audit.masking.mask import NEEDS_A_VARIABLE

_STALE = "The baseline's case no longer shows it, but another does."
_ANOTHER_BUG = "The baseline accepts another violation of this rule: this case passed then."
_PASSING = "passing"


class PassingCase(Finding):
    """A case that kept a rule when the entry with its id was accepted. It follows that entry.

    All bugs that trip one assert have one id, so only cases can tell a new one from the old.
    """


def with_passing(finding: Finding, cases: list[dict[str, Any]]) -> Finding:
    """The finding of a rule, carrying these cases that keep the rule and no others."""
    if finding.case is None:
        return finding
    case = {key: value for key, value in finding.case.items() if key != _PASSING}
    return replace(finding, case={**case, _PASSING: cases} if cases else case)


def passing_of(finding: Finding) -> list[dict[str, Any]]:
    return list((finding.case or {}).get(_PASSING, ()))


def compared(
    result: AuditResult, baseline: Sequence[Finding], replay: AuditResult | None = None
) -> AuditResult:
    """`replay` is that of the baseline's cases. An entry that is not `known` was fixed earlier."""
    entries = {entry.id: entry for entry in baseline if not isinstance(entry, PassingCase)}
    outcomes = {outcome.id: outcome for outcome in reversed(replay.replayed)} if replay else {}
    replayed = [f for f in replay.findings if f.id in entries] if replay else []
    accepted_ids = {entry.id for entry in entries.values() if entry.known}
    # Only a passing case fails under an accepted id without being known.
    regressions = {f.id: f for f in replayed if f.id in accepted_ids and not f.known}
    fixed_rules = {
        outcome.id
        for outcome in outcomes.values()
        if outcome.id in accepted_ids and outcome.outcome == "passes" and _is_rule(outcome.law)
    }
    searched = [finding for finding in result.findings if finding.id not in regressions]
    found = {finding.id for finding in searched}
    # The search may pass over a costly law on some cases, which a replay never does.
    missed = [finding for finding in replayed if finding.id not in found]
    findings = []
    for shown in sorted([*searched, *missed], key=_rank):
        if shown.id in regressions:
            findings.append(replace(shown, hint=f"{_ANOTHER_BUG} {shown.hint}"))
        else:
            is_accepted = _accepts(entries.get(shown.id), shown) and shown.id not in fixed_rules
            findings.append(replace(shown, known=is_accepted))
    gravest = {each.id: each for each in reversed(findings)}
    remembered = []
    for entry in entries.values():
        finding, outcome = gravest.get(entry.id), outcomes.get(entry.id)
        if entry.id in fixed_rules:
            remembered.append(Remembered.of(entry, "mended", outcomes[entry.id].reason))
        elif entry.id in regressions:
            remembered.append(Remembered.of(entry, "known"))
        elif finding and finding.known:
            stale = outcome is not None and outcome.outcome != "fails"
            remembered.append(Remembered.of(entry, "known", _STALE if stale else ""))
        elif finding and finding.severity != "note":
            remembered.append(Remembered.of(entry, "worse" if entry.known else "returned"))
        elif outcome and outcome.outcome == "unfit":
            remembered.append(Remembered.of(entry, "unfit", outcome.reason))
        elif outcome and outcome.outcome == "fails":
            remembered.append(Remembered.of(entry, "changed"))
        elif outcome and entry.known:
            remembered.append(Remembered.of(entry, "mended", outcome.reason))
    return replace(result, findings=tuple(findings), baseline=tuple(remembered))


def updated(baseline: Sequence[Finding], result: AuditResult) -> list[Finding]:
    """An entry stays as it is for as long as its case fails, so that the file changes little.

    An audit that did not see enough only adds.
    """
    entries = {entry.id: entry for entry in baseline}
    for each in result.baseline if result.saw_enough and not result.interrupted else ():
        if each.status == "mended":
            entries[each.id] = replace(with_passing(entries[each.id], []), known=False)
        # Without a variable, or the file of a rule, a case is unfit for no fault of its own.
        elif each.reason.startswith(NEEDS_A_VARIABLE):
            continue
        elif each.status in ("unfit", "changed") and each.law in result.laws:
            del entries[each.id]
    stale = {each.id for each in result.baseline if each.reason == _STALE}
    for finding in reversed(result.findings):
        if finding.severity != "note" and (not finding.known or finding.id in stale):
            entries[finding.id] = replace(finding, known=True)
        elif finding.known and not passing_of(entry := entries[finding.id]):
            entries[finding.id] = with_passing(entry, passing_of(finding))
    return sorted(entries.values(), key=lambda entry: entry.id)


def accepted(result: AuditResult) -> AuditResult:
    """The result as it stands once the baseline has been updated with it."""
    findings = (replace(f, known=f.known or f.severity != "note") for f in result.findings)
    result = replace(result, findings=tuple(findings))
    known = [Remembered.of(each, "known") for each in result.findings if each.known]
    ids = {entry.id for entry in known}
    others = [
        entry
        for entry in result.baseline
        if entry.status in ("mended", "unfit", "changed") and entry.id not in ids
    ]
    return replace(result, baseline=(*known, *others))


def _is_rule(law: str) -> bool:
    from properties.audit.laws import LAWS  # slow to load, and the command seldom needs it

    return law not in (*UPGRADE_LAWS, *DIFF_LAWS, *(built_in.id for built_in in LAWS))


def _accepts(entry: Finding | None, finding: Finding) -> bool:
    return entry is not None and entry.known and _rank(finding) >= _rank(entry)


def _rank(finding: Finding) -> int:
    return SEVERITIES.index(finding.severity)
