"""Values, errors and lists, as they stand in a finding's sentence."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from langchain_core.messages import BaseMessage

from properties.audit.generate.json_form import to_json
from properties.compat.langgraph.error_texts import wording
from properties.safe_values import safe_repr
from properties.sameness import changed_keys, fields, same

_SHOWN = 160
_NOTHING = type("Nothing", (), {"__repr__": lambda _: "nothing"})()


def show(value: object) -> str:
    """A value, short enough to stand in a sentence."""
    holds_messages = "Message(" in (text := safe_repr(value))
    return _cut(safe_repr(to_json(value)) if holds_messages else text)


def difference(key: str, first: Any, second: Any) -> tuple[str, str, str]:
    """The path of the innermost part that holds all the difference, and that part of each value."""
    path = ""
    while parts := _differing_parts(first, second):
        is_the_only_part = len(parts) == 1 and _is_long(first, second)
        # Too long to be shown whole, they may look alike, and then the first difference has to do.
        if not (is_the_only_part or show(first) == show(second)):
            break
        step, first, second = parts[0]
        path += step
    return key + path if path else repr(key), show(first), show(second)


def _is_long(*values: Any) -> bool:
    return any(len(safe_repr(value)) > _SHOWN // 4 for value in values)


def _differing_parts(first: Any, second: Any) -> list[tuple[str, Any, Any]]:
    if isinstance(first, list | tuple) and isinstance(second, list | tuple):
        pairs = enumerate(itertools.zip_longest(first, second, fillvalue=_NOTHING))
        return [(f"[{place}]", a, b) for place, (a, b) in pairs if not same(a, b)]
    mine, theirs = fields(first), fields(second)
    if mine is None or theirs is None or type(first) is not type(second):
        return []
    return [
        (
            f"[{name!r}]" if isinstance(first, Mapping) else f".{name}",
            mine.get(name, _NOTHING),
            theirs.get(name, _NOTHING),
        )
        for name in changed_keys(mine, theirs)
        if not (name == "id" and isinstance(first, BaseMessage))
    ]


def describe(error: BaseException) -> str:
    lines = [line.strip() for line in wording(error).splitlines()]
    return _cut(": ".join(filter(None, [type(error).__name__, " ".join(lines)])))


def capital(text: str) -> str:
    return text[0].upper() + text[1:]


def first_of(names: Sequence[str], most: int) -> str:
    """So many of them, and how many more there are."""
    return listed(names[:most]) + (f", and {len(names) - most} more" if names[most:] else "")


def listed(names: Iterable[str]) -> str:
    *others, last = [repr(name) for name in names]
    return f"{', '.join(others)} and {last}" if others else last


def _cut(text: str) -> str:
    return text if len(text) <= _SHOWN else f"{text[: _SHOWN // 2]} ... {text[-_SHOWN // 2 :]}"
