"""Strategies for text and numbers: ordinary values, boundaries, and those that the code tests."""

import functools
import math
import re
import string
from collections.abc import Mapping, Sequence
from typing import Any

from hypothesis import strategies as st

from properties.audit.generate.literals import Size
from properties.audit.generate.parts import all_of
from properties.compat.hypothesis import StartingAt

_ALPHABET = string.ascii_letters + string.digits + " .,-?!é한"
_ORDINARY = (
    *("", " ", "a", "A", "42", "hello world", "What is this?", "report.txt"),
    *("one, two, three", "first line\nsecond line", "ann@example.com", "2024-01-02"),
)
# As `codec="utf-8"`, which takes Hypothesis two seconds to work out.
_NO_SURROGATES = st.characters(max_codepoint=0xD7FF) | st.characters(min_codepoint=0xE000)
_LONGEST = 20_000
_SMALL = 20


def texts(hints: Sequence[Any], bounds: Mapping[str, Any]) -> st.SearchStrategy[str]:
    wanted = (hint for hint in hints if isinstance(hint, str | Size | re.Pattern))
    return _texts(tuple(wanted), **bounds)


# Each steered input asks for most of these again, and Hypothesis is slow to set one up.
@functools.lru_cache(maxsize=512)
def _texts(hints: Sequence[Any], **bounds: Any) -> st.SearchStrategy[str]:
    shortest, longest = bounds.get("min_length", 0), bounds.get("max_length")
    if "pattern" in bounds:
        return _matching(bounds["pattern"]).filter(lambda text: fits(text, bounds))
    free = st.text(_ALPHABET, min_size=shortest, max_size=longest or shortest + 30)
    words = [text for hint in hints for text in _spelled(hint) if fits(text, bounds)]
    options = [free, st.sampled_from(_ORDINARY)]
    options += [_matching(hint) for hint in hints if isinstance(hint, re.Pattern)]
    if words:
        options += [
            st.sampled_from(words),
            st.lists(st.sampled_from(words), max_size=3).map(" ".join),
        ]
    return st.one_of(options).filter(lambda text: fits(text, bounds))


def forced_text(forced: Sequence[Any], bounds: Mapping[str, Any]) -> st.SearchStrategy[str] | None:
    """One text that has something of every literal, if the bounds allow it."""
    if patterns := [literal for literal in forced if isinstance(literal, re.Pattern)]:
        return _matching(patterns[0]).filter(lambda text: fits(text, bounds))
    if not fits(_text_with(forced), bounds):
        return None
    texts = all_of([st.just(literal) for literal in forced]).map(_text_with)
    return texts.filter(lambda text: fits(text, bounds))


def _text_with(literals: Sequence[Any]) -> str:
    text = " ".join(dict.fromkeys(literal for literal in literals if isinstance(literal, str)))
    for literal in literals:
        if isinstance(literal, Size) and literal.length <= _LONGEST:
            text = text.ljust(literal.length, "a")
        elif type(literal) is int and 0 <= literal <= _LONGEST and not text:
            text = " ".join("a" * literal)  # the code may be counting words
    return text or ("a" if any(literal is True for literal in literals) else "")


def numbers(kind: type, hints: Sequence[Any], bounds: Mapping[str, Any]) -> st.SearchStrategy[Any]:
    """Small ones but for the hints, since a graph may loop or fan out as far as a number says."""
    unit = bounds.get("multiple_of", 1)
    edges = [bounds[name] for name in ("ge", "gt", "le", "lt") if name in bounds]
    low, high = bounds.get("ge", bounds.get("gt")), bounds.get("le", bounds.get("lt"))
    centre = min(max(0, low if low is not None else 0), high if high is not None else math.inf)
    whole = st.integers(-_SMALL, _SMALL).map(lambda n: kind((round(centre / unit) + n) * unit))
    special = [0, 1, -1, 2, 3, *(edge + nudge for edge in edges for nudge in (0, 1, -1))]
    special += [hint for hint in hints if type(hint) in (int, float)]
    if kind is float:
        special += [0.5, -0.5, 0.1, 0.99, 2.5]
        if low is not None and high is not None:
            special += [low + (high - low) * part / 8 for part in range(1, 8)]
    allowed = sorted({kind(each) for each in special if fits(kind(each), bounds)}, key=abs)
    options = [whole.filter(lambda number: fits(number, bounds))]
    return st.one_of(options + ([st.sampled_from(allowed)] if allowed else []))


def forced_number(
    kind: type, forced: Sequence[Any], bounds: Mapping[str, Any]
) -> st.SearchStrategy[Any] | None:
    allowed = [
        kind(literal)
        for literal in forced
        if isinstance(literal, int | float) and fits(kind(literal), bounds)
    ]
    if allowed and kind is int:
        return StartingAt(allowed[-1]).filter(lambda number: fits(number, bounds))
    return st.just(allowed[-1]) if allowed else None


def fits(value: Any, bounds: Mapping[str, Any]) -> bool:
    if isinstance(value, str):
        sized = bounds.get("min_length", 0) <= len(value) <= bounds.get("max_length", math.inf)
        return sized and re.search(bounds.get("pattern", ""), value) is not None
    return bool(
        bounds.get("ge", -math.inf) <= value <= bounds.get("le", math.inf)
        and bounds.get("gt", -math.inf) < value < bounds.get("lt", math.inf)
        and not ("multiple_of" in bounds and value % bounds["multiple_of"])
    )


def _matching(pattern: Any) -> st.SearchStrategy[str]:
    return st.from_regex(pattern, fullmatch=True, alphabet=_NO_SURROGATES)


def _spelled(hint: Any) -> list[str]:
    if isinstance(hint, Size) and hint.length <= _LONGEST:
        return ["a" * hint.length, " ".join("a" * hint.length)]
    return [hint] if isinstance(hint, str) else []
