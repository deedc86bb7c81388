"""Stand in for waiting: a sleep ends almost at once, and the user's clock skips ahead."""

import asyncio
import datetime
import inspect
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from typing import Any

from properties.audit import source
from properties.audit.core.run import Hooks, Run
from properties.audit.stand_ins import waits, wire
from properties.audit.stand_ins.patching import StandIn, functions_replaced
from properties.compat.langgraph import timeouts
from properties.compat.langgraph.trace import Call, current_call

_SPEED = 2_000
_LONGEST = 0.02
_BRIEF_SLEEPS = 60
_POLLING = 3


@contextmanager
def installed(run: Run) -> Iterator[Hooks]:
    """Python and the frameworks keep the real clock, so that no timeout of theirs comes early."""
    skipped = 0.0
    sleeps = Counter[Call | None]()
    swapped = ExitStack()

    def reset() -> None:
        sleeps.clear()
        swapped.close()

    def shortened(seconds: float, *, is_bounded: bool) -> float:
        """Not to nothing, so that sleepers wake in order. Code that polls leaves its core free."""
        nonlocal skipped
        sleeps[call := current_call.get()] += 1
        if sleeps[call] == _POLLING:
            began = skipped
            swapped.enter_context(_dates_ahead(lambda: skipped - began))
        real = min(seconds / (_SPEED if sleeps[call] <= _BRIEF_SLEEPS else 1), _LONGEST)
        if is_bounded and sleeps[call] > _BRIEF_SLEEPS:  # the node's timeout will end the wait
            real = 0
        skipped += max(seconds - real, 0)
        return real

    def sleep(original: Any, delay: float, *args: Any, **options: Any) -> Any:
        if wire.is_open():  # between the retries of a model's client
            return original(0, *args, **options)
        is_skipped = current_call.get() is not None or _called_by_user()
        awaited = inspect.iscoroutinefunction(original)
        if delay > 0:
            waits.wait(run, "a sleep", awaited=awaited)
        if is_skipped:
            is_bounded = delay > 0 and awaited and timeouts.count_sleep(delay)
            delay = shortened(delay, is_bounded=is_bounded)
        return original(delay, *args, **options)

    def read(original: Any) -> Any:
        return original() + skipped if skipped and _called_by_user() else original()

    stand_ins: dict[tuple[Any, str], StandIn] = {(time, "sleep"): sleep, (asyncio, "sleep"): sleep}
    stand_ins |= {(time, name): read for name in ("time", "monotonic", "perf_counter")}
    with (
        swapped,
        timeouts.counting_sleeps(),
        functions_replaced(run.process, stand_ins, aliases_in=source.is_users),
    ):
        yield Hooks(before_run=reset)


def _called_by_user() -> bool:
    frame = sys._getframe(3)
    if frame.f_code is asyncio.BaseEventLoop.time.__code__ and frame.f_back:
        frame = frame.f_back
    return source.is_users(frame.f_code.co_filename)


@contextmanager
def _dates_ahead(seconds: Callable[[], float]) -> Iterator[None]:
    """`datetime.now` cannot be replaced, so the modules that are polling get another class."""

    class Ahead(type):
        def __call__(cls, *args: Any, **options: Any) -> Any:
            return datetime.datetime(*args, **options)

        def __instancecheck__(cls, value: object) -> bool:
            return isinstance(value, datetime.datetime)

        def __getattr__(cls, name: str) -> Any:
            real = getattr(datetime.datetime, name)
            if name not in ("now", "utcnow", "today"):
                return real
            return lambda *args, **how: real(*args, **how) + datetime.timedelta(seconds=seconds())

    ahead = Ahead("datetime", (), {})
    module = SimpleNamespace(**{**vars(datetime), "datetime": ahead})
    with ExitStack() as undo:
        for space in (frame.f_globals for frame in source.own_frames()):
            for name, value in list(space.items()):
                if value is datetime or value is datetime.datetime:
                    undo.callback(space.__setitem__, name, value)
                    space[name] = module if value is datetime else ahead
        yield
