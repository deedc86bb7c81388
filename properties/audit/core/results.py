"""What an audit finds, as data. Every report format is a view of these classes."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

CASE_FORMAT = 1
UPGRADE_LAWS = ("upgrade-resumes", "upgrade-keeps-work", "upgrade-keeps-answers")
DIFF_LAWS = ("same-effects", "same-pauses", "same-outcome", "same-prompts", "same-cost")
UNRUN_CHANGE = "change "
"""How the name of an `UnrunChange` starts."""

Severity = Literal["fault", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("fault", "warning", "note")
ReplayOutcome = Literal["fails", "passes", "unfit"]
Verdict = Literal["passed", "failed", "inconclusive"]
ToolStatus = Literal["ran", "stubbed", "not called"]
FailOn = Literal["fault", "warning"]
Standing = Literal["known", "mended", "returned", "worse", "changed", "unfit"]


def finding_id(law: str, about: tuple[object, ...]) -> str:
    return f"{law}-{hashlib.sha256(ascii(about).encode()).hexdigest()[:10]}"


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One cause, with the smallest input that shows it. Every value is JSON.

    `also` names the other laws that the same cause breaks. `conversation` holds the generated
    replies and tool calls of the run, and `answers` what its pauses were answered with.
    `case` is all that decides its run, and `id` is the same for the same cause in every audit.
    `story` has each step of its thread, as `turn`, `node`, `kind` and `text`. A `hardening` finding
    is a note, or a warning in a strict audit. A `known` one is in the baseline, and fails nothing.
    `origin` says which real input its own was reduced from, and `nodes` has all the nodes that
    share the cause. One that is `prebuilt` is about a node that a library has built.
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
    id: str = ""
    case: dict[str, Any] | None = field(default=None, hash=False)
    story: tuple[dict[str, Any], ...] = field(default=(), hash=False)
    hardening: bool = False
    known: bool = False
    origin: str = ""
    nodes: tuple[str, ...] = ()
    prebuilt: bool = False


@dataclass(frozen=True)
class Skip:
    """A law that could not be checked, in whole or in part. A `routine` skip is no loss."""

    law: str
    reason: str
    routine: bool = False


@dataclass(frozen=True)
class Replayed:
    """What came of a finding's case. One that is "unfit" could not be run as it was recorded."""

    id: str
    law: str
    severity: Severity
    location: str
    outcome: ReplayOutcome
    reason: str = ""
    known: bool = False

    @classmethod
    def of(cls, finding: Finding, outcome: ReplayOutcome, reason: str = "") -> "Replayed":
        named = finding.id, finding.law, finding.severity, finding.location
        return cls(*named, outcome, reason, finding.known)


@dataclass(frozen=True)
class Remembered:
    """How an entry of the baseline stands. The case of a "changed" one shows another finding."""

    id: str
    law: str
    message: str
    status: Standing
    reason: str = ""

    @classmethod
    def of(cls, entry: Finding, status: Standing, reason: str = "") -> "Remembered":
        return cls(entry.id, entry.law, entry.message, status, reason)


@dataclass(frozen=True)
class RealThread:
    """One of `--checkpoints`. In an upgrade it is `waiting` at those nodes, or has ended.

    In a diff it is the "same" or "differs", and an audit has only "replayed" it. `findings` has
    the id of each that breaks it or shows its difference, and `reason` why it is "unchecked".
    """

    id: str
    waiting: tuple[str, ...]
    outcome: Literal["survives", "breaks", "same", "differs", "replayed", "unchecked"]
    findings: tuple[str, ...] = ()
    reason: str = ""


@dataclass(frozen=True)
class Barrier:
    """A line past which no run got, as in: `code` "was never true"."""

    location: str
    code: str
    reason: str


@dataclass(frozen=True)
class UnrunChange(Barrier):
    """A line of a change that no case of a diff came to. A baseline accepts it by its `name`."""

    name: str = ""


@dataclass(frozen=True)
class Coverage:
    """Of so many `statements` of the user's, so many have `run`. `missing` has the rest."""

    statements: int = 0
    run: int = 0
    missing: Mapping[str, list[int]] = field(default_factory=dict, hash=False)
    barriers: tuple[Barrier, ...] = ()


@dataclass(frozen=True)
class Edge:
    source: str
    target: str
    conditional: bool


@dataclass(frozen=True)
class Outline:
    """The nodes and edges of the top graph, or of the subgraph at the path `within`."""

    within: str
    nodes: tuple[str, ...]
    edges: tuple[Edge, ...]


