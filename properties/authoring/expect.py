"""How a property says that it does not hold."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from properties.difference import difference
from properties.language import tr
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
        raise wrong(what, nearest(answer, actual), actual, hint, blame)


def wrong(what: str, expected: Any, actual: Any, hint: str = "", blame: str = "") -> Broken:
    message = tr("{what} is wrong.", what=what)
    if found := difference(expected, actual):
        message = tr("{what} is wrong: {difference}.", what=what, difference=found)
    return Broken(message, jsonable(expected), jsonable(actual), hint, blame)


def hint_by_key(actual: Any, answer: Mapping[Any, Any], hints: Mapping[Any, str]) -> str:
    """The hint for the first key that a result gets wrong, and so none for a part that is right."""
    if not isinstance(actual, Mapping):
        return tr("Return a mapping with these keys: {names}.", names=", ".join(answer))
    wrong = (key for key in answer if key not in actual or not agrees(answer[key], actual[key]))
    return hints.get(next(wrong, None), "")


def expect_result(
    name: str, result: Any, answer: Mapping[Any, Any], hints: Mapping[Any, str]
) -> None:
    """The mapping that the function `name` has returned must agree with an answer."""
    if not agrees(answer, result):
        expect(
            tr("The result of {name}", name=name),
            result,
            answer,
            hint=hint_by_key(result, answer, hints),
        )


def require(holds: object, message: str, *, hint: str = "", blame: str = "") -> None:
    if not holds:
        raise Broken(message, hint=hint, blame=blame)


def obeys(name: str, breaches: Iterable[Breach | None]) -> None:
    """The reducer called `name` must break none of these laws."""
    for breach in filter(None, breaches):
        message = tr("{name} breaks the law {equation}.", name=name, equation=breach.equation)
        raise Broken(message, jsonable(breach.expected), jsonable(breach.actual))
