"""Find the user's own code: behind a node, in a traceback, on a line."""

import contextlib
import dis
import inspect
import linecache
import sys
import sysconfig
import traceback
from collections.abc import Iterable
from contextvars import ContextVar
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from types import FrameType, FunctionType, TracebackType
from typing import Any

_OURS = Path(__file__).parents[1]
_HARNESS = {str(_OURS / "audit" / "targets" / name) for name in ("harness.py", "loading.py")}
_STANDARD = Path(sysconfig.get_path("stdlib"))
_FRAMEWORKS = ("langgraph", "langchain", "langsmith", "pydantic", "typing_extensions")

_MOST_OUTER_LINES = 30
_PACKAGES = {"site-packages", "dist-packages"}
_audited_packages: set[str] = set()

Lines = tuple[tuple[str, int], ...]
task_started_from = ContextVar[Lines]("task_started_from", default=())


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


def is_own_function(function: FunctionType) -> bool:
    return is_own(function.__code__.co_filename)


def is_own_frame(frame: FrameType) -> bool:
    return is_own(frame.f_code.co_filename)


def is_own_line(location: str) -> bool:
    return is_own(file_at(location))


def count_as_own(files: Iterable[str]) -> None:
    """The graph itself may be installed. These files' packages replace those named before."""
    _audited_packages.clear()
    _audited_packages.update(package_of(file) for file in files if is_users(file))
    is_installed.cache_clear()
    is_own.cache_clear()


@cache
def package_of(file: str) -> str:
    return next((inner for outer, inner in pairwise(Path(file).parts) if outer in _PACKAGES), "")


def own_namespaces() -> list[dict[str, Any]]:
    """Those of the user's modules that have been imported."""
    spaces = (getattr(module, "__dict__", {}) for module in list(sys.modules.values()))
    return [space for space in spaces if is_own(space.get("__file__"))]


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


def library_is_loading(innermost: FrameType | None = None) -> bool:
    """Whether an import has led to the running code, with no line of the user's in between."""
    for frame, _ in traceback.walk_stack(innermost or sys._getframe()):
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


def innermost(frames: Iterable[tuple[str, int]]) -> str:
    """The first of the user's frames, given innermost first. Installed packages come last."""
    own = [(file, line) for file, line in frames if is_users(file)]
    own.sort(key=lambda frame: is_installed(frame[0]))
    return place(*own[0]) if own else ""


def entries(error: BaseException | None) -> list[TracebackType]:
    """Those of an error's traceback, the outermost first."""
    found, entry = [], error.__traceback__ if error else None
    while entry:
        found.append(entry)
        entry = entry.tb_next
    return found


def own_entries(error: BaseException | None) -> list[TracebackType]:
    """Those of them that are in the user's own code."""
    return [entry for entry in entries(error) if is_own_frame(entry.tb_frame)]


def instruction_at(entry: TracebackType) -> str:
    return dis.opname[entry.tb_frame.f_code.co_code[entry.tb_lasti]]


def is_raised_here(error: BaseException) -> bool:
    """Whether it comes straight from the user's own code, and not from a library."""
    return any(is_own_frame(entry.tb_frame) for entry in entries(error)[-1:])


def at_place_of(error: BaseException) -> str:
    """As the end of a sentence: " at agent.py:7", or nothing."""
    return f" at {where}" if (where := raised_at(error)) else ""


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
