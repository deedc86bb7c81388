"""Let the time that a node's sleeps skip count towards the `timeout` that LangGraph gives it."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

from properties.compat.langgraph.internals import module, wrapped


class _Attempt:
    """One run of a node that may take so many `seconds`. Its tasks sleep side by side."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.slept: dict[object, float] = defaultdict(float)
        self.is_over = asyncio.Event()


_attempts: ContextVar[tuple[_Attempt, ...]] = ContextVar("timed_attempts", default=())


def count_sleep(seconds: float) -> bool:
    """The running task is about to await a sleep. Returns whether a timeout bounds its node."""
    for attempt in _attempts.get():
        attempt.slept[task := asyncio.current_task()] += seconds
        if attempt.slept[task] > attempt.seconds:
            attempt.is_over.set()
    return bool(_attempts.get())


@contextlib.contextmanager
def counting_sleeps() -> Iterator[None]:
    retry = module("retry")
    with contextlib.ExitStack() as patches:
        if hasattr(retry, "_run_timeout_watchdog"):  # only recent versions have timeouts
            patches.enter_context(wrapped(retry, "_arun_with_timeout", _timed))
            patches.enter_context(wrapped(retry, "_run_timeout_watchdog", lambda _: _watchdog))
        yield


def _timed(original: Any) -> Any:
    async def run(task: Any, config: Any, timeout: Any, *args: Any, **options: Any) -> Any:
        seconds = timeout.run_timeout_secs
        own = () if seconds is None else (_Attempt(seconds),)
        token = _attempts.set((*_attempts.get(), *own))
        try:
            return await original(task, config, timeout, *args, **options)
        finally:
            _attempts.reset(token)

    return run


async def _watchdog(seconds: float) -> None:
    async with asyncio.timeout(seconds):
        await _attempts.get()[-1].is_over.wait()
    raise TimeoutError
