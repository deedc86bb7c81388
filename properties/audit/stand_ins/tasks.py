"""Follow the asyncio tasks that the user's code starts.

Each learns the user's lines that started it, which are not on its stack. One that outlives its run,
as the others of a `gather` do when one fails, is cancelled, or it would go on within the next run.
"""

import asyncio
import contextlib
from collections.abc import Iterator
from typing import Any

from properties.audit import source
from properties.audit.core.run import Hooks, Run
from properties.audit.stand_ins.patching import method_replaced
from properties.compat.langgraph.trace import current_call

_MOST_ROUNDS_TO_END = 100


@contextlib.contextmanager
def installed(run: Run) -> Iterator[Hooks]:
    unfinished: dict[asyncio.Task[Any], None] = {}

    def create_task(original: Any, loop: Any, coroutine: Any, **options: Any) -> Any:
        lines = source.own_lines()
        if (context := options.get("context")) is not None:
            with contextlib.suppress(RuntimeError):  # it is the running one
                context.run(source.task_started_from.set, lines)
        token = source.task_started_from.set(lines)
        try:
            task = original(loop, coroutine, **options)
        finally:
            source.task_started_from.reset(token)
        # A library's task may serve every run.
        if loop is run.recording.loop and current_call.get() and source.is_called_by_user():
            unfinished[task] = None
            task.add_done_callback(unfinished.pop)
        return task

    def cancel_unfinished() -> None:
        loop = next((task.get_loop() for task in unfinished), None)
        if loop and not loop.is_running():
            loop.run_until_complete(_cancelled(list(unfinished)))

    with method_replaced(run.process, asyncio.BaseEventLoop, "create_task", create_task):
        yield Hooks(before_run=cancel_unfinished)


async def _cancelled(tasks: list[asyncio.Task[Any]]) -> None:
    """A task may refuse to end, so it is not waited for."""
    for task in tasks:
        task.cancel()
    for _ in range(_MOST_ROUNDS_TO_END):
        if all(task.done() for task in tasks):
            return
        await asyncio.sleep(0)
