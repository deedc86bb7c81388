"""The laws of a diff. Each puts a run of the new version beside the old one's on the same case."""

import contextlib
import functools
from collections.abc import Iterator

from properties.audit.core.budget import Budget
from properties.audit.core.case import Case
from properties.audit.core.history import History
from properties.audit.core.law import Cause, Law, Unchecked, Violation
from properties.audit.core.results import DIFF_LAWS, Severity, finding_id
from properties.audit.core.runner import Rerun
from properties.audit.diff import telling
from properties.audit.diff.accepted import Accepted
from properties.audit.diff.behaviour import COST, EFFECTS, OUTCOME, PAUSES, PROMPTS, STREAMED
from properties.audit.diff.blame import Blame
from properties.audit.diff.changes import Change, Changes
from properties.audit.diff.differences import (
    Difference,
    Runs,
    between,
    is_only_in_digests,
    is_rewording,
)
from properties.audit.diff.patterns import Noise
from properties.audit.diff.variations import Variations
from properties.audit.diff.version import COMPARABLE, Parts, Version
from properties.audit.laws.wording import describe
from properties.audit.search.story import story
from properties.audit.upgrade.successor import Gone, Successor

_SEVERITIES: dict[str, Severity] = {
    EFFECTS: "fault",
    PAUSES: "fault",
    OUTCOME: "fault",
    PROMPTS: "warning",
    COST: "note",
}
_HINT = "If the change is meant, accept it with --baseline FILE --update-baseline."
_LATER_HINT = (
    "The baseline accepts a difference here, but this line has changed since, and may add to it. "
    + _HINT
)
_REPEATS = 6
_MOST_SHOWN = 2
_SHARE_OF_THE_OLD = 0.4

_Violations = list[tuple[str, Violation]]
_Found = list[tuple[str, Violation | Unchecked]]


