"""A varied few of the cases that keep a rule, for a baseline to store beside one that breaks it.

One assert can be tripped by many bugs. A case that passed when a violation was accepted, and fails
later, shows another bug.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from properties.audit.core import case as cases
from properties.audit.core.case import Case
from properties.audit.core.history import History
from properties.errors import UsageError

_MOST_KEPT = 24
_MOST_CHANGED = 6
_MOST_MORE_WORK = 5
_FACTORS = (0.1, 0.5, 2, 10, 100, 1_000)
_LARGEST_NUMBER = 1_000_000
_LONGEST_CASE = 2_000
_LONGEST_WORD = 24
_MOST_DIGITS = 7


def neighbours(history: History, run: Callable[[Case], History]) -> Iterator[History]:
    """Runs of its case with one number of the input scaled, or one flag turned.

    A search stays near the values that today's code compares, and a later bug may be far off.
    """
    case = cases.to_json(history.case, history.graph)
    site = cases.input_of(history.trace.turn)
    for inputs in itertools.islice(_changed(case["decisions"][site]), _MOST_CHANGED):
        for changed in inputs:
            document = {**case, "decisions": {**case["decisions"], site: changed}}
            try:
                neighbour = run(cases.from_json(document, history.graph))
            except UsageError:  # the graph's schema refuses it
                continue
            yield neighbour
            if _work(neighbour) > _work(history) + _MOST_MORE_WORK:
                break  # the number counts rounds, so a larger one would take too long


def _work(history: History) -> int:
    return len(history.events) + len(history.trace.calls)


def _changed(value: Any) -> Iterator[list[Any]]:
    """For each number and flag in it, the value with others in that place, the smallest first."""
    if isinstance(value, bool):
        yield [not value]
    elif isinstance(value, int | float) and abs(value) <= _LARGEST_NUMBER:
        scaled = (type(value)((value or 1) * factor) for factor in _FACTORS)
        yield [number for number in scaled if abs(number) <= _LARGEST_NUMBER]
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from ([{**value, key: other} for other in others] for others in _changed(item))
    elif isinstance(value, list) and value:
        yield from ([[other, *value[1:]] for other in others] for others in _changed(value[0]))


def varied(histories: Sequence[History]) -> list[dict[str, Any]]:
    """Cases in JSON, each with the most that the earlier ones lack. None holds a real input."""
    candidates = []
    for history in sorted(histories, key=lambda history: history.case.size):
        case = cases.to_json(history.case, history.graph)
        leaves = list(_leaves(case["decisions"], ""))
        if case["exact"] and not history.case.origins and len(str(case)) <= _LONGEST_CASE:
            kinds = {(place, _kind(leaf)) for place, leaf in leaves}
            candidates.append((case, {*kinds, ("nodes", tuple(history.nodes))}))
    kept: list[dict[str, Any]] = []
    covered: set[tuple[str, object]] = set()
    while candidates and len(kept) < _MOST_KEPT:
        case, kinds = max(candidates, key=lambda candidate: len(candidate[1] - covered))
        if kinds <= covered:
            break
        kept.append(case)
        covered |= kinds
    return kept


def _leaves(value: Any, place: str) -> Iterator[tuple[str, Any]]:
    """Each plain value with its place. The turns of a thread, and a list's items, count alike."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, f"{place}/{key}" if place else key.partition("/")[2] or key)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, place)
    else:
        yield place, value


def _kind(leaf: Any) -> object:
    """Numbers count by their sign and size, and texts by their length unless they are words."""
    if type(leaf) in (int, float):
        return leaf < 0, min(len(str(int(abs(leaf)))), _MOST_DIGITS) if leaf else 0
    if isinstance(leaf, str):
        is_word = leaf.isascii() and leaf.isidentifier() and 1 < len(leaf) <= _LONGEST_WORD
        return leaf if is_word else f"{len(leaf).bit_length() // 2} long"
    return repr(leaf)
