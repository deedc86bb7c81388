"""Run users' code in a thread, so that the caller gets control back if it hangs."""

import _thread
import concurrent.futures.thread
import contextlib
import contextvars
import ctypes
import os
import sys
import threading
import traceback
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any
from unittest import mock

from properties.errors import UsageError
from properties.isolation import heartbeat
from properties.isolation.clock import Clock
from properties.isolation.jobs import PATIENCE, wall_limit

OWN_WORK_SECONDS = 60.0
_POLL = 0.05
_IMPORT_SECONDS = 60.0
Stack = tuple[tuple[str, int], ...]
_Family = weakref.WeakSet[threading.Thread]


class Stop(SystemExit):
    """Raised in a thread that has to end. Python prints no traceback for a SystemExit."""


@dataclass(frozen=True)
class Hang:
    """`what` completes "The graph ...". `stack` has (file, line) pairs, innermost first.

    It `is_own` if the time went on the audit's own work, and not on a run.
    """

    what: str
    stack: Stack
    is_own: bool = False


@dataclass
class _Allowance:
    """The time for one piece of work, and how much it has spent on imports besides.

    `excused` is what the audit's own work has taken within it, and `seen` has the pieces of that
    work which were under way at the last look.
    """

    limit: float
    is_own: bool
    timed: bool = False
    importing: float = 0.0
    excused: float = 0.0
    seen: set[object] = field(default_factory=set)


class Guard:
    """`on_waiting` is called, from the caller's thread, while the work mostly sleeps.

    `doubt_about_waiting` gets the stack of work that waits for too long, and may say why that need
    not be its own fault. `own_work` gives a token for each piece of the audit's own work that is
    under way. A slow piece does not count towards the timeout.
    """

    def __init__(self, timeout: float) -> None:
        self.on_waiting: Callable[[], None] = lambda: None
        self.doubt_about_waiting: Callable[[Stack], str] = lambda stack: ""
        self.own_work: Callable[[], set[object]] = set
        self._timeout = timeout
        self._stopped = False
        self._threads = _Family()
        self.rest()

    @property
    def has_stopped(self) -> bool:
        return self._stopped

    def has_started_this_thread(self) -> bool:
        return threading.current_thread() in self._threads

    def pulse(self) -> None:
        """The graph has made progress: give it the timeout afresh."""
        self._restart(self._timeout, is_own=False)

    def rest(self) -> None:
        """What follows is mostly the audit's own work, for which the timeout is not meant."""
        self._restart(max(self._timeout, OWN_WORK_SECONDS), is_own=True)

    def run(
        self, work: Callable[[], None], is_late: Callable[[], bool] = lambda: False
    ) -> Hang | None:
        """Do `work`, and raise what it raises. If it hangs or `is_late`, stop it and its threads.

        Raises UsageError if the machine does not let it run.
        """
        errors: list[BaseException] = []

        def attempt() -> None:
            try:
                work()
            except BaseException as error:
                errors.append(error)

        thread = threading.Thread(
            target=contextvars.copy_context().run, args=[attempt], name="graphlaws", daemon=True
        )
        clock = Clock(os.getpid(), patience=PATIENCE, watcher=threading.get_native_id())
        self.rest()
        with _descendants(thread) as family:
            self._threads = family
            thread.start()
            try:
                while thread.is_alive() and not is_late():
                    thread.join(_POLL)
                    if thread.is_alive() and (what := self._overrun(clock, family)):
                        return Hang(what, _stack(_living(family)), self._allowance.is_own)
            finally:
                if thread.is_alive():
                    self._stop(family)
        if errors and not self._stopped:
            raise errors[0]
        return None

    def _restart(self, limit: float, *, is_own: bool) -> None:
        if self._stopped:
            raise Stop
        self._allowance = _Allowance(limit, is_own)

    def _overrun(self, clock: Clock, family: _Family) -> str | None:
        allowance = self._allowance
        limit = allowance.limit
        if not allowance.timed:
            allowance.timed = True
            clock.restart()
            return None
        before = clock.cpu, clock.charged
        clock.tick()
        if allowance is not self._allowance:  # the graph went on while the clock was read
            return None
        earlier, allowance.seen = allowance.seen, self.own_work()
        if earlier & allowance.seen:
            allowance.excused += clock.charged - before[1]
            clock.cpu, clock.charged = before
            heartbeat.restart_clock(OWN_WORK_SECONDS + wall_limit(limit))
            if allowance.excused > OWN_WORK_SECONDS:
                allowance.is_own = True
                return f"was still computing after {OWN_WORK_SECONDS:g} s"
        if clock.waiting:
            self.on_waiting()
        if not (overrun := clock.overrun(limit)):
            if obstacle := clock.obstacle(limit):
                raise UsageError(f"The graph could not be judged. {obstacle}")
            return None
        # A node may import a large library at its first call.
        importing = any("importlib._bootstrap" in file for file, _ in _stack(_living(family)))
        if importing and allowance.importing < _IMPORT_SECONDS:
            allowance.importing += clock.charged
            clock.restart()
            return None
        if overrun == "wait":
            if doubt := self.doubt_about_waiting(_stack(_living(family))):
                raise UsageError(f"The graph could not be judged. {doubt}")
            return f"was still waiting after {wall_limit(limit):g} s"
        return f"was still computing after {limit:g} s"

    def _stop(self, family: _Family) -> None:
        """A thread that is asleep gets the exception as it wakes, before it can do more."""
        self._stopped = True
        with _pending_flag_cleared(family):
            for _ in range(5):
                for thread in _living(family):
                    # Python waits at exit for every thread of an executor, even a daemon.
                    waited_for: Any = concurrent.futures.thread._threads_queues
                    waited_for.pop(thread, None)
                    _raise_stop_in(thread.ident or 0)
                    thread.join(_POLL)


