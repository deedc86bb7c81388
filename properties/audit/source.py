"""Find the user's own code: behind a node, in a traceback, on a line."""

import ast
import contextlib
import inspect
import linecache
import sys
import sysconfig
import traceback
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from functools import cache, lru_cache, partial
from itertools import pairwise
from pathlib import Path
from types import FrameType, FunctionType
from typing import Any

_OURS = Path(__file__).parents[1]
_HARNESS = {str(_OURS / "audit" / "targets" / name) for name in ("harness.py", "loading.py")}
_STANDARD = Path(sysconfig.get_path("stdlib"))
_FRAMEWORKS = ("langgraph", "langchain", "langsmith", "pydantic", "typing_extensions")

_MOST_OUTER_LINES = 30
_PACKAGES = {"site-packages", "dist-packages"}
_audited_packages: set[str] = set()
_trees: dict[str, tuple[list[str], ast.AST]] = {}

Lines = tuple[tuple[str, int], ...]
task_started_from = ContextVar[Lines]("task_started_from", default=())

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


@cache
def is_users(file: str) -> bool:
    """Whether a file is neither Python's, the framework's nor ours."""
    path = Path(file)
    if package := package_of(file):
        return not package.startswith(_FRAMEWORKS) and not path.is_relative_to(_OURS)
    return not (file.startswith("<") or path.is_relative_to(_STANDARD) or _OURS in path.parents)


@cache
def is_installed(file: str) -> bool:
    """Whether a file is of an installed package, other than the one under audit."""
    return package_of(file) not in ("", *_audited_packages)


@cache
def is_own(file: str | None) -> bool:
    return bool(file and is_users(file) and not is_installed(file))


def count_as_own(files: Iterable[str]) -> None:
    """The graph itself may be installed. These files' packages replace those named before."""
    _audited_packages.clear()
    _audited_packages.update(package_of(file) for file in files if is_users(file))
    is_installed.cache_clear()
    is_own.cache_clear()


@cache
def package_of(file: str) -> str:
    return next((inner for outer, inner in pairwise(Path(file).parts) if outer in _PACKAGES), "")


def beside(file: str) -> list[str]:
    """The Python files in its folder, itself among them."""
    return sorted(map(str, Path(file).parent.glob("*.py")))


def own_frames() -> list[FrameType]:
    """The user's frames in this thread, innermost first, as far out as the audit's own."""
    frames, frame = [], inspect.currentframe()
    # Not `walk_stack`, which works out the line of every frame.
    while frame and (file := frame.f_code.co_filename) not in _HARNESS:
        if is_own(file):
            frames.append(frame)
        frame = frame.f_back
    return frames


def own_lines() -> Lines:
    """The user's lines that have led here, innermost first, also from outside the running task."""
    running = ((frame.f_code.co_filename, frame.f_lineno) for frame in own_frames())
    return (*running, *task_started_from.get()[:_MOST_OUTER_LINES])


def is_called_by_user() -> bool:
    """Whether only Python's own code and ours lies between the user's and here."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if is_own(frame.f_code.co_filename):
            return True
        if not is_pythons_or_ours(frame):
            break
    return False


def is_pythons_or_ours(frame: FrameType) -> bool:
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    return package == "properties" or package in sys.stdlib_module_names


def library_is_loading() -> bool:
    """Whether the running code is called by an import, with no line of the user's in between."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if is_own(file := frame.f_code.co_filename) or "importlib._bootstrap" in file:
            return not is_own(file)
    return False


def place(file: str, line: int) -> str:
    path = Path(file)
    return f"{path.relative_to(Path.cwd()) if Path.cwd() in path.parents else path}:{line}"


def file_at(location: str) -> str:
    return location.rpartition(":")[0]


def number_at(location: str) -> int:
    return int(location.rpartition(":")[2] or 0)


def line_at(location: str) -> str:
    return linecache.getline(file_at(location), number_at(location))


def anchor(location: str) -> tuple[str, ...]:
    """What names a place however lines move: its file's name, its function's, and its text."""
    file, line = file_at(location), number_at(location)
    functions = (each for starting in _by_line(syntax(file)).values() for each in starting)
    around = [each for each in functions if each.lineno <= line <= (each.end_lineno or 0)]
    names = (getattr(each, "name", "lambda") for each in around)
    return Path(file).name, *names, line_at(location).strip()


