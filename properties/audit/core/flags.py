"""What an option takes: on the command line, and in pyproject.toml."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from properties.errors import UsageError


@dataclass(frozen=True)
class Kind:
    """A kind of value. `title` names it in a complaint, and `holds` tests a setting's value.

    The command line takes it as the type `typed`, and `parse` makes the option's value of that.
    """

    title: str
    holds: Callable[[Any], bool]
    typed: Any = str
    metavar: str | None = None
    parse: Callable[[Any, str], Any] = lambda given, flag: given
    words: tuple[str, ...] = ()
    least: int | None = None


@dataclass(frozen=True)
class Flag:
    """How a user gives an option. `spelt` is its flag, and `usual` says what holds without it.

    The values of one that `adds_up` are collected from the settings and the command line.
    """

    spelt: str
    kind: Kind
    help: str
    metavar: str | None = None
    usual: str | None = None
    adds_up: bool = False


def one_of(*words: str) -> Kind:
    title = " or ".join(map(json.dumps, words))
    return Kind(title, lambda value: value in words, Literal[*words], words=words)


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and value != "" and "\0" not in value


def _is_list_of(is_item: Callable[[Any], bool], value: Any) -> bool:
    return type(value) is list and all(map(is_item, value))


def _is_table(value: Any) -> bool:
    return type(value) is dict


def _json(text: str, where: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        advice = f" For a text, write '\"{text}\"'." if text.isalpha() else ""
        raise UsageError(f"{where} is not valid JSON: {error.msg}.{advice}") from error


def _objects(texts: list[str], flag: str) -> list[dict[str, Any]]:
    objects = [_json(text, flag) for text in texts]
    if not all(map(_is_table, objects)):
        raise UsageError(f'{flag} takes a JSON object, such as {{"user_id": "u1"}}.')
    return objects


def _by_name(texts: list[str], flag: str, example: str) -> dict[str, Any]:
    values = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not name or not equals:
            raise UsageError(f"{flag} takes NAME=JSON, such as {example}, not {text!r}.")
        values[name] = _json(value, f"{flag} {name}")
    return values


SWITCH = Kind("true or false", lambda value: type(value) is bool, bool)
WHOLE = Kind("a whole number", lambda value: type(value) is int, int)
AMOUNT = Kind("a whole number from 0", lambda value: type(value) is int and value >= 0, int)
COUNT = Kind("a whole number above 0", lambda value: type(value) is int and value > 0, int, least=1)
NUMBER = Kind("a number", lambda value: type(value) in (int, float), float)
FILE = Kind("a file's name", _is_text, metavar="FILE")
TEXT = Kind("a text", _is_text)
NAMES = Kind("a list of texts", lambda value: _is_list_of(_is_text, value), list[str], "NAME")
TABLE = Kind("a table", _is_table)
ANSWERS = Kind(
    "a list",
    lambda value: type(value) is list,
    list[str],
    "JSON",
    lambda texts, flag: [_json(text, flag) for text in texts],
)
CONTEXTS = Kind(
    "a table, or a list of tables",
    lambda value: _is_table(value) or _is_list_of(_is_table, value),
    list[str],
    "JSON",
    _objects,
)
STUBS = Kind(
    "a table",
    _is_table,
    list[str],
    "NAME=JSON",
    lambda texts, flag: _by_name(texts, flag, "search='[]'"),
)
VALUES = Kind(
    "a table of lists",
    lambda value: _is_table(value) and all(type(items) is list for items in value.values()),
    list[str],
    "NAME=JSON_LIST",
    lambda texts, flag: _by_name(texts, flag, "amount='[5, 500]'"),
)
