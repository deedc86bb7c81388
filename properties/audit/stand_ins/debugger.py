"""Stand in for the debugger: a breakpoint does nothing, but in the run that a replay shows."""

import contextlib
import logging
import pdb
import sys
from collections.abc import Iterator
from pathlib import Path
from types import FrameType
from typing import Any
from unittest import mock

from properties.audit import source
from properties.audit.core.history import History
from properties.audit.core.observations import Statement
from properties.audit.core.results import Finding
from properties.audit.core.run import Run
from properties.audit.instrument.observer import Observer
from properties.compat.langgraph.trace import current_call
from properties.isolation import heartbeat
from properties.isolation.console import Console


def installed() -> contextlib.AbstractContextManager[None]:
    return _breakpoints_going_to(lambda *_, **__: None)


class Showing:
    """One run of a replay with a person watching: prints are shown, and breakpoints stop."""

    def __init__(self, run: Run, observer: Observer, folder: Path) -> None:
        self._run, self._observer = run, observer
        self._console: Any = Console(folder, self._keep_alive)

    @contextlib.contextmanager
    def attached(self, stop_at: Statement | None, node: str | None) -> Iterator[None]:
        """The debugger also stops when that node, or any, first comes to the statement."""
        observer = self._observer

        def on_statement(statement: Statement) -> None:
            call = current_call.get()
            if statement is stop_at and (node is None or call is None or call.path == node):
                observer.on_statement = None
                self._stop_in(sys._getframe(2))

        handlers = [h for h in logging.root.handlers if getattr(h, "stream", None) is sys.stderr]
        with contextlib.ExitStack() as stack:
            for handler in handlers:
                stack.enter_context(mock.patch.object(handler, "stream", self._console))
            stack.enter_context(
                mock.patch.object(observer, "on_statement", stop_at and on_statement)
            )
            stack.enter_context(
                _breakpoints_going_to(lambda *_, **__: self._stop_in(sys._getframe(1)))
            )
            stack.enter_context(contextlib.redirect_stdout(self._console))
            stack.enter_context(contextlib.redirect_stderr(self._console))
            yield

    def announce(self, finding: Finding) -> None:
        print(f"{finding.law} at {finding.location}: {finding.message}", file=self._console)

    def examine(self, error: BaseException) -> None:
        """Open the debugger in the user's frame that raised the error."""
        own = source.own_entries(error)
        if own:
            own[-1].tb_next = None
        with contextlib.redirect_stdout(self._console), contextlib.redirect_stderr(self._console):
            debugger = self._debugger()
            debugger.reset()
            debugger.interaction(None, error.__traceback__)

    def close(self) -> None:
        self._console.close()

    def _stop_in(self, frame: FrameType) -> None:
        self._debugger().set_trace(frame)

    def _debugger(self) -> pdb.Pdb:
        streams = {"stdin": self._console, "stdout": self._console}
        debugger = pdb.Pdb(**streams, skip=["properties.*"], nosigint=True, readrc=False)
        debugger.use_rawinput = False
        # To quit would end the run in an error that is not the graph's.
        debugger.do_quit = debugger.do_q = debugger.do_exit = debugger.do_continue  # type: ignore[method-assign]
        return debugger

    def _keep_alive(self) -> None:
        self._run.process.guard.rest()
        heartbeat.restart_clock(self._run.options.last_resort_seconds)


def statement_of(finding: Finding, history: History) -> Statement | None:
    """The statement on the finding's line, or the first of the function that begins there."""
    file, line = source.file_at(finding.location), source.number_at(finding.location)
    ran = (statement for turn in history.turns for statement in turn.statements)
    within = [each for each in ran if source.file_at(source.place(each.file, 0)) == file]
    if begun := [statement for statement in within if statement.function == line]:
        return min(begun, key=lambda statement: statement.line)
    before = (statement for statement in within if statement.line <= line)
    return max(before, key=lambda statement: statement.line, default=None)


@contextlib.contextmanager
def _breakpoints_going_to(hook: Any) -> Iterator[None]:
    with mock.patch.object(sys, "breakpointhook", hook), mock.patch.object(pdb, "set_trace", hook):
        yield
