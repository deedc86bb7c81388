"""Carry the solution's annotations to a learner's process, in which its classes do not exist."""

import dataclasses
import enum
import functools
import operator
import types
from collections import abc
from dataclasses import dataclass
from types import ModuleType
from typing import Annotated, Any, Literal, NotRequired, Union, get_args, get_origin

import pydantic
from langchain_core.messages import BaseMessage, convert_to_messages
from typing_extensions import TypedDict, is_typeddict

from properties.audit import source
from properties.audit.generate.annotations import bounds, fields_of, is_record, unwrap
from properties.audit.generate.from_type import holds_messages
from properties.audit.generate.json_form import typed

_MESSAGES = Annotated[list[BaseMessage], pydantic.SkipValidation]
_UNIONS = (Union, types.UnionType)


@dataclass(frozen=True)
class _Record:
    """A class of the solution's. Each field has its name, its type and whether it is required."""

    name: str
    fields: tuple[tuple[str, Any, bool], ...]
    is_dict: bool


@dataclass(frozen=True)
class _Enum:
    name: str
    members: dict[str, Any]


@dataclass(frozen=True)
class _Generic:
    origin: Any
    arguments: tuple[Any, ...]


@dataclass(frozen=True)
class _Bounded:
    kind: Any
    bounds: dict[str, Any]


def portable(annotation: Any, name: str, within: tuple[Any, ...] = ()) -> Any:
    """The annotation of the parameter or field `name`, as data that `local` turns back into one."""
    kind, metadata = unwrap(annotation)
    origin, arguments = get_origin(kind), get_args(kind)
    if holds_messages(annotation, name):
        is_plain = bool(arguments) and (get_origin(arguments[0]) or arguments[0]) is dict
        return list[dict[str, Any]] if is_plain else _MESSAGES
    if limits := bounds(metadata):
        return _Bounded(portable(kind, name, within), limits)
    if origin is Literal:
        return Literal[*(getattr(option, "value", option) for option in arguments)]
    if origin and arguments:
        parts = tuple(portable(argument, name, within) for argument in arguments)
        return _Generic(None if origin in _UNIONS else origin, parts)
    if kind in within or isinstance(kind, type) is False:
        return kind if kind is ... else Any
    if is_typeddict(kind) or (is_record(kind) and _is_own(kind)):
        fields = tuple(
            (field.name, portable(field.type, field.name, (*within, kind)), field.required)
            for field in fields_of(kind)
        )
        return _Record(kind.__name__, fields, is_typeddict(kind))
    if issubclass(kind, enum.Enum) and _is_own(kind):
        return _Enum(kind.__name__, {member.name: member.value for member in kind})
    return kind


def local(kind: Any, module: ModuleType) -> Any:
    """An annotation with the module's own classes, and a copy of each that it lacks."""
    match kind:
        case _Bounded():
            return Annotated[local(kind.kind, module), pydantic.Field(**kind.bounds)]
        case _Generic(origin=None):
            return functools.reduce(operator.or_, (local(part, module) for part in kind.arguments))
        case _Generic():
            return kind.origin[tuple(local(part, module) for part in kind.arguments)]
        case _Record(is_dict=True):
            return record(kind.name, [(n, local(t, module), req) for n, t, req in kind.fields])
        case _Record() | _Enum() if isinstance(own := vars(module).get(kind.name), type):
            return own
        case _Record():
            fields = [
                (name, local(part, module), dataclasses.field(default=None))
                for name, part, _ in kind.fields
            ]
            return dataclasses.make_dataclass(kind.name, fields)
        case _Enum():
            return enum.Enum(kind.name, kind.members)
    return kind


def record(name: str, fields: list[tuple[str, Any, bool]]) -> Any:
    """A TypedDict. Each field has its name, its type and whether it is required."""
    keys = {key: kind if required else NotRequired[kind] for key, kind, required in fields}
    return TypedDict(name, keys)  # type: ignore[operator]


def revived(annotation: Any, name: str, value: Any) -> Any:
    """A value from its JSON. Unlike `typed`, it also builds the messages within a record."""
    kind = unwrap(annotation)[0]
    origin, arguments = get_origin(kind) or kind, get_args(kind)
    members = [member for member in arguments if member is not type(None)]
    if origin in _UNIONS and len(members) == 1 and value is not None:
        return revived(members[0], name, value)
    if is_typeddict(kind) and isinstance(value, dict):
        kinds = {field.name: field.type for field in fields_of(kind)}
        return {key: revived(kinds.get(key, Any), key, part) for key, part in value.items()}
    if isinstance(kind, type) and issubclass(kind, BaseMessage) and isinstance(value, dict):
        return convert_to_messages([value])[0]
    if origin in (list, abc.Sequence) and members and isinstance(value, list):
        return [revived(members[0], name, part) for part in value]
    return value if kind is Any else typed(annotation, name, value)


def _is_own(kind: type) -> bool:
    return source.is_own(source.file_of(kind))
