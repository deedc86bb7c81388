"""Tell a mistake in an author's lab from one in a learner's module, and say where it is."""

import contextlib
import dis
import traceback
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from types import FrameType
from typing import Any

from properties.authoring import signatures, submission
from properties.authoring.expect import Broken
from properties.authoring.lab import Lab
from properties.errors import UsageError

_ENTER = submission.enter.__code__


class SpecError(UsageError):
    """The lab is at fault, so there is no verdict."""

    def __init__(self, location: str, what: str) -> None:
        super().__init__(f"The lab has a mistake, at {location}: {what}")
        self.location = location


@contextlib.contextmanager
def reported(file: str, line: int | None = None) -> Iterator[None]:
    """For a lab's own code, where no learner's runs. `file` is empty for a built-in lab.

    `line` is named when the traceback has none of the file's, as that of a strategy may not.
    """
    try:
        yield
    except (Exception, SystemExit) as error:
        if not file or (isinstance(error, UsageError) and not _line_in(file, error)):
            raise
        raise _described(file, error, line) from None


def check(lab: Lab, learner: submission.Submission, error: BaseException) -> None:
    """Raise a SpecError if the `error` that ended a property is the author's.

    The built-in labs are left out: they take a learner's results apart unguarded, and their
    tests hold them to hundreds of solutions.
    """
    if not lab.author_file or isinstance(error, Broken):
        return
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    entered = [_runs_learners(f.f_code.co_filename) or f.f_code is _ENTER for f in frames]
    own = [at for at, frame in enumerate(frames) if frame.f_code.co_filename == lab.author_file]
    last = max(own, default=0)
    if isinstance(error, AttributeError) and error.obj is learner.module:
        is_authors = error.name not in lab.names and not any(entered)
    else:
        # What the lab hands to the learner's code may raise on purpose, as a failing service does.
        called_back = any(entered[:last]) and _raised_in(frames[last], error)
        asserted = isinstance(error, AssertionError) and _is_a_check(lab, frames[-1])
        is_authors = not (called_back or asserted or any(entered[last:]))
    if is_authors:
        raise _described(lab.author_file, error)


def check_call(lab: Lab, name: str, args: Sequence[Any], keywords: Mapping[str, Any]) -> None:
    """Refuse a call that the lab's own declaration does not take, before a learner is blamed.

    A later step may declare a function anew, so any of the declarations will do.
    """
    declared = [step.names[name] for step in lab.steps if step.names.get(name)]
    if lab.author_file and declared:
        misfits = [signatures.misfit(each, args, keywords) for each in declared]
        if all(misfits):
            raise TypeError(f"this call does not fit {name}{declared[-1]}: {misfits[-1]}")


def stuck_at(lab: Lab, stack: Iterable[tuple[str, int]]) -> str:
    """The author's line at which a worker was stopped, if no code of the learner's was running."""
    frames = list(stack)
    if any(_runs_learners(file) for file, _ in frames):
        return ""
    return next((_place(file, line) for file, line in frames if file == lab.author_file), "")


def _runs_learners(file: str) -> bool:
    """A wrongly wired graph raises in LangGraph's runtime, with no frame of the learner's own."""
    parts = Path(file).parts
    return submission.FOLDER in parts or ("langgraph", "pregel") in pairwise(parts)


def _is_a_check(lab: Lab, frame: FrameType) -> bool:
    checks = (prop.check for step in lab.steps for prop in step.properties)
    return any(getattr(each, "__code__", None) is frame.f_code for each in checks)


def _raised_in(frame: FrameType, error: BaseException) -> bool:
    """Whether `frame` was left by a `raise` statement."""
    entry = error.__traceback__
    while entry and entry.tb_frame is not frame:
        entry = entry.tb_next
    return entry is not None and frame.f_code.co_code[entry.tb_lasti] == dis.opmap["RAISE_VARARGS"]


def _described(file: str, error: BaseException, line: int | None = None) -> SpecError:
    text = error.msg if isinstance(error, SyntaxError) else error
    return SpecError(_place(file, _line_in(file, error) or line), f"{type(error).__name__}: {text}")


def _line_in(file: str, error: BaseException) -> int | None:
    if isinstance(error, SyntaxError) and error.filename == file:
        return error.lineno
    frames = traceback.walk_tb(error.__traceback__)
    return next(reversed([n for frame, n in frames if frame.f_code.co_filename == file]), None)


def _place(file: str, line: int | None) -> str:
    return f"{Path(file).name}:{line}" if line else Path(file).name
