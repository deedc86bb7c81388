"""The other version of a graph, in a process of its own. Only plain data and stored bytes cross.

In an upgrade that is the new version, and in a diff the old one.
"""

import contextlib
import multiprocessing
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection
from typing import Any

from properties.audit import masking
from properties.audit.core.law import Seen
from properties.audit.core.runner import Runner
from properties.errors import UsageError
from properties.isolation import heartbeat, processes

Prepare = Callable[[Callable[..., None]], contextlib.AbstractContextManager[tuple[Runner, Seen]]]
"""Loads a version. It is given the function to tell of names that no function or tool has."""

Serve = Callable[[Runner, Seen], contextlib.AbstractContextManager[Any]]
"""Makes of a loaded version the object whose methods the other process calls."""

_POLL = 0.2
_TO_END = 2.0


class Gone(Exception):
    """The process can do no more. The text completes a sentence about its graph."""


class Successor:
    """`while_waiting` is called now and then until an answer comes."""

    def __init__(self, pipe: Connection, *, is_fork: bool) -> None:
        self.while_waiting: Callable[[], None] = lambda: None
        self._pipe, self._gone, self._is_fork = pipe, "", is_fork

    def ask(self, method: str, *arguments: Any) -> None:
        """Have it call a method of its version, while this process goes on."""
        with contextlib.suppress(OSError):  # the answer tells
            self._pipe.send((method, arguments))

    def answer(self) -> Any:
        try:
            while not self._gone and not self._pipe.poll(_POLL):
                self.while_waiting()
                if not self._is_fork:  # only a fork can reach the worker's heartbeat
                    heartbeat.restart_clock()
            answer, variables = (Gone(self._gone), ()) if self._gone else self._pipe.recv()
            if variables:
                masking.sources().add_variables(variables)
        except (EOFError, OSError):
            answer = Gone("ended its process")
        if isinstance(answer, Gone):
            self._gone = str(answer)
        if isinstance(answer, Exception):
            raise answer
        return answer

    def call(self, method: str, *arguments: Any) -> Any:
        self.ask(method, *arguments)
        return self.answer()


@contextlib.contextmanager
def started(prepare: Prepare, serve: Serve) -> Iterator[Successor]:
    """Its first answer has the names that it does not know."""
    with other_process(answer_calls, prepare, serve) as pipe:
        yield Successor(pipe, is_fork=processes.can_fork())


@contextlib.contextmanager
def other_process(work: Callable[..., None], *arguments: Any) -> Iterator[Connection]:
    """A pipe to a process that does `work`, with the pipe's far end as its last argument.

    Call this before this process's version is loaded, or the new process would have its modules.
    """
    context: Any = multiprocessing.get_context("fork" if processes.can_fork() else "spawn")
    mine, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(mine, work, *arguments, theirs))
    with warnings.catch_warnings(action="ignore"):  # of the threads that a test runner has
        process.start()
    theirs.close()
    try:
        yield mine
    finally:
        mine.close()
        process.join(_TO_END)
        process.kill()
        process.join()


def _serve(other_end: Connection, work: Callable[..., None], *arguments: Any) -> None:
    other_end.close()
    work(*arguments)


def answer_calls(prepare: Prepare, serve: Serve, pipe: Connection) -> None:
    """In the other process: load its version, and do as asked until the pipe closes."""
    unknown: list[str] = []

    def note(names: Sequence[str], _: object) -> None:
        unknown.extend(names)

    with contextlib.suppress(EOFError, ConnectionError, KeyboardInterrupt):
        try:
            with prepare(note) as (runner, seen), serve(runner, seen) as version:
                answer, told = unknown, 0
                while True:
                    # The other process writes the report, so it has to know this one's secrets.
                    variables = masking.sources().variables()
                    pipe.send((answer, variables[told:]))
                    answer, told = _answer(version, *pipe.recv()), len(variables)
        except (EOFError, ConnectionError):
            raise
        except UsageError as error:
            pipe.send((UsageError(str(error)), ()))
        except Exception:
            failure = RuntimeError(f"In the other version's process:\n{traceback.format_exc()}")
            pipe.send((failure, ()))


def _answer(version: Any, method: str, arguments: tuple[Any, ...]) -> Any:
    answers = []
    guard = version.runner.guard
    if hang := guard.run(lambda: answers.append(getattr(version, method)(*arguments))):
        return Gone(version.runner.told(hang))
    return answers[0]
