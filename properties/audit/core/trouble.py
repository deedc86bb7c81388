"""Keep the audit's own errors and slowness apart from the graph's. They end it with no verdict.

A stand-in works within a node, so its error would pass for the node's, or be caught by it.
"""

import functools
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import TracebackType
from typing import ParamSpec, TypeVar

from properties.audit import masking, source
from properties.errors import UsageError
from properties.isolation import heartbeat
from properties.isolation.guard import OWN_WORK_SECONDS, Guard, Stack

P = ParamSpec("P")
T = TypeVar("T")

BETWEEN_RUNS = "between runs"
"""The part of a worker's note that is there while no run is going on."""

# They drive and record a run. Unlike a stand-in, they do nothing on behalf of the user's code.
_ENGINE = ("properties.audit.core.", "properties.compat.langgraph.")
_RAISE, _FORWARD = "RAISE_VARARGS", "CALL_FUNCTION_EX"

_failures: list[Exception] = []
_under_way: set[object] = set()
_is_watching = False


class OwnError(BaseException):
    """Ends the run past the graph's handlers."""


def own_work(function: Callable[P, T]) -> Callable[P, T]:
    """Mark a function whose errors and time are the audit's, though a node may be calling it.

    It may still raise on purpose, and pass on what the user's code raises.
    """

    @functools.wraps(function)
    def work(*args: P.args, **options: P.kwargs) -> T:
        _under_way.add(piece := object())
        try:
            return function(*args, **options)
        except Exception as error:
            if not (_is_watching and _is_accident(error)):
                raise
            _failures.append(error)
            raise OwnError from error
        finally:
            _under_way.discard(piece)

    return work


@contextmanager
def watched(guard: Guard) -> Iterator[None]:
    """Around an audit. A failure of its own work takes the place of any other outcome."""
    global _is_watching
    guard.own_work = _under_way.copy
    _is_watching = True
    try:
        yield
    finally:
        _is_watching = False
        try:
            check()
        finally:
            withdrawn()


def check(ending: BaseException | None = None) -> None:
    """Raise if the audit's own work has failed, or if the engine caused a run's `ending`."""
    if isinstance(ending, Exception) and _is_the_engines(ending):
        _failures.append(ending)
    if _failures:
        told = "".join(traceback.format_exception(_failures[0]))
        raise UsageError(masking.masked(f"{_no_verdict('failed')}\n{told}".rstrip())) from None


def withdrawn() -> Exception | None:
    """The first failure so far, which the caller is to report in words of its own."""
    failure = next(iter(_failures), None)
    _failures.clear()
    return failure


def announce_own_work(seconds: float) -> None:
    """Tell the worker's host that no run is going on. `seconds` is the time that a run gets."""
    heartbeat.add(BETWEEN_RUNS, "", True)
    heartbeat.restart_clock(OWN_WORK_SECONDS + seconds)


def is_at_work(stack: Stack) -> bool:
    return any(file == __file__ for file, _ in stack)


def stopped(what: str, stack: Stack) -> UsageError:
    """For own work that had to be stopped. `what` completes "It ..."."""
    place = source.innermost(frame for frame in stack if source.is_own(frame[0]))
    where = f" It was calling your code at {place}." if place else ""
    return UsageError(
        f"{_no_verdict(what)}{where} If values for your types are slow to find, give real ones "
        "with --inputs or --stub."
    )


def _no_verdict(what: str) -> str:
    return (
        f"graphlaws {what} in its own work. That is not the graph's fault, and it has no verdict."
    )


def _is_accident(error: Exception) -> bool:
    entries = source.entries(error)
    if any(source.is_own_frame(entry.tb_frame) for entry in entries):
        return False
    if isinstance(error, RecursionError):  # it belongs to whoever has filled the stack
        return len(entries) > sys.getrecursionlimit() // 2
    last = entries[-1]
    on_purpose = _module(last).startswith("properties.") and source.instruction_at(last) == _RAISE
    return isinstance(error, AssertionError) or not on_purpose


def _is_the_engines(error: Exception) -> bool:
    """A call that only forwards the user's arguments fails if those are wrong."""
    if isinstance(error, RecursionError | MemoryError) or not (entries := source.entries(error)):
        return False
    last = entries[-1]
    is_intended = source.instruction_at(last) in (_RAISE, _FORWARD)
    return _module(last).startswith(_ENGINE) and not is_intended


def _module(entry: TracebackType) -> str:
    return str(entry.tb_frame.f_globals.get("__name__"))
