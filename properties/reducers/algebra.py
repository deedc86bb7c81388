"""The algebra of reducers. Each law takes a few values and returns what breaks it, or None.

A reducer gets copies throughout, so one that works in place is judged on its results alone.
"""

import operator
from collections.abc import Callable, Iterable, Sized
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

Reducer = Callable[[Any, Any], Any]
Copy = Callable[[Any], Any]
Same = Callable[[Any, Any], bool]


@dataclass(frozen=True)
class Breach:
    """A law that does not hold: `equation` says, of a reducer `f`, what should have."""

    equation: str
    expected: Any
    actual: Any


def merge(reducer: Reducer, old: Any, new: Any, *, copy: Copy = deepcopy) -> Any:
    return reducer(copy(old), copy(new))


def fold(reducer: Reducer, start: Any, writes: Iterable[Any]) -> Any:
    for write in writes:
        start = merge(reducer, start, write)
    return start


def identity(f: Reducer, empty: Any, a: Any, *, same: Same = operator.eq) -> Breach | None:
    """Merging with `empty`, on either side, changes nothing."""
    on_the_left = _unless(same, "f(identity, a) == a", a, merge(f, empty, a))
    return on_the_left or _unless(same, "f(a, identity) == a", a, merge(f, a, empty))


def associative(f: Reducer, a: Any, b: Any, c: Any, *, same: Same = operator.eq) -> Breach | None:
    """It does not matter how the writes are grouped."""
    left, right = fold(f, a, [b, c]), merge(f, a, merge(f, b, c))
    return _unless(same, "f(f(a, b), c) == f(a, f(b, c))", left, right)


def commutative(f: Reducer, a: Any, b: Any, *, same: Same = operator.eq) -> Breach | None:
    """It does not matter which write comes first."""
    return _unless(same, "f(a, b) == f(b, a)", merge(f, a, b), merge(f, b, a))


def idempotent(f: Reducer, a: Any, b: Any, *, same: Same = operator.eq) -> Breach | None:
    """A write that is repeated changes nothing."""
    once = merge(f, a, b)
    return _unless(same, "f(f(a, b), b) == f(a, b)", once, merge(f, once, b))


def bounded(f: Reducer, limit: int, start: Any, writes: Iterable[Any]) -> Breach | None:
    """However much is written, the value never holds more than `limit` items."""
    for write in writes:
        start = merge(f, start, write)
        if isinstance(start, Sized) and len(start) > limit:
            return Breach(f"len(f(a, b)) <= {limit}", f"at most {limit} items", start)
    return None


def pure(f: Reducer, a: Any, b: Any, *, same: Same = operator.eq) -> Breach | None:
    """The reducer leaves both its arguments as they were."""
    old, new = deepcopy(a), deepcopy(b)
    f(old, new)
    changed_a = _unless(same, "f(a, b) leaves a alone", a, old)
    return changed_a or _unless(same, "f(a, b) leaves b alone", b, new)


def _unless(same: Same, equation: str, expected: Any, actual: Any) -> Breach | None:
    return None if same(expected, actual) else Breach(equation, expected, actual)
