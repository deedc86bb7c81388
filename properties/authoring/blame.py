"""Find the line of a learner's own files that a failure points to, and explain an exception."""

import ast
import importlib.util
import inspect
import re
import traceback
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import ModuleType

from properties.authoring.expect import Broken
from properties.compat.langgraph.error_texts import wording
from properties.isolation.jobs import AccidentKind
from properties.language import tr, tr_case, translatable
from properties.safe_values import jsonable

ACCIDENT_HINTS: dict[AccidentKind, str] = {
    "loop": translatable("Look for a loop whose condition never changes."),
    "wait": translatable("Look for a sleep, a lock or a request that never ends."),
    "memory": translatable("Look for a value that grows without end."),
    "flood": translatable("Look for a print inside a loop that never ends."),
    "disk": translatable("Look for a write to a file or a log inside a loop that never ends."),
    "exit": translatable("Return a value in place of ending the process."),
    "crash": translatable(
        "Look for a call into native code, or a signal that the code sends to itself."
    ),
}
_GENERAL_HINTS = {
    r"^EOFError": translatable(
        "Nobody is there to answer input(). Take the value as an argument, or move the call under "
        '`if __name__ == "__main__":`.'
    ),
    r"^SystemExit": translatable(
        "Return a value in place of exiting, and start a script only under `if __name__ == "
        '"__main__":`.'
    ),
    r"^MemoryError": ACCIDENT_HINTS["memory"],
    r"^NotImplementedError": translatable("This part is not written yet."),
    r"^ModuleNotFoundError": translatable(
        "Check how the name is spelt. If the module is your own, hand it in too. Of libraries, "
        "import only those that the course provides."
    ),
    r"already being used as a state key": translatable(
        "A node is named like a state key, which langgraph 0.2.60 refuses. Rename the key."
    ),
    r"unexpected keyword argument '(in|out)put_schema'": translatable(
        "langgraph 0.2.60 spells these keywords input= and output=."
    ),
}


def own_frame(frames: Iterable[tuple[str, int | None]], folder_name: str) -> str:
    """The first of these frames that lies in the learner's folder, as "file:line"."""
    for file, line in frames:
        parts = Path(file).parts
        if folder_name in parts:
            return f"{'/'.join(parts[parts.index(folder_name) + 1 :])}:{line}"
    return ""


def definition(module: ModuleType, name: str, folder: Path) -> str:
    """Where a function, class, constant or field ("State.trace") is defined."""
    code = getattr(inspect.unwrap(vars(module).get(name, print)), "__code__", None)
    if code and (place := own_frame([(code.co_filename, code.co_firstlineno)], folder.name)):
        return place
    file, line = f"{module.__name__}.py", 1
    try:
        body = ast.parse((folder / file).read_bytes()).body
    except (OSError, SyntaxError, ValueError):  # the module has changed its own file
        body = []
    for part in name.split("."):
        if found := next((each for each in reversed(body) if part in _binds(each)), None):
            line, body = found.lineno, getattr(found, "body", [])
    return f"{file}:{line}"


def explain(error: BaseException, folder: Path, hints: Mapping[str, str]) -> Broken:
    """An exception from a learner's code, as a failure."""
    if isinstance(error, Broken):
        return error
    frames = [
        (frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    if isinstance(error, SyntaxError):
        if undecodable := _undecodable(folder, error.filename):
            return undecodable
        frames.append((error.filename or "", error.lineno or 1))
    summary = f"{type(error).__name__}: {_text(error)}".removesuffix(": ")
    summary = jsonable(summary.replace(f"{folder}/", ""))
    hint = next(
        (text for key, text in {**hints, **_GENERAL_HINTS}.items() if re.search(key, summary)), ""
    )
    return Broken(summary, hint=hint, blame=own_frame(reversed(frames), folder.name))


def accident(kind: AccidentKind, what: str) -> str:
    """The sentence for an accident. `what` is English, so each kind has its own translation."""
    sentences = {
        "loop": tr_case("loop", "Your code {what}.", what=what),
        "wait": tr_case("wait", "Your code {what}.", what=what),
        "memory": tr_case("memory", "Your code {what}.", what=what),
        "flood": tr_case("flood", "Your code {what}.", what=what),
        "disk": tr_case("disk", "Your code {what}.", what=what),
        "exit": tr_case("exit", "Your code {what}.", what=what),
        "crash": tr_case("crash", "Your code {what}.", what=what),
    }
    return sentences.get(kind) or tr("Your code {what}.", what=what)


def _text(error: BaseException) -> str:
    try:
        return wording(error)
    except Exception:
        return ""


def _undecodable(folder: Path, filename: str | None) -> Broken | None:
    """Python names no file when it meets the null bytes of UTF-16, so then look at them all."""
    named = [Path(filename)] if filename else sorted(folder.rglob("*.py"))
    for path in (each for each in named if each.is_relative_to(folder) and each.is_file()):
        try:
            readable = "\0" not in importlib.util.decode_source(path.read_bytes())
        except (SyntaxError, UnicodeError):
            readable = False
        if not readable:
            name = path.relative_to(folder).as_posix()
            message = tr("Python cannot decode {name}: its encoding is not UTF-8.", name=name)
            hint = tr("It may be saved as CP949 or UTF-16. Save it as UTF-8 and hand it in again.")
            return Broken(message, hint=hint, blame=f"{name}:1")
    return None


def _binds(statement: ast.stmt) -> list[str]:
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return [statement.name]
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        return [target.id for target in targets if isinstance(target, ast.Name)]
    return []
