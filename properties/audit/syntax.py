"""Read the user's syntax trees: where a thing is written, and what a function names."""

import ast
import linecache
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from types import FunctionType
from typing import Any

from properties.audit.source import file_at, file_of, line_at, number_at, place, user_functions

_trees: dict[str, tuple[list[str], ast.AST]] = {}
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_MUTATORS = frozenset(
    {"append", "extend", "insert", "pop", "remove", "clear", "sort", "reverse", "update", "add"}
    | {"discard", "setdefault", "popitem", "popleft", "appendleft"}
)


def anchor(location: str) -> tuple[str, ...]:
    """What names a place however lines move: its file's name, its function's, and its text."""
    file, line = file_at(location), number_at(location)
    functions = (each for starting in _by_line(of(file)).values() for each in starting)
    around = [each for each in functions if each.lineno <= line <= (each.end_lineno or 0)]
    names = (getattr(each, "name", "lambda") for each in around)
    return Path(file).name, *names, line_at(location).strip()


def of(file: str) -> ast.AST:
    lines = linecache.getlines(file)
    if file not in _trees or (_trees[file][0] is not lines and _trees[file][0] != lines):
        _trees[file] = lines, _parsed("".join(lines))
    return _trees[file][1]


def definition(function: FunctionType) -> Definition | None:
    code = function.__code__
    starting = _by_line(of(code.co_filename)).get(code.co_firstlineno, [])
    # Lambdas can share a line: take the one that holds the function's last instruction.
    columns = [column or 0 for _, _, column, _ in code.co_positions()]
    fitting = [node for node in starting if node.col_offset <= max(columns)]
    return max(fitting or starting, key=lambda node: node.col_offset, default=None)


def definitions(runnable: Any) -> list[Definition]:
    """The code of the user's functions behind a node, a router or a reducer."""
    return [tree for function, _ in user_functions(runnable) if (tree := definition(function))]


def defined_at(runnable: Any, mentioning: object = None, *, changing: bool = False) -> str:
    """Where a callable is defined; or the line in it that names a key, or that changes it."""
    for function, _ in user_functions(runnable):
        code, tree = function.__code__, definition(function)
        lines = sorted(_mentions(tree, mentioning)) if tree else []
        if tree and changing:
            changes = sorted(_changes(tree))
            lines = [line for line in changes if line in lines] or changes or lines
        elif tree and lines:
            returns = [node for node in ast.walk(tree) if isinstance(node, ast.Return)]
            lines = sorted(n for each in returns for n in _mentions(each, mentioning)) or lines
        return place(code.co_filename, lines[0] if lines else code.co_firstlineno)
    return ""


def names(runnable: Any, key: object) -> bool:
    """Whether a callable's own code names a key."""
    return isinstance(key, str) and any(_names(tree, key) for tree in definitions(runnable))


def only_defaults(runnable: Any, key: str) -> bool:
    """Whether a callable changes a key only to fill it in: by `setdefault`, `or`, or under `if`."""
    trees = definitions(runnable)
    changes = {line for tree in trees for line in {*_changes(tree)} & {*_mentions(tree, key)}}
    filled: set[int] = set()
    for node in (node for tree in trees for node in ast.walk(tree)):
        match node:
            case ast.If(test=test, body=body) if any(_mentions(test, key)):
                plain = (each for each in body if isinstance(each, ast.Assign))
                filled |= {each.lineno for each in plain if not any(_mentions(each.value, key))}
            case ast.Expr(ast.Call(func=ast.Attribute(attr="setdefault"))):
                filled.add(node.lineno)
            case ast.Assign(value=ast.BoolOp(op=ast.Or())):
                filled.add(node.lineno)
            case ast.Call(func=ast.Attribute(attr="setdefault"), args=[_, ast.Constant()]):
                filled.add(node.lineno)
    return bool(changes) and changes <= filled


def assigns(file: str, attribute: str) -> bool:
    """Whether a file sets that attribute of an object other than `self`."""
    return any(
        node.attr == attribute and type(node.ctx) is ast.Store and ast.unparse(node.value) != "self"
        for node in ast.walk(of(file))
        if isinstance(node, ast.Attribute)
    )


def ends_of_bare_calls(file: str) -> set[tuple[int | None, int | None]]:
    """The line and column at which each statement ends that is just a call, awaited or not."""
    return _ends_of_bare_calls(of(file))


def declared_at(schemas: Iterable[Any], key: str) -> str:
    """The line that annotates a key of the state."""
    for schema in schemas:
        file = file_of(schema)
        classes = [node for node in ast.walk(of(file)) if isinstance(node, ast.ClassDef)]
        bases = [base.__name__ for base in getattr(schema, "__mro__", ())]
        for node in sorted(classes, key=lambda node: node.name not in bases):
            for line in node.body:
                if isinstance(line, ast.AnnAssign) and getattr(line.target, "id", None) == key:
                    return place(file, line.lineno)
    return ""


def wired_at(files: Iterable[str], methods: tuple[str, ...], names: Iterable[str]) -> str:
    """The call of a builder's method that mentions most of `names`."""
    best, most = "", -1
    names = list(names)
    for file in files:
        for node in _calls(of(file), methods):
            count = sum(_names(node, name) for name in names)
            if count > most:
                best, most = place(file, node.lineno), count
    return best


def _parsed(text: str) -> ast.AST:
    try:
        return ast.parse(text)
    except SyntaxError:  # a notebook's cell, or a file edited since its import
        return ast.parse("")


@lru_cache(maxsize=512)
def _by_line(tree: ast.AST) -> dict[int, list[Definition]]:
    by_line: dict[int, list[Definition]] = {}
    for node in ast.walk(tree):
        if isinstance(node, Definition):
            first = (getattr(node, "decorator_list", None) or [node])[0]
            by_line.setdefault(first.lineno, []).append(node)
    return by_line


@lru_cache(maxsize=512)
def _calls(tree: ast.AST, methods: tuple[str, ...]) -> list[ast.Call]:
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    named = (call for call in calls if getattr(call.func, "attr", None) in methods)
    return [call for call in named if ast.unparse(call.func) != "re.compile"]


@lru_cache(maxsize=512)
def _ends_of_bare_calls(tree: ast.AST) -> set[tuple[int | None, int | None]]:
    values = (node.value for node in ast.walk(tree) if isinstance(node, ast.Expr))
    calls = (value for value in values if isinstance(value, ast.Call | ast.Await))
    return {(call.end_lineno, call.end_col_offset) for call in calls}


@lru_cache(maxsize=4096)
def _names(tree: ast.AST, key: str) -> bool:
    return any(_mentions(tree, key))


def _mentions(tree: ast.AST, name: object) -> Iterator[int]:
    if not isinstance(name, str):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant | ast.Attribute | ast.keyword):
            said = node.value if isinstance(node, ast.Constant) else None
            if name in (said, getattr(node, "attr", None), getattr(node, "arg", None)):
                yield node.lineno


def _changes(tree: ast.AST) -> Iterator[int]:
    for node in ast.walk(tree):
        stores = isinstance(node, ast.Subscript | ast.Attribute) and type(node.ctx) is not ast.Load
        if stores or isinstance(node, ast.AugAssign) or getattr(node, "attr", "") in _MUTATORS:
            yield getattr(node, "lineno", 0)
