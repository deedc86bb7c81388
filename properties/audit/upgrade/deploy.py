"""The laws of an upgrade. Each reads a history of the old graph, and has both go on with it."""

import functools
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from properties.audit.core.events import Answer
from properties.audit.core.history import History
from properties.audit.core.law import Law, Seen, Unchecked, Violation
from properties.audit.core.results import UPGRADE_LAWS
from properties.audit.core.runner import Rerun
from properties.audit.laws.wording import listed
from properties.audit.upgrade import keeps_answers, keeps_work, resumes
from properties.audit.upgrade.comparison import Comparison
from properties.audit.upgrade.outcome import Outcome, plain
from properties.audit.upgrade.parts import Change, Parts
from properties.audit.upgrade.rests import Left, Place, left_by
from properties.audit.upgrade.successor import Gone, Successor
from properties.audit.upgrade.version import Version

RESUMES, KEEPS_WORK, KEEPS_ANSWERS = UPGRADE_LAWS
HINTS = {RESUMES: resumes.HINT, KEEPS_WORK: keeps_work.HINT, KEEPS_ANSWERS: keeps_answers.HINT}

Verdict = dict[str, Violation] | Unchecked
"""The violations by their laws, or why there can be no verdict."""

_REPEATS = 4
_MOST_FOR_VALUES = 24
_MOST_TEXTS = 8


class _Asked(NamedTuple):
    """The search's latest history, of which each of the three laws asks the same."""

    history: History | None
    is_new: bool
    has_new_nodes: bool


