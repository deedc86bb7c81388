"""What an audit finds, as data. Every report format is a view of these classes."""

from dataclasses import dataclass
from typing import Any, Literal

from properties.audit.core.law import SEVERITIES, Severity

FailOn = Literal["fault", "warning"]


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One cause, with the smallest input that shows it. Every value is JSON.

    `also` names the other laws that the same cause breaks. `conversation` holds the generated
    replies and tool calls of the run, and `answers` what its pauses were answered with.
    """

    law: str
    severity: Severity
    message: str
    input: Any = None
    hint: str = ""
    location: str = ""
    reproduce: str = ""
    node: str | None = None
    key: str | None = None
    also: tuple[str, ...] = ()
    context: Any = None
    answers: tuple[Any, ...] = ()
    conversation: tuple[Any, ...] = ()


@dataclass(frozen=True)
class Skip:
    """A law that could not be checked, in whole or in part."""

    law: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class AuditResult:
    """The audit of one graph. Of `examples` inputs, `completed` got through it."""

    graph: str
    seed: int
    examples: int
    completed: int
    findings: tuple[Finding, ...] = ()
    skipped: tuple[Skip, ...] = ()
    ignored: tuple[str, ...] = ()
    nodes_reached: tuple[str, ...] = ()
    nodes_not_reached: tuple[str, ...] = ()

    def failures(self, fail_on: FailOn = "warning") -> list[Finding]:
        failing = SEVERITIES[: SEVERITIES.index(fail_on) + 1]
        return [finding for finding in self.findings if finding.severity in failing]

    def passed(self, fail_on: FailOn = "warning") -> bool:
        """An audit in which no input got through has shown nothing, so it does not pass."""
        return self.completed > 0 and not self.failures(fail_on)