@dataclass(frozen=True, kw_only=True, repr=False)
class AuditResult:
    """The audit of one graph, or its replay. Of `examples` runs, `completed` reached their end.

    `laws` has each law's severity, and `options` those that a replay needs. `obstacles` say what
    kept the audit from seeing enough, and how to get past it. Beside the examples, it ran
    `threads` of several turns, and `bad_days` that had an injected fault.

    A node is reached once it has returned. A baseline may accept nodes and tools that are not.

    `untried` names the rules that had no chance to fail. `live_options` is in no report: it
    keeps the functions that were given from Python, for a replay.

    In an upgrade the runs and the nodes are the old graph's, and the new one has gone on with so
    many threads as are `resumed`. In a diff they are the new graph's: so many runs were `compared`
    with the old one's, and none came to the lines in `changed_not_run`.
    """

    graph: str
    seed: int
    examples: int
    completed: int
    findings: tuple[Finding, ...] = ()
    skipped: tuple[Skip, ...] = ()
    ignored: tuple[str, ...] = ()
    nodes_reached: tuple[str, ...] = ()
    nodes_not_reached: tuple[str, ...] = ()
    tools: Mapping[str, ToolStatus] = field(default_factory=dict, hash=False)
    tools_not_returned: tuple[str, ...] = ()
    accepted_unreached: tuple[str, ...] = ()
    phases_not_run: tuple[str, ...] = ()
    coverage: Coverage = Coverage()
    laws: Mapping[str, Severity] = field(default_factory=dict, hash=False)
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)
    replayed: tuple[Replayed, ...] = ()
    min_reach: float = 0
    interrupted: bool = False
    obstacles: tuple[str, ...] = ()
    threads: int = 0
    bad_days: int = 0
    baseline: tuple[Remembered, ...] = ()
    outline: tuple[Outline, ...] = ()
    untried: tuple[str, ...] = ()
    resumed: int = 0
    real_threads: tuple[RealThread, ...] = ()
    compared: int = 0
    changed_not_run: tuple[UnrunChange, ...] = ()
    live_options: Mapping[str, Any] = field(default_factory=dict, compare=False)

    def __repr__(self) -> str:
        failures = ", ".join(f"{each.law} at {each.location}" for each in self.failures()[:3])
        more = ", ..." if self.failures()[3:] else ""
        told = f"{self.verdict}: {failures}{more}" if failures else self.verdict
        return f"<AuditResult of {self.graph!r}, seed {self.seed}, {told}>"

    @property
    def finished(self) -> int:
        return self.completed

    @property
    def is_upgrade(self) -> bool:
        return bool(self.options.get("old") or self.options.get("since")) and not self.is_diff

    @property
    def is_diff(self) -> bool:
        return bool(self.options.get("diff"))

    @property
    def verdict(self) -> Verdict:
        return self.verdict_at("warning")

    @property
    def saw_enough(self) -> bool:
        """Whether a run finished, every phase ran, and enough nodes and tools have returned."""
        missed = [*self.nodes_not_reached, *self.tools_not_returned]
        parts = len(self.nodes_reached) + len(self.nodes_not_reached) + len(self.tools)
        reached = parts - sum(name not in self.accepted_unreached for name in missed)
        has_reach = 100 * reached >= self.min_reach * parts
        return self.finished > 0 and has_reach and not self.phases_not_run

    @property
    def unaccepted_changes(self) -> list[UnrunChange]:
        return [line for line in self.changed_not_run if line.name not in self.accepted_unreached]

    def failures(self, fail_on: FailOn = "warning") -> list[Finding]:
        return [each for each in self.findings if self._counts(each, fail_on)]

    def unfit(self, fail_on: FailOn = "warning") -> list[Replayed]:
        return [e for e in self.replayed if e.outcome == "unfit" and self._counts(e, fail_on)]

    def is_conclusive(self, fail_on: FailOn) -> bool:
        if self.replayed:
            return not self.unfit(fail_on)
        return self.saw_enough and not (self.untried or self.unaccepted_changes)

    def verdict_at(self, fail_on: FailOn) -> Verdict:
        shown = self.is_conclusive(fail_on)
        return "failed" if self.failures(fail_on) else "passed" if shown else "inconclusive"

    def passed(self, fail_on: FailOn = "warning") -> bool:
        return self.verdict_at(fail_on) == "passed"

    def _counts(self, each: Finding | Replayed, fail_on: FailOn) -> bool:
        least = self.options.get("fail_on") or fail_on
        return not each.known and SEVERITIES.index(each.severity) <= SEVERITIES.index(least)
