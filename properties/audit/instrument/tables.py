"""Read a SQLite statement as a lookup: the values that it asks for, and the rows that there are."""

import contextlib
import re
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from properties.audit.instrument.operands import Table

_MOST_ROWS = 1_000
_PARAMETER = r"\?|[:@$]\w+"
_TEXT = r"'(?:[^']|'')*'"
# A column that is compared with a value, or else a text or a parameter that stands elsewhere.
_TOKENS = re.compile(
    rf"""(?P<column>\w+)["`\])]?\s*(?:==?|LIKE|IN)[\s(]*(?:\w+\()?
    (?P<value>{_PARAMETER}|{_TEXT}|-?\d+) | {_TEXT} | \?""",
    re.I | re.X,
)
_WHERE = re.compile(r"\bWHERE\b", re.I)


def lookups(
    connection: sqlite3.Connection, statement: str, parameters: Any
) -> Iterator[tuple[tuple[Any, ...], Table]]:
    """For each table that the statement filters: the values asked for, and its rows by those."""
    if not (asked := _asked(statement, parameters)):
        return
    words = set(re.findall(r"\w+", statement.lower()))
    with contextlib.suppress(sqlite3.Error), contextlib.closing(connection.cursor()) as cursor:
        cursor.row_factory = None
        cursor.execute("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")
        for table in [name for (name,) in cursor.fetchall() if name.lower() in words]:
            cursor.execute(f'SELECT * FROM "{table}" LIMIT {_MOST_ROWS}')
            columns = [description[0].lower() for description in cursor.description]
            rows = [dict(zip(columns, row, strict=True)) for row in cursor.fetchall()]
            if keys := [column for column in asked if column in columns]:
                by_key = Table({tuple(row[key] for key in keys): row for row in reversed(rows)})
                yield tuple(asked[key] for key in keys), Table(reversed(by_key.items()))


def _asked(statement: str, parameters: Any) -> dict[str, Any]:
    """By column, the value that the `WHERE` wants it to have."""
    if not (where := _WHERE.search(statement)):
        return {}
    asked: dict[str, Any] = {}
    positional = iter(parameters if isinstance(parameters, Sequence) else ())
    for token in _TOKENS.finditer(statement):
        written = token["value"] or token[0]
        value: Any
        if written == "?":
            value = next(positional, None)
        elif written.startswith("'"):
            value = written[1:-1].replace("''", "'")
        elif written[0] in ":@$":
            value = parameters.get(written[1:]) if isinstance(parameters, Mapping) else None
        else:
            value = int(written)
        if token["column"] and token.start() > where.start():
            plain = value.strip("%") if isinstance(value, str) else value
            asked.setdefault(token["column"].lower(), plain)
    return asked
