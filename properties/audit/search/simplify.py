"""Shrink the values that Hypothesis did not draw: real inputs, and those that the search changed.

Of a real input nothing stays that the finding does not need, since a report gets shared.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from properties.audit.core.case import Case, is_input
from properties.audit.core.history import History
from properties.audit.core.slots import REMOVED, CaseEditor, Slot
from properties.audit.generate.input_space import InputSpace
from properties.audit.instrument.operands import is_number

_Changes = dict[Slot, Any]

_MOST_WORDS = 200


class Simplifier:
    """`judge` runs a case, and gives its history if that still shows the finding.

    `is_known` says whether a key stands in the user's code or schemas, and so is no data.
    """

    def __init__(
        self,
        history: History,
        space: InputSpace,
        judge: Callable[[Case], History | None],
        is_known: Callable[[str], bool],
    ) -> None:
        self.history = history
        self._space, self._judge, self._is_known = space, judge, is_known
        self._editor = CaseEditor(history, space)
        self._refused: set[str] = set()

    def run(self) -> None:
        """`history` is the smallest so far, also if `judge` raises."""
        self._in_groups(self._removable)
        self._in_groups(self._blank)
        for simplify in (self._fewer_words, self._shorter, self._nearer_zero, self._scrubbed):
            for place in [(slot.site, slot.path) for slot in self._slots()]:
                while (slot := self._at(place)) and any(map(self._accept, simplify(slot))):
                    pass
        self._in_groups(self._removable)

    def _slots(self) -> list[Slot]:
        case = self.history.case
        return [
            slot
            for slot in self._editor.slots(limited=False)
            if case.origins or case.decisions[slot.site].strategy is None
        ]

    def _at(self, place: object) -> Slot | None:
        return next((slot for slot in self._slots() if (slot.site, slot.path) == place), None)

    def _accept(self, changes: _Changes) -> bool:
        case = self._editor.edited(changes)
        if case is None:
            return False
        name = repr([decision.value for decision in case.decisions.values()])
        if name in self._refused or (history := self._judge(case)) is None or history.unfit:
            self._refused.add(name)
            return False
        self.history, self._editor = history, CaseEditor(history, self._space)
        return True

    def _in_groups(self, propose: Callable[[], _Changes]) -> None:
        """Make all the changes at once if that works, and else by halves, down to single ones."""
        size, first = len(propose()), 0
        while size:
            group = list(propose().items())[first : first + size]
            if not group:
                size, first = (size + 1) // 2 if size > 1 else 0, 0
            elif not self._accept(_outermost(group)):
                first += size

    def _removable(self) -> _Changes:
        """The items of lists, and the keys that nothing declares. A conversation keeps its end."""
        slots, changes = self._slots(), {}
        holders = {(slot.site, slot.path): slot.value for slot in slots}
        for slot in slots:
            holder, step = holders.get((slot.site, slot.path[:-1])), [None, *slot.path][-1]
            if isinstance(holder, list):
                is_message = isinstance(slot.value, dict) and "role" in slot.value
                is_spare = not (is_message and step == len(holder) - 1)
            else:
                is_top = is_input(slot.site) and len(slot.path) == 2
                is_spare = isinstance(holder, dict) and not self._is_known(str(step))
                is_spare |= (
                    is_top
                    and slot.path[0] == "input"
                    and not self.history.case.real
                    and self._space.may_leave_out(str(step))
                )
            if is_spare:
                changes[slot] = REMOVED
        return changes

    def _blank(self) -> _Changes:
        scalars = (slot for slot in self._slots() if isinstance(slot.value, str | int | float))
        return {slot: type(slot.value)() for slot in scalars if slot.value}

    def _fewer_words(self, slot: Slot) -> Iterator[_Changes]:
        if isinstance(slot.value, str):
            words = re.findall(r"\s*\S+", slot.value)
            for kept in _without_stretches(words, most=_MOST_WORDS):
                yield {slot: "".join(kept).strip()}

    def _shorter(self, slot: Slot) -> Iterator[_Changes]:
        if isinstance(text := slot.value, str):
            size = len(text) // 2
            while size:
                yield {slot: text[:-size]}
                yield {slot: text[size:]}
                size //= 2

    def _nearer_zero(self, slot: Slot) -> Iterator[_Changes]:
        if is_number(number := slot.value):
            if number != int(number):
                yield from (
                    {slot: float(near)}
                    for near in (int(number), round(number, 1))
                    if near != number
                )
            step = abs(int(number)) // 2 or abs(int(number))
            while step:
                yield {slot: number - step if number > 0 else number + step}
                step //= 2

    def _scrubbed(self, slot: Slot) -> Iterator[_Changes]:
        """What is left of a real text keeps its form, and loses its letters and digits."""
        if isinstance(text := slot.value, str) and self.history.case.origins:
            for word in (r".+", r"\S+", r"[^\W_]+"):
                for found in re.finditer(word, text, re.S):
                    plain = text[: found.start()] + _form_of(found[0]) + text[found.end() :]
                    if plain != text:
                        yield {slot: plain}


def _outermost(changes: Sequence[tuple[Slot, Any]]) -> _Changes:
    """What lies within a part that is taken out goes with it."""
    places = {(slot.site, slot.path) for slot, _ in changes}
    return {
        slot: value
        for slot, value in changes
        if not any((slot.site, slot.path[:depth]) in places for depth in range(len(slot.path)))
    }


def _without_stretches(items: list[str], most: int) -> Iterator[list[str]]:
    size = len(items) // 2
    while size and len(items) <= size * most:
        for first in range(0, len(items), size):
            yield items[:first] + items[first + size :]
        size //= 2


def _form_of(text: str) -> str:
    return "".join(
        "1" if char.isdigit() else "A" if char.isupper() else "a" if char.isalpha() else char
        for char in text
    )
