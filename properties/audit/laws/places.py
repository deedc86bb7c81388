"""The user's line for each part of a graph."""

import functools

from properties.audit import source, syntax
from properties.compat.langgraph.shape import Shape
from properties.compat.langgraph.trace import Call


def of_node(shape: Shape, node: str, mentioning: object = None) -> str:
    """A node's function, or where a node with none of the user's, such as a subgraph, is added."""
    defined = syntax.defined_at(shape.nodes.get(node), mentioning)
    return defined or of_wiring(shape, ("add_node",), [node])


def of_call(call: Call | None, mentioning: object = None) -> str:
    return of_node(call.shape, call.node, mentioning) if call else ""


def around(call: Call | None) -> str:
    """A call's line, or else the nearest line of the user's that leads to it."""
    return next(filter(None, map(of_call, call.lineage if call else ())), "")


def of_key(shape: Shape, key: str) -> str:
    return syntax.declared_at([shape.state_schema, *shape.schemas], key)


def of_reducer(shape: Shape, key: str, *, changing: bool = False) -> str:
    return syntax.defined_at(shape.reducers.get(key), changing=changing) or of_key(shape, key)


def of_wiring(shape: Shape, methods: tuple[str, ...], names: list[str]) -> str:
    return syntax.wired_at(files_of(shape), methods, names)


@functools.lru_cache(maxsize=64)
def files_of(shape: Shape) -> tuple[str, ...]:
    """The user's files that define a graph's state, nodes and routers."""
    parts = [function for each in shape.runnables for function, _ in source.user_functions(each)]
    files = filter(None, map(source.file_of, [*shape.schemas, *parts]))
    return tuple(dict.fromkeys(filter(source.is_own, files)))
