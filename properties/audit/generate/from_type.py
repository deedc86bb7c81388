"""Strategies for the types in a state.

Hypothesis's own `from_type` cannot build messages, knows nothing of Pydantic's constraints, and
draws values that break LangGraph itself, such as surrogates and integers beyond 64 bits.
"""

import collections
import contextlib
import datetime
import decimal
import math
import numbers
import os
import pathlib
import re
import types
import uuid
from collections import abc
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from hypothesis import reject
from hypothesis import strategies as st
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from pydantic import BaseModel, TypeAdapter

from properties.audit.generate import example_files, type_scalars
from properties.audit.generate.annotations import Field, bounds, fields_of, is_record, unwrap
from properties.audit.generate.schema_scalars import URL_NAME
from properties.audit.generate.uses import DATES
from properties.compat.hypothesis import StartingAt
from properties.sameness import snapshot

Strategy = st.SearchStrategy[Any]

_DATE = re.compile(r"(^|_)date($|_)")
_FILE = re.compile(r"(^|_)(file|path|filename|filepath|file_name)s?$")
_MAX_NESTING = 2
_OFFERED_TO_ONE = 4
_LISTS = (list, abc.Sequence, abc.MutableSequence, abc.Iterable, abc.Collection)
_SETS = {set: set, frozenset: frozenset, abc.Set: set, abc.MutableSet: set}
_DICTS = (dict, abc.Mapping, abc.MutableMapping)
_OTHER_DICTS = (collections.OrderedDict, collections.Counter)
_FIRST_DAY, _LAST_DAY = datetime.datetime(1990, 1, 1), datetime.datetime(2060, 1, 1)
_STANDARD: dict[Any, Strategy] = {
    bytes: st.binary(max_size=8),
    datetime.datetime: st.datetimes(_FIRST_DAY, _LAST_DAY).map(lambda at: at.replace(fold=0)),
    datetime.date: st.dates(_FIRST_DAY.date(), _LAST_DAY.date()),
    datetime.time: st.builds(datetime.time, st.integers(0, 23), st.integers(0, 59)),
    datetime.timedelta: st.integers(0, 100_000).map(lambda n: datetime.timedelta(minutes=n)),
    uuid.UUID: st.integers(0, 255).map(lambda n: uuid.UUID(int=n, version=4)),
}
_PATHS = (pathlib.Path, pathlib.PurePath, os.PathLike)
_ABSTRACT = {numbers.Number: int, numbers.Integral: int, numbers.Rational: int, numbers.Real: float}
_FORMATTED = ("https://example.com/", "ann@example.com", "192.0.2.1", "2024-01-02T03:04:05Z", "a")


class Conversation(Enum):
    """In the metadata of a list of dicts, says whether they are messages."""

    YES = True
    NO = False


class CannotGenerate(Exception):
    """Its argument is the type."""


