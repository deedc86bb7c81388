"""Copy what the user's code compares as plain data, without running any code of theirs."""

import datetime
import decimal
import enum
import itertools
import math
import numbers
import uuid
from collections import deque
from typing import Any

OPAQUE: Any = type("Opaque", (), {"__repr__": lambda _: "<an object>"})()
"""Stands for a value that is no plain data."""

_AS_THEY_ARE = (str, int, bool, type(None), datetime.date, datetime.datetime, datetime.timedelta)
_SERIES = (list, tuple, deque, range, type(vars().keys()), type(vars().values()))
_MOST_ITEMS = 60
_MOST_ROWS = 1_000


class Items(list[Any]):
    """The first items of a collection that has `size` in all."""

    def __init__(self, items: Any, size: int) -> None:
        super().__init__(items)
        self.size = size


class Table(dict[Any, Any]):
    """The first entries of a mapping. Its values are the user's own objects, to be only read."""


def plain(value: Any, depth: int = 2) -> Any:
    """A scalar, a tuple, `Items`, a `Table`, or `OPAQUE`. Numbers are finite."""
    kind = type(value)
    if kind in _AS_THEY_ARE or value is ...:
        return value
    if isinstance(value, enum.Enum):
        return plain(value._value_, depth)
    if issubclass(kind, str):
        return str.__str__(value)
    if issubclass(kind, numbers.Real | decimal.Decimal):
        if issubclass(kind, numbers.Integral):
            return int(value)
        return float(value) if value == value and math.isfinite(value) else OPAQUE
    if kind is uuid.UUID:
        return str(value)
    return _collection(value, depth - 1) if depth else OPAQUE


def is_number(value: object) -> bool:
    return type(value) in (int, float)


def is_scalar(value: object) -> bool:
    return type(value) in _AS_THEY_ARE or type(value) is float


def _collection(value: Any, depth: int) -> Any:
    kind = type(value)
    if issubclass(kind, dict):
        entries = itertools.islice(dict.items(value), _MOST_ROWS)
        return Table({key if type(key) is str else _key(key): row for key, row in entries})
    if kind is tuple and len(value) <= _MOST_ITEMS:
        return tuple(plain(item, depth) for item in value)
    if kind in (set, frozenset):
        items = [plain(item, depth) for item in itertools.islice(value, _MOST_ROWS)]
        return Items(sorted(items, key=repr)[:_MOST_ITEMS], len(value))
    is_column = kind.__module__.startswith(("pandas", "numpy")) and getattr(value, "ndim", 0) == 1
    if kind in _SERIES or is_column:
        first = itertools.islice(value, _MOST_ITEMS)
        return Items((plain(item, depth) for item in first), len(value))
    return OPAQUE


def _key(key: Any) -> Any:
    copied = plain(key, 1)
    return copied if is_scalar(copied) or type(copied) is tuple else OPAQUE
