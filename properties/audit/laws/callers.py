"""Which keys the user's own code passes as input, though the audit may leave them out."""

import ast
import re
from functools import lru_cache
from pathlib import Path

from properties.audit import source
from properties.audit.laws import places
from properties.compat.langgraph.shape import Shape

_RUNS = frozenset({"invoke", "ainvoke", "stream", "astream", "astream_events"})


@lru_cache(maxsize=64)
def keys_passed(shape: Shape) -> frozenset[str]:
    """The input's keys that stand together in a dict or a call outside the nodes.

    That is looked for in the graph's files, and in those beside them that import one and run it.
    """
    own = places.files_of(shape)
    beside = {each for file in own for each in source.beside(file)} - {*own}
    modules = {Path(file).stem for file in own}
    callers = (tree for tree in map(source.syntax, beside) if _runs(tree, modules))
    trees = [*map(source.syntax, own), *callers]
    nodes = (tree for each in shape.runnables for tree in source.definitions(each))
    inside = {id(part) for tree in nodes for part in ast.walk(tree)}
    passed: set[str] = set()
    for part in (part for tree in trees for part in ast.walk(tree) if id(part) not in inside):
        names = part.keys if isinstance(part, ast.Dict) else getattr(part, "keywords", ())
        said = {getattr(name, "arg", None) or getattr(name, "value", None) for name in names}
        named = {key for key in shape.keys if key in said}
        passed |= named if len(named) > 1 else set()
    return frozenset(passed & set(shape.keys_of(shape.input_schema)))


def _runs(tree: ast.AST, modules: set[str]) -> bool:
    parts = list(ast.walk(tree))
    imports = (ast.unparse(part) for part in parts if isinstance(part, ast.Import | ast.ImportFrom))
    imported = {word for line in imports for word in re.findall(r"\w+", line)}
    return bool(modules & imported) and any(getattr(part, "attr", None) in _RUNS for part in parts)
