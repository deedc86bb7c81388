"""Cross the cases of the corpus, so that values which each took a branch alone meet in one run."""

import random
from collections import defaultdict
from typing import Any

from properties.audit.core.case import Case, is_input, series_of
from properties.audit.core.history import History
from properties.audit.core.slots import CaseEditor, Slot
from properties.audit.generate.input_space import InputSpace

_MOST_VALUES = 12
_DEEPEST = 5


class Splicer:
    """Only a value that some run has had in the same place is put there."""

    def __init__(self, space: InputSpace, chance: random.Random, *, with_inputs: bool) -> None:
        self._space, self._chance, self._with_inputs = space, chance, with_inputs
        self._bases: list[tuple[CaseEditor, list[Slot]]] = []
        self._values: dict[object, dict[str, Any]] = defaultdict(dict)

    def add(self, history: History, *, is_new: bool) -> None:
        """A case that the search has changed is a base, since no draw would give it again."""
        if history.case.origins:
            return
        editor = CaseEditor(history, self._space, with_inputs=self._with_inputs)
        slots = list(filter(_is_field, editor.slots()))
        for slot in slots:
            if is_new or len(self._values[_place(slot)]) < _MOST_VALUES:
                self._values[_place(slot)].setdefault(repr(slot.value), slot.value)
        if is_new and any(history.case.decisions[slot.site].strategy is None for slot in slots):
            self._bases.append((editor, slots))

    def spliced(self) -> Case | None:
        """A base with one or two of its fields taken from other cases."""
        if not self._bases:
            return None
        editor, slots = self._chance.choice(self._bases)
        changes: dict[Slot, Any] = {}
        for slot in self._chance.sample(slots, min(len(slots), self._chance.choice([1, 1, 2]))):
            others = [value for value in self._values[_place(slot)].values() if value != slot.value]
            is_apart = not any(_overlap(slot, changed) for changed in changes)
            if others and is_apart:
                changes[slot] = self._chance.choice(others)
        return editor.edited(changes) if changes else None


def _is_field(slot: Slot) -> bool:
    """A key's value or a whole text, and not an item of a list or a whole record."""
    is_whole = isinstance(slot.value, dict) and (not is_input(slot.site) or len(slot.path) == 1)
    is_item = bool(slot.path) and isinstance(slot.path[-1], int)
    return not (is_whole or is_item) and len(slot.path) <= _DEEPEST


def _place(slot: Slot) -> object:
    return series_of(slot.site), slot.path


def _overlap(first: Slot, second: Slot) -> bool:
    steps = zip(first.path, second.path, strict=False)
    return first.site == second.site and all(mine == theirs for mine, theirs in steps)
