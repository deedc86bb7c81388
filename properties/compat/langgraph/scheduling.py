"""Make the work that LangGraph and LangChain run side by side take turns.

It still runs in their threads and tasks, so it can be let go again if one part waits for another.
"""

import asyncio
import contextlib
import types
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import ExitStack
from typing import Any, Self
from unittest import mock

from langchain_core.runnables import base, utils
from langchain_core.runnables.config import ContextThreadPoolExecutor
from langgraph.errors import GraphBubbleUp

from properties.compat.langgraph.internals import module, wrapped
from properties.compat.langgraph.trace import current_call

# Some releases of langgraph accept a langgraph-prebuilt that they cannot import. No graph has a
# ToolNode there, and the others can still be audited.
_TOOL_NODE_MODULES: list[types.ModuleType] = []
with contextlib.suppress(ImportError):
    from langgraph.prebuilt import tool_node

    _TOOL_NODE_MODULES.append(tool_node)


class _Turn:
    """A place in a queue. If its work fails, so do the turns that it `stops`, without running."""

    def __init__(self, before: "_Turn | None", queue: object) -> None:
        self.queue, self.over = queue, Future[None]()
        self.over.set_running_or_notify_cancel()  # so that no waiter can cancel it
        self.stops: Sequence[_Turn] = ()
        self._before = before
        self._error: BaseException | None = None

    def take(self, work: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        if self._before:
            self._before.over.result()
        with self._taken():
            return work(*args, **kwargs)

    async def atake(self, work: Callable[[], Awaitable[Any]]) -> Any:
        if self._before:
            await asyncio.wrap_future(self._before.over)
        with self._taken():
            return await work()

    def end(self) -> None:
        with contextlib.suppress(InvalidStateError):
            self.over.set_result(None)

    @contextlib.contextmanager
    def _taken(self) -> Iterator[None]:
        if self._error:
            raise self._error
        try:
            yield
        except BaseException as error:
            # LangGraph now cancels the rest, and a race must not decide which of them still run.
            stopped = () if isinstance(error, GraphBubbleUp) else self.stops
            for turn in stopped:
                turn._error = error
            for turn in stopped:
                turn.end()
            raise
        finally:
            self.end()


class Scheduler:
    """`order_nodes` gets each task's node and id, and `order_tools` a count. Both give indexes."""

    def __init__(
        self,
        order_nodes: Callable[[Sequence[tuple[str, str]]], list[int]],
        order_tools: Callable[[int], list[int]],
        on_let_go: Callable[[frozenset[str]], None],
    ) -> None:
        self._on_let_go = on_let_go
        self._order_nodes, self._order_tools = order_nodes, order_tools
        self._of_task: dict[str, _Turn] = {}
        self._open: set[_Turn] = set()
        self._free: set[object] = set()
        self._patches = ExitStack()

    def __enter__(self) -> Self:
        runner = module("runner")
        with ExitStack() as patches:
            for name in ("tick", "atick"):
                patches.enter_context(wrapped(runner.PregelRunner, name, self._superstep))
            patches.enter_context(wrapped(runner, "run_with_retry", self._task))
            patches.enter_context(wrapped(runner, "arun_with_retry", self._atask))
            for owner in (*_TOOL_NODE_MODULES, base, utils):
                order = self._order_tools if owner in _TOOL_NODE_MODULES else range
                own = {**vars(asyncio), "gather": self._gather(order)}
                patches.enter_context(
                    mock.patch.object(owner, "asyncio", types.SimpleNamespace(**own))
                )
                if owner is not utils:
                    executor = self._executor(order)
                    patches.enter_context(
                        mock.patch.object(owner, "get_executor_for_config", executor)
                    )
            self._patches = patches.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.let_go()
        self._patches.close()

    def let_go(self) -> None:
        """Start all that waits for its turn. Those same nodes take no turns from now on."""
        for turn in list(self._open):
            self._free.add(turn.queue)
            if isinstance(turn.queue, frozenset):
                self._on_let_go(turn.queue)
            turn.end()

    def _after(self, before: _Turn | None, queue: object) -> _Turn:
        turn = _Turn(None if queue in self._free else before, queue)
        self._open.add(turn)
        turn.over.add_done_callback(lambda _: self._open.discard(turn))
        return turn

    def _superstep(self, original: Any) -> Any:
        def tick(runner: Any, tasks: Any, **options: Any) -> Any:
            tasks = list(tasks)
            if len(due := [task for task in tasks if not task.writes]) > 1:
                tasks = [due[n] for n in self._order_nodes([(t.name, t.id) for t in due])]
                nodes, turns = frozenset(task.name for task in tasks), list[_Turn]()
                for task in tasks:
                    turns.append(self._after(turns[-1] if turns else None, nodes))
                    self._of_task[task.id] = turns[-1]
                    if task.name not in getattr(runner, "node_error_handler_map", ()):
                        turns[-1].stops = turns
            return original(runner, tasks, **options)

        return tick

    def _task(self, original: Any) -> Any:
        def run(task: Any, *args: Any, **options: Any) -> Any:
            turn = self._of_task.pop(task.id, None) or _Turn(None, None)
            return turn.take(original, task, *args, **options)

        return run

    def _atask(self, original: Any) -> Any:
        async def run(task: Any, *args: Any, **options: Any) -> Any:
            turn = self._of_task.pop(task.id, None) or _Turn(None, None)
            return await turn.atake(lambda: original(task, *args, **options))

        return run

    def _executor(self, order: Callable[[int], Sequence[int]]) -> Any:
        after = self._after

        class Executor(ContextThreadPoolExecutor):
            latest: _Turn | None = None

            def submit(self, work: Any, *args: Any, **kwargs: Any) -> Any:  # type: ignore[override]
                self.latest = after(self.latest, _running_node())
                return super().submit(self.latest.take, work, *args, **kwargs)

            def map(self, work: Any, *columns: Any, **_: Any) -> Any:  # type: ignore[override]
                rows = list(zip(*columns, strict=False))
                places = order(len(rows)) if rows[1:] else range(len(rows))
                futures = {place: self.submit(work, *rows[place]) for place in places}
                return (futures[place].result() for place in sorted(futures))

        return lambda config: Executor((config or {}).get("max_concurrency"))

    def _gather(self, order: Callable[[int], Sequence[int]]) -> Any:
        async def gather(*parts: Any, return_exceptions: bool = False) -> Any:
            if not parts[1:]:
                return await asyncio.gather(*parts, return_exceptions=return_exceptions)
            queued, turn = {}, None
            for place in order(len(parts)):
                turn = self._after(turn, _running_node())
                queued[place] = turn.atake(lambda part=parts[place]: part)  # type: ignore[misc]
            results = await asyncio.gather(*map(queued.get, sorted(queued)), return_exceptions=True)  # type: ignore[arg-type]
            for result in () if return_exceptions else results:
                if isinstance(result, BaseException):
                    raise result
            return results

        return gather


@contextlib.contextmanager
def before_each_task(prepare: Callable[[str, str], None]) -> Iterator[None]:
    """Call `prepare` with the node and the id of each task that is about to run."""

    def preparing(original: Any) -> Any:
        def run(task: Any, *args: Any, **options: Any) -> Any:
            prepare(task.name, task.id)
            return original(task, *args, **options)

        return run

    runner = module("runner")
    with (
        wrapped(runner, "run_with_retry", preparing),
        wrapped(runner, "arun_with_retry", preparing),
    ):
        yield


def _running_node() -> str | None:
    call = current_call.get()
    return call.path if call else None
