"""Tell which submissions are the same but for their names, comments and layout."""

import ast
import hashlib
import warnings
from collections.abc import Iterable

_NAMING_FIELDS = {
    ast.Name: "id",
    ast.arg: "arg",
    ast.FunctionDef: "name",
    ast.AsyncFunctionDef: "name",
    ast.ClassDef: "name",
    ast.ExceptHandler: "name",
    ast.alias: "asname",
    ast.keyword: "arg",
    ast.Attribute: "attr",
}


def fingerprint(sources: Iterable[bytes]) -> str:
    """Equal for two programs that differ only in those ways. "" if one does not parse."""
    try:
        with warnings.catch_warnings(action="ignore"):
            program = ast.Module(
                [line for source in sources for line in ast.parse(source).body], []
            )
        _drop_docstrings(program)
        _number_own_names(program)
        return hashlib.sha256(ast.dump(program).encode(errors="replace")).hexdigest()
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ""


def _drop_docstrings(program: ast.Module) -> None:
    """A text that stands alone is a comment, wherever it is."""
    for node in ast.walk(program):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [
                line
                for line in body
                if not (isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant))
            ]


def _number_own_names(program: ast.Module) -> None:
    """Give each name that the program binds a number, by where it first stands."""
    uses = [
        (node, field, name)
        for node in ast.walk(program)
        if (field := _NAMING_FIELDS.get(type(node))) and (name := getattr(node, field))
    ]
    bound = {name for node, _, name in uses if _binds(node)}
    numbers: dict[str, str] = {}
    for node, field, name in uses:
        if name in bound:
            setattr(node, field, numbers.setdefault(name, str(len(numbers))))
    for node in ast.walk(program):
        if isinstance(node, ast.Global | ast.Nonlocal):
            node.names = [numbers.get(name, name) for name in node.names]


def _binds(node: ast.AST) -> bool:
    if isinstance(node, ast.Name | ast.Attribute):
        return isinstance(node.ctx, ast.Store)
    return not isinstance(node, ast.keyword)
