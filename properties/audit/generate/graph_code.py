"""What the code of a whole graph looks for, and what each of its nodes reads and writes."""

from collections.abc import Set
from functools import cached_property
from typing import Any

from langgraph.graph import START

from properties.audit.generate import literals
from properties.audit.targets.secrets import PLACEHOLDER
from properties.compat.langgraph.shape import Shape

_MOST_COMPARED = 8


class GraphCode:
    """`facts_of` goes by a node's path, and takes in the routers after that node."""

    def __init__(self, shape: Shape) -> None:
        self._shape = shape
        self.facts_of: dict[str, literals.CodeFacts] = {}
        for prefix, inner in shape.walk():
            for node in (START, *inner.nodes):
                self.meet(prefix + node, inner, node)
        self.facts_of[START].conditions += literals.read(shape.reducers.values()).conditions
        self.comparisons = [each for facts in self.facts_of.values() for each in facts.comparisons]

    def meet(self, path: str, shape: Shape, node: str) -> None:
        """Read a node. A graph that is called within another may come to light only in a run."""
        if path not in self.facts_of:
            routers = [router.runnable for router in shape.routers if router.source == node]
            self.facts_of[path] = literals.read([shape.nodes.get(node), *routers])

    @cached_property
    def words(self) -> list[str]:
        """The texts that the code looks for, and the answers that its routers know."""
        routers = [router for _, shape in self._shape.walk() for router in shape.routers]
        found = [value for comparison in self.comparisons for value in comparison.values]
        found += [answer for router in routers for answer in router.ends or ()]
        return sorted({word for word in found if type(word) is str and word})

    def words_of(self, path: str) -> list[str]:
        """All the words, led by those that one node and its routers look for."""
        tests = self.facts_of[path].comparisons if path in self.facts_of else []
        own = [value for each in tests for value in each.values if type(value) is str and value]
        return list(dict.fromkeys([*own, *self.words]))

    @property
    def compared(self) -> dict[str, list[Any]]:
        """By the name of a key at any depth, the plain values that the code compares it with."""
        found: dict[str, list[Any]] = {}
        for key, value in (pair for facts in self.facts_of.values() for pair in facts.compared):
            found.setdefault(key, []).extend(
                [value] if isinstance(value, str | int | float) else []
            )
        for router in (router for _, shape in self._shape.walk() for router in shape.routers):
            facts = literals.read([router.runnable])
            for key in () if facts.conditions else facts.looked_up:  # it returns the value as it is
                found.setdefault(key, []).extend(e for e in router.ends or () if type(e) is str)
        return {key: list(dict.fromkeys(values))[:_MOST_COMPARED] for key, values in found.items()}

    @property
    def gates(self) -> dict[str, list[str]]:
        """The environment variables that the code tests, each with the values to try."""
        gates: dict[str, list[str]] = {}
        for each in self.comparisons:
            for key in sorted(key for key in each.keys if key.startswith(literals.VARIABLE)):
                texts = [
                    value for value in each.values if isinstance(value, str) and value.strip(", ")
                ]
                gates.setdefault(key[1:], []).extend(texts or [PLACEHOLDER])
        return {name: _without_filler(values) for name, values in gates.items()}

    def passwords(self, names: Set[str]) -> set[str]:
        """Those of the gates that a field with one of these names is compared with."""
        keys = (key for each in self.comparisons if each.keys & names for key in each.keys)
        return {key[1:] for key in keys if key.startswith(literals.VARIABLE)}

    def is_worked_out_elsewhere(self, key: str, path: str) -> bool:
        """Whether some node writes `key` without reading it, and the node at `path` does not."""
        writers = {at: facts for at, facts in self.facts_of.items() if key in facts.returned}
        return path not in writers and any(key not in each.looked_up for each in writers.values())

    def first_nodes(self) -> list[str]:
        first = [end for start, end in self._shape.edges if start == START]
        return [node for node in [START, *first] if node in self.facts_of]


def _without_filler(values: list[str]) -> list[str]:
    return list(dict.fromkeys(each for each in values if each != PLACEHOLDER)) or [PLACEHOLDER]
