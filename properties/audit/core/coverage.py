"""Which of the user's code belongs to a graph, how much of it ran, and what kept the rest shut."""

import gc
import linecache
from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from types import FunctionType, MethodType, ModuleType
from typing import Any

from pydantic import BaseModel

from properties.audit import source
from properties.audit.core.observations import Gate, Statement
from properties.audit.core.results import Barrier, Coverage
from properties.compat.langgraph.shape import Shape

_MOST_OBJECTS = 20_000
_LONGEST = 90
_REASONS: dict[Gate, str] = {
    "true": "was never true",
    "false": "was never false",
    "case": "never matched",
    "loop": "never went round",
    "handler": "never caught anything",
    "after": "was never passed",
}


def functions_of(graph: Shape) -> list[FunctionType]:
    """The user's functions that a graph holds, however deep within a library's objects."""
    return [*entry_points(graph), *filter(_is_own_function, _held_by(graph))]


def objects_of(graph: Shape) -> list[Any]:
    """The objects whose methods of the user's a graph calls, such as its middleware.

    A Pydantic model, such as a tool, is left out, since its library keeps caches in it.
    """
    methods = [item for item in _held_by(graph) if type(item) is MethodType]
    owners = [method.__self__ for method in methods if _is_own_function(method.__func__)]
    runnables = (runnable for _, shape in graph.walk() for runnable in shape.runnables)
    owners += (owner for runnable in runnables for _, owner in source.user_functions(runnable))
    return [owner for owner in owners if not issubclass(type(owner), BaseModel)]


def _held_by(graph: Shape) -> Iterator[Any]:
    shapes = [shape for _, shape in graph.walk()]
    pending: list[Any] = [part for s in shapes for part in (*s.runnables, *s.reducers.values())]
    seen = set[int]()
    for item in pending:
        if id(item) in seen or len(seen) > _MOST_OBJECTS or not gc.is_tracked(item):
            continue
        seen.add(id(item))
        yield item
        if type(item) is MethodType:
            pending += (item.__func__, item.__self__)
        elif type(item) is FunctionType:
            pending += item.__closure__ or ()
        elif not issubclass(type(item), type | ModuleType):
            pending += gc.get_referents(item)


def _is_own_function(item: Any) -> bool:
    return type(item) is FunctionType and source.is_own_function(item)


def entry_points(graph: Shape) -> list[FunctionType]:
    """The user's functions behind the nodes, the routers and the tools."""
    parts = [runnable for _, shape in graph.walk() for runnable in shape.runnables]
    parts += map(_body, _tools(graph).values())
    return [function for part in parts for function, _ in source.user_functions(part)[:1]]


def tool_names(graph: Shape) -> list[str]:
    return list(_tools(graph))


def own_tools(graph: Shape) -> list[str]:
    return [
        name
        for name, tool in _tools(graph).items()
        for function, _ in source.user_functions(_body(tool))[:1]
        if source.is_own_function(function)
    ]


def measured(
    statements: Iterable[Statement], ran: Set[Statement], entry_points: Iterable[FunctionType]
) -> Coverage:
    """Of the entry points and each function that ran. Statements on one line count as one."""
    counted = {(statement.file, statement.function) for statement in ran}
    counted |= {(each.__code__.co_filename, each.__code__.co_firstlineno) for each in entry_points}
    within = [each for each in statements if (each.file, each.function) in counted]
    lines = {(statement.file, statement.line) for statement in within}
    unrun = lines - {(statement.file, statement.line) for statement in ran}
    missing = defaultdict(list)
    for file, line in sorted(unrun):
        missing[source.file_at(source.place(file, line))].append(line)
    barriers = {
        _barrier(statement): None
        for statement in sorted(within, key=lambda statement: (statement.file, statement.line))
        if (statement.file, statement.line) in unrun and statement.before in ran
    }
    return Coverage(len(lines), len(lines) - len(unrun), dict(missing), tuple(barriers))


def _barrier(statement: Statement) -> Barrier:
    code = linecache.getline(statement.file, statement.gate_line).strip().removesuffix(":")
    shown = code if len(code) <= _LONGEST else f"{code[:_LONGEST]}..."
    location = source.place(statement.file, statement.gate_line)
    return Barrier(location, shown, _REASONS[statement.gate])


def _tools(graph: Shape) -> dict[str, Any]:
    """By name, the tools of each node that runs tools."""
    parts = [node for _, shape in graph.walk() for node in shape.nodes.values()]
    found: dict[str, Any] = {}
    for part in parts:
        held = getattr(part, "__dict__", {})
        parts += (held[name] for name in ("bound", "runnable") if name in held)
        if isinstance(
            tools := getattr(type(part), "tools_by_name", held.get("tools_by_name")), dict
        ):
            found |= tools
        elif tools is not None:
            found |= part.tools_by_name
    return found


def _body(tool: Any) -> Any:
    return (
        getattr(tool, "func", None)
        or getattr(tool, "coroutine", None)
        or getattr(tool, "_run", None)
    )
