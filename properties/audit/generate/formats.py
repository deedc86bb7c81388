"""Read from a parser's error what form of text it wants."""

import ast
import contextlib
import datetime
import json
import re

from properties.audit.generate.uses import DATES

_LITERAL = r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_STRPTIME = re.compile(rf"time data {_LITERAL} does not match format {_LITERAL}")
_ISO = re.compile(rf"Invalid isoformat string: {_LITERAL}")
_NUMBER = re.compile(rf"(?:int\(\) with base 10|convert string to float): {_LITERAL}")
_URL = re.compile(rf"(?:Invalid URL|unknown url type:) {_LITERAL}")


def form_wanted(error: BaseException | None) -> tuple[str, tuple[str, ...]] | None:
    """The text that a parser of dates or URLs refused, and some that it takes."""
    for text in _messages(error):
        if found := _STRPTIME.match(text):
            refused, form = map(ast.literal_eval, found.groups())
            days = (datetime.datetime.fromisoformat(f"{day}T03:04Z") for day in DATES)
            return refused, tuple(day.strftime(form) for day in days)
        if found := _ISO.match(text):
            return ast.literal_eval(found[1]), DATES
        if found := _URL.match(text):
            return ast.literal_eval(found[1]), ("https://example.com/page",)
    return None


def texts_wanted(error: BaseException | None) -> tuple[str, tuple[str, ...]] | None:
    """The same, also for a number or JSON."""
    if isinstance(error, json.JSONDecodeError):
        return error.doc, ("{}", "[]")
    for found in filter(None, map(_NUMBER.search, _messages(error))):
        return ast.literal_eval(found[1]), ("1", "0", "42")
    return form_wanted(error)


def _messages(error: BaseException | None) -> list[str]:
    """Code often raises an error of its own from the parser's."""
    chain = [error, error and error.__context__]
    with contextlib.suppress(Exception):
        return [str(each) for each in chain if isinstance(each, ValueError)]
    return []