class Deploy:
    """`examples` has a rest at each place that was met, and `judged` counts verdicts by place."""

    def __init__(self, old: Version, successor: Successor, new: Parts) -> None:
        self.old, self._successor, self.change = old, successor, Change(old.parts, new)
        self.examples: dict[Place, Left] = {}
        self.judged = Counter[Place]()
        self.unjudged: dict[Place, str] = {}
        self.gone = ""
        self.laws = [self._law(id, hint) for id, hint in HINTS.items()]
        self._latest: tuple[History | None, list[Verdict]] = None, []
        self._asked = _Asked(None, False, False)
        self._values: set[tuple[str, object]] = set()
        self._for_values = 0
        self._visited: set[str] = set()
        self._crashed_at: set[Place] = set()
        self._broken_at: set[tuple[Place, bool]] = set()
        self._confirmed: set[tuple[object, ...]] = set()

    def verdict(self, left: Left, *, is_twin: bool = True, thorough: bool = True) -> Verdict:
        """A violation has to come again and again, or it may be chance."""
        try:
            found = self._judged(left, 0, is_twin=is_twin)
            if isinstance(found, dict) and thorough:
                for repeat in range(1, 1 + _REPEATS):
                    if all(each.about in self._confirmed for each in found.values()):
                        break
                    again = self._judged(left, repeat, is_twin=is_twin)
                    if isinstance(again, Unchecked):
                        return again
                    abouts = [each.about for each in again.values()]
                    found = {law: each for law, each in found.items() if each.about in abouts}
                self._confirmed |= {each.about for each in found.values()}
        except Gone as gone:
            self.gone = self.gone or f"The new graph {gone}, on a thread {told_place(left.place)}."
            return Unchecked(self.gone)
        return found

    def _judged(self, left: Left, repeat: int, *, is_twin: bool) -> Verdict:
        self._successor.ask("resumed", left.rest, repeat)
        kept = None if left.by_crash else self.old.resumed(left.rest, repeat)
        upgraded: Outcome = self._successor.answer()
        if kept is None and _ends_as_ever(left, upgraded):
            return {}
        kept = kept or self.old.resumed(left.rest, repeat)
        if left.is_real:
            kept, upgraded = kept.without_values(), upgraded.without_values()
        if not kept.went_on:
            return Unchecked(f"The old graph cannot go on with it either: {kept.why}")
        if upgraded.ending == "undecided":
            return Unchecked(f"The new graph's run was set aside: {upgraded.why}.")
        if upgraded == kept:
            return {}
        fresh: Outcome = self._successor.call("started_anew", left.rest, repeat)
        if left.is_real:
            fresh = fresh.without_values()
        if not fresh.went_on:
            if fresh.crash and upgraded.crash and fresh.crash.anchor == upgraded.crash.anchor:
                return {}
            return Unchecked(f"A new thread does not get through either: {fresh.why}")
        runs = {"kept": kept, "upgraded": upgraded, "fresh": fresh}
        return _violations(Comparison(change=self.change, left=left, is_twin=is_twin, **runs))

    def _law(self, id: str, hint: str) -> Law:
        check = functools.partial(self._check, id)
        return Law(id, "fault", hint, check, worth_checking=self._is_new, faults=frozenset())

    def _check(self, law: str, history: History, rerun: Rerun) -> Iterator[Violation | Unchecked]:
        """The search asks each law in turn. Shrinking asks one, and stops at its violation."""
        verdicts: Iterable[Verdict] = self._verdicts(history, thorough=rerun.thorough)
        if self._asked.history is history:
            if self._latest[0] is not history:
                self._latest = history, list(verdicts)
            verdicts = self._latest[1]
        for verdict in verdicts:
            if isinstance(verdict, Unchecked):
                yield Unchecked(verdict.reason, routine=True)
            elif law in verdict:
                yield verdict[law]

    def _verdicts(self, history: History, *, thorough: bool) -> Iterator[Verdict]:
        """A case that is being shrunk is tried only where a thread has broken."""
        is_searched = self._asked.history is history
        if self.gone:
            yield Unchecked(self.gone)
            return
        for left in self._rests(history, is_searched=is_searched, thorough=thorough):
            if thorough or (left.place, left.by_crash) in self._broken_at:
                verdict = self.verdict(left, thorough=thorough)
                if verdict and isinstance(verdict, dict):
                    self._broken_at.add((left.place, left.by_crash))
                if thorough and not left.by_crash:
                    self.examples.setdefault(left.place, left)
                    if isinstance(verdict, Unchecked):
                        self.unjudged.setdefault(left.place, verdict.reason)
                    else:
                        self.judged[left.place] += 1
                yield verdict

    def _rests(self, history: History, *, is_searched: bool, thorough: bool) -> Iterator[Left]:
        yield from (own := left_by(self.old.runner, history.case))
        # What needs a crash is a note, which is shrunk only if the run is strict.
        is_due = thorough or self.old.runner.options.strict
        is_due &= self._asked.has_new_nodes or not is_searched
        for left in left_by(self.old.runner, history.case, by_crash=True) if is_due else ():
            is_known = is_searched and left.place in self._crashed_at
            if not is_known and left.place not in [each.place for each in own]:
                self._crashed_at.add(left.place)
                yield left

    def _is_new(self, history: History, seen: Seen) -> bool:
        """A new path is worth it, and so is a new sort of value, which a type may now refuse."""
        if self._asked.history is not history:
            given = [history.start.input, history.final, [e.value for e in history.of(Answer)]]
            sorts = set(self._sorts(plain(given), "")) - self._values
            for_values = bool(sorts) and self._for_values < _MOST_FOR_VALUES and not seen.novel
            self._for_values += for_values
            self._values |= sorts
            unvisited = set(history.nodes) - self._visited
            self._visited |= unvisited
            self._asked = _Asked(history, seen.novel or for_values, bool(unvisited))
        return self._asked.is_new

    def _sorts(self, value: Any, within: str) -> Iterator[tuple[str, object]]:
        if isinstance(value, dict | list):
            yield within, min(len(value), 2)
            named = value.items() if isinstance(value, dict) else enumerate(value)
            for name, item in named:
                is_item = isinstance(value, list) and within
                yield from self._sorts(item, f"{within}/{'' if is_item else name}")
        elif isinstance(value, str):
            is_word = value.isascii() and value.isidentifier() and len(value) > 2
            has_room = sum(place == within for place, _ in self._values) < _MOST_TEXTS
            yield within, value if is_word and has_room else str(len(value).bit_length() // 2)
        elif type(value) in (int, float):
            yield within, (math.copysign(int(abs(value)).bit_length(), value), value % 1 > 0)
        else:
            yield within, repr(value)


def _violations(c: Comparison) -> dict[str, Violation]:
    """One for each cause. An answer that went astray explains whatever follows from it."""
    answer = keeps_answers.check(c)
    goes_on = c.upgraded.ending in ("finished", c.kept.ending)
    work = keeps_work.check(c) if goes_on else None
    if answer and answer.about[0] == "unheard" and (work or not goes_on):
        answer = None
    is_explained = answer and not answer.hardening
    crash = None if is_explained else resumes.check(c)
    if goes_on and not (work or crash or is_explained):
        work = keeps_work.unexplained(c)
    found = {RESUMES: crash, KEEPS_WORK: work, KEEPS_ANSWERS: answer}
    return {law: each for law, each in found.items() if each}


def _ends_as_ever(left: Left, upgraded: Outcome) -> bool:
    """There is a crash for every step, so the old graph's own run is spared where it can be."""
    to_come = {call.path for call in left.history.trace.calls[left.calls :] if not call.router}
    same = plain(left.history.final).items() <= upgraded.state.items()
    return upgraded.ending == "finished" and same and to_come <= set(upgraded.nodes)


def told_place(place: Place) -> str:
    return f"that waits at {listed(place[0])}" if place[0] else "that has ended"
