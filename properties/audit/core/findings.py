"""Put histories to the laws, keep one violation for each cause, and turn those into findings."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from properties.audit import source
from properties.audit.core import case as cases
from properties.audit.core.events import Answer, ModelCall, ToolCall
from properties.audit.core.history import History
from properties.audit.core.law import Cause, Law, Seen, Unchecked, Violation
from properties.audit.core.results import SEVERITIES, Finding, Severity, Skip, finding_id
from properties.audit.core.runner import Rerun, Runner
from properties.audit.core.story import story
from properties.audit.generate.json_form import to_json
from properties.audit.laws.completion import completes
from properties.audit.laws.places import of_call, of_wiring

_WITNESSES = 4
_FULL_WEIGHT = 2


@dataclass(eq=False)
class Evidence:
    """A violation, with the history that shows it if it needs one, and a few more like it."""

    law: Law
    violation: Violation
    history: History | None
    strict: bool = False
    others: list["Evidence"] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.is_in_package = source.is_installed(source.file_at(self.violation.location))
        if self.is_in_package:
            self.violation = _in_users_code(self.violation, self.history)
        if self.violation.hardening is None:
            unlikely = bool(self.history and self.history.is_far_fetched)
            self.violation = replace(self.violation, hardening=unlikely)

    @property
    def is_hardening(self) -> bool:
        counts = not self.violation.demoted and self.law.severity != "note"
        return counts and bool(self.violation.hardening)

    @property
    def weight(self) -> int:
        """Of two with one `about`, the heavier says all."""
        return 0 if self.violation.demoted else 1 if self.is_hardening else _FULL_WEIGHT

    @property
    def precedence(self) -> tuple[int, int, bool]:
        """Where two laws tell of one crash, that which names its cause comes first."""
        return self.weight, -self.rank, self.law is not completes

    @property
    def id(self) -> str:
        return finding_id(self.law.id, self.violation.about)

    @property
    def severity(self) -> Severity:
        if self.is_hardening:
            return "warning" if self.strict else "note"
        return "note" if self.violation.demoted else self.law.severity

    @property
    def rank(self) -> int:
        return SEVERITIES.index(self.severity)

    def is_a(self, cause: Cause) -> bool:
        return (
            cause.law == self.law.id
            and cause.node in (None, self.violation.node)
            and cause.key in (None, self.violation.key)
        )


class Findings:
    def __init__(self, laws: Sequence[Law], runner: Runner) -> None:
        self.laws = laws
        self._runner = runner
        self._evidence: dict[tuple[str, int], Evidence] = {}
        self._tentative: dict[tuple[str, int], Evidence] = {}
        self._skips: dict[Skip, None] = {}

    def check(self, history: History, seen: Seen | None = None) -> None:
        """With `seen`, a law may pass over a history that would tell it nothing new."""
        for law in self.laws:
            if law.applies_to(history) and (seen is None or law.worth_checking(history, seen)):
                self.add(law, law.check(history, Rerun(self._runner, history)), history)
        if seen:
            seen.found.update(id for id, _ in self._evidence)
            seen.settled.update(id for id, weight in self._evidence if weight == _FULL_WEIGHT)

    def add(
        self, law: Law, found: Iterable[Violation | Unchecked], history: History | None = None
    ) -> None:
        for each in found if law in self.laws else ():
            if isinstance(each, Unchecked):
                self._skips[Skip(law.id, each.reason, each.routine)] = None
                continue
            evidence = Evidence(law, each, history, self._runner.options.strict)
            kept = self._tentative if each.tentative else self._evidence
            first = kept.setdefault((evidence.id, evidence.weight), evidence)
            if each.tentative and len(first.others) < _WITNESSES:
                first.others.append(evidence)
            # Shrinking is a local search, so it starts from the smallest case that was met.
            elif history and first.history and history.case.size < first.history.case.size:
                first.violation, first.history = evidence.violation, history

    def confirm(self, holds: Callable[[Evidence], bool]) -> None:
        """Keep each tentative violation that `holds`, and drop what it stands for."""
        for key, first in self._tentative.items():
            if evidence := next(filter(holds, first.others), None):
                self._evidence = {
                    key: other
                    for key, other in self._evidence.items()
                    if other.violation.about != evidence.violation.about
                    or other.weight > evidence.weight
                } | {key: evidence}

    def causes(self) -> list[Evidence]:
        """The evidence that follows from no other, the gravest first."""
        causes = [
            evidence for evidence in self._evidence.values() if not self._explaining(evidence)
        ]
        return sorted(causes, key=lambda e: (e.rank, self.laws.index(e.law), e.violation.message))

    def skips(self) -> tuple[Skip, ...]:
        ids = [law.id for law in self.laws]
        return tuple(sorted(self._skips, key=lambda skip: ids.index(skip.law)))

    def finding(self, evidence: Evidence, any_history: History | None) -> Finding:
        """A violation that needs no run is shown with `any_history`."""
        violation, graph = evidence.violation, self._runner.graph
        symptoms = [each for each in self._evidence.values() if evidence in self._explaining(each)]
        also = {each.law.id for each in symptoms if each.weight >= max(evidence.weight, 1)} - {
            evidence.law.id
        }
        history = evidence.history or any_history
        events = evidence.history.events if evidence.history else ()
        return Finding(
            id=evidence.id,
            law=evidence.law.id,
            severity=evidence.severity,
            message=violation.message,
            input=history and to_json(history.case.start.input),
            hint=violation.hint or evidence.law.hint,
            location=violation.location
            or of_wiring(graph, ("compile", "add_node"), [])
            or self._runner.home,
            reproduce=self._runner.options.reproduce,
            node=violation.node,
            key=violation.key,
            also=tuple(sorted(also)),
            context=history and to_json(history.case.start.context),
            answers=tuple(to_json(each.value) for each in events if isinstance(each, Answer)),
            conversation=tuple(_told(e) for e in events if isinstance(e, ModelCall | ToolCall)),
            case=cases.to_json(history.case, graph) if history else None,
            story=violation.story or (story(evidence.history) if evidence.history else ()),
            hardening=evidence.is_hardening,
        )

    def _explaining(self, evidence: Evidence) -> list[Evidence]:
        mine = evidence.violation

        def explains(other: Evidence) -> bool:
            # A crash is a note on a generated input, but may have been met on a real one too.
            comparable = other.law is evidence.law or mine.about[:1] in (("crash",), ("route",))
            same = comparable and mine.about == other.violation.about
            graver = other.precedence > evidence.precedence
            return bool(graver and same) or any(map(other.is_a, mine.follows))

        others = (each for each in self._evidence.values() if each is not evidence)
        return [other for other in others if other.rank <= evidence.rank and explains(other)]


def _in_users_code(violation: Violation, history: History | None) -> Violation:
    """What an installed package does is a note, on the user's line that leads to it."""
    file = source.file_at(violation.location)
    calls = history.trace.calls if history else []
    around = (c for call in calls if call.path == violation.node for c in call.lineage)
    lines = (line for line in map(of_call, around) if source.is_own(source.file_at(line)))
    return replace(
        violation,
        message=f"Within the package {source.package_of(file)}: {violation.message}",
        location=next(filter(None, lines), ""),
        hint="This is not your code. If it matters, tell the package's maintainers.",
        demoted=True,
    )


def _told(event: ModelCall | ToolCall) -> dict[str, Any]:
    """A reply with the last message that it answers, or a tool's result."""
    told: dict[str, Any] = {"node": event.node}
    if isinstance(event, ToolCall):
        told |= {"tool": event.name, "args": event.arguments, "mode": event.mode}
        told |= {"raised": event.error} if event.error else {"returned": event.result}
    else:
        told["asked"] = event.request.messages[-1].content if event.request.messages else ""
        if calls := event.reply.tool_calls:
            told["tool_calls"] = [{"name": call["name"], "args": call["args"]} for call in calls]
        if event.reply.content or not calls:
            told["replied"] = event.reply.content
    return {key: to_json(value) for key, value in told.items()}
