"""The standard parsers of text. Code often catches their errors, so each is a condition."""

import datetime
import json
from collections.abc import Callable

from properties.audit.generate import formats

_PARSERS: dict[str, Callable[..., object]] = {
    "int": int,
    "float": float,
    "Decimal": float,
    "loads": json.JSONDecoder().raw_decode,
    "fromisoformat": datetime.datetime.fromisoformat,
    "strptime": datetime.datetime.strptime,
}


def is_parser(name: str, arguments: int) -> bool:
    """Whether a call of this name, with so many arguments, may parse the first of them."""
    return name in _PARSERS and arguments == (2 if name == "strptime" else 1)


def texts_wanted(name: str, text: str, *form: str) -> tuple[str, ...]:
    """Texts that the parser takes in place of this one, or none if it takes this one."""
    try:
        _PARSERS[name](text.strip(), *form)
    except (ValueError, RecursionError) as error:
        wanted = formats.texts_wanted(error)
        return wanted[1] if wanted else ()
    return ()
