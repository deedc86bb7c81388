"""Run users' code in a thread, so that the caller gets control back if it hangs."""

import concurrent.futures.thread
import contextlib
import contextvars
import ctypes
import sys
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from properties.engine.jobs import wall_limit

_POLL = 0.05
_PATIENCE = 60.0


class Stop(SystemExit):
    """Raised in a thread that has to end. Python prints no traceback for a SystemExit."""


@dataclass(frozen=True)
class Hang:
    """`what` completes "The graph ...". `stack` has (file, line) pairs, innermost first."""

    what: str
    stack: tuple[tuple[str, int], ...]


class Guard:
    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._stopped = False
        self._mark = (0.0, 0.0, 0.0)
        self.rest()

    def pulse(self) -> None:
        """The graph has made progress: give it the timeout afresh."""
        self._restart(self._timeout)

    def rest(self) -> None:
        """What follows is mostly the audit's own work, for which the timeout is not meant."""
        self._restart(max(self._timeout, _PATIENCE))

    def run(self, work: Callable[[], None]) -> Hang | None:
        """Do `work`, and raise what it raises. If it hangs, stop the threads that it started."""
        errors: list[BaseException] = []

        def attempt() -> None:
            try:
                work()
            except BaseException as error:
                errors.append(error)

        others = set(threading.enumerate())
        thread = threading.Thread(
            target=contextvars.copy_context().run, args=[attempt], name="graphlaws", daemon=True
        )
        self.rest()
        thread.start()
        try:
            while thread.is_alive():
                thread.join(_POLL)
                if thread.is_alive() and (what := self._overrun(others)):
                    return Hang(what, _stack(_started_since(others)))
        finally:
            if thread.is_alive():
                self._stop(others)
        if errors:
            raise errors[0]
        return None

    def _restart(self, limit: float) -> None:
        if self._stopped:
            raise Stop
        self._mark = (limit, time.process_time(), time.monotonic())

    def _overrun(self, others: set[threading.Thread]) -> str | None:
        limit, cpu, wall = self._mark
        waited = time.monotonic() - wall
        longest_wait = wall_limit(limit)
        if time.process_time() - cpu <= limit and waited <= longest_wait:
            return None
        # A node may import a large library at its first call.
        importing = any(
            "importlib._bootstrap" in file for file, _ in _stack(_started_since(others))
        )
        if importing and waited < _PATIENCE:
            self._mark = (limit, time.process_time(), time.monotonic())
            return None
        if waited > longest_wait:
            return f"was still waiting after {longest_wait:g} s"
        return f"was still computing after {limit:g} s"

    def _stop(self, others: set[threading.Thread]) -> None:
        """A thread that is asleep gets the exception as it wakes, before it can do more."""
        self._stopped = True
        for _ in range(5):
            for thread in _started_since(others):
                # Python waits at exit for every thread of an executor, even a daemon.
                waited_for: Any = concurrent.futures.thread._threads_queues
                waited_for.pop(thread, None)
                _raise_stop_in(thread)
                thread.join(_POLL)


def _raise_stop_in(thread: threading.Thread) -> None:
    """Then raise it here too, which clears the interpreter's flag for a pending exception.

    While a sleeper leaves that flag set, Python 3.11 spins for ever in any thread that coverage
    or a debugger is tracing.
    """
    with contextlib.suppress(Stop):
        for ident in (thread.ident or 0, threading.get_ident()):
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(ident), ctypes.py_object(Stop)
            )
        while True:
            pass


def _started_since(others: set[threading.Thread]) -> list[threading.Thread]:
    """The newest first. A thread started from a daemon is one too."""
    return [each for each in reversed(threading.enumerate()) if each.daemon and each not in others]


def _stack(threads: list[threading.Thread]) -> tuple[tuple[str, int], ...]:
    tops = sys._current_frames()
    return tuple(
        (frame.f_code.co_filename, line)
        for thread in threads
        if thread.ident in tops
        for frame, line in traceback.walk_stack(tops[thread.ident])
    )
