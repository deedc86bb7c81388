"""`algebra`: describe each reducer, from the values that it met and a few of its type."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sized
from typing import Any

from properties.audit.core.law import Law, Seen, Violation
from properties.audit.generate.from_type import CannotGenerate, holds_messages
from properties.audit.generate.input_space import InputSpace
from properties.audit.laws import places
from properties.audit.laws.wording import show
from properties.compat.langgraph.shape import UNSET, Shape, overwrites
from properties.drawing import draw
from properties.reducers import algebra
from properties.sameness import same, snapshot

_OBSERVED = 4
_DRAWN = 12
_SAMPLE = 7
_LONG_RUN = 110


def _describe(seen: Seen) -> Iterator[Violation]:
    described = set()
    for shape in seen.shapes:
        for key in (key for key in shape.reducers if key not in described):
            described.add(key)
            values: list[Any] = []
            drawn = sorted(_drawn(shape, key, seen.space), key=lambda each: -len(repr(each)))
            for most, found in ((_OBSERVED, _written(seen, shape, key)), (_SAMPLE, drawn)):
                for value in found:
                    if len(values) < most and not any(same(value, each) for each in values):
                        values.append(value)
            if traits := _traits(shape, key, values):
                yield Violation(
                    about=(key,),
                    message=f"On sample values, the reducer of {key!r} {traits}.",
                    location=places.of_reducer(shape, key),
                    key=key,
                )


reducer_algebra = Law(
    "algebra",
    "note",
    "To hold a reducer to a property, claim it with assert_reducer().",
    check_graph=_describe,
)


def _written(seen: Seen, shape: Shape, key: str) -> list[Any]:
    steps = (step for h in seen.histories for at, step in h.trace.steps() if at.shape is shape)
    return [w.value for step in steps for w in step.writes_to(key) if not overwrites(w.value)]


def _drawn(shape: Shape, key: str, space: InputSpace) -> list[Any]:
    with contextlib.suppress(CannotGenerate):
        values = draw(space.values_of(shape.type_of(key), key), 0, _DRAWN)
        return (
            [each[-1:] for each in values[:4]]
            if holds_messages(shape.type_of(key), key)
            else values
        )
    return []


def _traits(shape: Shape, key: str, writes: list[Any]) -> str:
    reducer, start = shape.reducers[key], shape.start(key)
    # As the state would hold them: a reducer may take writes in a looser form.
    values = []
    for write in writes:
        with contextlib.suppress(Exception):
            scalar = start is UNSET or not isinstance(start, list | dict)
            values.append(write if scalar else algebra.merge(reducer, start, write))
    if len(values) < 2:
        return ""

    def holds(law: Callable[..., algebra.Breach | None], count: int, *first: Any) -> bool:
        outcomes = []
        for arguments in itertools.product(values[: _SAMPLE if count < 3 else 4], repeat=count):
            with contextlib.suppress(Exception):
                outcomes.append(law(reducer, *first, *arguments, same=same) is None)
                if not outcomes[-1]:
                    break
        return bool(outcomes) and all(outcomes)

    candidates = [each for each in (start, None, True, 1) if each is not UNSET]
    neutral = [each for each in candidates if holds(algebra.identity, 1, each)]
    traits = {
        "associative": holds(algebra.associative, 3),
        "commutative": holds(algebra.commutative, 2),
        "idempotent": holds(algebra.idempotent, 2),
        "bounded": _bounded(reducer, values),
    }
    identity = f"has the identity {show(neutral[0])}" if neutral else "has no identity"
    return f"{identity} and is " + ", ".join(
        ("" if yes else "not ") + t for t, yes in traits.items()
    )


def _bounded(reducer: algebra.Reducer, values: list[Any]) -> bool:
    """Whether the value stops growing, though ever new things are written."""
    write = max(values, key=lambda value: len(repr(value)))
    try:
        held, sizes = snapshot(write), []
        for turn in range(2 * _LONG_RUN):
            held = reducer(held, _renewed(snapshot(write), turn))
            sizes.append(len(held) if isinstance(held, Sized) else abs(held or 0))
    except Exception:
        return False
    return bool(max(sizes[_LONG_RUN:]) <= max(sizes[:_LONG_RUN]))


def _renewed(value: Any, turn: int) -> Any:
    """The same write, but about something else."""
    if isinstance(value, list | tuple | set):
        return type(value)(
            item + 100 * turn if type(item) is int else _renewed(item, turn) for item in value
        )
    if isinstance(value, dict):
        if "id" in value:
            return {**value, "id": f"{turn:03}"}
        return {_renewed(key, turn): item for key, item in value.items()}
    if hasattr(value, "id"):
        value.id = f"{turn:03}"
    return f"{value}{turn:03}" if isinstance(value, str) else value
