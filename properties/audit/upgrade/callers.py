"""The input that a caller would give the new graph in place of one that the old graph took."""

import json
from typing import Any

from pydantic import TypeAdapter, ValidationError

from properties.audit.core.case import context_beside, is_input
from properties.audit.generate.annotations import unwrap
from properties.audit.generate.from_type import CannotGenerate, holds_messages
from properties.audit.generate.input_space import InputSpace
from properties.audit.generate.json_form import input_from_json, to_json
from properties.compat.hypothesis import sample
from properties.compat.langgraph.shape import Shape
from properties.errors import UsageError


def adapted(
    case: dict[str, Any], graph: Shape, space: InputSpace, renamed: dict[str, str]
) -> dict[str, Any]:
    """Callers are deployed too. What the graph needs and an input lacks takes a simple value."""
    try:
        usual = to_json(vars(sample(space.strategy()).value), whole=True)
    except UsageError:  # only real inputs will do
        usual = {"input": {}, "context": None}
    decisions = dict(case["decisions"])
    for site in filter(is_input, case["decisions"]):
        if isinstance(decisions[site], dict) and isinstance(usual["input"], dict):
            given = {renamed.get(key, key): value for key, value in decisions[site].items()}
            decisions[site] = _taken(given, usual["input"], graph, space)
        if usual["context"]:
            context = context_beside(site)
            decisions[context] = usual["context"] | (decisions.get(context) or {})
    return {**case, "decisions": decisions}


def _taken(
    given: dict[str, Any], usual: dict[str, Any], graph: Shape, space: InputSpace
) -> dict[str, Any]:
    if graph.bare:
        return usual | given
    kept = {key: _valid(value, key, space) for key, value in given.items() if key in space.fields}
    if _is_taken(graph, usual | kept):
        return usual | kept
    # A constraint or a validator refuses some of it.
    for key, value in kept.items():
        usual = usual | {key: value} if _is_taken(graph, usual | {key: value}) else usual
    return usual


def _valid(value: Any, key: str, space: InputSpace) -> Any:
    kind = space.fields[key].type
    try:
        if not holds_messages(kind, key):
            TypeAdapter(unwrap(kind)[0]).validate_json(json.dumps(value), strict=True)
    except ValidationError:
        try:
            return to_json(sample(space.values_of(kind, key)).value, whole=True)
        except CannotGenerate:
            return value
    except Exception:  # Pydantic does not know the type
        return value
    return value


def _is_taken(graph: Shape, value: dict[str, Any]) -> bool:
    try:
        input_from_json(graph, value, "The input")
    except UsageError:
        return False
    return True
