"""A diff's last phase: each condition at a change goes every way, on each path that comes to it.

The search is content once a condition has gone some way in any run. But what it decided may not
matter in that run, as when a later check refuses the order whose price it has set.
"""

from collections import Counter
from dataclasses import dataclass, replace
from enum import EnumType
from typing import Any, Literal, NamedTuple, get_args, get_origin

from properties.audit.core.case import Case, is_input
from properties.audit.core.history import History
from properties.audit.core.options import Options
from properties.audit.core.slots import CaseEditor, Slot
from properties.audit.diff.changes import Change
from properties.audit.generate.annotations import unwrap
from properties.audit.generate.input_space import InputSpace
from properties.audit.generate.json_form import fingerprint, to_json
from properties.audit.search import wishes
from properties.audit.search.first_turns import DEFAULT_EXAMPLES
from properties.audit.search.mutations import Match, mutations
from properties.audit.search.wishes import Wish

_EXAMPLES_FOR_A_RUN = 2


class OtherWay(NamedTuple):
    """What would take a condition on or around the `line` of that index to another `goal`."""

    line: int
    goal: str
    wished: tuple[Wish, ...]


@dataclass(eq=False)
class _Variation:
    change: Change
    goal: str
    editor: CaseEditor
    changes: dict[Slot, Any]
    length: int


class Variations:
    """A change that is `settled` has shown its difference, and needs no more runs."""

    name = "changed conditions"
    share = 0.1

    def __init__(self, space: InputSpace, options: Options) -> None:
        self.settled: set[Change | None] = set()
        self._space, self._options = space, options
        examples = DEFAULT_EXAMPLES if options.examples is None else options.examples
        self._runs_left = examples // _EXAMPLES_FOR_A_RUN
        self._waiting: list[_Variation] = []
        self._courses: set[object] = set()
        self._tries = Counter[str]()
        self._tried: set[str] = set()

    def is_new_course(self, history: History) -> bool:
        """Whether no earlier run has taken this path with the same words, keys and rows."""
        if history.faults or not self._runs_left:
            return False
        met = (goal for condition in history.conditions for goal in wishes.goals_met(condition))
        course = history.statements, frozenset(goal for goal in met if goal.option is not None)
        is_new = course not in self._courses
        self._courses.add(course)
        return is_new

    def add(self, history: History, ways: list[tuple[Change, OtherWay]]) -> None:
        """The ways may be the old version's, on the same case."""
        editor = CaseEditor(history, self._space, with_inputs=self._options.strategy is None)
        slots = editor.slots() if ways else []
        length = len(history.statements) if history.finished else 0
        for change, way in ways:
            for changes in self._fulfilling(way.wished, slots):
                self._waiting.append(_Variation(change, way.goal, editor, changes, length))

    def next_case(self) -> Case | None:
        """The goals take turns, each on its longest path first."""
        self._waiting = [each for each in self._waiting if each.change not in self.settled]
        while self._waiting and self._runs_left:
            best = min(self._waiting, key=lambda each: (self._tries[each.goal], -each.length))
            self._waiting.remove(best)
            if (case := best.editor.edited(best.changes)) and self._is_untried(case):
                self._tries[best.goal] += 1
                self._runs_left -= 1
                return replace(case, real=False)
        return None

    def take(self, history: History, work: int, *, is_new: bool) -> None:
        """The comparison has seen it already."""

    def _fulfilling(self, wished: tuple[Wish, ...], slots: list[Slot]) -> list[dict[Slot, Any]]:
        changes = {}
        for wish in wished:
            found = mutations(wish, slots)
            if not found or found[0].match is Match.GUESSED:
                return []
            changes[found[0].slot] = found[0].value
        for slot, value in changes.items():
            # The last branch of a chain takes the option that no condition names.
            if (options := self._declared(slot)) and value not in options:
                return [{**changes, slot: option} for option in options if option != slot.value]
        return [changes]

    def _declared(self, slot: Slot) -> list[Any]:
        """All the values that a key of the input may have, if its type lists them."""
        field = self._space.fields.get(slot.name or "")
        if not (field and is_input(slot.site) and slot.path == ("input", slot.name)):
            return []
        kind = unwrap(field.type)[0]
        if isinstance(kind, EnumType):
            return list(map(to_json, kind))
        return [to_json(option) for option in get_args(kind)] if get_origin(kind) is Literal else []

    def _is_untried(self, case: Case) -> bool:
        text = fingerprint([decision.value for decision in case.decisions.values()])
        is_untried = text not in self._tried
        self._tried.add(text)
        return is_untried
