"""The words that the user's code has been seen to look for, for made-up replies and answers."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from properties.audit.core.observations import VARIABLE, Condition, Operand
from properties.compat.langgraph.shape import Shape

_MOST_OF_A_PROBE = 24


class Vocabulary:
    """Only words that stand in the source are kept, so none is a secret, an id or a time.

    `is_written` says whether one does. `choices` has, by node and key, the words and truth values
    that the node or its router tested that key for. `awaited` has, by node, the words that were
    looked for in a reply of its model.
    """

    def __init__(self, is_written: Callable[[str], bool]) -> None:
        self.words: tuple[str, ...] = ()
        self.choices: dict[str, dict[str, list[str | bool]]] = defaultdict(dict)
        self.awaited: dict[str, list[str]] = defaultdict(list)
        self.is_written = is_written
        self._of_node: dict[str, list[str]] = defaultdict(list)
        self._of_probe: dict[object, set[object]] = defaultdict(set)

    def copy(self) -> "Vocabulary":
        """One with the same words, which learns by itself."""
        twin = Vocabulary(self.is_written)
        twin.words = self.words
        return twin

    def words_of(self, path: str) -> list[str]:
        """All the words, led by those that one node and its routers look for."""
        return list(dict.fromkeys([*self._of_node[path], *self.words]))

    def learn_routes(self, graph: Shape) -> None:
        """A router's map names the answers that it knows."""
        routers = (router for _, shape in graph.walk() for router in shape.routers)
        self._add(answer for router in routers for answer in router.ends or ())

    def learn(self, conditions: Iterable[Condition], replies: Mapping[str, str]) -> bool:
        """Returns whether anything was new. `replies` has the node that got each text."""
        has_grown = False
        nodes = {_bare(text): node for text, node in replies.items() if text.strip()}
        for condition in conditions:
            node = condition.call.path if condition.call else ""
            known = self._of_probe[condition.probe, node]
            for tested, value in words_sought(condition) if len(known) < _MOST_OF_A_PROBE else ():
                if not (isinstance(value, bool) or self.is_written(value)):
                    continue
                asker = nodes.get(_bare(tested.value)) if type(tested.value) is str else None
                if asker and isinstance(value, str) and value not in self.awaited[asker]:
                    self.awaited[asker].append(value)
                    has_grown = True
                if value in known:
                    continue
                known.add(value)
                has_grown = True
                if isinstance(value, str):
                    self._of_node[node].append(value)
                    self._add([value])
                if tested.key:
                    self.choices[node].setdefault(tested.key, []).append(value)
        return has_grown

    def _add(self, words: Iterable[Any]) -> None:
        self.words = tuple(sorted({*self.words, *(word for word in words if type(word) is str)}))


def unset_passwords(conditions: Iterable[Condition]) -> Iterator[str]:
    """The environment variables that are not set, and that a value of the run has to equal."""
    for condition in conditions:
        for variable, other in (
            (condition.left, condition.right),
            (condition.right, condition.left),
        ):
            is_unset = variable.value is None and (variable.key or "").startswith(VARIABLE)
            if is_unset and condition.operator == "==" and not other.is_literal:
                yield str(variable.key).removeprefix(VARIABLE)


def words_sought(condition: Condition) -> Iterator[tuple[Operand, str | bool]]:
    """Each value that the condition looks for, with the operand in which it looks."""
    left, right = condition.left, condition.right
    pairs: list[tuple[Operand, Any]] = []
    match condition.operator:
        case "is true":
            pairs = [(left, True), (left, False)]
        case "==":
            pairs = [(right, left.value) if left.is_literal else (left, right.value)]
        case "has" | "starts" | "ends":
            pairs = [(left, right.value)] * (not left.is_literal)
        case "in" if left.is_literal:
            pairs = [(right, left.value)] * (not isinstance(right.value, dict))
        case "in" | "overlaps" if isinstance(right.value, dict | list | tuple):
            pairs = [(left, option) for option in list(right.value)[:_MOST_OF_A_PROBE]]
    return (
        (tested, value)
        for tested, value in pairs
        if isinstance(value, bool) or (isinstance(value, str) and value.strip())
    )


def _bare(text: str) -> str:
    return text.strip().casefold()
