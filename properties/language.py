"""The language of what a learner reads. The catalogues are gettext's, under `locale/`.

The language is one setting for a whole process. It is English until a command or a job chooses.
"""

import functools
import gettext
import locale
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

Language = Literal["en", "ko"]

DOMAIN = "graphlaws"
CATALOGUES = Path(__file__).with_name("locale")

_current: Language = "en"


def current() -> Language:
    return _current


@contextmanager
def speaking(language: Language | None) -> Iterator[None]:
    """Within it, texts are in this language. None stands for the language of the user's locale."""
    global _current
    before, _current = _current, language or _of_the_locale()
    try:
        yield
    finally:
        _current = before


def tr(text: str, /, **values: object) -> str:
    """A text in the current language, with `values` in its {fields}.

    A text that the catalogue lacks, such as one from an author's own lab, stays as it is.
    """
    translated = _catalogue(_current).gettext(text) if text else ""
    return translated.format(**values) if values else translated


def tr_plural(singular: str, plural: str, count: int, /, **values: object) -> str:
    """Like `tr`, for a text whose form depends on its {count}."""
    return _catalogue(_current).ngettext(singular, plural, count).format(count=count, **values)


def tr_case(case: str, text: str, /, **values: object) -> str:
    """Like `tr`, for an English text that has a translation of its own for each `case`."""
    return _catalogue(_current).pgettext(case, text).format(**values)


def translatable(text: str) -> str:
    """Mark a constant for the catalogue. It is translated where it is used, by `tr`."""
    return text


@functools.cache
def _catalogue(language: Language) -> gettext.NullTranslations:
    if language == "en":
        return gettext.NullTranslations()
    return gettext.translation(DOMAIN, CATALOGUES, [language])


def _of_the_locale() -> Language:
    """By gettext's variables. Windows sets none of them, and calls the locale Korean_Korea."""
    variables = (os.environ.get(name) for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))
    name = next(filter(None, variables), None) or locale.setlocale(locale.LC_CTYPE)
    return "ko" if re.split("[^a-z]", name.lower())[0] in ("ko", "korean") else "en"
