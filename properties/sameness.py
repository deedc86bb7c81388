"""Copy and compare the states of graphs that we know nothing about.

`deepcopy` fails on a lock, and `==` tells apart two runs that differ only in a message's id.
"""

import contextlib
import copy
from collections import deque
from collections.abc import Mapping
from typing import Any

from langchain_core.messages import BaseMessage
from pydantic import BaseModel

_ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes})


def snapshot(value: Any) -> Any:
    """A deep copy, in which whatever cannot be copied or is a bare sentinel stays itself."""
    try:
        return _copied(value)
    except RecursionError:
        return _deep(value)


def same(left: Any, right: Any, *, exact: bool = False) -> bool:
    """Whether two values hold the same data. Unless `exact`, a tuple is as good as a list."""
    try:
        return _same(left, right, exact)
    except RecursionError:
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


def _copied(value: Any) -> Any:
    kind = type(value)
    if kind in _ATOMS or kind is object:
        return value
    if kind is dict:
        return {key: _copied(item) for key, item in value.items()}
    if kind in (list, tuple):
        return kind(map(_copied, value))
    if isinstance(value, BaseModel):
        twin = copy.copy(value)
        vars(twin).update(_copied(vars(value)))
        return twin
    return _deep(value)


def _deep(value: Any) -> Any:
    with contextlib.suppress(Exception):
        return copy.deepcopy(value)
    return value


def _same(left: Any, right: Any, exact: bool) -> bool:
    if left is right:
        return True
    if exact and type(left) is not type(right):
        return False
    if type(left) in _ATOMS and type(right) in _ATOMS:
        return bool(left == right or (left != left and right != right))
    if isinstance(left, list | tuple | deque) and isinstance(right, list | tuple | deque):
        if exact and getattr(left, "maxlen", None) != getattr(right, "maxlen", None):
            return False
        pairs = zip(left, right, strict=False)
        return len(left) == len(right) and all(_same(*pair, exact) for pair in pairs)
    if isinstance(left, Mapping) and isinstance(right, Mapping):
        return left.keys() == right.keys() and all(_same(left[k], right[k], exact) for k in left)
    if type(left) is type(right):
        if isinstance(left, BaseMessage):
            return _same({**vars(left), "id": None}, {**vars(right), "id": None}, exact)
        if isinstance(left, BaseException):
            return _same(left.args, right.args, exact)
        equality: object = type(left).__eq__
        by_identity = equality is object.__eq__
        if by_identity or isinstance(left, BaseModel) or hasattr(left, "__dataclass_fields__"):
            return _same(fields(left), fields(right), exact)
    try:
        return bool(left == right)
    except Exception:  # an array, whose comparison is another array
        return repr(left) == repr(right)
