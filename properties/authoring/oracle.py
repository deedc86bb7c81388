"""An oracle as a lab offers it: the right answers, and the arguments that are worth trying."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from hypothesis.strategies import SearchStrategy

from properties.oracles.arguments import check_arguments

Input = dict[str, Any]
Strategies = Mapping[str, SearchStrategy[Any]]
Given = Strategies | Callable[[Mapping[str, Any]], Strategies]
"""A strategy for each parameter, or a function from the learner's own data to those.

For a graph they make its input, which may have more keys than the oracle takes.
"""

Calling = Literal["function", "node", "graph", "scenario", "threads"]
"""How a vector is put to a learner's module. docs/oracles.md describes each."""

Positional = Callable[[Input], list[Any]]
"""From drawn arguments to a vector's `positional`, where that is not those in their order."""


@dataclass(frozen=True)
class Oracle:
    """The keyword-only parameters of `function` take the learner's own data."""

    function: Callable[..., Any]
    given: Given | None
    edges: Sequence[Input]
    call: Calling
    positional: Positional | None

    @property
    def parameters(self) -> list[inspect.Parameter]:
        declared = inspect.signature(self.function).parameters.values()
        return [each for each in declared if each.kind != each.KEYWORD_ONLY]

    def by_position(self, drawn: Input) -> list[Any]:
        if self.positional:
            return self.positional(drawn)
        if self.call == "graph":
            return [drawn]
        return [drawn.get(each.name, each.default) for each in self.parameters]

    def answer(self, args: Mapping[str, Any], data: Mapping[str, Any]) -> Any:
        """The answer with its open parts marked. Data that it does not depend on is passed over."""
        takes = inspect.signature(self.function).parameters
        used = {name: value for name, value in data.items() if name in takes and value is not None}
        arguments = {**used, **args}
        check_arguments(self.function, arguments)
        return self.function(**arguments)