@dataclass(frozen=True)
class Values:
    """Makes strategies. `loose_keys` are looked up by the code in dicts with no declared keys.

    `offered` gives the team's own values for a field. The fields kept `apart` get no loose key.
    """

    loose_keys: Sequence[str] = ()
    offered: Callable[[Field], list[Any]] = lambda field: []
    within: tuple[Any, ...] = ()
    apart: Collection[str] = ()

    def of(self, annotation: Any, name: str, suggested: Sequence[Any] = ()) -> Strategy:
        kind, metadata = unwrap(annotation)
        limits = bounds(metadata)
        origin, args = get_origin(kind) or kind, get_args(kind)
        if kind in (None, type(None)):
            return st.none()
        if origin in (Union, types.UnionType):
            return self._union(args, metadata, name, suggested)
        if origin is Literal or kind is bool or _is(kind, Enum):
            return st.sampled_from(list(args or (kind if kind is not bool else (False, True))))
        if kind is str and not limits and (usual := _texts_named(name)):
            return st.one_of(st.sampled_from(usual), type_scalars.texts(suggested, limits))
        if kind is str:
            return type_scalars.texts(suggested, limits)
        if kind in (int, float, decimal.Decimal):
            limits = {key: float(value) for key, value in limits.items()}
            found = type_scalars.numbers(int if kind is int else float, suggested, limits)
            return found.map(str).map(kind) if kind is decimal.Decimal else found
        if kind in (Any, object) or isinstance(kind, TypeVar):
            return st.one_of(self.of(str, name), self.of(int, name))
        if origin in _LISTS and _holds_messages(args, metadata, name):
            return self._conversations(name, plain=bool(args) and _is_dict(args[0]))
        if origin in (*_LISTS, *_SETS, tuple, collections.deque):
            return self._collections(origin, args, name, limits)
        if origin in (*_DICTS, *_OTHER_DICTS):
            return self._dicts(origin, args, name, limits)
        return self._objects(origin, name)

    def of_field(self, field: Field) -> Strategy:
        """Mostly what is offered for it, if anything is."""
        if not (offered := self.offered(field)):
            return self.of(field.type, field.name, field.suggested)
        options = [st.sampled_from(offered).map(snapshot) for _ in range(_OFFERED_TO_ONE)]
        with contextlib.suppress(CannotGenerate):
            options.append(self.of(field.type, field.name, field.suggested))
        return st.one_of(options)

    def record(self, fields: Sequence[Field]) -> Strategy:
        """Dicts of these fields. An optional one that cannot be generated is left out."""
        required: dict[str, Strategy] = {}
        optional: dict[str, Strategy] = {}
        for each in fields:
            try:
                strategy = self.of_field(each)
            except CannotGenerate:
                if each.required:
                    raise
                continue
            (required if each.required else optional)[each.name] = strategy
        order = [each.name for each in fields]
        drawn = st.fixed_dictionaries(required, optional=optional)
        return drawn.map(lambda values: {key: values[key] for key in order if key in values})

    def _union(
        self, members: Sequence[Any], metadata: list[Any], name: str, suggested: Sequence[Any]
    ) -> Strategy:
        if all(_is(unwrap(member)[0], BaseMessage) for member in members):
            return self.of(BaseMessage, name)
        options, failure = [], None
        for member in members:
            try:
                if member is not type(None):
                    options.append(self.of(_annotated(member, metadata), name, suggested))
            except CannotGenerate as error:
                failure = error
        if type(None) in members:
            options.insert(0, st.none())
        if failure and not options:
            raise failure
        return st.one_of(options)

    def _lists(self, items: Strategy, limits: Mapping[str, Any]) -> Strategy:
        """Short lists. The search makes one longer where the code compares its length."""
        least = limits.get("min_length", 0)
        longest = min(least + (2 if self.within[1:] else 5), limits.get("max_length", math.inf))
        short = st.lists(items, min_size=least, max_size=longest)
        if not least <= 2 <= longest:
            return short
        # Equal items are what makes keys collide, and chance gives few.
        twice = st.builds(
            lambda item, n: [item, snapshot(item)][: max(n, least)], items, StartingAt(2)
        )
        return st.one_of(short, short.map(list), twice)

    def _collections(
        self, origin: Any, args: Sequence[Any], name: str, limits: Mapping[str, Any]
    ) -> Strategy:
        if origin is tuple and args and args[-1] is not Ellipsis:
            return st.tuples(*(self.of(arg, name) for arg in args))
        try:
            items = self.of(args[0] if args else Any, name)
        except CannotGenerate:
            if not self.within:
                raise
            return st.builds(list if origin in _LISTS else _SETS.get(origin, origin))
        lists = self._lists(items, limits)
        return lists if origin in _LISTS else lists.map(_SETS.get(origin, origin))

    def _dicts(
        self, origin: Any, args: Sequence[Any], name: str, limits: Mapping[str, Any]
    ) -> Strategy:
        key_type, item_type = (*args, Any, Any)[:2] if args else (str, Any)
        if origin is collections.Counter:
            item_type = int
        pairs = st.tuples(self.of(key_type, name), self.of(item_type, name))
        dicts = self._lists(pairs, limits).map(dict)
        if (
            key_type is str
            and self.loose_keys
            and dict not in self.within
            and name not in self.apart
        ):
            nested = replace(self, within=(*self.within, dict))
            shaped = st.fixed_dictionaries(
                {key: nested.of(item_type, key) for key in self.loose_keys}
            )
            dicts = st.one_of(dicts, shaped, shaped.map(dict))
        return dicts.map(origin) if origin in _OTHER_DICTS else dicts

    def _conversations(self, name: str, *, plain: bool) -> Strategy:
        """Turns of a person and a model, of which the person has the last."""

        def spoken(texts: list[str]) -> list[Any]:
            roles = ["user" if (len(texts) - n) % 2 else "assistant" for n in range(len(texts))]
            if plain:
                return [{"role": r, "content": t} for r, t in zip(roles, texts, strict=True)]
            speakers = {"user": HumanMessage, "assistant": AIMessage}
            return [speakers[role](text) for role, text in zip(roles, texts, strict=True)]

        texts = self._lists(self.of(str, name), {"min_length": 1})
        return texts.map(lambda each: spoken(each if len(each) % 2 else ["", *each]))

    def _objects(self, kind: Any, name: str) -> Strategy:
        if kind in (BaseMessage, HumanMessage, AIMessage, Document):
            return self.of(str, name).map(HumanMessage if kind is BaseMessage else kind)
        if kind in _PATHS:
            return st.sampled_from(example_files.names_for(name)).map(pathlib.Path)
        if kind in _ABSTRACT:
            return self.of(_ABSTRACT[kind], name)
        if kind in _STANDARD:
            return _STANDARD[kind]
        if is_record(kind) and self.within.count(kind) < _MAX_NESTING:
            inner = replace(self, within=(*self.within, kind))
            return inner.record(fields_of(kind)).map(lambda values: build(kind, values))
        formatted = getattr(kind, "__module__", "").startswith(("pydantic", "ipaddress"))
        if formatted and (accepted := list(_accepted(kind))):
            return st.sampled_from(accepted)
        raise CannotGenerate(kind)