def innermost(frames: Iterable[tuple[str, int]]) -> str:
    """The first of the user's frames, given innermost first. Installed packages come last."""
    own = [(file, line) for file, line in frames if is_users(file)]
    own.sort(key=lambda frame: is_installed(frame[0]))
    return place(*own[0]) if own else ""


def raised_at(error: BaseException) -> str:
    frames = traceback.walk_tb(error.__traceback__)
    return innermost(reversed([(frame.f_code.co_filename, line) for frame, line in frames]))


def top_level_line(error: BaseException) -> str:
    """The outermost of the user's lines that led to an error."""
    frames = traceback.walk_tb(error.__traceback__)
    return innermost((frame.f_code.co_filename, line) for frame, line in frames)


def called_from() -> str:
    return innermost((frame.f_code.co_filename, line) for frame, line in traceback.walk_stack(None))


def user_functions(runnable: Any) -> list[tuple[FunctionType, Any]]:
    """The user's functions behind a node, a router or a reducer, each with its `self`."""
    found = []
    for part in _callables(runnable):
        method = part if inspect.isroutine(part) else getattr(part, "__call__", None)  # noqa: B004
        function = inspect.unwrap(getattr(method, "__func__", method)) if method else None
        if isinstance(function, FunctionType) and is_users(function.__code__.co_filename):
            found.append((function, getattr(method, "__self__", None)))
    return found


def enclosed(function: FunctionType) -> dict[str, Any]:
    """The variables that a function takes from those around it."""
    variables = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):
            variables[name] = cell.cell_contents
    return variables


def syntax(file: str) -> ast.AST:
    lines = linecache.getlines(file)
    if file not in _trees or (_trees[file][0] is not lines and _trees[file][0] != lines):
        _trees[file] = lines, _parsed("".join(lines))
    return _trees[file][1]


def definition(function: FunctionType) -> Definition | None:
    code = function.__code__
    starting = _by_line(syntax(code.co_filename)).get(code.co_firstlineno, [])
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
        for node in ast.walk(syntax(file))
        if isinstance(node, ast.Attribute)
    )


def ends_of_bare_calls(file: str) -> set[tuple[int | None, int | None]]:
    """The line and column at which each statement ends that is just a call, awaited or not."""
    return _ends_of_bare_calls(syntax(file))


def declared_at(schemas: Iterable[Any], key: str) -> str:
    """The line that annotates a key of the state."""
    for schema in schemas:
        file = file_of(schema)
        classes = [node for node in ast.walk(syntax(file)) if isinstance(node, ast.ClassDef)]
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
        for node in _calls(syntax(file), methods):
            count = sum(_names(node, name) for name in names)
            if count > most:
                best, most = place(file, node.lineno), count
    return best


def file_of(thing: Any) -> str:
    """The user's file that defines a class or function, or nothing."""
    file = getattr(sys.modules.get(getattr(thing, "__module__", "")), "__file__", None) or ""
    return file if file and is_users(file) else ""


def _callables(runnable: Any) -> list[Any]:
    """What a runnable or a partial wraps, then the thing itself."""
    # Imported here because it is slow to load, and the command's own process does without it.
    from langchain_core.runnables import RunnableBinding, RunnableWithFallbacks

    if isinstance(runnable, partial):
        return _callables(runnable.func)
    if isinstance(runnable, RunnableWithFallbacks):  # its `__getattr__` may raise anything
        return _callables(runnable.runnable)
    if isinstance(runnable, RunnableBinding):
        return _callables(runnable.bound)
    parts = [getattr(runnable, name, None) for name in ("func", "afunc", "bound")]
    steps = getattr(runnable, "steps", None)
    inner = [
        part for part in parts + (steps if isinstance(steps, list) else []) if part is not None
    ]
    return [*(each for part in inner for each in _callables(part)), runnable]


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


_MUTATORS = frozenset(
    {"append", "extend", "insert", "pop", "remove", "clear", "sort", "reverse", "update", "add"}
    | {"discard", "setdefault", "popitem", "popleft", "appendleft"}
)


def _changes(tree: ast.AST) -> Iterator[int]:
    for node in ast.walk(tree):
        stores = isinstance(node, ast.Subscript | ast.Attribute) and type(node.ctx) is not ast.Load
        if stores or isinstance(node, ast.AugAssign) or getattr(node, "attr", "") in _MUTATORS:
            yield getattr(node, "lineno", 0)