class Comparer:
    """Both versions ran so many cases as are `compared`. `gone` is why the old one can no more.

    `shared_errors` has those in which both versions ended on some case. `of_threads` has, for each
    stored thread, the ids of its differences that are more than a note, or None if it cannot tell.
    """

    def __init__(
        self, old: Successor, new: Version, old_parts: Parts, new_parts: Parts, accepted: Accepted
    ) -> None:
        self.changes = Changes(old_parts.lines, new_parts.lines)
        self.variations = Variations(new.space, new.runner.options)
        self.compared = 0
        self.gone = ""
        self.shared_errors: set[str] = set()
        self.of_threads: dict[str, list[str] | None] = {}
        self.laws = [
            Law(
                id,
                severity,
                _HINT,
                functools.partial(self._check, id),
                worth_checking=lambda history, _: new.is_whole(history),
                faults=COMPARABLE,
            )
            for id, severity in _SEVERITIES.items()
        ]
        self._old, self._new, self._accepted = old, new, accepted
        self._old_parts, self._new_parts = old_parts, new_parts
        self._latest: tuple[History | None, _Found] = None, []
        self._noise = Noise()
        self._confirmed: set[object] = set()
        # Once a difference has failed to come again, even a known one gets a second look.
        self._needs_care = False

    def cases_of_old(self, budget: Budget) -> Iterator[Case]:
        """What a search of the old version finds, as cases of the new one."""
        if self._new.runner.options.examples == 0 or not budget.may_search():
            return
        aims, seconds = self.changes.old.aims(), _SHARE_OF_THE_OLD * budget.seconds_left_to_search()
        with contextlib.suppress(Gone):  # the first comparison tells of it
            for script in self._old.call("explore", aims, seconds) if aims else ():
                yield self._new.run(script).case

    def _check(self, law: str, history: History, _: Rerun) -> list[Violation | Unchecked]:
        if self._latest[0] is not history:
            try:
                self._latest = history, self._compare(history)
            except Gone as gone:
                self.gone = f"The old version {gone}."
                self._latest = history, [(id, Unchecked(self.gone)) for id in DIFF_LAWS]
        return [found for id, found in self._latest[1] if id == law]

    def _compare(self, history: History) -> _Found:
        self._old.ask("follow", self._new.script(history))
        new = Runs(self._new.describe(history), self._noise)
        old = Runs(self._old.answer(), self._noise)
        reasons = [*new.first.open_turns.values(), *old.first.open_turns.values()]
        if not reasons:
            self.compared += 1
            self.changes.old.ran |= old.first.ran
            self.changes.new.ran |= new.first.ran
        if self.variations.is_new_course(history):
            self._vary(history)
        found = self._found(old, new)
        if found and (self._needs_care or not _names(found) <= self._confirmed):
            # A made-up value grows as code reads it, so the old version may have had a fuller one.
            new = Runs(self._new.follow(self._old.call("script"), history.case), self._noise)
            self._needs_care |= not self._differences(old, new)
            found = self._repeatable(old, new)
        if isinstance(thread := history.case.start.origin, str):
            ids = [
                finding_id(law, violation.about)
                for law, violation in found
                if not violation.demoted and _SEVERITIES[law] != "note"
            ]
            # The thread itself comes before any case that is made from it.
            self.of_threads.setdefault(thread, None if reasons and not ids else ids)
        if history.error and not found:
            self.shared_errors.add(describe(history.error))
        skips: _Found = [
            (OUTCOME, Unchecked(f"Some runs were not compared: {why}.", routine=True))
            for why in reasons
        ]
        for topic in sorted(old.varying | new.varying, key=str):
            what = telling.subject(topic)
            reason = f"What varies from run to run within one version is left out of {what}."
            skips.append((topic.law, Unchecked(reason)))
        return [*found, *skips]

    def _vary(self, history: History) -> None:
        old, new = self.changes.old, self.changes.new
        self._old.ask("other_ways", old.aims())
        ways = [(new.suspects[way.line], way) for way in self._new.other_ways(new.aims())]
        ways += [(old.suspects[way.line], way) for way in self._old.answer()]
        self.variations.add(history, ways)

    def _repeatable(self, old: Runs, new: Runs) -> _Violations:
        """The versions take turns, so that a clock cannot move on unseen between them."""
        found: _Violations = []
        for repeat in range(1, 1 + _REPEATS):
            if not self._differences(old, new):
                return []
            old.add(self._old.call("again", repeat))
            new.add(self._new.again(repeat))
            self._needs_care |= old.is_erratic or new.is_erratic
            found = self._found(old, new)
            if _names(found) <= self._confirmed:
                break
        self._confirmed |= _names(found)
        return found

    def _found(self, old: Runs, new: Runs) -> _Violations:
        if not (differences := self._differences(old, new)):
            return []
        self._old.ask("steps")
        steps, kept = self._new.steps(), self._old_parts.nodes & self._new_parts.nodes
        blame = Blame(self.changes, self._old.answer(), steps, differences, kept)
        return list(self._violations(differences, blame, old, new))

    def _differences(self, old: Runs, new: Runs) -> list[Difference]:
        is_renamed = self._old_parts.nodes != self._new_parts.nodes
        is_parallel = old.first.is_parallel or new.first.is_parallel
        ignored = self._new.runner.options.ignore
        found = between(old, new, in_any_order=is_renamed and is_parallel)
        return [difference for difference in found if difference.topic.law not in ignored]

    def _violations(
        self, differences: list[Difference], blame: Blame, old: Runs, new: Runs
    ) -> Iterator[tuple[str, Violation]]:
        """Those of each cause, and of each edit that has joined a cause since it was accepted."""
        by_cause: dict[Change | None, list[Difference]] = {}
        for difference in sorted(differences, key=lambda d: DIFF_LAWS.index(d.topic.law)):
            is_by_product = difference.topic.law == COST and by_cause
            cause = next(iter(by_cause)) if is_by_product else blame.cause(difference)
            by_cause.setdefault(cause, []).append(difference)
        for cause, of_cause in by_cause.items():
            found = list(self._laid_to(cause, of_cause, blame, old))
            yield from found
            beside = blame.beside(cause, of_cause, new.first.ran)
            ids = [finding_id(law, violation.about) for law, violation in found]
            for edit in self._accepted.came_later(ids, beside):
                yield from self._laid_to(edit, of_cause, blame, old, _LATER_HINT)

    def _laid_to(
        self,
        cause: Change | None,
        differences: list[Difference],
        blame: Blame,
        old: Runs,
        hint: str = "",
    ) -> Iterator[tuple[str, Violation]]:
        """One for each law. That of a later law is a part of an earlier one's."""
        grave = [d for d in differences if not self._is_slight(d, old, blame)]
        topic = (grave or differences)[0].topic
        about = (cause.id,) if cause else (topic.name, topic.key)
        steps = story(self._new.latest)
        for place, law in enumerate(DIFF_LAWS):
            own = [d for d in (*grave, *differences) if d.topic.law == law]
            if not own:
                continue
            first, step = own[0], blame.step(own[0])
            others = [d for d in grave if d is not first and d.topic.law in DIFF_LAWS[:3]]
            shown = [first, *others][:_MOST_SHOWN]
            if first in grave and _SEVERITIES[law] == "fault":
                self.variations.settled.add(cause)
            violation = Violation(
                about=about,
                message=telling.sentence(first),
                location=cause.location if cause else step.location if step else "",
                node=step.node if step else None,
                key=repr(about),
                hint=hint,
                demoted=first not in grave,
                hardening=False,
                follows=tuple(Cause(id, key=repr(about)) for id in DIFF_LAWS[:place]),
                story=(*steps, *telling.side_by_side(shown, cause)),
            )
            yield law, violation

    def _is_slight(self, difference: Difference, old: Runs, blame: Blame) -> bool:
        """A stray hash, new wording, a new event or key of the result, or an inner key's loss."""
        key = difference.topic.key
        # The two versions live in different folders, whose paths and times the code may hash.
        are_apart = not self._new.runner.options.old_python
        if are_apart and is_only_in_digests(difference) and blame.is_unexplained(difference):
            return True
        if difference.topic.law == PROMPTS:
            words = self.changes.old.changed_words(), self.changes.new.changed_words()
            before, after = ([f.value for f in side] for side in (difference.old, difference.new))
            return is_rewording(before, after, *words)
        if key is None:
            return difference.topic.name == STREAMED and not difference.old
        was_output, is_output = key in self._old_parts.outputs, key in self._new_parts.outputs
        if was_output and not is_output:
            is_read = key in self._old_parts.read or key in old.first.read
            return is_read and not self._old_parts.has_own_outputs
        return is_output and not was_output


def _names(found: _Violations) -> set[object]:
    return {(law, violation.about, violation.demoted) for law, violation in found}
