"""How a property says that it does not hold."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from properties.laws.algebra import Breach
from properties.oracles.answers import agrees, nearest
from properties.values import jsonable, safe_repr

_SHORT = 90


@dataclass
class Broken(Exception):
    """`blame` is a name in the module ("State.trace"), a file, or a place ("state.py:12").

    Without a `hint` the property's own is shown, and without `blame` the last name used.
    """

    message: str
    expected: Any = None
    actual: Any = None
    hint: str = ""
    blame: str = ""


def expect(what: str, actual: Any, answer: Any, *, hint: str = "", blame: str = "") -> None:
    """`actual`, which `what` describes, must agree with an oracle's answer."""
    if not agrees(answer, actual):
        expected = nearest(answer, actual)
        message = f"{what} is wrong: {_difference(expected, actual)}."
        raise Broken(message, jsonable(expected), jsonable(actual), hint, blame)


def require(holds: object, message: str, *, hint: str = "", blame: str = "") -> None:
    if not holds:
        raise Broken(message, hint=hint, blame=blame)


def obeys(name: str, breaches: Iterable[Breach | None]) -> None:
    """The reducer called `name` must break none of these laws."""
    for breach in filter(None, breaches):
        message = f"{name} breaks the law {breach.equation}."
        raise Broken(message, jsonable(breach.expected), jsonable(breach.actual))


def _difference(expected: Any, actual: Any, path: str = "") -> str:
    """The first place where two values differ, in a few words."""
    if isinstance(expected, Mapping) and isinstance(actual, Mapping):
        for key, part in expected.items():
            if key not in actual:
                return f"{path}[{key!r}] is absent"
            if not agrees(part, actual[key]):
                return _difference(part, actual[key], f"{path}[{key!r}]")
        extra = next((key for key in actual if key not in expected), None)
        return f"{path}[{safe_repr(extra)}] does not belong there"
    where = f"at {path}, " if path else ""
    wanted, found = safe_repr(expected), safe_repr(actual)
    if len(wanted) + len(found) <= _SHORT:
        return f"{where}expected {wanted}, not {found}"
    if not (isinstance(expected, list) and isinstance(actual, list | tuple)):
        return f"{where}it is not the expected value"
    if len(expected) != len(actual):
        return f"{where}expected a length of {len(expected)}, not {len(actual)}"
    place = next((at for at, part in enumerate(expected) if not agrees(part, actual[at])), 0)
    return _difference(expected[place], actual[place], f"{path}[{place}]")
