"""Tell which whole numbers of an input only name something, such as an order or a user.

Such a number can bear a mark. With any other, a graph may loop or fan out as far as it says. So a
text is put in its place: code that counts or computes with it then fails, or goes another way.
"""

from collections.abc import Iterator
from typing import Any

from properties.audit.core.history import History
from properties.audit.core.runner import Rerun, Runner
from properties.compat.langgraph.shape import with_parts
from properties.sameness import fields

_MOST_KEYS = 6
_MOST_DEPTH = 4


class Identifiers:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._known: dict[object, bool] = {}

    def of(self, history: History) -> list[str]:
        """The keys, at any depth of the turn's input and context, that hold one."""
        if self._runner.options.allow_network or self._runner.options.allow_writes:
            return []  # a real service may take the number for an amount
        keys = dict.fromkeys(_keys_of_numbers([history.start.input, history.start.context]))
        return [key for key in list(keys)[:_MOST_KEYS] if self._only_names(history, key)]

    def _only_names(self, history: History, key: str) -> bool:
        if (path := (key, history.statements)) not in self._known:
            other = Rerun(self._runner, history)(
                prepare=lambda _, state: _with_text(state, key),
                wrap_context=lambda context: _with_text(context, key),
                detailed=False,
            )
            self._known[path] = other.finished and other.statements == history.statements
        return self._known[path]


def _keys_of_numbers(value: Any, key: str = "", depth: int = _MOST_DEPTH) -> Iterator[str]:
    if type(value) is int and key:
        yield key
    elif depth:
        items = [(key, item) for item in value] if type(value) is list else []
        for name, part in items or (fields(value) or {}).items():
            yield from _keys_of_numbers(part, str(name), depth - 1)


def _with_text(value: Any, key: str) -> Any:
    """A copy in which each whole number under that key is a text."""

    def as_text(name: str, part: Any) -> Any:
        return f"number {part}" if type(part) is int and name == key else part

    return with_parts(value, as_text)
