"""Follow values through one of the user's functions, by reading its code."""

import ast
from collections.abc import Iterable
from typing import Any

from properties.audit import source, syntax


def words_behind(parts: Iterable[ast.AST], function: ast.AST) -> set[str]:
    """The keys and attributes that these parts name, or that their variables were read from."""
    values: dict[str, list[ast.AST]] = {}
    for node in ast.walk(function):
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.NamedExpr) and node.value:
            for target in getattr(node, "targets", None) or [node.target]:  # type: ignore[union-attr]
                for name in (each for each in ast.walk(target) if isinstance(each, ast.Name)):
                    if isinstance(name.ctx, ast.Store):
                        values.setdefault(name.id, []).append(node.value)
    words, waiting = set[str](), list(parts)
    while waiting:
        for node in ast.walk(waiting.pop()):
            if isinstance(node, ast.Name):
                waiting += values.pop(node.id, [])
            elif isinstance(node, ast.Attribute):
                words.add(node.attr)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                words.add(node.value)
    return words


def words_behind_line(location: str) -> set[str]:
    tree, line = syntax.of(source.file_at(location)), source.number_at(location)
    nodes: list[Any] = [node for node in ast.walk(tree) if hasattr(node, "end_lineno")]
    around = [node for node in nodes if node.lineno <= line <= node.end_lineno]
    functions = [node for node in around if isinstance(node, syntax.Definition)]
    on_line = [node for node in around if isinstance(node, ast.expr) and node.lineno == line]
    return words_behind(on_line, functions[-1]) if functions else set()


def may_return(runnable: Any, word: str) -> bool:
    """Whether a text stands in what a callable returns, or in its annotation of that."""
    for tree in syntax.definitions(runnable):
        parts = [each for each in ast.walk(tree) if isinstance(each, ast.Return | ast.Lambda)]
        gotos = [k for k in ast.walk(tree) if isinstance(k, ast.keyword) and k.arg == "goto"]
        annotation = getattr(tree, "returns", None) or ast.Pass()
        if word in words_behind([*(gotos or parts), annotation], tree):
            return True
    return False


def assigns_last(runnable: Any, key: str) -> bool:
    """Whether the last thing that a node does with its state is to assign to that key."""
    for tree in syntax.definitions(runnable):
        names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
        for node in ast.walk(tree):
            match node:
                case ast.Assign([ast.Subscript(ast.Name(state), ast.Constant(name))]):
                    last_use = max(each.lineno for each in names if each.id == state)
                    if name == key and last_use <= (node.end_lineno or 0):
                        return True
    return False


def only_assigns(runnable: Any, attribute: str) -> bool:
    """Whether a node's code sets an attribute of that name, and never reads one."""
    nodes = (node for tree in syntax.definitions(runnable) for node in ast.walk(tree))
    uses = {type(n.ctx) for n in nodes if isinstance(n, ast.Attribute) and n.attr == attribute}
    return uses == {ast.Store}


def only_empties(runnable: Any, key: str) -> bool:
    """Whether each dict of a node's code that has the key gives it a fixed, empty value."""
    values = [
        value
        for tree in syntax.definitions(runnable)
        for node in ast.walk(tree)
        if isinstance(node, ast.Dict)
        for name, value in zip(node.keys, node.values, strict=True)
        if getattr(name, "value", None) == key
    ]
    return bool(values) and all(map(_is_empty, values))


def counted_up(function: ast.AST) -> set[str]:
    """The keys and attributes to which a function adds one."""
    return words_behind(filter(_is_step, ast.walk(function)), function)


def held_to_limits(function: ast.AST) -> set[str]:
    """The keys and attributes of which a function tests whether they are less or greater."""
    return words_behind(filter(_is_ordering, ast.walk(function)), function)


def handles_in_silence(file: str, line: int) -> bool:
    """Whether no handler around that line makes a call for its effect, or tries again."""
    blocks = (node for node in ast.walk(syntax.of(file)) if isinstance(node, ast.Try))
    around = (block for block in blocks if block.lineno <= line <= (block.end_lineno or 0))
    return not any(_may_report(handler) for block in around for handler in block.handlers)


def gathers_in_silence(runnable: Any) -> bool:
    """The same of a node that has errors returned among the results, as `asyncio.gather` can."""
    trees = [tree for tree in syntax.definitions(runnable) if any(map(_gathers, ast.walk(tree)))]
    return bool(trees) and not any(map(_may_report, trees))


def _is_empty(value: ast.expr) -> bool:
    match value:
        case ast.List(elts=[]) | ast.Dict(keys=[]) | ast.Call(func=ast.Name(), args=[]):
            return True
    return False


def _is_step(node: ast.AST) -> bool:
    match node:
        case ast.BinOp(op=ast.Add(), right=ast.Constant(1)) | ast.AugAssign(value=ast.Constant(1)):
            return True
        case ast.BinOp(op=ast.Add(), right=ast.Call(func=ast.Name("bool" | "int")) | ast.IfExp()):
            return True
    return False


def _is_ordering(node: ast.AST) -> bool:
    match node:
        case ast.Compare(ops=[ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE(), *_]):
            return True
    return False


def _gathers(node: ast.AST) -> bool:
    match node:
        case ast.keyword("return_exceptions", ast.Constant(True)):
            return True
    return False


def _may_report(code: ast.AST) -> bool:
    return any(
        isinstance(node, ast.Continue)
        or (isinstance(node, ast.Expr) and not isinstance(node.value, ast.Constant))
        for node in ast.walk(code)
    )
