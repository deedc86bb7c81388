"""What a wait for something slow means: another thread may run, or the event loop is held."""

import asyncio
import inspect
from typing import Any

from properties.audit import source
from properties.audit.core.events import Blocking
from properties.audit.core.faults import OTHER_MEANWHILE
from properties.audit.core.run import Run
from properties.audit.stand_ins.scheduler import may_be_awaited
from properties.compat.langgraph.trace import current_call

A_TOOL = "a tool"
"""Whether one waits at all cannot be told from its code."""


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
        if source.is_own_frame(frame):
            return True
        if frame.f_code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
            return False
        frame = frame.f_back
    return False


def _may_stand_still(run: Run, node: str) -> bool:
    """The other thread would wait in vain for a lock that this one holds."""
    locks = run.recording.observed.locks.values()
    return not (may_be_awaited(run, node) or any(map(_is_held, locks)))


def _is_held(lock: Any) -> bool:
    """An RLock has `locked` only from Python 3.14 on, and a semaphore does not say."""
    test = getattr(lock, "locked", None) or getattr(lock, "_is_owned", None)
    return test is None or bool(test())
