"""Inputs as JSON: what a finding shows can be given back with `--inputs`."""

import functools
import json
from collections.abc import Iterator, Sequence
from typing import Any, get_origin

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, convert_to_messages
from langgraph.types import Command
from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from properties.audit.generate.annotations import adapter, fields_of, is_record, unwrap
from properties.audit.generate.from_type import holds_messages
from properties.audit.generate.list_kinds import annotation_of
from properties.compat.langgraph.shape import ROOT, Shape
from properties.errors import UsageError
from properties.safe_values import jsonable, safe_repr
from properties.sameness import fields, same

_ROLES = {HumanMessage: "user", AIMessage: "assistant"}


def to_json(value: Any, *, whole: bool = False) -> Any:
    return jsonable(_plain(value), whole=whole)


def fingerprint(value: Any) -> str:
    """Tells values apart, and is far quicker than the `repr` of a message."""
    return safe_repr(_plain(value))


def each_input(shape: Shape, values: Sequence[Any]) -> Sequence[Any]:
    """A lone array is the list of inputs, unless the graph's state is itself no object."""
    kind = unwrap(shape.type_of(ROOT))[0] if shape.bare else dict
    if (
        len(values) != 1
        or not isinstance(values[0], list)
        or (get_origin(kind) or kind) is not dict
    ):
        return values
    if not values[0]:
        raise UsageError("The array of inputs is empty.")
    return values[0]


def input_from_json(shape: Shape, value: Any, title: str) -> Any:
    """An input, with the objects that its schema declares built from their JSON."""
    schema = shape.input_schema
    if shape.bare:
        return typed(shape.type_of(ROOT), ROOT, value)
    keys = shape.keys_of(schema)
    if is_record(type(value)):
        return value
    if not isinstance(value, dict) or (keys and value.keys().isdisjoint(keys)):
        raise UsageError(
            f"{title} must be an object with some of the keys {', '.join(keys)}. "
            f"It is {safe_repr(value)}."
        )
    built = _typed_fields(schema, value)
    for key in shape.list_kinds.keys() & value.keys():
        built[key] = typed(annotation_of(shape, key, Any), key, value[key])
    if hasattr(schema, "model_validate"):
        try:
            schema.model_validate(built)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))
            raise UsageError(f"{title} is not valid: {where}: {first['msg']}.") from None
    return built


def context_from_json(shape: Shape, value: Any) -> Any:
    schema = shape.settings_schema
    return _typed_fields(schema, value) if isinstance(value, dict) else value


def _typed_fields(schema: Any, values: dict[str, Any]) -> dict[str, Any]:
    types = _types_in(schema) if is_record(schema) else {}
    return {key: typed(types.get(key, Any), key, item) for key, item in values.items()}


@functools.lru_cache(maxsize=64)
def _types_in(schema: Any) -> dict[str, Any]:
    return {each.name: each.type for each in fields_of(schema)}


def _plain(value: Any) -> Any:
    if isinstance(value, BaseMessage):
        role = _ROLES.get(type(value), value.type)
        extras = {name: getattr(value, name, None) for name in ("tool_calls", "tool_call_id")}
        return {"role": role, "content": value.content, **{k: v for k, v in extras.items() if v}}
    if isinstance(value, Command):  # Pydantic would show the random ids of its messages
        return _plain({name: part for name, part in (fields(value) or {}).items() if part})
    if isinstance(value, dict):
        return {key if isinstance(key, str) else str(key): _plain(v) for key, v in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Iterator):  # Pydantic would use it up
        return value
    try:
        return to_jsonable_python(value)
    except Exception:
        return value


def typed(annotation: Any, name: str, value: Any) -> Any:
    """What does not fit its type is passed as it is, as a caller's own code would pass it."""
    try:
        if holds_messages(annotation, name) and "dict" not in repr(unwrap(annotation)[0])[:12]:
            return convert_to_messages(value if isinstance(value, list) else [value])
        built = adapter(unwrap(annotation)[0]).validate_json(json.dumps(value), strict=True)
    except Exception:
        return value
    # Validation drops the keys that a TypedDict does not declare.
    lossy = _is_json(built) and not same(built, value)
    return value if lossy else built


def _is_json(value: Any) -> bool:
    if isinstance(value, dict):
        return all(isinstance(key, str) and _is_json(item) for key, item in value.items())
    if isinstance(value, list):
        return all(map(_is_json, value))
    return type(value) in (str, int, float, bool, type(None))


def scalars_in(value: Any) -> list[Any]:
    """The texts, numbers, booleans and nulls within a JSON value."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [scalar for item in value for scalar in scalars_in(item)]
    return [value]
