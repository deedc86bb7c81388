"""What a wait for something slow means: another thread may run, or the event loop is held."""

import ast
import asyncio
import functools
import inspect
import re

from properties.audit import source
from properties.audit.core.events import Blocking
from properties.audit.core.faults import OTHER_MEANWHILE
from properties.audit.core.run import Run
from properties.audit.stand_ins.scheduler import may_be_awaited
from properties.compat.langgraph.trace import current_call

A_TOOL = "a tool"
"""Whether one waits at all cannot be told from its code."""

_LOCK = re.compile(r"lock|sem(aphore)?\b|mutex|acquire|condition", re.I)


def wait(run: Run, what: str, *, awaited: bool = False) -> None:
    """Here a real run would wait for something slow."""
    if (call := current_call.get()) is None:
        return
    recording, loop = run.recording, asyncio._get_running_loop()
    if loop and not awaited and _is_called_plainly():
        if loop is recording.loop and what != A_TOOL:
            recording.record(Blocking(call, what, source.called_from()))
    elif _may_stand_still(run, call.node) and recording.fault(
        recording.next_site("wait"), [OTHER_MEANWHILE]
    ):
        recording.run_other_thread()


def _is_called_plainly() -> bool:
    """Whether a line of the user's comes before any coroutine, on the way out from here."""
    frame = inspect.currentframe()
    while frame:
        if source.is_own(frame.f_code.co_filename):
            return True
        if frame.f_code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
            return False
        frame = frame.f_back
    return False


def _may_stand_still(run: Run, node: str) -> bool:
    """The other thread would wait in vain for a lock that this one holds."""
    if may_be_awaited(run, node):
        return False
    return not any(
        _may_lock(each.f_code.co_filename, each.f_lineno) for each in source.own_frames()
    )


@functools.lru_cache(maxsize=1024)
def _may_lock(file: str, line: int) -> bool:
    for node in ast.walk(source.syntax(file)):
        if getattr(node, "lineno", line + 1) <= line <= (getattr(node, "end_lineno", 0) or 0):
            if any(_LOCK.search(ast.unparse(item)) for item in getattr(node, "items", ())):
                return True
            if isinstance(node, source.Definition) and ".acquire(" in ast.unparse(node):
                return True
    return False
