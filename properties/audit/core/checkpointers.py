"""Whether the source gives a checkpointer to a graph that was compiled without one."""

import ast
from functools import lru_cache
from pathlib import Path

from properties.audit import source, syntax


def is_supplied_later(compiled: str) -> bool:
    """A server's file may import the builder to compile it anew, or the graph to set one on it."""
    if not compiled:
        return False
    home, line = source.file_at(compiled), source.number_at(compiled)
    nodes = (node for node in ast.walk(syntax.of(home)) if getattr(node, "lineno", 0) == line)
    names = {getattr(node, "id", None) or getattr(node, "name", None) for node in nodes}
    return syntax.assigns(home, "checkpointer") or any(
        names & _supplied(syntax.of(file), Path(home).stem) for file in source.beside(home)
    )


@lru_cache(maxsize=512)
def _supplied(tree: ast.AST, module: str) -> frozenset[str]:
    """The names that a file imports from `module` and gives a checkpointer."""
    imported, given = [], set()
    for node in ast.walk(tree):
        match node:
            case ast.ImportFrom(origin, names) if f".{origin}".endswith(f".{module}"):
                imported += names
            case ast.Call(ast.Attribute(ast.Name(name), "compile"), args, keywords):
                if args or any(each.arg == "checkpointer" for each in keywords):
                    given.add(name)
            case ast.Attribute(ast.Name(name), "checkpointer", ast.Store()):
                given.add(name)
    return frozenset(each.name for each in imported if (each.asname or each.name) in given)
