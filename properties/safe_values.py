"""Turn whatever users' code produced into values and text that are safe to store and show."""

import math
import re
from collections.abc import Mapping
from typing import Any

MAX_WHOLE_DEPTH = 100

_MAX_DEPTH = 20
_MAX_ITEMS = 2_000
_MAX_CHARACTERS = 10_000
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
# Controls but tab and line feed, direction overrides, surrogates, and what XML forbids.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    """Escape the characters that a terminal would obey or that XML cannot hold."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def safe_repr(value: object) -> str:
    """A bounded `repr` that cannot raise and is the same on every run."""
    try:
        return _bounded(_ADDRESS.sub("", repr(value)))
    except Exception:
        return f"<{type(value).__name__}>"


def jsonable(value: object, *, whole: bool = False) -> Any:
    """A copy in JSON's types, bounded unless `whole`. What JSON cannot hold becomes its `repr`."""
    room, longest = (math.inf, math.inf) if whole else (_MAX_ITEMS, _MAX_CHARACTERS)
    deepest = MAX_WHOLE_DEPTH if whole else _MAX_DEPTH

    def convert(item: object, depth: int) -> Any:
        nonlocal room
        room -= 1
        if item is None or isinstance(item, bool):
            return item
        if isinstance(item, str):
            return _bounded(str.__str__(item), longest)
        if type(item) is int and item.bit_length() < 1_000:
            return item
        if type(item) is float and math.isfinite(item):
            return item
        if isinstance(item, list | tuple | Mapping) and depth < deepest and len(item) < room:
            if not isinstance(item, Mapping):
                return [convert(part, depth + 1) for part in item]
            if all(isinstance(key, str) for key in item):
                return {convert(key, 0): convert(part, depth + 1) for key, part in item.items()}
        return safe_repr(item)

    return convert(value, 0)


def _bounded(text: str, longest: float = _MAX_CHARACTERS) -> str:
    if (extra := len(text) - longest) > 0:
        text = f"{text[:_MAX_CHARACTERS]}... ({extra} more characters)"
    return text.encode("utf-8", "backslashreplace").decode("utf-8")
