"""A team's own values, which are offered wherever a key, a field or an argument has their name."""

import json
import random
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hypothesis.errors import HypothesisException
from hypothesis.strategies import SearchStrategy

from properties.audit.generate.annotations import Field, is_valid_json
from properties.audit.generate.json_form import typed
from properties.audit.generate.uses import json_in
from properties.drawing import derive_seed, draw
from properties.errors import UsageError
from properties.safe_values import jsonable, safe_repr

Offered = Mapping[str, Sequence[Any]]

_DRAWN = 30
_CHANCE = 0.8


def as_lists(values: Mapping[str, Any], seed: int) -> Offered:
    """With a few draws in place of each strategy."""
    lists = {}
    for name, given in values.items():
        try:
            is_drawn = isinstance(given, SearchStrategy)
            lists[name] = draw(given, derive_seed(seed, name), _DRAWN) if is_drawn else given
        except HypothesisException as error:
            raise UsageError(f"The strategy for {name} gives no value: {error}") from None
    return lists


def fitting(offered: Offered, field: Field) -> list[Any]:
    """The values of a field's name that its type takes. An object is taken as it is."""
    values = []
    for value in offered.get(field.name, ()):
        if not isinstance(value, str | int | float | list | dict | None):
            values.append(value)
        elif is_valid_json(field.type, jsonable(value, whole=True)):
            values.append(typed(field.type, field.name, value))
    return values


def within(value: Any, offered: Offered, seed: int | None) -> Any:
    """A reply, a result or an answer, with offered values under most of the keys that have some.

    With no seed, each such key gets the first.
    """
    chance = random.Random(seed)

    def under(key: Any, part: Any) -> Any:
        if key not in offered or (seed is not None and chance.random() > _CHANCE):
            return filled(part)
        return jsonable(
            offered[key][0] if seed is None else chance.choice(offered[key]), whole=True
        )

    def filled(part: Any) -> Any:
        match part:
            case {"tool_calls": [*calls]}:
                return {"tool_calls": [{**call, "args": filled(call["args"])} for call in calls]}
            case {"content": str(text)} if part is value:
                return {**part, "content": filled(text)}
            case dict():
                return {key: under(key, item) for key, item in part.items()}
            case list():
                return [filled(item) for item in part]
            case str() if (held := json_in(part)) is not None:
                return json.dumps(filled(held))
        return part

    return filled(value)


def unused(offered: Offered, values: Iterable[Any]) -> list[str]:
    """The names that none of these inputs, replies, results and answers has as a key."""
    text = " ".join(map(safe_repr, values)) if offered else ""
    return [name for name in offered if not re.search(rf"\b{re.escape(name)}['\"]?[:=]", text)]
