"""Whether two threads are of two users, as far as the graph's own code can tell."""

import enum
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from properties.audit.core.events import StoreUse
from properties.audit.core.history import History
from properties.audit.generate.annotations import fields_of, is_record, unwrap
from properties.audit.generate.conversation import holds_conversation
from properties.audit.generate.json_form import scalars_in, to_json
from properties.audit.instrument.operands import Table
from properties.sameness import fields


def settings_of(history: History) -> dict[str, Any]:
    """A thread's context, less the switches, which have too few values to name a user."""
    schema = history.graph.settings_schema
    switches = (
        {f.name for f in fields_of(schema) if _is_switch(f.type)} if is_record(schema) else ()
    )
    return {k: v for k, v in (fields(history.context) or {}).items() if k not in switches}


def inputs_of(history: History) -> dict[str, Any]:
    """A turn's input, less its conversation."""
    graph, given = history.graph, fields(history.start.input) or {}
    keys = (key for key in given if key in graph.keys and not holds_conversation(graph, key))
    return {key: given[key] for key in keys}


def names_in(*values: Any) -> set[str]:
    """The texts and whole numbers within some values, any of which may name a user."""
    return {str(part) for part in scalars_in(to_json(values)) if type(part) in (str, int)}


def shared_names(one: History, other: History) -> set[str]:
    mine, theirs = (names_in(settings_of(turn), inputs_of(turn)) for turn in (one, other))
    return mine & theirs


def is_declared_another(one: History, other: History) -> bool:
    """By the context, or by a part of the input under which the store keeps things."""
    if names_in(settings_of(one)) != names_in(settings_of(other)):
        return True
    own = names_in(inputs_of(other)) - names_in(inputs_of(one))
    return any(_is_named(use.namespace, own) for use in other.of(StoreUse))


def is_taken_for_the_same(one: History, other: History, reads: list[StoreUse]) -> bool:
    """Whether the code went by what the two share, such as an organisation, in those `reads`."""
    shared = shared_names(one, other)
    grouped = shared | (names_in(*_rows(one)) & names_in(*_rows(other)))
    if any(_is_named((use.namespace, use.key, use.how.get("filter")), grouped) for use in reads):
        return True
    # Users that were given are known to differ, whatever else is looked up for them.
    operators = ("==",) if one.options.contexts else ("==", "in")
    return any(
        not shared.isdisjoint(names_in(test.left.value))
        for turn in one.turns
        for test in turn.conditions
        if test.operator in operators and test.outcome and not _has_literal(test)
    )


def _has_literal(test: Any) -> bool:
    return bool(test.left.is_literal or (test.operator == "==" and test.right.is_literal))


def _is_named(address: Any, names: set[str]) -> bool:
    """A name may be a part of the address, as in "user:7"."""
    parts = names_in(address)
    return any(name in parts or (len(name) > 2 and name in " ".join(parts)) for name in names)


def _rows(history: History) -> Iterator[Any]:
    for test in history.conditions:
        if test.operator == "in" and test.outcome and isinstance(test.right.value, Table):
            yield test.right.value.get(test.left.value)


def _is_switch(annotation: Any) -> bool:
    kind = unwrap(annotation)[0]
    if get_origin(kind) is Literal or (isinstance(kind, type) and issubclass(kind, enum.Enum)):
        return True
    return type(None) in get_args(kind) and any(map(_is_switch, get_args(kind)))
