"""Say in a few words how a value differs from the expected one."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from properties.oracles.answers import Exactly, agrees
from properties.safe_values import safe_repr

_SHORT = 90
"""Two values of this many characters together are compared at a glance."""
_CONTEXT = 20
_ITEM_WIDTH = 60
_MOST_NAMED = 10
# A failure is explained on the learner's clock, and again for every try at shrinking it.
_MOST_COUNTED = 10_000
_MOST_PAIRED = 30


def difference(expected: Any, actual: Any) -> str:
    """The first difference, or "". Keys that may be extra count only if nothing else differs."""
    if agrees(expected, actual):
        expected = _exactly(expected)
    return "" if _same(expected, actual) else _describe(expected, actual, "")


def shared_start(left: Sequence[Any], right: Sequence[Any]) -> int:
    """How many items or characters are equal before the two part."""
    pairs = enumerate(zip(left, right, strict=False))
    return next((at for at, (one, other) in pairs if one != other), min(len(left), len(right)))


def _exactly(value: Any) -> Any:
    if isinstance(value, Mapping):
        return Exactly({key: _exactly(part) for key, part in value.items()})
    return list(map(_exactly, value)) if isinstance(value, list | tuple) else value


def _same(expected: Any, actual: Any) -> bool:
    return expected is actual or agrees(expected, actual)


def _describe(expected: Any, actual: Any, path: str) -> str:
    if isinstance(expected, Mapping) and isinstance(actual, Mapping):
        return _of_mappings(expected, actual, path)
    if isinstance(expected, list | tuple) and isinstance(actual, list | tuple):
        return _of_lists(expected, actual, path)
    if both := _both(expected, actual):
        return _at(path, both)
    if isinstance(expected, str) and isinstance(actual, str):
        first = shared_start(expected, actual)
        start, end = max(0, first - _CONTEXT), first + _CONTEXT
        both = f"expected {expected[start:end]!r}, not {actual[start:end]!r}"
        return _at(f"{path}[{start}:{end}]", both)
    return _at(path, f"expected {_brief(expected)}, not {_brief(actual)}")


def _of_mappings(expected: Mapping[Any, Any], actual: Mapping[Any, Any], path: str) -> str:
    missing = [key for key in expected if key not in actual]
    extra = [key for key in actual if key not in expected]
    if not (missing or (extra and isinstance(expected, Exactly))):
        for key, part in expected.items():
            if not _same(part, actual[key]):
                return _describe(part, actual[key], f"{path}[{_brief(key)}]")
    return _at(path, _missing_and_extra(missing, extra, "key"))


def _of_lists(expected: Sequence[Any], actual: Sequence[Any], path: str) -> str:
    both = _both(expected, actual)
    pairs = enumerate(zip(expected, actual, strict=False))
    wrong = [at for at, pair in pairs if not _same(*pair)]
    first = wrong[0] if wrong else min(len(expected), len(actual))
    lengths = f"expected {len(expected):,} item{'s' * (len(expected) != 1)}, not {len(actual):,}"
    if len(actual) > _MOST_COUNTED and len(actual) != len(expected):
        return _at(path, lengths)
    missing, extra = _unmatched(expected[first:], actual[first:])
    named = _missing_and_extra(missing, extra)
    if len(expected) != len(actual):
        if both:
            return _at(path, f"{both}: {named}" if expected and actual else both)
        one = len(missing) + len(extra) == 1 and _slips(expected, actual, first)
        place = f" at [{first}]" if one else ""
        return _at(path, f"{lengths}: {named}{place}")
    if not named:
        swap = f"[{first}] should be {_brief(expected[first])}, not {_brief(actual[first])}"
        return _at(path, f"only the order differs: {both or swap}")
    if both:
        return _at(path, both if len(wrong) == 1 else f"{both}: {named}")
    if len(wrong) == 1 or isinstance(expected[first], Mapping | list | tuple):
        return _describe(expected[first], actual[first], f"{path}[{first}]")
    return _at(path, named)


def _slips(expected: Sequence[Any], actual: Sequence[Any], place: int) -> bool:
    """Whether the lists agree again once the longer has lost its item at `place`."""
    rest = place - max(len(expected), len(actual)) + 1
    return rest == 0 or agrees(expected[rest:], actual[rest:])


def _unmatched(expected: Sequence[Any], actual: Sequence[Any]) -> tuple[list[Any], list[Any]]:
    """The items of each list that have no partner in the other, wherever it stands."""
    missing, extra = _without(expected, actual), _without(actual, expected)
    if max(len(missing), len(extra)) > _MOST_PAIRED:
        return missing, extra
    # Items can agree and be written differently: a tuple and a list, or with a key more.
    alone = []
    for item in missing:
        partner = next((at for at, other in enumerate(extra) if _same(item, other)), None)
        if partner is None:
            alone.append(item)
        else:
            del extra[partner]
    return alone, extra


def _without(items: Sequence[Any], others: Sequence[Any]) -> list[Any]:
    spare, left = Counter(map(safe_repr, others)), []
    for item in items:
        spare[written := safe_repr(item)] -= 1
        if spare[written] < 0:
            left.append(item)
    return left


def _missing_and_extra(missing: Sequence[Any], extra: Sequence[Any], noun: str = "") -> str:
    clauses = []
    for items, state in ((missing, "missing"), (extra, "extra")):
        if items:
            plural, verb = ("", "is") if len(items) == 1 else ("s", "are")
            lead = f"the {noun}{plural} " if noun else ""
            clauses.append(f"{lead}{_listed(items)} {verb} {state}")
    return ", and ".join(clauses)


def _listed(items: Sequence[Any]) -> str:
    names: list[str] = []
    left = len(items)
    for name, count in Counter(map(_brief, items)).most_common(_MOST_NAMED):
        if sum(map(len, names)) > _SHORT:
            break
        names.append(name if count == 1 else f"{name} ({count:,} times)")
        left -= count
    *others, last = [*names, f"{left:,} more"] if left else names
    return f"{', '.join(others)} and {last}" if others else last


def _both(expected: Any, actual: Any) -> str:
    wanted, found = safe_repr(expected), safe_repr(actual)
    return f"expected {wanted}, not {found}" if len(wanted) + len(found) <= _SHORT else ""


def _brief(value: Any) -> str:
    written = safe_repr(value)
    return written if len(written) <= _ITEM_WIDTH else f"{written[: _ITEM_WIDTH - 2]}…{written[-1]}"


def _at(path: str, text: str) -> str:
    return f"at {path}, {text}" if path else text
