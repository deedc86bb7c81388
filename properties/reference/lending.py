"""Carry one call of a function to the solution's process, and its result back.

Values travel as pickles. Both modules have one name, so an object arrives in the other's class.
"""

import inspect
import pickle
from collections.abc import Mapping
from types import ModuleType, SimpleNamespace
from typing import Any

from langgraph.store.base import BaseStore, PutOp
from langgraph.store.memory import InMemoryStore

from properties.reference.reading import function_of
from properties.reference.subject import Subject, finished, split, users_config
from properties.sameness import same

_Items = dict[tuple[tuple[str, ...], str], Any]
_ALL = 1_000_000
_OF_A_RUNTIME = ("context", "state", "tool_call_id")


class NotLent(Exception):
    """The call does something that cannot be carried between two processes."""


class Refused(Exception):
    """The solution raises on these arguments, so they have no right result."""


class Request:
    """In a learner's process: a call of their function. `pickled` is for `answer`."""

    def __init__(self, subject: Subject, call: inspect.BoundArguments) -> None:
        by_place = {parameter.place: parameter.name for parameter in subject.parameters}
        supplies = {parameter.name: parameter.supply for parameter in subject.parameters}
        self._store: BaseStore | None = None
        try:
            given = {by_place[place]: value for place, value in enumerate(call.args)} | call.kwargs
            values = {name: self._carried(supplies[name], given[name]) for name in given}
            self._items: _Items = _items(self._store) if self._store else {}
            self.pickled = pickle.dumps((values, self._items))
        except Exception as error:
            raise NotLent from error

    def result(self, answered: bytes) -> Any:
        """What the solution has returned. The learner's store gets what it has written."""
        try:
            result, items = pickle.loads(answered)
        except Exception as error:  # it is of a class that the learner does not have
            raise NotLent from error
        writes = [
            PutOp(namespace, key, items.get((namespace, key)))
            for namespace, key in self._items | items
            if items.get((namespace, key)) != self._items.get((namespace, key))
        ]
        if self._store and writes:
            self._store.batch(writes)
        return result

    def _carried(self, supply: str | None, value: Any) -> Any:
        if supply == "store":
            self._store = value
            return None
        if supply in ("runtime", "tool runtime"):
            self._store = value.store
            return {name: getattr(value, name, None) for name in _OF_A_RUNTIME}
        return users_config(value) if supply == "config" else value


def answer(module: ModuleType, subject: Subject, request: bytes) -> bytes | NotLent | Refused:
    """In the solution's process. The result of a constant is its value."""
    try:
        (values, items), store = pickle.loads(request), InMemoryStore()
    except Exception:
        return NotLent()
    store.batch([PutOp(namespace, key, value) for (namespace, key), value in items.items()])
    try:
        result = _called(getattr(module, subject.name), subject, values, store)
    except Exception:
        return Refused()
    try:
        has_changed_arguments = not same(values, pickle.loads(request)[0])
        return NotLent() if has_changed_arguments else pickle.dumps((result, _items(store)))
    except Exception:
        return NotLent()


def _called(value: Any, subject: Subject, given: Mapping[str, Any], store: BaseStore) -> Any:
    if subject.kind == "constant":
        return value
    values = dict(given)
    for parameter in subject.parameters:
        if parameter.name in given and parameter.supply == "store":
            values[parameter.name] = store
        elif parameter.name in given and parameter.supply in ("runtime", "tool runtime"):
            values[parameter.name] = SimpleNamespace(store=store, **given[parameter.name])
    by_place, by_name = split(subject, values)
    return finished(function_of(value)(*by_place, **by_name))


def _items(store: BaseStore) -> _Items:
    return {(item.namespace, item.key): item.value for item in store.search((), limit=_ALL)}
