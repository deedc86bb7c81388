"""What an oracle returns: plain values, with the parts that a lab leaves open marked."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Open:
    """The learner's choice. `choice` is the reference's, and `accepts` bounds all others.

    `others` lists them, where they are few.
    """

    choice: Any
    accepts: Callable[[Any], bool] = lambda _: True
    others: tuple[Any, ...] = ()


class Exactly(dict[Any, Any]):
    """A mapping that may not carry extra keys."""


class Linked(list[Any]):
    """A list whose open items depend on each other, so that it has to be one of `wholes`."""

    def __init__(self, items: Iterable[Any], wholes: Iterable[Sequence[Any]]) -> None:
        super().__init__(items)
        self.wholes = tuple(wholes)


def one_of(choice: Any, *others: Any) -> Open:
    choices = (choice, *others)
    return Open(choice, lambda actual: any(agrees(each, actual) for each in choices), others)


def agrees(answer: Any, actual: Any) -> bool:
    """Whether `actual` is right. A tuple passes for a list, and a mapping may have more keys."""
    if isinstance(answer, Open):
        return bool(answer.accepts(actual))
    if isinstance(answer, Linked):
        return any(agrees(whole, actual) for whole in answer.wholes)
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
    if isinstance(answer, int | float):
        # True is not a count, and an object that equals everything is not a number.
        return type(actual) in ((bool,) if type(answer) is bool else (int, float)) and (
            answer == actual
        )
    return isinstance(actual, type(answer)) and answer == actual


def nearest(answer: Any, actual: Any) -> Any:
    """The right answer that is most like `actual`, so that the two differ only where it errs."""
    return actual if agrees(answer, actual) else _nearest(answer, actual, _keys(answer))


def _nearest(answer: Any, actual: Any, taken: set[Any]) -> Any:
    if choices := _choices(answer):
        return _nearest(min(choices, key=lambda each: _errors(each, actual)), actual, taken)
    if isinstance(answer, Open):
        if actual is not ... and agrees(answer, actual):
            return actual
        near = _nearest(answer.choice, actual, taken)
        return near if agrees(answer, near) else _nearest(answer.choice, ..., taken)
    if isinstance(answer, Mapping):
        theirs = actual if isinstance(actual, Mapping) else {}
        own = {key: _nearest(part, theirs.get(key, ...), taken) for key, part in answer.items()}
        if isinstance(answer, Exactly):
            return Exactly(own)
        if any(key not in theirs for key in own):  # then its other keys may be these, misspelt
            return own
        # A key that the answer has elsewhere is out of place here, not the learner's addition.
        return {key: own.get(key, theirs[key]) for key in theirs if key in own or key not in taken}
    if isinstance(answer, list | tuple):
        return [_nearest(part, other, taken) for part, other in _aligned(answer, actual)]
    return actual if agrees(answer, actual) else answer


def _choices(answer: Any) -> tuple[Any, ...]:
    if isinstance(answer, Linked):
        return answer.wholes
    return (answer.choice, *answer.others) if isinstance(answer, Open) and answer.others else ()


def _aligned(answer: Sequence[Any], actual: Any) -> Iterable[tuple[Any, Any]]:
    """Each item with the one that stands for it. After a gap, that is counted from the end."""
    theirs = dict(enumerate(actual)) if isinstance(actual, list | tuple) else {}
    for at, part in enumerate(answer):
        places = [place for place in (at, at + len(theirs) - len(answer)) if place in theirs]
        right = (theirs[place] for place in places if agrees(part, theirs[place]))
        yield part, next(right, theirs.get(at, ...))


def _errors(answer: Any, actual: Any) -> int:
    """How many of the answer's parts `actual` gets wrong."""
    if agrees(answer, actual):
        return 0
    if isinstance(answer, Mapping):
        theirs = actual if isinstance(actual, Mapping) else {}
        return 1 + sum(_errors(part, theirs.get(key, ...)) for key, part in answer.items())
    if isinstance(answer, list | tuple):
        return 1 + sum(_errors(*pair) for pair in _aligned(answer, actual))
    return 1


def _keys(answer: Any) -> set[Any]:
    """The keys of every mapping in an answer."""
    if isinstance(answer, Open):
        return _keys([answer.choice, *answer.others])
    if isinstance(answer, Mapping):
        return {*answer, *_keys(list(answer.values()))}
    return set().union(*map(_keys, answer)) if isinstance(answer, list | tuple) else set()


@dataclass(frozen=True)
class Settled:
    """The reference's answer in JSON's types, and JSON Pointers to its parts of each kind."""

    value: Any
    open: list[str]
    exact: list[str]
    fixed: list[str]


def settle(answer: Any) -> Settled:
    open: list[str] = []
    exact: list[str] = []
    fixed: list[str] = []

    def walk(part: Any, pointer: str) -> Any:
        if isinstance(part, Open):
            open.append(pointer)
            return settle(part.choice).value
        if isinstance(part, Exactly):
            exact.append(pointer)
        if not (isinstance(part, Mapping | list | tuple) and part):
            fixed.append(pointer)
        if isinstance(part, Mapping):
            return {str(key): walk(item, f"{pointer}/{token(key)}") for key, item in part.items()}
        if isinstance(part, list | tuple):
            return [walk(item, f"{pointer}/{index}") for index, item in enumerate(part)]
        return part

    return Settled(walk(answer, ""), open, exact, fixed)


def token(key: object) -> str:
    """A key as part of a JSON Pointer."""
    return str(key).replace("~", "~0").replace("/", "~1")
