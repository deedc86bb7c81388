"""Trace a graph that runs in a thread of a node's own as being within that node.

Such a thread inherits no context. Its graph waits for the threads that the node started earlier,
so that their calls have the same sites in every run. A thread that runs no graph is left alone.
"""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any
from unittest import mock
from weakref import WeakKeyDictionary

from properties.audit import source
from properties.audit.core.run import Run
from properties.compat.langgraph.trace import Call, current_call, thread_starter

_POLL = 0.05

works_for_a_library = ContextVar("works_for_a_library", default=False)
"""Whether this thread's work was handed to it by a library, and not by the user's code."""


@dataclass(eq=False)
class _Work:
    """What a thread, or a pool, was given to do. `started` has the work that it has handed on."""

    call: Call
    is_users: bool
    earlier: list["_Work"] = field(default_factory=list)
    started: list["_Work"] = field(default_factory=list)
    over: threading.Event = field(default_factory=threading.Event)


@contextmanager
def installed(run: Run) -> Iterator[None]:
    of_call = WeakKeyDictionary[Call, list[_Work]]()
    running = threading.local()
    waiting: list[str] = []
    # The threads of these nodes wait for each other, or for the node, so they take no turns.
    let_go: set[str] = set()

    def new_work() -> _Work | None:
        call, parent = current_call.get(), getattr(running, "work", None)
        if call:
            before, siblings = [], of_call.setdefault(call, [])
        elif parent:
            call, before, siblings = parent.call, parent.earlier, parent.started
        else:
            return None
        siblings[:] = [work for work in siblings if not work.over.is_set()]
        work = _Work(call, source.is_called_by_user(), [*before, *siblings])
        if work.is_users:  # a library's thread may never end
            siblings.append(work)
        return work

    def join_call(work: _Work) -> None:
        path = work.call.path
        if work.call not in run.recording.trace.calls:  # it has outlived its run
            return
        waiting.append(path)
        for earlier in work.earlier:
            while not (path in let_go or earlier.over.wait(_POLL)):
                pass
        waiting.remove(path)
        current_call.set(work.call)

    def doing(work: _Work, function: Callable[..., Any]) -> Callable[..., Any]:
        def do(*args: Any, **options: Any) -> Any:
            running.work = work
            works_for_a_library.set(not work.is_users)
            starter, call = thread_starter.set(lambda: join_call(work)), current_call.set(None)
            try:
                return function(*args, **options)
            finally:
                current_call.reset(call)
                thread_starter.reset(starter)
                running.work = None
                work.over.set()

        return do

    def start(thread: threading.Thread) -> None:
        # A pool's own thread does the work of many nodes.
        if not getattr(running, "is_submitting", False) and (work := new_work()):
            thread.run = doing(work, thread.run)  # type: ignore[method-assign]
        usual_start(thread)

    def submit(pool: Any, function: Any, /, *args: Any, **options: Any) -> Any:
        work, running.is_submitting = new_work(), True
        try:
            future = usual_submit(
                pool, doing(work, function) if work else function, *args, **options
            )
        finally:
            running.is_submitting = False
        if work:  # it may be cancelled before it begins
            future.add_done_callback(lambda _: work.over.set())
        return future

    def on_waiting() -> None:
        let_go.update(waiting)
        others_on_waiting()

    guard = run.process.guard
    others_on_waiting, guard.on_waiting = guard.on_waiting, on_waiting
    usual_start, usual_submit = threading.Thread.start, ThreadPoolExecutor.submit
    with (
        mock.patch.object(threading.Thread, "start", start),
        mock.patch.object(ThreadPoolExecutor, "submit", submit),
    ):
        yield
