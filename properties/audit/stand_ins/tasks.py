"""Have each asyncio task know the user's lines that started it, which are not on its stack."""

import asyncio
import contextlib
from collections.abc import Iterator
from typing import Any

from properties.audit import source
from properties.audit.core.run import Run
from properties.audit.stand_ins.patching import method_replaced


@contextlib.contextmanager
def installed(run: Run) -> Iterator[None]:
    def create_task(original: Any, loop: Any, coroutine: Any, **options: Any) -> Any:
        lines = source.own_lines()
        if (context := options.get("context")) is not None:
            with contextlib.suppress(RuntimeError):  # it is the running one
                context.run(source.task_started_from.set, lines)
        token = source.task_started_from.set(lines)
        try:
            return original(loop, coroutine, **options)
        finally:
            source.task_started_from.reset(token)

    with method_replaced(run.process, asyncio.BaseEventLoop, "create_task", create_task):
        yield
