"""Take type annotations apart: TypedDicts, Pydantic models and dataclasses alike."""

import dataclasses
import json
import types
import typing
from typing import Annotated, Any, get_args, get_origin

import typing_extensions
from pydantic import BaseModel, TypeAdapter

_QUALIFIERS = (typing.Required, typing.NotRequired, typing_extensions.ReadOnly)
_BOUNDS = ("ge", "gt", "le", "lt", "min_length", "max_length", "multiple_of", "pattern")
_ADAPTERS: dict[int, tuple[Any, TypeAdapter[Any]]] = {}


@dataclasses.dataclass(frozen=True)
class Field:
    """`suggested` holds the field's default and examples."""

    name: str
    type: Any
    required: bool
    suggested: tuple[Any, ...] = ()


def is_record(kind: Any) -> bool:
    if typing_extensions.is_typeddict(kind):
        return True
    return isinstance(kind, type) and (
        issubclass(kind, BaseModel) or dataclasses.is_dataclass(kind) or hasattr(kind, "_fields")
    )


def hints(record: Any) -> dict[str, Any]:
    try:
        return typing.get_type_hints(record, include_extras=True)
    except NameError:  # a forward reference to a local name
        return dict(record.__annotations__)


def fields_of(record: Any) -> list[Field]:
    if isinstance(record, type) and issubclass(record, BaseModel):
        return [
            Field(
                name,
                Annotated[info.annotation, *info.metadata] if info.metadata else info.annotation,
                info.is_required(),
                (info.default, *(info.examples or ())),
            )
            for name, info in record.model_fields.items()
        ]
    types = hints(record)
    if dataclasses.is_dataclass(record):
        return [
            Field(
                each.name,
                types[each.name],
                each.default is each.default_factory is dataclasses.MISSING,
                (each.default,),
            )
            for each in dataclasses.fields(record)
            if each.init
        ]
    optional = getattr(record, "__optional_keys__", getattr(record, "_field_defaults", ()))
    return [
        Field(name, kind, _required(kind, name not in optional)) for name, kind in types.items()
    ]


def unwrap(kind: Any) -> tuple[Any, list[Any]]:
    """The type beneath its qualifiers and aliases, and the metadata met on the way."""
    metadata: list[Any] = []
    while True:
        if get_origin(kind) is Annotated:
            kind, *extras = get_args(kind)
            metadata += extras
        elif get_origin(kind) in _QUALIFIERS:
            kind = get_args(kind)[0]
        elif isinstance(kind, typing.NewType):
            kind = kind.__supertype__
        elif type(kind).__name__ == "TypeAliasType":
            kind = kind.__value__
        elif isinstance(kind, types.BuiltinFunctionType):  # `any` for `Any`, which LangGraph takes
            return Any, metadata
        else:
            return kind, metadata


def bounds(metadata: list[Any]) -> dict[str, Any]:
    """The constraints in an annotation, by their names in Pydantic's `Field`."""
    parts = [part for each in metadata for part in getattr(each, "metadata", None) or [each]]
    found = ((name, getattr(part, name, None)) for part in parts for name in _BOUNDS)
    return {name: value for name, value in found if value is not None}


def adapter(kind: Any) -> TypeAdapter[Any]:
    """Building one takes far longer than using it. A type need not be hashable."""
    if id(kind) not in _ADAPTERS:
        _ADAPTERS[id(kind)] = kind, TypeAdapter(kind)
    return _ADAPTERS[id(kind)][1]


def is_valid_json(annotation: Any, value: Any) -> bool:
    """Whether a JSON value fits a type and its constraints. If that cannot be told, it does."""
    while get_origin(annotation) in _QUALIFIERS:
        annotation = get_args(annotation)[0]
    try:
        validator = adapter(annotation)
    except Exception:
        return True
    try:
        validator.validate_json(json.dumps(value), strict=True)
    except Exception:
        return False
    return True


def _required(kind: Any, otherwise: bool) -> bool:
    # Under postponed annotations, a TypedDict itself cannot see these qualifiers.
    while get_origin(kind) in (Annotated, *_QUALIFIERS):
        if get_origin(kind) in (typing.Required, typing.NotRequired):
            return get_origin(kind) is typing.Required
        kind = get_args(kind)[0]
    return otherwise


def is_instance(value: Any, annotation: Any) -> bool:
    """By its outermost type alone. What cannot be told counts as fitting."""
    kind = unwrap(annotation)[0]
    if get_origin(kind) in (typing.Union, types.UnionType):
        return any(is_instance(value, member) for member in get_args(kind))
    kind = get_origin(kind) or kind
    if is_record(kind) and issubclass(kind, dict):
        kind = dict
    try:
        return isinstance(value, int | float if kind is float else kind)
    except TypeError:
        return True
