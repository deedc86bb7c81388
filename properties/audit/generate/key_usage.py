"""Which keys a node's code reads and writes. This is read from source, as a node may never run."""

import ast
import inspect
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from types import FunctionType, ModuleType
from typing import Any

from langgraph.graph import START

from properties.audit import source, syntax
from properties.compat.langgraph.shape import Shape

_MAX_CALL_DEPTH = 4


@dataclass
class KeyUsage:
    """The names that some code looks up, reads as attributes, and returns or assigns.

    It has no default for those that it has `indexed`.
    """

    looked_up: list[str] = field(default_factory=list)
    indexed: set[str] = field(default_factory=set)
    attributes: set[str] = field(default_factory=set)
    returned: set[str] = field(default_factory=set)


class GraphCode:
    """`facts_of` has each node's use of keys by its path, the routers after it included."""

    def __init__(self, shape: Shape) -> None:
        self._shape = shape
        self.facts_of: dict[str, KeyUsage] = {}
        for prefix, inner in shape.walk():
            for node in (START, *inner.nodes):
                routers = [router.runnable for router in inner.routers if router.source == node]
                self.facts_of[prefix + node] = read([inner.nodes.get(node), *routers])

    def is_worked_out_elsewhere(self, key: str, path: str) -> bool:
        """Whether some node writes `key` without reading it, and the node at `path` does not."""
        writers = {at: usage for at, usage in self.facts_of.items() if key in usage.returned}
        return path not in writers and any(key not in usage.looked_up for usage in writers.values())

    def first_nodes(self) -> list[str]:
        first = [end for start, end in self._shape.edges if start == START]
        return [node for node in [START, *first] if node in self.facts_of]


def read(runnables: Iterable[Any]) -> KeyUsage:
    usage = KeyUsage()
    for tree in code_behind(runnables):
        for node in _in_order(tree):
            _note(node, usage)
    return usage


def code_behind(runnables: Iterable[Any]) -> Iterator[ast.AST]:
    """The user's functions behind `runnables`, and those that they refer to."""
    seen = set()
    pending = [(runnable, 0) for runnable in runnables]
    for runnable, depth in pending:
        for function, owner in source.user_functions(runnable):
            if function in seen or not (tree := syntax.definition(function)):
                continue
            seen.add(function)
            yield tree
            if depth < _MAX_CALL_DEPTH:
                callees = _callees(function, owner, list(_in_order(tree)))
                pending += [(callee, depth + 1) for callee in callees]


def _in_order(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    for child in ast.iter_child_nodes(node):
        yield from _in_order(child)


def _note(node: ast.AST, usage: KeyUsage) -> None:
    match node:
        case ast.Subscript(slice=ast.Constant(str(key)), ctx=ast.Store()):
            usage.returned.add(key)
        case ast.Subscript(slice=ast.Constant(str(key))):
            usage.looked_up.append(key)
            usage.indexed.add(key)
        case ast.Call(ast.Attribute(attr="get"), [ast.Constant(str(key)), *_]):
            usage.looked_up.append(key)
        case ast.Attribute(attr=name) if not (hasattr("", name) or hasattr({}, name)):
            (usage.returned if isinstance(node.ctx, ast.Store) else usage.attributes).add(name)
        case ast.Return(ast.Dict(keys)) | ast.Lambda(_, ast.Dict(keys)):
            usage.returned.update(getattr(key, "value", "") for key in keys)
        case ast.keyword("update", ast.Dict(keys)):
            usage.returned.update(getattr(key, "value", "") for key in keys)


def _callees(function: FunctionType, owner: Any, nodes: list[ast.AST]) -> Iterator[Any]:
    """The functions that it names, also within a list or a dict."""
    scope = {**function.__globals__, **source.enclosed(function), "self": owner}
    for name, parameter in inspect.signature(function).parameters.items():
        if name != "self":
            scope[name] = parameter.default
    for node in nodes:
        named = _resolve(node, scope)
        if type(named) is dict:
            named = list(named.values())
        yield from filter(inspect.isroutine, named if type(named) in (list, tuple) else [named])


def _resolve(node: ast.AST, scope: dict[str, Any]) -> Any:
    if isinstance(node, ast.Name):
        return scope.get(node.id)
    if not isinstance(node, ast.Attribute) or (owner := _resolve(node.value, scope)) is None:
        return None
    found = inspect.getattr_static(owner, node.attr, None)
    if isinstance(found, FunctionType) and not isinstance(owner, ModuleType | type):
        return found.__get__(owner)
    return None if inspect.ismethoddescriptor(found) else found
