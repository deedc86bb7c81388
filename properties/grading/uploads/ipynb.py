"""Read a notebook as the module that its cells make, and the files that they write."""

import ast
import json
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

_CELL_MAGIC = re.compile(r"\s*%%(\w+)(.*)\n?")
_PYTHON_MAGICS = ("time", "capture", "prun")
_MAGIC_LINE = re.compile(r"(\s*)(?:([\w, ]+=\s*)?[%!]|\?|[\w.]+\?\??\s*$|(?:pip|conda|cd|ls)\s)")
_FRONT_ENDS = ("IPython", "google.colab", "ipywidgets")
_SHOWING = frozenset({"display", "get_ipython", "draw_mermaid_png", "draw_png"})
_FUTURE = "from __future__ import annotations"


@dataclass
class Script:
    """A file made of cells. `places` has the cell and line that each of its lines came from."""

    lines: list[str] = field(default_factory=list)
    places: list[tuple[int, int]] = field(default_factory=list)

    def add(self, lines: list[str], cell: int, first: int) -> None:
        self.lines += lines
        self.places += [(cell, first + number) for number in range(len(lines))]


def read(text: str) -> tuple[Script, dict[str, Script]]:
    """The code cells as one module, and what `%%writefile` cells write, by path."""
    module, written = Script([""], [(1, 1)]), dict[str, Script]()
    showing = set(_SHOWING)
    for number, source in _code_cells(text):
        magic = _CELL_MAGIC.match(source)
        first = 1 + (magic[0].count("\n") if magic else 0)
        lines = source.removesuffix("\n").split("\n")[first - 1 :]
        if not magic or magic[1] in _PYTHON_MAGICS:
            module.add(_as_python(lines, showing), number, first)
        elif magic[1] in ("writefile", "file") and (words := shlex.split(magic[2], posix=False)):
            name = next((word for word in words if not word.startswith("-")), "").strip("'\"")
            name = PurePosixPath(name.replace("\\", "/")).as_posix()
            if name not in written or {"-a", "--append"}.isdisjoint(words):
                written[name] = Script()
            written[name].add(lines, number, first)
    if _FUTURE in module.lines:  # any cell may have it, but a module only at its top
        module.lines = [_FUTURE, *("" if line == _FUTURE else line for line in module.lines[1:])]
    return module, written


def _code_cells(text: str) -> Iterator[tuple[int, str]]:
    """Each with its number among all cells. Format 3 has worksheets of cells."""
    match json.loads(text):
        case {"nbformat": 4, "cells": list(cells)}:
            key = "source"
        case {"nbformat": 3, "worksheets": list(sheets)}:
            cells, key = [cell for sheet in sheets for cell in sheet["cells"]], "input"
        case _:
            raise ValueError("it has no cells in a known format")
    for number, cell in enumerate(cells, start=1):
        if (kind := cell.get("cell_type")) == "code":
            yield number, re.sub("\r\n?", "\n", "".join(cell.get(key, "")))
        elif kind not in ("markdown", "raw", "heading"):
            raise ValueError(f"cell {number} has the unknown type {kind!r}")


def _as_python(lines: list[str], showing: set[str]) -> list[str]:
    """A line counts as a magic only where Python stumbles on it, so `% 2` in brackets stays."""
    indent = re.match(r"[ \t]*", next(filter(str.strip, lines), ""))
    lines = [line.removeprefix(indent[0] if indent else "") for line in lines]  # as IPython does
    while True:
        try:
            return _without_showing(lines, ast.parse("\n".join(lines)), showing)
        except (SyntaxError, ValueError) as error:
            at = min(getattr(error, "lineno", None) or 1, len(lines)) - 1
            if not (magic := _MAGIC_LINE.match(lines[at])):
                return lines  # the import reports it
            continued = lines[at].endswith("\\")
            lines[at] = magic[1] + (f"{magic[2]}[]" if magic[2] else "pass")
            while continued and (at := at + 1) < len(lines):
                continued, lines[at] = lines[at].endswith("\\"), ""


def _without_showing(lines: list[str], tree: ast.Module, showing: set[str]) -> list[str]:
    """Leave out what needs Jupyter or Colab, or a drawing service. `showing` gains their names."""
    nodes = list(ast.walk(tree))
    showing -= {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    dropped: list[ast.stmt] = []
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            source = getattr(node, "module", None)
            if all((source or each.name).startswith(_FRONT_ENDS) for each in node.names):
                showing |= {each.asname or each.name.partition(".")[0] for each in node.names}
                dropped.append(node)
    for node in nodes:
        if isinstance(node, ast.Expr | ast.Assign) and not showing.isdisjoint(_called(node)):
            dropped.append(node)
    for node in sorted(dropped, key=lambda each: (each.lineno, each.col_offset), reverse=True):
        first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
        before, after = lines[first].encode(), lines[last].encode()
        line = before[: node.col_offset] + b"pass" + after[node.end_col_offset :]
        lines[first : last + 1] = [line.decode(), *[""] * (last - first)]
    return lines


def _called(statement: ast.stmt) -> Iterator[str]:
    """The name that each call starts from, and that of any method that draws."""
    for call in (node for node in ast.walk(statement) if isinstance(node, ast.Call)):
        target = call.func
        while isinstance(target, ast.Attribute):
            yield target.attr if target.attr.startswith("draw_") else ""
            target = target.value
        yield getattr(target, "id", "")