def _raise_stop_in(ident: int) -> None:
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(ident), ctypes.py_object(Stop))


@contextlib.contextmanager
def _pending_flag_cleared(family: _Family) -> Iterator[None]:
    """Keep clearing the interpreter's flag for a pending exception, until the family has ended.

    While it is set, Python 3.11 spins at the next call in any thread that coverage or a debugger
    traces. A stopped thread sets it again whenever it wakes within C code, and only a thread that
    takes an exception clears it. So an untraced one takes a Stop of its own, again and again.
    """
    all_raised, never = threading.Event(), threading.Event()

    def clear() -> None:  # pragma: no cover (it is not traced)
        is_over = False
        while not is_over:
            never.wait(_POLL)  # an audit replaces time.sleep
            # Not `_living`, which takes a lock that a spinning thread may hold.
            is_over = all_raised.is_set() and all(t not in family for t in threading.enumerate())
            with contextlib.suppress(Stop):
                _raise_stop_in(threading.get_ident())  # it arrives as this call returns

    if sys.version_info < (3, 12):
        with contextlib.suppress(RuntimeError):  # the machine refuses one more thread
            _thread.start_new_thread(clear, ())  # a threading.Thread would be traced
    try:
        yield
    finally:
        all_raised.set()


@contextlib.contextmanager
def _descendants(first: threading.Thread) -> Iterator[_Family]:
    """The thread, and those that it starts at any remove. Python keeps no such record."""
    family, original = weakref.WeakSet([first]), threading.Thread.start

    def start(thread: threading.Thread) -> None:
        if threading.current_thread() in family:
            family.add(thread)
        original(thread)

    with mock.patch.object(threading.Thread, "start", start):
        yield family


def _living(family: _Family) -> list[threading.Thread]:
    """The newest first."""
    return [each for each in reversed(threading.enumerate()) if each in family and each.is_alive()]


def _stack(threads: list[threading.Thread]) -> Stack:
    tops = sys._current_frames()
    return tuple(
        (frame.f_code.co_filename, line)
        for thread in threads
        if thread.ident in tops
        for frame, line in traceback.walk_stack(tops[thread.ident])
    )
