"""Put an operand back into the input, reply or answer that it came from.

Where it came from is told by its value: a slot holds the same, or a text that has it within.
"""

import copy
import datetime
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Literal, NamedTuple

from properties.audit.core.case import is_answer, is_input
from properties.audit.core.slots import Slot
from properties.audit.generate.conversation import is_conversation
from properties.audit.instrument.operands import Items, Table, is_number, is_scalar
from properties.audit.search.wishes import Wish

_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_LONGEST_TEXT = 20_000
_LONGEST_LIST = 60
_LARGEST = 2**53
# A graph may loop or fan out as far as a number says, so a larger one needs a sure match.
_HARMLESS = 200
_COMMON = 20
_MOST_PLACES = 3
_MOST_MUTATIONS = 4


class Match(IntEnum):
    """How sure it is that an operand came from a slot."""

    NAMED = 0
    EQUAL = 1
    PARTIAL = 2
    GUESSED = 3


class Mutation(NamedTuple):
    match: Match
    slot: Slot
    value: Any


@dataclass(frozen=True)
class Quantity:
    """A number that a slot has: its value, length or words, or a number or day in its text."""

    slot: Slot
    measure: Literal["value", "length", "words", "number", "day"]
    span: tuple[int, int] = (0, 0)

    @property
    def amount(self) -> float:
        value = self.slot.value
        match self.measure:
            case "length":
                return len(value)
            case "words":
                return len(value.split())
            case "number":
                return float(value[slice(*self.span)])
            case "day":
                return datetime.date.fromisoformat(value[slice(*self.span)]).toordinal()
        return float(value)

    def set_to(self, amount: float) -> Any:
        """The slot's new value, or None if it cannot have that amount."""
        value, whole = self.slot.value, round(amount) if abs(amount) < _LARGEST else None
        if whole is None or (amount < 0 and self.measure != "value"):
            return None
        exact = whole if whole == amount else round(amount, 6)
        match self.measure:
            case "value":
                return float(exact) if type(value) is float else whole
            case "number":
                return f"{value[: self.span[0]]}{exact}{value[self.span[1] :]}"
            case "day" if 1_000 < whole < 3_000_000:
                day = datetime.date.fromordinal(whole)
                return f"{value[: self.span[0]]}{day}{value[self.span[1] :]}"
            case "words" if whole <= _LONGEST_TEXT:
                return " ".join([*value.split(), *"a" * whole][:whole])
            case "length" if isinstance(value, str) and whole <= _LONGEST_TEXT:
                return value.ljust(whole, "a")[:whole]
            case "length" if isinstance(value, list) and whole <= _LONGEST_LIST:
                return _resized(value, whole)
        return None


def quantities(slot: Slot) -> Iterator[Quantity]:
    value = slot.value
    if is_number(value):
        yield Quantity(slot, "value")
    if isinstance(value, str) and (day := _DAY.search(value)) and _is_day(day[0]):
        yield Quantity(slot, "day", day.span())
    elif isinstance(value, str):
        numbers = [found for found in _NUMBER.finditer(value) if len(found[0]) < 16]
        yield from (Quantity(slot, "number", found.span()) for found in numbers[-3:])
    if isinstance(value, str | list):
        yield Quantity(slot, "length")
    if isinstance(value, str):
        yield Quantity(slot, "words")


def mutations(wish: Wish, slots: Sequence[Slot]) -> list[Mutation]:
    """The few surest changes that may fulfil a wish. A slot of its own name rules guesses out."""
    named = [slot for slot in slots if wish.key in slot.names]
    found = list(_differing(wish, named))
    sure = [mutation for mutation in found if mutation.match is Match.NAMED]
    is_named = bool(sure)
    for mutation in _differing(wish, (slot for slot in slots if wish.key not in slot.names)):
        found.append(mutation)
        if mutation.match is Match.EQUAL:
            sure.append(mutation)
        if len(sure) >= _MOST_MUTATIONS:
            break
    surest = sure if is_named else sorted(found, key=lambda mutation: mutation.match)
    return surest[:_MOST_MUTATIONS]


def _differing(wish: Wish, slots: Iterable[Slot]) -> Iterator[Mutation]:
    for slot in slots:
        is_named = wish.key in slot.names
        for match, value in _changes(wish, slot, is_named=is_named):
            if value != slot.value or type(value) is not type(slot.value) or slot.absent:
                is_sure = is_named and match != Match.GUESSED
                yield Mutation(Match.NAMED if is_sure else match, slot, value)


def _changes(wish: Wish, slot: Slot, *, is_named: bool) -> Iterator[tuple[Match, Any]]:
    had, wanted, value = wish.had, wish.wanted, slot.value
    if slot.absent:
        if is_named and (is_scalar(wanted) or type(wanted) is list) and wanted is not None:
            yield Match.EQUAL, [wanted] if wish.how == "hold" else _as_json(wanted)
    elif wish.how == "be a block":
        if is_input(slot.site) and slot.path[-1] == "content" and value == had:
            yield Match.EQUAL, [{"type": "text", "text": value}]
    elif wish.how == "be answered":
        if is_answer(slot.site) and _is_same(had, value):
            yield Match.EQUAL, wanted
    elif wish.how == "hold":
        yield from _with_item(had, wanted, value)
    elif isinstance(had, str) and isinstance(wanted, str) and isinstance(value, str):
        yield from _with_text(wish, value)
    elif isinstance(had, datetime.date) and isinstance(wanted, datetime.date):
        for day in (each for each in quantities(slot) if each.measure == "day"):
            if day.amount == had.toordinal() and (moved := day.set_to(wanted.toordinal())):
                yield Match.EQUAL, moved
    elif is_number(had) and is_number(wanted):
        yield from _with_number(had, wanted, slot, is_named=is_named)
    elif _is_same(had, value) and wish.how == "be":
        is_plain = had is None or type(had) is bool
        yield Match.PARTIAL if is_plain else Match.EQUAL, _as_json(wanted)
    elif is_number(value) and had == str(value) and str(wanted).isdecimal():
        yield Match.EQUAL, int(wanted)
    elif had is None and isinstance(wanted, str) and isinstance(value, str):
        yield Match.GUESSED, wanted


