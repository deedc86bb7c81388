"""For a condition that a run met: each other way it could go, and what its operands would need."""

import datetime
import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from properties.audit.core.observations import Condition, Operand, Probe
from properties.audit.generate import text_tests
from properties.audit.instrument.operands import OPAQUE, Table, is_number, is_scalar, plain
from properties.sameness import fields

MOST_OPTIONS = 24

_MOST_KINDS = 12


class Goal(NamedTuple):
    """An outcome of a probe. `option` is the word, key or row with which it held."""

    probe: Probe
    outcome: int
    option: Any = None


@dataclass(frozen=True)
class Wish:
    """That a value which an operand `had` should be, contain or lose what is `wanted`.

    `key` is where the operand was read from. To "hold" is to have as an item.
    """

    had: Any
    how: Literal[
        "be", "contain", "start with", "end with", "lose", "hold", "be a block", "be answered"
    ]
    wanted: Any
    key: str | None = None


Way = tuple[Goal, list[Wish]]
"""A goal, and the wishes that together would reach it."""


def goals_met(condition: Condition) -> list[Goal]:
    option = None
    if condition.outcome and condition.operator == "in":
        option = condition.left.value
    elif condition.outcome and condition.operator in ("==", "has", "starts", "ends"):
        option = (condition.left if condition.left.is_literal else condition.right).value
    plain_goal = Goal(condition.probe, condition.outcome)
    return [plain_goal, plain_goal._replace(option=option)] if _is_key(option) else [plain_goal]


def ways(condition: Condition) -> Iterator[Way]:
    probe, left, right, outcome = (
        condition.probe,
        condition.left,
        condition.right,
        condition.outcome,
    )
    opposite = Goal(probe, int(not outcome))
    match condition.operator:
        case "<":
            yield from _other_orders(condition)
        case "==" if outcome:
            for side in (left, right):
                yield opposite, _to_be(side, _another(side.value))
        case "==":
            yield _with(opposite, right.value), _to_be(left, right.value)
            yield _with(opposite, left.value), _to_be(right, left.value)
        case "is true":
            for wanted in _with_other_truth(left.value):
                yield opposite, _to_be(left, wanted)
        case "in":
            yield from _other_members(condition)
        case "overlaps" if not outcome:
            for side, other in ((left, right), (right, left)):
                for item in [] if side.is_literal else _options(other.value):
                    yield opposite, [Wish(side.value, "hold", item, side.key)]
        case "has" | "starts" | "ends" if isinstance(right.value, str):
            yield from _other_texts(condition)
        case "matches" | "looks like" if outcome:
            yield opposite, _to_be(left, "" if left.value else "?")
        case "matches":
            for text in text_tests.passing(condition):
                yield opposite, _to_be(left, text)
                yield opposite, [Wish(left.value, "contain", text, left.key)]
        case "is blocks" if not outcome:
            yield opposite, [Wish(left.value, "be a block", left.value, left.key)]
        case "is a":
            for other in right.value[:1]:
                yield opposite, [Wish(left.value, "be answered", other)]
        case "parses" | "looks like":
            for text in text_tests.passing(condition):
                yield opposite, _to_be(left, text)


def distance(condition: Condition) -> float | None:
    """How far the left operand is above the right one, if they are numbers or times."""
    left, right = condition.left.value, condition.right.value
    if condition.operator not in ("<", "=="):
        return None
    if is_number(left) and is_number(right):
        return float(left - right) if max(abs(left), abs(right)) < 1e300 else None
    if condition.operator == "<" and isinstance(left, datetime.date | datetime.timedelta):
        return float((left - right).total_seconds())
    return None


def _with(goal: Goal, option: Any) -> Goal:
    return goal._replace(option=option) if _is_key(option) else goal


def _is_key(value: Any) -> bool:
    parts = value if type(value) is tuple else [value]
    return value is not None and all(map(is_scalar, parts))


def _to_be(operand: Operand, wanted: Any) -> list[Wish]:
    """Two tuples are alike part by part."""
    if operand.is_literal or wanted is OPAQUE:
        return []
    if type(operand.value) is tuple is type(wanted) and len(operand.value) == len(wanted):
        parts = itertools.zip_longest(operand.value, wanted, operand.keys)
        return [Wish(had, "be", part, key) for had, part, key in parts if had != part]
    return [Wish(operand.value, "be", wanted, operand.key)]


