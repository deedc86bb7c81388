"""How a property says that it does not hold."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from properties.difference import difference
from properties.oracles.answers import agrees, nearest
from properties.reducers.algebra import Breach
from properties.safe_values import jsonable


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
        message = f"{what} is wrong: {difference(expected, actual)}".removesuffix(": ") + "."
        raise Broken(message, jsonable(expected), jsonable(actual), hint, blame)


def require(holds: object, message: str, *, hint: str = "", blame: str = "") -> None:
    if not holds:
        raise Broken(message, hint=hint, blame=blame)


def obeys(name: str, breaches: Iterable[Breach | None]) -> None:
    """The reducer called `name` must break none of these laws."""
    for breach in filter(None, breaches):
        message = f"{name} breaks the law {breach.equation}."
        raise Broken(message, jsonable(breach.expected), jsonable(breach.actual))
