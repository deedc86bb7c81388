"""Strategies for text and numbers: ordinary values, boundaries, and a field's own examples."""

import functools
import math
import re
import string
from collections.abc import Mapping, Sequence
from typing import Any

from hypothesis import strategies as st

_ALPHABET = string.ascii_letters + string.digits + " .,-?!é한"
_ORDINARY = (
    *("", " ", "a", "A", "42", "hello world", "What is this?", "report.txt"),
    *("one, two, three", "first line\nsecond line", "ann@example.com", "2024-01-02"),
)
# As `codec="utf-8"`, which takes Hypothesis two seconds to work out.
_NO_SURROGATES = st.characters(max_codepoint=0xD7FF) | st.characters(min_codepoint=0xE000)
_SMALL = 20


def texts(hints: Sequence[Any], bounds: Mapping[str, Any]) -> st.SearchStrategy[str]:
    wanted = (hint for hint in hints if isinstance(hint, str))
    return _texts(tuple(wanted), **bounds)


# Hypothesis is slow to set one up.
@functools.lru_cache(maxsize=512)
def _texts(hints: Sequence[Any], **bounds: Any) -> st.SearchStrategy[str]:
    shortest, longest = bounds.get("min_length", 0), bounds.get("max_length")
    if "pattern" in bounds:
        return matching(bounds["pattern"]).filter(lambda text: fits(text, bounds))
    free = st.text(_ALPHABET, min_size=shortest, max_size=longest or shortest + 30)
    words = [hint for hint in hints if fits(hint, bounds)]
    options = [free, st.sampled_from(_ORDINARY)]
    if words:
        options += [
            st.sampled_from(words),
            st.lists(st.sampled_from(words), max_size=3).map(" ".join),
        ]
    return st.one_of(options).filter(lambda text: fits(text, bounds))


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


def fits(value: Any, bounds: Mapping[str, Any]) -> bool:
    if isinstance(value, str):
        sized = bounds.get("min_length", 0) <= len(value) <= bounds.get("max_length", math.inf)
        return sized and re.search(bounds.get("pattern", ""), value) is not None
    return bool(
        bounds.get("ge", -math.inf) <= value <= bounds.get("le", math.inf)
        and bounds.get("gt", -math.inf) < value < bounds.get("lt", math.inf)
        and not ("multiple_of" in bounds and value % bounds["multiple_of"])
    )


def matching(pattern: Any) -> st.SearchStrategy[str]:
    return st.from_regex(pattern, fullmatch=True, alphabet=_NO_SURROGATES)
