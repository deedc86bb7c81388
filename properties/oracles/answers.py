"""What an oracle returns: plain values, with the parts that a lab leaves open marked."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Open:
    """The learner's choice. `choice` is the reference's, and `accepts` bounds all others."""

    choice: Any
    accepts: Callable[[Any], bool] = lambda _: True


class Exactly(dict[Any, Any]):
    """A mapping that may not carry extra keys."""


def one_of(choice: Any, *others: Any) -> Open:
    return Open(choice, lambda actual: any(agrees(each, actual) for each in (choice, *others)))


def agrees(answer: Any, actual: Any) -> bool:
    """Whether `actual` is right. A tuple passes for a list, and a mapping may have more keys."""
    if isinstance(answer, Open):
        return bool(answer.accepts(actual))
    if isinstance(answer, Mapping):
        return (
            isinstance(actual, Mapping)
            and all(key in actual and agrees(part, actual[key]) for key, part in answer.items())
            and (len(actual) == len(answer) or not isinstance(answer, Exactly))
        )
    if isinstance(answer, list | tuple):
        return (
            isinstance(actual, list | tuple)
            and len(actual) == len(answer)
            and all(map(agrees, answer, actual))
        )
    if isinstance(answer, int):
        # True is not a count, and an object that equals everything is not a number.
        return type(actual) in ((bool,) if type(answer) is bool else (int, float)) and (
            answer == actual
        )
    return isinstance(actual, type(answer)) and answer == actual


def nearest(answer: Any, actual: Any) -> Any:
    """The right answer that is most like `actual`, so that the two differ only where it errs."""
    if agrees(answer, actual):
        return actual
    if isinstance(answer, Open):
        return nearest(answer.choice, actual)
    if isinstance(answer, Mapping):
        theirs = actual if isinstance(actual, Mapping) else {}
        extras = {} if isinstance(answer, Exactly) else theirs
        return {
            **extras,
            **{key: nearest(part, theirs.get(key, ...)) for key, part in answer.items()},
        }
    if isinstance(answer, list | tuple):
        parts = dict(enumerate(actual)) if isinstance(actual, list | tuple) else {}
        return [nearest(part, parts.get(index, ...)) for index, part in enumerate(answer)]
    return answer


def settle(answer: Any) -> tuple[Any, list[str]]:
    """The reference's answer in JSON's types, and a JSON Pointer to each open part."""
    pointers: list[str] = []

    def walk(part: Any, pointer: str) -> Any:
        if isinstance(part, Open):
            pointers.append(pointer)
            return settle(part.choice)[0]
        if isinstance(part, Mapping):
            return {str(key): walk(item, f"{pointer}/{_token(key)}") for key, item in part.items()}
        if isinstance(part, list | tuple):
            return [walk(item, f"{pointer}/{index}") for index, item in enumerate(part)]
        return part

    return walk(answer, ""), pointers


def _token(key: object) -> str:
    return str(key).replace("~", "~0").replace("/", "~1")
