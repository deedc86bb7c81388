"""Words in a question's brackets. They may be its choices, as in (yes/no), or not, as in (km/h)."""

import re
from collections.abc import Collection
from typing import Any

from properties.audit.core.observations import Condition
from properties.audit.generate import schema_scalars, text_tests

_SLASHED = re.compile(r"[(\[]([\w-]+(?: ?[/|] ?[\w-]+)+)[)\]]")
_WORD = re.compile(r"[\w-]+")


def found_in(question: str) -> list[list[str]]:
    """The entries of each pair of brackets."""
    return [_WORD.findall(slashed) for slashed in _SLASHED.findall(question)]


def are_words(entries: list[str], held: Collection[Any]) -> bool:
    """Brackets may also show a count, such as (2/5), or values that the state holds."""
    return any(not entry.isdigit() and entry not in held for entry in entries)


def are_overruled(question: str, sought: list[Any]) -> bool:
    """Whether it asks for a word that the code looks for: in quotes, or after its last brackets."""
    rest = _SLASHED.split(question)[-1]
    named = {word.casefold() for word in (*schema_scalars.quoted(question), *_WORD.findall(rest))}
    return any(isinstance(word, str) and word.casefold() in named for word in sought)


def texts_wanted(question: str, answer: Any, tests: list[Condition]) -> list[str]:
    """What passes these tests of the answer's form, if no entry of the brackets does."""
    entries = [entry for each in found_in(question) for entry in each]
    if entries and answer not in entries:
        return []
    if any(test.outcome or text_tests.may_pass(test, entry) for test in tests for entry in entries):
        return []
    return [text for test in tests if not test.outcome for text in text_tests.passing(test)]
