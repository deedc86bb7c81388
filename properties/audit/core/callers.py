"""What the user's own callers do with a graph. No audit runs them, so this is read from source."""

import ast
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from properties.audit import source, syntax
from properties.compat.langgraph.shape import Shape

_WAYS_TO_RUN = frozenset({"invoke", "ainvoke", "stream", "astream", "astream_events"})


@lru_cache(maxsize=64)
def keys_passed(shape: Shape, files: tuple[str, ...]) -> frozenset[str]:
    """The input's keys that stand together in a dict or a call outside the nodes.

    That is looked for in the graph's `files`, and in those beside them that import one and run it.
    """
    beside = {other for file in files for other in source.beside(file)} - {*files}
    modules = {Path(file).stem for file in files}
    callers = (tree for tree in map(syntax.of, beside) if _runs(tree, modules))
    trees = [*map(syntax.of, files), *callers]
    nodes = (tree for runnable in shape.runnables for tree in syntax.definitions(runnable))
    inside = {id(part) for tree in nodes for part in ast.walk(tree)}
    passed: set[str] = set()
    for part in (part for tree in trees for part in ast.walk(tree) if id(part) not in inside):
        named = _keys_in(part) & {*shape.keys}
        if len(named) > 1:
            passed |= named
    return frozenset(passed & set(shape.keys_of(shape.input_schema)))


def sets_recursion_limit(files: tuple[str, ...]) -> bool:
    parts = (part for file in files for part in ast.walk(syntax.of(file)))
    return any(
        "recursion_limit" in (getattr(part, "arg", None), getattr(part, "value", None))
        for part in parts
    )


def _keys_in(part: ast.AST) -> set[str]:
    """The fixed keys of a dict, or the keywords of a call."""
    match part:
        case ast.Dict(keys):
            return {str(key.value) for key in keys if isinstance(key, ast.Constant)}
        case ast.Call(keywords=keywords):
            return {keyword.arg for keyword in keywords if keyword.arg}
    return set()


def _runs(tree: ast.AST, modules: set[str]) -> bool:
    is_running = any(getattr(part, "attr", None) in _WAYS_TO_RUN for part in ast.walk(tree))
    return is_running and not modules.isdisjoint(_imported(tree))


def _imported(tree: ast.AST) -> Iterator[str]:
    for part in ast.walk(tree):
        match part:
            case ast.alias(str(name)) | ast.ImportFrom(str(name)):
                yield from name.split(".")
