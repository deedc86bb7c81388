"""Collect an audit's violations, one for each cause, and turn them into findings."""

from collections.abc import Iterable
from dataclasses import dataclass

from properties.audit.core.history import Run
from properties.audit.core.law import LAWS, SEVERITIES
from properties.audit.core.options import Options
from properties.audit.core.results import Finding, Skip
from properties.audit.generate.json_form import to_json
from properties.audit.laws.wording import Check, Violation

_LAWS_IN_ORDER = list(LAWS)


@dataclass(eq=False)
class Entry:
    """A violation, the run that shows it, and the check that can find it again."""

    violation: Violation
    run: Run | None
    check: Check | None = None


class Ledger:
    def __init__(self, options: Options) -> None:
        self.entries: dict[tuple[object, ...], Entry] = {}
        self._options = options
        self._skips: dict[Skip, None] = {}

    def add(
        self, found: Iterable[Violation | Skip], run: Run | None, check: Check | None = None
    ) -> None:
        for each in found:
            if isinstance(each, Skip):
                self._skips[each] = None
            elif each.law not in self._options.ignore:
                self.entries.setdefault(each.identity, Entry(each, run, check))

    def causes(self) -> list[Entry]:
        """The entries that follow from no other, the gravest first."""
        entries = [entry for entry in self.entries.values() if not self._explaining(entry)]
        return sorted(entries, key=_gravity)

    def findings(self, fallback_location: str) -> tuple[Finding, ...]:
        return tuple(self._finding(entry, fallback_location) for entry in self.causes())

    def skips(self) -> tuple[Skip, ...]:
        wanted = (skip for skip in self._skips if skip.law not in self._options.ignore)
        return tuple(sorted(wanted, key=lambda skip: _LAWS_IN_ORDER.index(skip.law)))

    def _explaining(self, entry: Entry) -> list[Entry]:
        mine = entry.violation
        return [
            other
            for other in self.entries.values()
            if _gravity(other)[0] <= _gravity(entry)[0]
            and other is not entry
            and (
                any(cause.matches(other.violation) for cause in mine.follows)
                or (mine.demoted and not other.violation.demoted and _same_thing(mine, other))
            )
        ]

    def _finding(self, entry: Entry, fallback_location: str) -> Finding:
        violation, run = entry.violation, entry.run
        symptoms = [each for each in self.entries.values() if entry in self._explaining(each)]
        laws = {each.violation.law for each in symptoms if not each.violation.demoted}
        return Finding(
            law=violation.law,
            severity=violation.severity,
            message=violation.message,
            input=to_json(run.example.start.input) if run else None,
            hint=violation.hint or LAWS[violation.law].hint,
            location=violation.location or fallback_location,
            reproduce=self._options.reproduce,
            node=violation.node,
            key=violation.key,
            also=tuple(sorted(laws - {violation.law})),
            context=to_json(run.example.start.context) if run else None,
            answers=tuple(to_json(run.answers)) if run and entry.check else (),
            conversation=tuple(run.play.conversation()) if run and entry.check else (),
        )


def _same_thing(note: Violation, other: Entry) -> bool:
    """A crash is a note on a generated input, but may have been pinned on something since."""
    return bool(note.about) and note.about == other.violation.about


def _gravity(entry: Entry) -> tuple[int, int]:
    violation = entry.violation
    return SEVERITIES.index(violation.severity), _LAWS_IN_ORDER.index(violation.law)
