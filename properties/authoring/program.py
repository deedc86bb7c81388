"""The program that repeats an example, for a learner to paste."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from typing import Any

_IMPORTS = {
    "StandInModel(": "from properties import StandInModel",
    "AIMessage(": "from langchain_core.messages import AIMessage",
    "HumanMessage(": "from langchain_core.messages import HumanMessage",
    "SystemMessage(": "from langchain_core.messages import SystemMessage",
    "ToolMessage(": "from langchain_core.messages import ToolMessage",
    "MemorySaver(": "from langgraph.checkpoint.memory import MemorySaver",
    "Runtime(": "from langgraph.runtime import Runtime",
    "InMemoryStore(": "from langgraph.store.memory import InMemoryStore",
    "Command(": "from langgraph.types import Command",
    "datetime.": "import datetime",
    "asyncio.": "import asyncio",
}


def imports_for(code: str) -> list[str]:
    """Those that it lacks, for what the `repr` of an argument may name."""
    return [line for use, line in _IMPORTS.items() if use in code and line not in code]


class Program:
    """Lines of Python. A model or a graph that several of them share gets a variable."""

    def __init__(self) -> None:
        # A model's line is written last, once its replies are known.
        self.lines: list[str | Callable[[], str]] = []
        self._variables: list[tuple[Any, str]] = []

    def variable_of(self, value: Any) -> str | None:
        return next((name for known, name in self._variables if known is value), None)

    def new_variable(self, stem: str, value: Any) -> str:
        number = 1 + sum(name.startswith(stem) for _, name in self._variables)
        name = f"{stem}{number}" if number > 1 else stem
        self._variables.append((value, name))
        return name

    def arguments(self, args: Sequence[Any], keywords: Mapping[str, Any]) -> str:
        named = [f"{key}={self._code(value)}" for key, value in keywords.items()]
        return ", ".join([*map(self._code, args), *named])

    def text(self) -> list[str]:
        lines = [line if isinstance(line, str) else line() for line in self.lines]
        models = [name for value, name in self._variables if _is_stand_in(value)]
        return [
            *imports_for("\n".join(lines)),
            *lines,
            *(f"print(*{model}.calls, sep='\\n')" for model in models),
        ]

    def _code(self, value: Any) -> str:
        if type(value) is dict and any(_runnables(value)):
            pairs = (f"{key!r}: {self._code(part)}" for key, part in value.items())
            return f"{{{', '.join(pairs)}}}"
        if type(value) is list and any(_runnables(value)):
            return f"[{self.arguments(value, {})}]"
        if _is_stand_in(value) and not self.variable_of(value):
            name = self.new_variable("model", value)
            self.lines.append(lambda: f"{name} = {value.as_code()}")
        return self.variable_of(value) or repr(value)


def copied(value: Any) -> Any:
    """A copy for the learner's code to change. A model stays itself, so that its calls are seen."""
    return deepcopy(value, {id(model): model for model in _runnables(value)})


def _runnables(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _runnables(part)
    elif hasattr(value, "invoke"):
        yield value


def _is_stand_in(value: Any) -> bool:
    return hasattr(value, "as_code")