def build(record: Any, values: Mapping[str, Any]) -> Any:
    """An instance of a record. If it refuses the values, Hypothesis draws others."""
    try:
        if _is(record, BaseModel):
            aliases = {name: info.alias or name for name, info in record.model_fields.items()}
            return record(**{aliases[key]: value for key, value in values.items()})
        return record(**values)
    except Exception:
        reject()


def names_in(outer: Field) -> set[str]:
    """A field's name, and those of the fields at any depth of its type."""
    names, seen, pending = {outer.name}, [], [outer.type]
    while pending:
        kind = unwrap(pending.pop())[0]
        if is_record(kind) and kind not in seen and not _is(kind, BaseMessage):
            seen.append(kind)
            names |= {each.name for each in fields_of(kind)}
            pending += [each.type for each in fields_of(kind)]
        elif get_origin(kind) is not Literal:
            pending += get_args(kind)
    return names


def holds_messages(annotation: Any, name: str) -> bool:
    kind, metadata = unwrap(annotation)
    return (get_origin(kind) or kind) in _LISTS and _holds_messages(get_args(kind), metadata, name)


def _holds_messages(args: Sequence[Any], metadata: list[Any], name: str) -> bool:
    if marks := [each for each in metadata if isinstance(each, Conversation)]:
        return marks[0] is Conversation.YES
    item = unwrap(args[0])[0] if args else Any
    if any(_is(unwrap(each)[0], BaseMessage) for each in (item, *get_args(item))):
        return True
    merged = any("add_messages" in repr(each) for each in metadata)
    return merged or (name == "messages" and (item is Any or _is_dict(item)))


def _is(kind: Any, base: type) -> bool:
    return isinstance(kind, type) and issubclass(kind, base)


def _is_dict(kind: Any) -> bool:
    return (get_origin(kind) or kind) is dict


def _annotated(kind: Any, metadata: list[Any]) -> Any:
    return Annotated[kind, *metadata] if metadata else kind


def _accepted(kind: Any) -> Iterator[Any]:
    for text in _FORMATTED:
        with contextlib.suppress(Exception):
            yield TypeAdapter(kind).validate_python(text)


def _texts_named(name: str) -> tuple[str, ...]:
    """What a key's name says that it holds."""
    if _DATE.search(name):
        return DATES
    if _FILE.search(name):
        return example_files.names_for(name)
    return ("https://example.com/page",) if URL_NAME.search(name) else ()
