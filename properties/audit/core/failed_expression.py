"""The user's expression in which a run has failed: its operands, and its fate in another run."""

import ast
import contextlib
import inspect
import math
from collections import ChainMap
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from properties.audit import source, syntax
from properties.audit.core.history import History

Outcome = Literal["not reached", "same error", "other error", "passed"]

_DEEPEST = 4


def outcome_in(other: History, crash: History) -> Outcome:
    """What became of it in that other run."""
    statement = crash.failed_statement
    if len(other.turns) < len(crash.turns) or statement not in other.statements:
        return "not reached"
    if other.failed_statement is not statement:
        return "passed"
    before = [entry.tb_lasti for entry in source.own_entries(crash.error)]
    now = [entry.tb_lasti for entry in source.own_entries(other.error)]
    if now == before:
        return "same error" if repr(other.error) == repr(crash.error) else "other error"
    # An error in a call comes before the caller's own at that instruction.
    return "not reached" if [*now, math.inf] < [*before, math.inf] else "passed"


def operands_of(crash: History) -> list[Any] | None:
    """The variables that it names, or the parts of them that it picks out, from the error's frame.

    None if the expression cannot be found. No code of the user's is run to read them.
    """
    if not (entries := source.own_entries(crash.error)):
        return None
    frame, span = entries[-1].tb_frame, inspect.getframeinfo(entries[-1], context=0).positions
    if span is None or span.lineno is None or span.col_offset is None:
        return None
    start, end = (span.lineno, span.col_offset), (span.end_lineno, span.end_col_offset)
    around = [
        node
        for node in ast.walk(syntax.of(frame.f_code.co_filename))
        if isinstance(node, ast.expr | ast.stmt)
        and (node.lineno, node.col_offset) <= start
        and (node.end_lineno, node.end_col_offset) >= end
        # What an assignment has failed on stands beside its target.
        and not isinstance(getattr(node, "ctx", None), ast.Store)
    ]
    if not around:
        return None
    variables = ChainMap(dict(frame.f_locals), frame.f_globals)
    # A comprehension's variables are gone once it has raised, and may have been any part.
    for outer in around:
        targets = (loop.target for loop in getattr(outer, "generators", ()))
        if not set().union(*map(_names, targets)).isdisjoint(_names(around[-1])):
            return [part for value in _values(outer, variables) for part in parts_of(value)]
    return list(_values(around[-1], variables))


def _names(node: ast.AST) -> set[str]:
    return {name.id for name in ast.walk(node) if isinstance(name, ast.Name)}


def parts_of(value: Any, depth: int = _DEEPEST) -> Iterator[Any]:
    """The value, and those within it."""
    yield value
    if depth and isinstance(value, dict | list | tuple):
        for item in dict.values(value) if isinstance(value, dict) else value:
            yield from parts_of(item, depth - 1)


def _values(node: ast.AST, variables: Mapping[str, Any]) -> Iterator[Any]:
    with contextlib.suppress(LookupError, TypeError):
        yield _value(node, variables)
        return
    for child in ast.iter_child_nodes(node):
        yield from _values(child, variables)


def _value(node: ast.AST, variables: Mapping[str, Any]) -> Any:
    """Raises unless the node is a variable, or an item or a field within one."""
    match node:
        case ast.Name(id=name):
            return variables[name]
        case ast.Attribute(value=holder, attr=name):
            return vars(_value(holder, variables))[name]
        case (
            ast.Subscript(value=holder, slice=key)
            | ast.Call(func=ast.Attribute(value=holder, attr="get"), args=[key, *_])
        ):
            container = _value(holder, variables)
            index: Any = key.value if isinstance(key, ast.Constant) else _value(key, variables)
            if isinstance(container, dict):
                return dict(dict.items(container))[index]
            if isinstance(container, list):
                return list.__getitem__(container, index)
    raise LookupError(node)
