"""The source of one version as a list of statements, in plain data that can cross processes."""

import ast
import contextlib
import copy
import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from properties.audit import masking, source, syntax
from properties.audit.core import coverage
from properties.audit.core.observations import Probe, Statement
from properties.audit.core.runner import Runner

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_Kind = Literal["definition", "assignment", "handler", "data", "other"]
_LARGEST_DATA = 1_000_000
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")


@dataclass(frozen=True)
class Line:
    """One statement, without the blocks within it, or a whole file of data that the code has read.

    `form` is the same whatever its layout, its comments and the version of Python. `function` is
    the name of the function around it, which starts on the line `function_line`. It mentions
    `names`, defines `binds`, and has `words` in its string literals. A line `is_graph_code` if a
    run of the graph can lead to it. It has run once a statement on a line of `runs_with` has.
    """

    file: str
    runs_with: range
    location: str
    text: str
    form: str
    kind: _Kind
    function: str = ""
    function_line: int = 0
    names: frozenset[str] = frozenset()
    binds: frozenset[str] = frozenset()
    words: frozenset[str] = frozenset()
    is_graph_code: bool = False


class Listing:
    """`lines` has every statement in the user's files. Others refer to one by its index."""

    def __init__(self, runner: Runner) -> None:
        lines = [line for file in _files(runner) for line in _lines_of(file)]
        codes = [function.__code__ for function in coverage.functions_of(runner.graph)]
        reachable = _reachable(lines, {(code.co_filename, code.co_firstlineno) for code in codes})
        self.lines = [
            replace(line, is_graph_code=(line.file, line.function_line) in reachable)
            for line in lines
        ]
        read, scratch = masking.sources().files_read, runner.simulator.run.process.scratch
        self.lines += _data(file for file in read if not file.is_relative_to(scratch))
        self._at: dict[tuple[str, int], list[int]] = defaultdict(list)
        for index, line in enumerate(lines):
            for number in line.runs_with:
                self._at[line.file, number].append(index)

    def indexes(self, statements: Iterable[Statement | Probe]) -> list[int]:
        """The lines of these statements or probes, in their order and each once."""
        places = ((statement.file, statement.line) for statement in statements)
        return list(dict.fromkeys(index for place in places for index in self._at.get(place, ())))


def words_in(text: str) -> list[str]:
    """Its words, and each of its other marks."""
    return re.findall(r"\w+|\S", text)


def _files(runner: Runner) -> list[str]:
    """A worker has loaded only the graph, so it also shows the modules that hold only data."""
    files = {statement.file for statement in runner.instrumenter.statements()}
    if runner.simulator.run.process.own_folders:
        names = (space["__file__"] for space in source.own_namespaces())
        files.update(name for name in names if name.endswith(".py"))
    return sorted(files)


def _data(files: Iterable[Path]) -> Iterator[Line]:
    for file in sorted(files):
        with contextlib.suppress(OSError):
            # What the kernel makes up as it is read, as in /proc, has no size.
            if file.is_file() and 0 < file.stat().st_size <= _LARGEST_DATA:
                digest = hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
                location = source.place(str(file), 1)
                yield Line(str(file), range(0), location, file.name, digest, "data")


def _reachable(lines: list[Line], entries: set[tuple[str, int]]) -> set[tuple[str, int]]:
    """The entry points, and each function that one of them names, directly or through a table."""
    bodies, definers = defaultdict(list), defaultdict(list)
    for line in lines:
        bodies[line.file, line.function_line].append(line)
        if line.function:
            definers[line.function].append(line)
        elif line.kind == "assignment":
            for name in line.binds:
                definers[name].append(line)
    pending = [line for entry in entries for line in bodies[entry]]
    found = set(entries)
    for line in pending:
        if line.function:
            found.add((line.file, line.function_line))
        for name in line.names:
            pending += definers.pop(name, ())
    return found


def _lines_of(file: str) -> Iterator[Line]:
    def walk(parent: ast.AST, function: str, function_line: int, depth: int) -> Iterator[Line]:
        for block in _BLOCKS:
            for node in getattr(parent, block, ()):
                if _does_nothing(node):
                    continue
                yield _line(file, node, parent, function, function_line, f"{depth} {block}")
                if isinstance(node, _Function):
                    yield from walk(node, node.name, [*node.decorator_list, node][0].lineno, 0)
                else:
                    yield from walk(node, function, function_line, depth + 1)

    return walk(syntax.of(file), "", 0, 0)


def _does_nothing(node: ast.AST) -> bool:
    is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_text or isinstance(node, ast.Global | ast.Nonlocal)


def _line(
    file: str, node: ast.AST, parent: ast.AST, function: str, function_line: int, nesting: str
) -> Line:
    head = copy.copy(node)
    vars(head).update({block: [] for block in _BLOCKS if hasattr(node, block)})
    parts = list(ast.walk(head))
    texts = [p.value for p in parts if isinstance(p, ast.Constant) and isinstance(p.value, str)]
    names = [part for part in parts if isinstance(part, ast.Name)]
    mentioned = {name.id for name in names if isinstance(name.ctx, ast.Load)}
    mentioned.update(part.attr for part in parts if isinstance(part, ast.Attribute))
    binds = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    kind: _Kind = "other"
    description = ""
    if isinstance(node, _Function | ast.ClassDef):
        # A model reads the docstring of a tool or a schema.
        kind, binds, description = "definition", {node.name}, ast.get_docstring(node) or ""
    elif isinstance(node, ast.Assign | ast.AnnAssign):
        kind = "assignment"
    elif isinstance(node, ast.ExceptHandler):
        kind = "handler"
    number = next(vars(part)["lineno"] for part in parts if hasattr(part, "lineno"))
    ends = [getattr(part, "end_lineno", None) or number for part in parts[1:]]
    runs_with = range(number, max(ends, default=number) + 1)
    if isinstance(node, ast.ExceptHandler):
        runs_with = range(node.body[0].lineno, node.body[0].lineno + 1)
    elif isinstance(parent, ast.Match):
        runs_with = range(parent.lineno, parent.lineno + 1)
    location = source.place(file, number)
    return Line(
        file=file,
        runs_with=runs_with,
        location=location,
        text=_text(head, location),
        form=f"{nesting} {ast.unparse(head)} {description}",
        kind=kind,
        function=function,
        function_line=function_line,
        names=frozenset({*mentioned, *texts}),
        binds=frozenset(binds),
        words=frozenset(words_in(" ".join([*texts, description]))),
    )


def _text(head: ast.AST, location: str) -> str:
    """The statement on one line: as it is written, if it is written on one."""
    if isinstance(head, ast.stmt) and not hasattr(head, "body") and head.end_lineno != head.lineno:
        return ast.unparse(head)
    return source.line_at(location).strip()
