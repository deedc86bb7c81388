"""Search two versions of a graph for the cases on which they behave differently."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from properties.audit import masking
from properties.audit.core.budget import Budget
from properties.audit.core.results import (
    DIFF_LAWS,
    UNRUN_CHANGE,
    AuditResult,
    Finding,
    RealThread,
    Skip,
    UnrunChange,
)
from properties.audit.diff import other_python
from properties.audit.diff.accepted import Accepted
from properties.audit.diff.changes import Changes
from properties.audit.diff.laws import Comparer
from properties.audit.diff.version import GivenCases, Parts, Version, observed
from properties.audit.laws.wording import listed
from properties.audit.targets.harness import examined, require_known
from properties.audit.upgrade import successor
from properties.audit.upgrade.successor import Gone, Prepare, Successor
from properties.errors import UsageError
from properties.isolation.guard import Hang

_HOW_TO_RUN = (
    "Lead the search there with --inputs, --answer or --stub, or accept it with --baseline FILE "
    "--update-baseline."
)


def diff_target(
    name: str,
    old: Prepare,
    new: Prepare,
    replaying: Sequence[Finding],
    budget: Budget,
    on_progress: Callable[[str], None] = lambda _: None,
    python: str | None = None,
) -> AuditResult:
    """`name` is the new version's. With `replaying`, run just the cases of those findings.

    `python` is another environment's interpreter, on which the old version runs.
    """
    unknown: list[str] = []
    with (
        _started(old, python) as other,
        new(lambda names, _: unknown.extend(names)) as (runner, seen),
        observed(runner, seen) as version,
    ):
        options = runner.options
        accepted = Accepted(replaying or options.known)
        comparer = _comparer(name, other, version, unknown, accepted)
        seen.laws = comparer.laws
        cases = GivenCases(comparer.cases_of_old(budget))
        result, hang = examined(
            name, version.runner, seen, replaying, budget, on_progress, cases, [comparer.variations]
        )
        findings = [
            replace(accepted.stamped(f, comparer.changes), key=None, reproduce=options.reproduce)
            for f in result.findings
        ]
        result = replace(result, findings=tuple(findings), compared=comparer.compared)
        if replaying:
            return masking.masked(_replayed(result, comparer))
        return masking.masked(_accounted_for(result, comparer, version, hang))


def _started(old: Prepare, python: str | None) -> AbstractContextManager[Successor]:
    return (
        other_python.started(python, old, observed) if python else successor.started(old, observed)
    )


def _comparer(
    name: str, old: Successor, new: Version, unknown: list[str], accepted: Accepted
) -> Comparer:
    try:
        require_known(old, unknown, new.runner.options)
        old.ask("parts")
        new_parts = _parts(name, new)
        old_parts = old.answer()
        folders = _folders(Path(old_parts.file), Path(new_parts.file))
        old.call("leave_out", folders)
    except Gone as gone:
        raise UsageError(f"The old version of {name} does not run: it {gone}.") from None
    _require_same_inputs(old_parts, new_parts)
    new.leave_out(folders)
    old.while_waiting = new.runner.guard.rest
    return Comparer(old, new, old_parts, new_parts, accepted)


def _parts(name: str, version: Version) -> Parts:
    found: list[Parts] = []
    if hang := version.runner.guard.run(lambda: found.append(version.parts())):
        raise UsageError(f"{name} does not run: it {version.runner.told(hang)}.")
    return found[0]


def _folders(old: Path, new: Path) -> list[str]:
    """The folder of each version: what is left of its file's path, without the common ending."""
    old, new = old.parent, new.parent
    while old != new and old.name and old.name == new.name:
        old, new = old.parent, new.parent
    return [os.fspath(folder) for folder in (old, new) if folder.name and old != new]


def _require_same_inputs(old: Parts, new: Parts) -> None:
    """A key that no code names does not matter, and neither does a new one that is optional."""

    def used(parts: Parts, keys: frozenset[str]) -> list[str]:
        code = [line for line in parts.lines if line.is_graph_code]
        return sorted(key for key in keys if any(key in line.names for line in code))

    told = []
    if gone := used(old, old.passed - new.inputs):
        told.append(f"only the old one takes {listed(gone)}")
    if added := used(new, (new.passed & new.required) - old.inputs):
        told.append(f"only the new one needs {listed(added)}")
    if told:
        raise UsageError(
            f"The two versions take different inputs, so no case fits both: {', and '.join(told)}."
        )


def _replayed(result: AuditResult, comparer: Comparer) -> AuditResult:
    """A case passes if both versions raise one error, and not if the old one could not run it."""
    outcomes = []
    for outcome in result.replayed:
        if comparer.gone and outcome.outcome == "passes":
            outcome = replace(outcome, outcome="unfit")
        elif outcome.outcome == "unfit" and outcome.reason.endswith(tuple(comparer.shared_errors)):
            outcome = replace(outcome, outcome="passes", reason="Both versions raise one error.")
        outcomes.append(outcome)
    return replace(result, replayed=tuple(outcomes))


def _accounted_for(
    result: AuditResult, comparer: Comparer, new: Version, hang: Hang | None
) -> AuditResult:
    """A pass needs every changed line to have run. Code that has not changed need not have."""
    obstacles = []
    if hang:
        obstacles.append(f"The new version {new.runner.told(hang)}.")
    if comparer.gone:
        obstacles.append(comparer.gone)
    elif result.finished and not comparer.compared:
        obstacles.append("No case could be run to its end on both versions.")
    named = {
        name for change in comparer.changes.all for line in change.lines for name in line.names
    }
    unreached = (*result.nodes_not_reached, *result.tools_not_returned)
    untouched = [path for path in unreached if path.rpartition("/")[2] not in named]
    skipped = list(result.skipped)
    if new.runner.options.rules:
        skipped.append(Skip("rules", "Only an audit checks them."))
    result = replace(
        result,
        accepted_unreached=tuple(dict.fromkeys([*result.accepted_unreached, *untouched])),
        changed_not_run=tuple(_not_run(comparer.changes)),
        real_threads=tuple(_compared(thread, comparer, result) for thread in result.real_threads),
        skipped=tuple(skipped),
        untried=(DIFF_LAWS[2],) * bool(obstacles),
    )
    own = () if result.saw_enough else result.obstacles
    unrun = [f"{line.location}: `{line.code}` {line.reason}." for line in result.unaccepted_changes]
    return replace(result, obstacles=(*unrun, *[_HOW_TO_RUN] * bool(unrun), *obstacles, *own))


def _compared(thread: RealThread, comparer: Comparer, result: AuditResult) -> RealThread:
    """What the change would have done to a stored thread."""
    if (ids := comparer.of_threads.get(thread.id)) is None:
        reason = thread.reason or "The runs of the two versions could not be compared."
        return replace(thread, outcome="unchecked", reason=reason)
    findings = tuple(finding.id for finding in result.findings if finding.id in ids)
    return replace(thread, outcome="differs" if ids else "same", findings=findings)


def _not_run(changes: Changes) -> Iterator[UnrunChange]:
    for line, change, is_new in changes.not_run():
        name = f"{UNRUN_CHANGE}{change.id}: {line.text}"
        if is_new:
            yield UnrunChange(line.location, line.text, "has changed, and never ran", name)
        else:
            reason = "is gone, and never ran in the old version"
            yield UnrunChange(change.location, line.text, reason, name)
