"""Read whether code insists on an environment variable, or only takes another path if it is set."""

import ast
import functools
from collections.abc import Iterator

from properties.audit import syntax


@functools.lru_cache(maxsize=256)
def is_switch(file: str, line: int, name: str) -> bool:
    """Whether the read on that line has a fallback, or is tested and only for being there."""
    tree = syntax.of(file)
    for node in ast.walk(tree):
        match node:
            case ast.BoolOp(ast.Or(), [read, *_, ast.Constant()]) if repr(name) in ast.unparse(
                read
            ):
                return True
    holders = {
        ast.unparse(target)
        for node in ast.walk(tree)
        if isinstance(node, ast.Assign) and node.lineno <= line <= (node.end_lineno or 0)
        for target in node.targets
    }
    wants_it = [
        positive
        for node in ast.walk(tree)
        if isinstance(node, ast.If | ast.IfExp | ast.Assert)
        for part, positive in _parts(node.test, not _insists(node))
        if ast.unparse(part) in holders
        or repr(name) in ast.unparse(part)
        or part.lineno <= line <= (part.end_lineno or 0)
    ]
    return bool(wants_it) and all(wants_it)


def _insists(node: ast.If | ast.IfExp | ast.Assert) -> bool:
    otherwise = node.orelse if isinstance(node, ast.If) else []
    return isinstance(node, ast.Assert) or any(isinstance(each, ast.Raise) for each in otherwise)


def _parts(test: ast.expr, positive: bool) -> Iterator[tuple[ast.expr, bool]]:
    """What a test asks about, each with whether it asks that it be there."""
    match test:
        case ast.BoolOp(values=values):
            yield from (part for value in values for part in _parts(value, positive))
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            yield from _parts(operand, not positive)
        case ast.Compare(left=left, ops=[ast.Is() | ast.NotIn() | ast.Eq()]):
            yield left, not positive
        case ast.Compare(left=left):
            yield left, positive
        case _:
            yield test, positive
