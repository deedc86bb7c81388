"""Turn the conditions in a node into inputs that should take its other branches."""

import heapq
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from langgraph.graph import START

from properties.audit.core.case import Case
from properties.audit.generate.from_type import ANY_KEY
from properties.audit.generate.input_space import Forced, InputSpace, Start
from properties.audit.generate.literals import Condition

_PER_CONDITION = 24
_BASES_PER_NODE = 3
_LATER = 3


@dataclass(order=True)
class SteeredCase:
    """A case to vary, and how. The lowest `rank` is followed first."""

    rank: int
    serial: int
    base: Case = field(compare=False)
    forced: Forced = field(compare=False)


class Steering:
    def __init__(self, space: InputSpace) -> None:
        self._space = space
        self._heap: list[SteeredCase] = []
        self._pushed: dict[tuple[int, str], int] = {}
        self._serials = itertools.count()
        self._bases: dict[str, list[Case]] = {}

    def __bool__(self) -> bool:
        return bool(self._heap)

    def pop(self) -> SteeredCase:
        return heapq.heappop(self._heap)

    def put_back(self, steered: SteeredCase) -> None:
        heapq.heappush(self._heap, steered)

    def reached(self, nodes: list[str], case: Case) -> None:
        """`case` took a new path, through `nodes`."""
        for node in [START, *nodes]:
            bases = self._bases.setdefault(node, [])
            if len(bases) < _BASES_PER_NODE:
                for condition in self._space.code.facts_of[node].conditions:
                    self._add(condition, case, _LATER * len(bases), open_up=False)
                bases.append(case)

    def open_up(self, *, everywhere: bool) -> None:
        """Try the withheld keys too: some nodes can be reached in no other way.

        Unless `everywhere`, try only the words that a first node looks for, which only a caller
        can have put there.
        """
        for node, bases in self._bases.items():
            for condition in self._space.code.facts_of[node].conditions if bases else ():
                closed = [
                    comparison for comparison in condition if comparison.keys & self._space.withheld
                ]
                worded = all(
                    isinstance(value, str) for comparison in closed for value in comparison.values
                )
                if closed and (everywhere or (worded and node in self._space.code.first_nodes())):
                    for place, base in enumerate(bases if everywhere else bases[:1]):
                        self._add(condition, base, place, open_up=True)

    def _add(self, condition: Condition, base: Case, rank: int, *, open_up: bool) -> None:
        targets = [
            sorted(comparison.keys & self._space.names)
            if open_up
            else self._space.targets(comparison)
            for comparison in condition
        ]
        if not any(targets):
            rank += 1
        for cost, values in _combinations(condition):
            forced: dict[str, list[Any]] = {}
            for names, value in zip(targets, values, strict=True):
                for name in names or ([] if isinstance(value, bool | None) else [ANY_KEY]):
                    forced.setdefault(name, []).append(value)
            if forced:
                self._push(rank + cost, base, forced)
                if kept := _keeping_text(forced, base.start):
                    self._push(rank + cost + 2, base, kept)

    def _push(self, rank: int, base: Case, forced: Forced) -> None:
        # Many conditions test the same values, and each try costs a strategy of its own.
        if (key := (id(base), repr(forced))) in self._pushed and self._pushed[key] <= rank:
            return
        self._pushed[key] = rank
        heapq.heappush(self._heap, SteeredCase(rank, next(self._serials), base, forced))


def _combinations(condition: Condition) -> Iterator[tuple[int, list[Any]]]:
    """One value for each comparison, with how far they are from the most promising."""
    places = itertools.product(*(range(len(comparison.values)) for comparison in condition))
    nearest = sorted(itertools.islice(places, 2_000), key=sum)[:_PER_CONDITION]
    for choice in nearest:
        yield (
            sum(choice),
            [comparison.values[n] for comparison, n in zip(condition, choice, strict=True)],
        )


def _keeping_text(forced: Forced, start: Start) -> Forced | None:
    """The forced literals, added to the texts of `start`, which may be what got it this far."""
    kept = dict(forced)
    for key, value in start.input.items() if isinstance(start.input, dict) else ():
        last = value[-1] if isinstance(value, list) and value else value
        text = getattr(last, "content", last)
        if text and isinstance(text, str) and (key in forced or ANY_KEY in forced):
            kept[key] = [text, *forced.get(key, ())]
    return None if kept == forced else kept
