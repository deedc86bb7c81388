"""Copy and compare the states of graphs that we know nothing about.

`deepcopy` fails on a lock, and `==` tells apart two runs that differ only in a message's id.
"""

import contextlib
import copy
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import is_dataclass, replace
from types import MethodType
from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import BaseMessage
from langgraph.types import Command, Send
from pydantic import BaseModel

_ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes})
_PILING_UP = frozenset({BaseMessage, Document})


Messages = dict[object, BaseMessage | Document]
"""The latest copy of each message or document."""


def snapshot(value: Any, shared: Messages | None = None) -> Any:
    """A deep copy, in which whatever cannot be copied or is a bare sentinel stays itself.

    A conversation is in every state of a run. Snapshots that nobody will change can have `shared`
    copies of the messages and documents that are still as they were.
    """
    try:
        return _copied(value, shared)
    except RecursionError:
        return _deep(value)


def same(left: Any, right: Any, *, exact: bool = False) -> bool:
    """Whether two values hold the same data. Those that cannot be looked into are not the same.

    Unless `exact`, a tuple is as good as a list.
    """
    pending, compared = [(left, right)], {}
    while pending:
        left, right = pair = pending.pop()
        if left is right or (id(left), id(right)) in compared:
            continue
        if exact and type(left) is not type(right):
            return False
        parts = _parts_to_compare(left, right, exact)
        if parts is False:
            return False
        if parts is not True:
            compared[id(left), id(right)] = pair  # kept alive, or its ids could come again
            pending += parts
    return True


def fields(value: Any) -> dict[Any, Any] | None:
    """The named parts of a mapping or an object, or None if it has none."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, BaseModel):
        return dict(value)
    if type(value).__module__ == "builtins" or callable(value):
        return None
    if slots := getattr(type(value), "__dataclass_fields__", None):
        return {name: getattr(value, name, None) for name in slots}
    return dict(vars(value)) if getattr(value, "__dict__", None) else None


def changed_keys(left: Mapping[Any, Any], right: Mapping[Any, Any]) -> list[Any]:
    return [
        key
        for key in {**left, **right}
        if key not in left or key not in right or not same(left[key], right[key])
    ]


def _copied(value: Any, shared: Messages | None) -> Any:
    kind = type(value)
    if kind in _ATOMS or kind is object:
        return value
    if kind is dict:
        twin = value.copy()
        for key, part in twin.items():  # a parallel node may be adding to the original
            if type(part) not in _ATOMS:
                twin[key] = _copied(part, shared)
        return twin
    if kind is list or kind is tuple:
        return kind([_copied(part, shared) for part in value])
    if shared is not None and not _PILING_UP.isdisjoint(kind.__mro__):  # `isinstance` is slow
        name = value.id if type(value.id) is str else id(value)
        if not _is_copy(twin := shared.get(name), value):
            twin = shared[name] = _copied(value, None)
        return twin
    if BaseModel in kind.__mro__:
        twin = copy.copy(value)
        vars(twin).update(_copied(vars(value), shared))
        return twin
    if kind is Send:
        twin = copy.copy(value)
        twin.arg = _copied(value.arg, shared)
        return twin
    if kind is Command:
        parts = {name: getattr(value, name) for name in ("update", "resume", "goto")}
        return replace(value, **_copied(parts, shared))
    return _deep(value)


def _is_copy(twin: Any, message: BaseMessage | Document) -> bool:
    try:  # Pydantic's own `==` takes several times as long
        alike = type(twin) is type(message) and vars(twin) == vars(message)
        return alike and bool(twin.__pydantic_extra__ == message.__pydantic_extra__)
    except Exception:  # the comparison of two arrays is a third
        return False


def _deep(value: Any) -> Any:
    with contextlib.suppress(Exception):
        # A copy that differs from the start would pass for a change.
        if same(twin := copy.deepcopy(value), value):
            return twin
    return value


def _parts_to_compare(left: Any, right: Any, exact: bool) -> Iterable[tuple[Any, Any]] | bool:
    """The pairs of parts on which it depends, or the verdict."""
    if type(left) in _ATOMS and type(right) in _ATOMS:
        return bool(left == right or (left != left and right != right))
    if not exact and not _PILING_UP.isdisjoint(type(left).__mro__) and _is_copy(right, left):
        return True
    if isinstance(left, list | tuple | deque) and isinstance(right, list | tuple | deque):
        if exact and getattr(left, "maxlen", None) != getattr(right, "maxlen", None):
            return False
        return len(left) == len(right) and zip(left, right, strict=True)
    if isinstance(left, Mapping) and isinstance(right, Mapping):
        return left.keys() == right.keys() and [
            (mine, right[key]) for key, mine in left.items() if mine is not right[key]
        ]
    alike = type(left) is type(right)
    if alike and isinstance(left, BaseMessage):
        mine, theirs = {**vars(left), "id": None}, {**vars(right), "id": None}
        with contextlib.suppress(Exception):  # the usual case, in one step
            if not exact and mine == theirs:
                return True
        return [(mine, theirs)]
    if alike and isinstance(left, BaseException):
        return [(left.args, right.args)]
    if alike and (isinstance(left, BaseModel) or is_dataclass(type(left))) and not callable(left):
        return [(fields(left), fields(right))]
    equality: object = type(left).__eq__
    if not alike or not (equality is object.__eq__ or isinstance(left, MethodType)):
        with contextlib.suppress(Exception):
            return bool(left == right)
        # The comparison of two tables or arrays is a third.
        if alike and hasattr(left, "equals"):
            return bool(left.equals(right))
        if alike and hasattr(left, "tolist"):
            return [(left.tolist(), right.tolist())]
    try:
        # What pickle would store, which covers slots and the state of C objects.
        stored = [[*each.__reduce_ex__(4)] for each in (left, right)]
    except Exception:
        return False
    items = ([*each[:3], *(list(rest or ()) for rest in each[3:5])] for each in stored)
    return alike and [(next(items), next(items))]
