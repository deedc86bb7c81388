"""Say in a few words how a value differs from the expected one."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from properties.language import tr, tr_plural
from properties.oracles.answers import Exactly, agrees
from properties.safe_values import safe_repr
from properties.sequences import shared_start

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
        both = _instead(repr(expected[start:end]), repr(actual[start:end]))
        return _at(f"{path}[{start}:{end}]", both)
    return _at(path, _instead(_brief(expected), _brief(actual)))


def _of_mappings(expected: Mapping[Any, Any], actual: Mapping[Any, Any], path: str) -> str:
    missing = [key for key in expected if key not in actual]
    extra = [key for key in actual if key not in expected]
    if not (missing or (extra and isinstance(expected, Exactly))):
        for key, part in expected.items():
            if not _same(part, actual[key]):
                return _describe(part, actual[key], f"{path}[{_brief(key)}]")
    return _at(path, _missing_and_extra_keys(missing, extra))


def _of_lists(expected: Sequence[Any], actual: Sequence[Any], path: str) -> str:
    both = _both(expected, actual)
    pairs = enumerate(zip(expected, actual, strict=False))
    wrong = [at for at, pair in pairs if not _same(*pair)]
    first = wrong[0] if wrong else min(len(expected), len(actual))
    lengths = tr_plural(
        "expected {count:,} item, not {actual:,}",
        "expected {count:,} items, not {actual:,}",
        len(expected),
        actual=len(actual),
    )
    if len(actual) > _MOST_COUNTED and len(actual) != len(expected):
        return _at(path, lengths)
    missing, extra = _unmatched(expected[first:], actual[first:])
    named = _missing_and_extra(missing, extra)
    if len(expected) != len(actual):
        if both:
            return _at(path, f"{both}: {named}" if expected and actual else both)
        if len(missing) + len(extra) == 1 and _slips(expected, actual, first):
            named = tr("{difference} at [{place}]", difference=named, place=first)
        return _at(path, f"{lengths}: {named}")
    if not named:
        swap = tr(
            "[{place}] should be {expected}, not {actual}",
            place=first,
            expected=_brief(expected[first]),
            actual=_brief(actual[first]),
        )
        return _at(path, tr("only the order differs: {difference}", difference=both or swap))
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


def _missing_and_extra(missing: Sequence[Any], extra: Sequence[Any]) -> str:
    lacks = has = ""
    if missing:
        lacks = tr_plural(
            "{items} is missing", "{items} are missing", len(missing), items=_listed(missing)
        )
    if extra:
        has = tr_plural("{items} is extra", "{items} are extra", len(extra), items=_listed(extra))
    return _together(lacks, has)


def _missing_and_extra_keys(missing: Sequence[Any], extra: Sequence[Any]) -> str:
    lacks = has = ""
    if missing:
        lacks = tr_plural(
            "the key {keys} is missing",
            "the keys {keys} are missing",
            len(missing),
            keys=_listed(missing),
        )
    if extra:
        has = tr_plural(
            "the key {keys} is extra", "the keys {keys} are extra", len(extra), keys=_listed(extra)
        )
    return _together(lacks, has)


def _together(first: str, second: str) -> str:
    if first and second:
        return tr("{first}, and {second}", first=first, second=second)
    return first or second


def _listed(items: Sequence[Any]) -> str:
    names: list[str] = []
    left = len(items)
    for name, count in Counter(map(_brief, items)).most_common(_MOST_NAMED):
        if sum(map(len, names)) > _SHORT:
            break
        names.append(name if count == 1 else tr("{item} ({count:,} times)", item=name, count=count))
        left -= count
    *others, last = [*names, tr("{count:,} more", count=left)] if left else names
    return tr("{items} and {last}", items=", ".join(others), last=last) if others else last


def _instead(expected: str, actual: str) -> str:
    return tr("expected {expected}, not {actual}", expected=expected, actual=actual)


def _both(expected: Any, actual: Any) -> str:
    wanted, found = safe_repr(expected), safe_repr(actual)
    return _instead(wanted, found) if len(wanted) + len(found) <= _SHORT else ""


def _brief(value: Any) -> str:
    written = safe_repr(value)
    return written if len(written) <= _ITEM_WIDTH else f"{written[: _ITEM_WIDTH - 2]}…{written[-1]}"


def _at(path: str, text: str) -> str:
    return tr("at {path}, {difference}", path=path, difference=text) if path else text
