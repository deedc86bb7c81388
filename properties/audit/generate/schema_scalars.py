"""The strings and numbers worth trying for a JSON Schema, simplest first."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

FORMATS = {
    "date": ["2024-01-01", "2000-02-29", "2099-12-31"],
    "date-time": ["2024-01-01T00:00:00Z", "2000-02-29T12:30:00+09:00", "2099-12-31T23:59:59Z"],
    "time": ["00:00:00Z", "23:59:59Z"],
    "duration": ["PT1H", "PT0S", "P30D"],
    "email": ["user@example.com"],
    "hostname": ["example.com"],
    "ipv4": ["192.0.2.1"],
    "ipv6": ["2001:db8::1"],
    "uri": ["https://example.com/", "https://example.com/a?b=c"],
    "uuid": ["00000000-0000-4000-8000-000000000000", "ffffffff-ffff-4fff-bfff-ffffffffffff"],
}
_QUOTED = re.compile(r"""(?<!\w)(['"`])(\w[^'"`\n]{0,39})\1(?!\w)""")
_LISTED = re.compile(r"^\s*[-*] (\w+(?:-\w+)*) ?[:-]", re.M)
_LONGEST_PADDING = 1_000

URL_NAME = re.compile(r"(^|_)(url|uri|link|website)s?$")
QUERIES = ("SELECT 1 AS n", "SELECT 1 AS n WHERE 1 = 0")
"""SQL that any database takes, with a row and with none."""

LIKELY_STRINGS = (
    *(values[0] for values in FORMATS.values()),
    *("1", "12345", "ABC", "Text", "12:00", "Is this a longer sentence, with several words?"),
)
"""What to offer a validator that refuses plain text."""


def quoted(text: str) -> list[str]:
    """The short phrases that `text` puts in quotes."""
    return list(dict.fromkeys(found[2] for found in _QUOTED.finditer(text)))


def listed(text: str) -> list[str]:
    """The names that start the items of a list in `text`."""
    return list(dict.fromkeys(_LISTED.findall(text)))


def texts(plain: str, words: Sequence[str]) -> list[str]:
    """Plain and empty text stay likely, however many words there are."""
    weight = max(1, len(words) // 4)
    return [*[plain] * weight, *[""] * weight, *words]


def strings(schema: Mapping[str, Any], name: str, words: Sequence[str]) -> list[str]:
    """Values of the schema's format, or else text of its length, with what it suggests itself."""
    known = FORMATS.get(re.sub(r"^uuid\d$", "uuid", schema.get("format", "")))
    if "yyyy-mm-dd" in schema.get("description", "").lower():
        return known or FORMATS["date"]
    if known:
        return known
    given = [schema.get("default"), *schema.get("examples", ())]
    hints = [hint for hint in given if isinstance(hint, str)]
    hints += quoted(schema.get("description", ""))
    hints += listed(schema.get("description", ""))
    hints += (
        QUERIES if "SQL" in f"{schema.get('description')} {schema.get('title')}".upper() else ()
    )
    hints += FORMATS["uri"] if URL_NAME.search(name) else ()
    shortest, longest = schema.get("minLength", 0), schema.get("maxLength")
    options = texts("text", [*hints * max(1, len(words) // 4), *words])
    if longest is not None and longest <= _LONGEST_PADDING:
        options.append("x" * longest)
    return [option.ljust(shortest, "x")[:longest] for option in options]


def numbers(schema: Mapping[str, Any], words: Sequence[str], *, whole: bool) -> list[float]:
    """Zero, a few values around it, the bounds and the numbers among the words, where allowed."""
    above = schema.get("exclusiveMinimum", -math.inf)
    below = schema.get("exclusiveMaximum", math.inf)
    low = max(schema.get("minimum", -math.inf), above)
    high = min(schema.get("maximum", math.inf), below)
    values = [0, 1, -1, 2, 10, 100] if whole else [0, 1, -1, 0.5, 100]
    values += [int(word) for word in words if word.isdecimal()]
    if math.isfinite(low):
        values += [low, math.floor(low) + 1]
    if math.isfinite(high):
        values += [high, math.ceil(high) - 1]
    if math.isfinite(low + high):
        values.append((low + high) // 2 if whole else (low + high) / 2)
    allowed = {
        int(value) if whole else float(value)
        for value in values
        if low <= value <= high and above < value < below and not (whole and value % 1)
    }
    return sorted(allowed, key=lambda value: (abs(value), value < 0))
