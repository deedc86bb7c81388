"""Part of `completes`: a crash on a zero or a None that stands in one of the user's own tables.

The key of that record is no nonsense, since the table has it. The record is to blame if the run
gets past the statement with another one, and nothing else that was made up has a say.
"""

from collections.abc import Iterator
from typing import Any

from properties.audit.core.history import History
from properties.audit.core.observations import Condition
from properties.audit.core.runner import Rerun
from properties.audit.generate.json_form import scalars_in, to_json
from properties.audit.instrument.operands import Table, is_number
from properties.compat.langgraph.shape import with_parts

_OTHER_RECORDS = 5


def suspect(history: History, rerun: Rerun) -> Condition | None:
    """The last lookup that found a record with the kind of blank on which the run has failed."""
    is_division = isinstance(history.error, ZeroDivisionError)
    if not (is_division or history.failed_on_none):
        return None
    for lookup in reversed(list(_hits(history))):
        values = scalars_in(to_json(lookup.right.value[lookup.left.value]))
        has_blank = any(_is_zero(value) if is_division else value is None for value in values)
        is_own = lookup.probe.name == "execute" or rerun.memory.has_dict(lookup.right.value)
        if has_blank and is_own:
            return lookup
    return None


def key_of(lookup: Condition) -> Any:
    """That of a row has a part for each column that was asked for."""
    key = lookup.left.value
    return key[0] if type(key) is tuple and len(key) == 1 else key


def finds_the_same(other: History, lookup: Condition) -> bool:
    return any((e.probe, e.left.value) == (lookup.probe, lookup.left.value) for e in _hits(other))


def with_other_records(lookup: Condition, rerun: Rerun) -> Iterator[History]:
    """The same run, in which each state has the key of another record in place of this one's."""
    found = lookup.left.value
    for key in [key for key in lookup.right.value if key != found][:_OTHER_RECORDS]:

        def swap(_: object, state: Any, key: Any = key) -> Any:
            is_in_parts = type(found) is type(key) is tuple
            for old, new in zip(found, key, strict=False) if is_in_parts else [(found, key)]:
                state = swapped(state, old, new)
            return state

        yield rerun(prepare=swap, detailed=False)


def swapped(value: Any, old: Any, new: Any) -> Any:
    """A copy with `new` wherever `old` was, within texts too."""

    def swap(_: str, part: Any) -> Any:
        if type(part) is type(old) is type(new) is str and old:
            return part.replace(old, new)
        is_alike = type(part) is type(old) or (is_number(part) and is_number(old))
        return new if is_alike and part == old else part

    return with_parts(value, swap)


def _hits(history: History) -> Iterator[Condition]:
    for test in history.conditions:
        is_found = test.operator == "in" and test.outcome and not test.left.is_literal
        if is_found and isinstance(test.right.value, Table):
            yield test


def _is_zero(value: Any) -> bool:
    return is_number(value) and value == 0
