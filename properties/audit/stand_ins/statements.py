"""What an SQL statement says of itself: whether it writes, and whether it is safe to repeat."""

import re
from typing import Any

from properties.audit.core.recording import Recording

_TEXT_OR_COMMENT = re.compile(r"'[^']*'|--[^\n]*|/\*.*?\*/", re.S)
_QUOTED_NAME = re.compile(r'"[^"]*"|`[^`]*`')
_PARAMETER = re.compile(r"%\(\w+\)s|%s|[:@$]\w+|\bexcluded\.\w+|\bvalues ?\(\w+\)")
# Enough of each form to tell it from prose, since any client may be handed any text.
_WRITE = re.compile(
    r"(with\b.*\b)?(?P<write>(insert( or \w+| ignore)?|replace) into |delete from "
    r"|update (or \w+ )?\S+ ((as )?\w+ )?((indexed by \w+|not indexed) )?set "
    r"|copy [^(\s]+ ?(\(.*\) )?from stdin"
    r"|(create|drop|alter) (\w+ )?(table|index|view|trigger) )"
)
_ONLY_IF_NEEDED = re.compile(r"\b(if|not) exists|\bignore into|\breplace into|\bon conflict")
_ASSIGNMENTS = re.compile(r"\b(?:set|on duplicate key update) (.*?)(?: where | returning |$)")
_ASSIGNED = re.compile(r"(?:^|,) ?(?:\w+\.)?(\w+) ?=")
_PICKS_ROWS = re.compile(r"\b(select|limit)\b")


def is_sql(text: str) -> bool:
    """Whether it is a statement that reads or writes rows."""
    return is_write(text) or _code_of(text).startswith("select ")


def is_write(statement: str) -> bool:
    return bool(_WRITE.match(_code_of(statement)))


def record(recording: Recording, name: str, statement: str, *parameters: Any) -> None:
    """Record a write as an effect, unless it only makes sure that a row or a table is there."""
    code = _code_of(statement)
    if not (found := _WRITE.match(code)):
        return
    is_relative = _reads_what_it_sets(code)
    if not is_relative and (_ONLY_IF_NEEDED.search(code) or " on duplicate key " in code):
        return
    overwrites = found["write"].startswith(("update", "delete"))
    is_idempotent = overwrites and not (is_relative or _PICKS_ROWS.search(code))
    arguments = [" ".join(statement.split()), *parameters]
    recording.record_effect(name, arguments, key="overwrite" if is_idempotent else None)


def _reads_what_it_sets(code: str) -> bool:
    """As in `SET stock = stock - 1`."""
    found = _ASSIGNMENTS.search(code)
    assignments = _PARAMETER.sub("?", found[1]) if found else ""
    words = re.findall(r"\w+", _ASSIGNED.sub(",", assignments))
    return not set(_ASSIGNED.findall(assignments)).isdisjoint(words)


def _code_of(statement: str) -> str:
    """On one line and in lower case. Texts, comments and quoted names may hold any word."""
    code = _TEXT_OR_COMMENT.sub(" ", statement.lower())
    code = _QUOTED_NAME.sub(lambda name: re.sub(r"\W", "_", name[0]), code)
    return " ".join(code.split())
