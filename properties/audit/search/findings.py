"""Put histories to the laws, keep one violation for each cause, and turn those into findings."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from properties.audit import source
from properties.audit.core import case as cases
from properties.audit.core.case import Case
from properties.audit.core.events import Answer, ModelCall, ToolCall
from properties.audit.core.history import History
from properties.audit.core.law import Cause, Law, Seen, Unchecked, Violation
from properties.audit.core.options import Options
from properties.audit.core.results import SEVERITIES, Finding, Severity, Skip, finding_id
from properties.audit.core.runner import Rerun, Runner
from properties.audit.generate.json_form import to_json
from properties.audit.laws.completion import completes
from properties.audit.laws.places import of_call, of_wiring
from properties.audit.search.story import story

_WITNESSES = 4
_FULL_WEIGHT = 2


@dataclass(eq=False)
class Evidence:
    """A violation, with the history that shows it if it needs one, and a few more like it.

    `is_reduced` says that its real input has lost all that the violation does not need. `nodes`
    share its cause, and a baseline may have accepted that under a `known_id`. One that `is_cached`
    was met only on a case of an earlier audit, so no seed repeats it.
    """

    law: Law
    violation: Violation
    history: History | None
    strict: bool = False
    is_reduced: bool = False
    is_cached: bool = False
    nodes: tuple[str, ...] = ()
    known_id: str = ""
    others: list["Evidence"] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.is_in_package = source.is_installed(source.file_at(self.violation.location))
        if self.is_in_package:
            self.violation = _in_users_code(self.violation, self.history)
        if self.violation.hardening is None:
            unlikely = bool(self.history and self.history.is_unlikely)
            self.violation = replace(self.violation, hardening=unlikely)

    @property
    def is_hardening(self) -> bool:
        counts = not self.violation.demoted and self.law.severity != "note"
        return counts and bool(self.violation.hardening)

    @property
    def is_prebuilt(self) -> bool:
        """Whether it is about a node that a library has built, and about no line of the user's."""
        node = self.violation.node
        within = self.history.trace.node_calls(node) if self.history and node else []
        return bool(within) and not (self.violation.location or of_call(within[0]))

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
                rerun = Rerun(self._runner, history, tally=seen.tally if seen else None)
                self.add(law, law.check(history, rerun), history)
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

    def adopt(self, cached: "Findings") -> None:
        """Take over what only the cases of the cache have shown."""
        for mine, theirs in (
            (self._evidence, cached._evidence),
            (self._tentative, cached._tentative),
        ):
            for key, evidence in theirs.items():
                if mine.setdefault(key, evidence) is evidence:
                    for witness in (evidence, *evidence.others):
                        witness.is_cached = True

    def confirm(self, holds: Callable[[Evidence], bool]) -> None:
        """Keep each tentative violation that `holds`, and drop what it stands for."""
        for key, first in self._tentative.items():
            if first.law is completes and self._is_named_otherwise(first):
                continue
            if evidence := next(filter(holds, first.others), None):
                self._evidence = {
                    key: other
                    for key, other in self._evidence.items()
                    if other.violation.about != evidence.violation.about
                    or other.weight > evidence.weight
                } | {key: evidence}

    def _is_named_otherwise(self, crash: Evidence) -> bool:
        """Whether another law tells of the same crash, and so of its cause."""
        others = (e for e in self._evidence.values() if e.weight and e.law is not completes)
        about, follows = crash.violation.about, crash.violation.follows
        return any(e.violation.about == about or any(map(e.is_a, follows)) for e in others)

    def causes(self) -> list[Evidence]:
        """The evidence that follows from no other, the gravest first."""
        causes = [
            evidence for evidence in self._evidence.values() if not self._explaining(evidence)
        ]
        groups: dict[object, list[Evidence]] = {}
        for evidence in sorted(causes, key=lambda e: (e.violation.node or "", e.id)):
            groups.setdefault(self._shared_cause(evidence), []).append(evidence)
        for first, *others in groups.values():
            nodes = dict.fromkeys(e.violation.node or "" for e in (first, *others))
            first.nodes = tuple(nodes) if others else ()
        return sorted(
            (first for first, *_ in groups.values()),
            key=lambda e: (e.rank, self.laws.index(e.law), e.violation.message),
        )

    def _shared_cause(self, evidence: Evidence) -> object:
        """Nodes share a cause if they do one thing to one key, or run one faulty line.

        What a baseline has accepted stays apart, or it would hide another node that joins in.
        """
        violation = evidence.violation
        node, key = violation.node, violation.key
        if not (node and (violation.is_habit or violation.location)):
            return evidence
        known = [entry for entry in self._runner.options.known if entry.law == evidence.law.id]
        accepting = (entry.id for entry in known if entry.key == key and node in entry.nodes)
        evidence.known_id = (
            evidence.id if evidence.id in (e.id for e in known) else next(accepting, "")
        )
        about = [part for part in violation.about if part not in (node, node.rpartition("/")[2])]
        shared = None if violation.is_habit else (violation.location, repr(about))
        return evidence.law.id, evidence.weight, key, shared, evidence.known_id

    def skips(self) -> tuple[Skip, ...]:
        ids = [law.id for law in self.laws]
        return tuple(sorted(self._skips, key=lambda skip: ids.index(skip.law)))

    def finding(self, evidence: Evidence, example: Case | None) -> Finding:
        """A violation that needs no run is shown with the `example`."""
        violation, graph = evidence.violation, self._runner.graph
        symptoms = [each for each in self._evidence.values() if evidence in self._explaining(each)]
        also = {each.law.id for each in symptoms if each.weight >= max(evidence.weight, 1)} - {
            evidence.law.id
        }
        case = evidence.history.case if evidence.history else example
        events = evidence.history.events if evidence.history else ()
        finding = Finding(
            id=evidence.known_id or evidence.id,
            law=evidence.law.id,
            severity=evidence.severity,
            message=violation.message,
            input=case and to_json(case.start.input),
            hint=violation.hint or evidence.law.hint,
            location=violation.location
            or of_wiring(graph, ("compile", "add_node"), [])
            or self._runner.home,
            reproduce="" if evidence.is_cached else self._runner.options.reproduce,
            node=violation.node,
            key=violation.key,
            also=tuple(sorted(also)),
            context=case and to_json(_context_of(case, self._runner.options)),
            answers=tuple(to_json(each.value) for each in events if isinstance(each, Answer)),
            conversation=tuple(_told(e) for e in events if isinstance(e, ModelCall | ToolCall)),
            case=cases.to_json(case, graph) if case else None,
            story=violation.story
            or (story(evidence.history, violation.node) if evidence.history else ()),
            hardening=evidence.is_hardening,
            nodes=evidence.nodes,
            prebuilt=evidence.is_prebuilt,
            origin=self._runner.options.origin_of(case.origins if case else ()),
        )
        return (
            finding if evidence.is_reduced or not finding.origin else _withheld(finding, evidence)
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


def _context_of(case: Case, options: Options) -> Any:
    """The one that the case has chosen or made up. That of the only user goes without saying."""
    user = case.decisions.get(cases.USER)
    return options.contexts[user.value] if user and options.contexts else case.start.context


def _withheld(finding: Finding, evidence: Evidence) -> Finding:
    """A finding on a real input that could not be reduced shows no value at all."""
    has_hung = bool(evidence.history and evidence.history.hang)
    return replace(
        finding,
        message=finding.message
        if has_hung
        else "A real input breaks this law. It could not be reduced in time, so it is not shown.",
        hint=finding.hint if has_hung else evidence.law.hint,
        input=None,
        context=None,
        answers=(),
        conversation=(),
        case=None,
        story=(),
    )


def _in_users_code(violation: Violation, history: History | None) -> Violation:
    """What an installed package does is a note, on the user's line that leads to it."""
    file = source.file_at(violation.location)
    calls = history.trace.calls if history else []
    around = (c for call in calls if call.path == violation.node for c in call.lineage)
    lines = (line for line in map(of_call, around) if source.is_own_line(line))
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