def _another(value: Any) -> Any:
    if type(value) is tuple:
        return (*map(_another, value[:1]), *value[1:])
    if isinstance(value, bool):
        return not value
    if value is None or isinstance(value, str):
        return "b" if value == "a" else "a"
    return value + 1 if is_number(value) else OPAQUE


def _with_other_truth(value: Any) -> list[Any]:
    if value is None:
        return ["a", True, 1]
    if isinstance(value, list | dict):
        return [[] if isinstance(value, list) else {}] if value else [["a"]]
    if isinstance(value, str | int | float):
        return [type(value)() if value else _another(value)]
    return [None]


def _other_orders(condition: Condition) -> Iterator[Way]:
    """Just past the threshold on either side, and the threshold itself."""
    for outcome in (1, -1, 0):
        for side, other, sign in (
            (condition.left, condition.right, 1),
            (condition.right, condition.left, -1),
        ):
            if outcome != condition.outcome:
                wanted = _beside(other.value, outcome * sign, side.value)
                yield Goal(condition.probe, outcome), _to_be(side, wanted)


def _beside(threshold: Any, direction: int, had: Any) -> Any:
    if isinstance(threshold, datetime.date | datetime.timedelta):
        try:
            return threshold + datetime.timedelta(days=direction)
        except OverflowError:
            return OPAQUE
    if isinstance(threshold, str):
        return {-1: threshold[:-1], 0: threshold, 1: f"{threshold}0"}[direction]
    if not is_number(threshold):
        return OPAQUE
    if type(had) is int and direction:
        return int(threshold // 1 + 1 if direction > 0 else -(-threshold // 1) - 1)
    return round(threshold + direction * (1 if abs(threshold) > 10 else 0.01), 10)


def _other_members(condition: Condition) -> Iterator[Way]:
    probe, item, collection = condition.probe, condition.left, condition.right
    for option in _options(collection.value):
        if option != item.value:
            yield Goal(probe, True, option), _to_be(item, option)
    if condition.outcome:
        yield Goal(probe, False), _to_be(item, _another(item.value))
    elif not collection.is_literal and is_scalar(item.value):
        yield Goal(probe, True), [Wish(collection.value, "hold", item.value, collection.key)]


def _other_texts(condition: Condition) -> Iterator[Way]:
    probe, text, part = condition.probe, condition.left, condition.right
    how: Any = {"has": "contain", "starts": "start with", "ends": "end with"}[condition.operator]
    if condition.outcome:
        if not text.is_literal:
            yield Goal(probe, False), [Wish(text.value, "lose", part.value, text.key)]
        yield Goal(probe, False), _to_be(part, "zq")
    else:
        if not text.is_literal:
            yield Goal(probe, True, part.value), [Wish(text.value, how, part.value, text.key)]
        yield Goal(probe, True, text.value), _to_be(part, text.value)


def _options(collection: Any) -> list[Any]:
    if not isinstance(collection, Table | list | tuple):
        return []
    keys = [key for key in collection if _is_key(key)]
    if isinstance(collection, Table) and len(keys) > MOST_OPTIONS // 2:
        keys = _most_varied(collection, keys)
    return keys[:MOST_OPTIONS]


def _most_varied(table: Table, keys: list[Any]) -> list[Any]:
    """First the rows that show each kind of value, and each column's least and greatest number."""
    rows = {}
    for key in keys:
        named = fields(table[key]) or {"": table[key]}
        cells = [(column, plain(value, 0)) for column, value in named.items()]
        rows[key] = [cell for cell in cells if is_scalar(cell[1])]
    distinct = {cell for cells in rows.values() for cell in cells}
    kinds = Counter(column for column, _ in distinct)
    wanted = {cell for cell in distinct if kinds[cell[0]] <= _MOST_KINDS}
    for column in kinds:
        if numbers := [value for name, value in distinct if name == column and is_number(value)]:
            wanted |= {(column, min(numbers)), (column, max(numbers))}
    chosen = []
    for key, cells in rows.items():
        if not wanted.isdisjoint(cells):
            wanted.difference_update(cells)
            chosen.append(key)
    return list(dict.fromkeys([*chosen, *keys]))
