"""Put the secrets back into stored cases and options, so that they can be replayed."""

from collections.abc import Sequence
from dataclasses import replace

from properties.audit import masking
from properties.audit.core.options import Options
from properties.audit.core.results import AuditResult, Finding
from properties.errors import UsageError
from properties.safe_values import jsonable


def with_secrets(options: Options) -> Options:
    """The options of a report, as they were first given. Those that find the code are public."""
    names = [str(options.seed), options.old or "", options.since or "", *options.rules]
    masking.sources().add_public([*names, options.old_python or "", str(options.setup or "")])
    given = {}
    for name in ("context", "contexts", "answers", "stubs", "effects"):
        value = getattr(options, name)
        try:
            # Any other value stays the caller's own object.
            if "${secret:" in str(jsonable(value, whole=True)):
                given[name] = masking.restored(value)
        except UsageError as error:
            raise UsageError(f"The option {name} cannot be used. {error}") from None
    return replace(options, **given)


def replayable(findings: Sequence[Finding]) -> list[Finding]:
    """A finding that refers to a variable which is not set loses its case, and so is unfit."""
    return [replace(finding, case=_restored_case(finding)[0]) for finding in findings]


def explained(replay: AuditResult, findings: Sequence[Finding]) -> AuditResult:
    """The replay of `findings`, in which each that lost its case says which variable it needs."""
    outcomes = [
        replace(outcome, reason=_restored_case(finding)[1] or outcome.reason)
        for finding, outcome in zip(findings, replay.replayed, strict=True)
    ]
    return replace(replay, replayed=tuple(outcomes))


def _restored_case(finding: Finding) -> tuple[dict[str, object] | None, str]:
    """The case, or else why there is none."""
    try:
        return masking.restored(finding.case), ""
    except UsageError as error:
        return None, str(error)
