"""See which parts of a dict or an object are read, also by a library or all at once."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

from properties.audit import source
from properties.compat.langgraph.trace import current_call

EVERYTHING = "__dict__"
"""Stands for a read of the whole, as by `**`, `vars` or a copy."""

_OF_ONE_KEY = ("__getitem__", "__contains__", "get", "pop", "setdefault")
_OF_THE_WHOLE = ("__iter__", "__or__", "__ror__", "__repr__", "keys", "items", "values", "copy")


class Spy:
    """`read` has the keys and attributes that a node, or any code of the user's, has read."""

    def __init__(self) -> None:
        self.read: set[object] = set()
        methods = {name: self._noting(name) for name in (*_OF_ONE_KEY, *_OF_THE_WHOLE)}
        self._watched_dict = type("dict", (dict,), methods)

    def has_read(self, key: str) -> bool:
        return not self.read.isdisjoint((key, EVERYTHING))

    def wrap(self, value: Any) -> Any:
        """A dict is copied to one that is watched. For other objects, watch their class."""
        return self._watched_dict(value) if isinstance(value, dict) else value

    @contextlib.contextmanager
    def watching(self, kind: Any) -> Iterator[None]:
        if not isinstance(kind, type) or issubclass(kind, dict):
            yield
            return
        original: Any = kind.__getattribute__

        def get(instance: Any, name: str) -> Any:
            self._note(name)
            return original(instance, name)

        with mock.patch.object(kind, "__getattribute__", get):
            yield

    def _noting(self, name: str) -> Callable[..., Any]:
        def method(watched: Any, *arguments: Any) -> Any:
            self._note(arguments[0] if name in _OF_ONE_KEY else EVERYTHING)
            return getattr(dict, name)(watched, *arguments)

        return method

    def _note(self, name: object) -> None:
        if current_call.get() or source.is_own_frame(sys._getframe(2)):
            self.read.add(name)
