"""Stand in for waiting: a sleep ends almost at once, and the user's clock skips ahead."""

import asyncio
import sys
import time
from collections import Counter
from contextlib import AbstractContextManager
from typing import Any

from properties.audit import source
from properties.audit.core.recording import Environment
from properties.audit.stand_ins.patching import StandIn, functions_replaced
from properties.compat.langgraph.trace import Call, current_call

_SPEED = 2_000
_LONGEST = 0.02
_BRIEF_SLEEPS = 60


def installed(environment: Environment) -> AbstractContextManager[None]:
    """Python and the frameworks keep the real clock, so that no timeout of theirs comes early."""
    skipped = 0.0
    sleeps = Counter[Call | None]()
    environment.before_run.append(sleeps.clear)

    def shortened(seconds: float) -> float:
        """Not to nothing, so that sleepers wake in order. Code that polls leaves its core free."""
        nonlocal skipped
        sleeps[call := current_call.get()] += 1
        real = min(seconds / (_SPEED if sleeps[call] <= _BRIEF_SLEEPS else 1), _LONGEST)
        skipped += max(seconds - real, 0)
        return real

    def sleep(original: Any, delay: float, *args: Any, **options: Any) -> Any:
        waits = current_call.get() is not None or _called_by_user()
        return original(shortened(delay) if waits else delay, *args, **options)

    def read(original: Any) -> Any:
        return original() + skipped if skipped and _called_by_user() else original()

    stand_ins: dict[tuple[Any, str], StandIn] = {(time, "sleep"): sleep, (asyncio, "sleep"): sleep}
    stand_ins |= {(time, name): read for name in ("time", "monotonic", "perf_counter")}
    return functions_replaced(environment, stand_ins, aliases_in=source.is_users)


def _called_by_user() -> bool:
    return source.is_users(sys._getframe(3).f_code.co_filename)