def _with_text(wish: Wish, text: str) -> Iterator[tuple[Match, str]]:
    """The operand may be the text, a part that was cut out of it, or a longer text made from it."""
    had, wanted = wish.had.strip().lower(), wish.wanted
    own = text.strip().lower()
    is_within = bool(own) and own in had
    match = Match.EQUAL if own == had else Match.PARTIAL if is_within else Match.GUESSED
    if not own and match is Match.EQUAL:
        match = Match.PARTIAL  # many texts are empty
    if wish.how == "lose":
        if wanted and wanted.lower() in own:
            yield match, re.sub(re.escape(wanted), "", text, flags=re.I)
    elif had and had != own and had in own:
        for start, end in _places_of(had, text):
            yield Match.PARTIAL, text[:start] + _fulfilled(wish, text[start:end]) + text[end:]
    elif wish.how != "be" or own == had:
        yield match, _fulfilled(wish, text)
        if wish.how == "contain":
            yield max(match, Match.PARTIAL), wanted
    else:
        before, _, after = had.partition(own) if is_within else ("", "", "")
        if wanted.lower().startswith(before) and wanted.lower().endswith(after):
            yield match, wanted[len(before) : len(wanted) - len(after)]
        if text:
            yield Match.GUESSED, f"{text} {wanted}"


def _fulfilled(wish: Wish, text: str) -> str:
    wanted: str = wish.wanted
    match wish.how:
        case "start with":
            return wanted + text
        case "end with":
            return text + wanted
        case "contain" if text:
            return f"{text} {wanted}"
    return wanted


def _places_of(part: str, text: str) -> list[tuple[int, int]]:
    """Where a part may have been cut out of a text: as a word of its own, if it is one."""
    words = list(re.finditer(rf"(?<![^\W_]){re.escape(part)}(?![^\W_])", text, re.I))
    found = words or list(re.finditer(re.escape(part), text, re.I))
    return [place.span() for place in reversed(found[-_MOST_PLACES:])]


def _with_number(
    had: Any, wanted: Any, slot: Slot, *, is_named: bool
) -> Iterator[tuple[Match, Any]]:
    for quantity in _by_amount(slot).get(had, ()):
        is_direct = quantity.measure in ("value", "number")
        is_safe = is_named or abs(wanted) <= _HARMLESS or abs(had) > _COMMON
        if is_safe and (value := quantity.set_to(wanted)) is not None:
            yield Match.EQUAL if is_direct and had else Match.PARTIAL, value


def _by_amount(slot: Slot) -> dict[float, list[Quantity]]:
    found: dict[float, list[Quantity]] | None = slot.worked_out.get("by amount")
    if found is None:
        found = slot.worked_out["by amount"] = {}
        for quantity in quantities(slot):
            found.setdefault(quantity.amount, []).append(quantity)
    return found


def _with_item(had: Any, item: Any, value: Any) -> Iterator[tuple[Match, Any]]:
    """The collection may be a list, the keys of a dict, or the words of a text."""
    if isinstance(value, list) and _is_same(had, value):
        yield Match.EQUAL if value else Match.PARTIAL, [*value, item]
    elif isinstance(value, dict) and isinstance(item, str) and _is_same(had, value):
        yield Match.EQUAL, {**value, item: "a"}
    elif isinstance(value, str) and isinstance(item, str) and isinstance(had, Items):
        is_split = all(isinstance(word, str) and word.lower() in value.lower() for word in had)
        yield Match.PARTIAL if is_split else Match.GUESSED, f"{value} {item}".strip()


def _is_same(had: Any, value: Any) -> bool:
    if isinstance(had, Table):
        return isinstance(value, dict) and had.keys() == value.keys()
    if isinstance(had, list | tuple):
        if not isinstance(value, list):
            return False
        scalars = [item for item in had if is_scalar(item)]
        return (
            len(had) == len(value)
            if len(scalars) < len(had)
            else all(item in value for item in scalars) and bool(had) == bool(value)
        )
    return type(had) is type(value) and had == value


def _as_json(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value if is_scalar(item)]
    if isinstance(value, dict):
        return {}
    return value.isoformat() if isinstance(value, datetime.date) else value


def _resized(items: list[Any], length: int) -> list[Any] | None:
    """A conversation grows at its start, by turns of both sides, and is never empty."""
    if is_conversation(items):
        turn = [{"role": "user", "content": "a"}, {"role": "assistant", "content": "a"}]
        return copy.deepcopy([*turn * length, *items][-(length | 1) :])
    return [copy.deepcopy(items[n % len(items)] if items else "a") for n in range(length)]


def _is_day(text: str) -> bool:
    try:
        return bool(datetime.date.fromisoformat(text))
    except ValueError:
        return False
