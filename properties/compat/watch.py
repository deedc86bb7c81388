"""Record the graph runs that some code makes: their input, their events and their nodes.

`install` wraps the public methods of every graph for good, so it is for workers only.
"""

import functools
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables.config import merge_configs
from langgraph.pregel import Pregel
from langgraph.types import Command

_PATIENCE = 0.25


@dataclass
class NodeRun:
    name: str
    superstep: int
    update: dict[str, Any] = field(default_factory=dict)


@dataclass
class Run:
    """One call of `invoke` or `stream`, or of an async twin.

    `events` are (mode, value) pairs; the mode of what `invoke` returns is "invoke".
    """

    graph: Any
    input: Any
    config: Any
    modes: list[str]
    events: list[tuple[str, Any]] = field(default_factory=list)
    nodes: list[NodeRun] = field(default_factory=list)

    def emitted(self, mode: str) -> list[Any]:
        return [value for own, value in self.events if own == mode]


@dataclass
class _Watch:
    runs: list[Run]
    nodes: bool
    last: str | None
    spoil: dict[str, Any] | None


_watch: _Watch | None = None
_inside_invoke = ContextVar("inside_invoke", default=False)


@contextmanager
def watch(
    *, nodes: bool = False, last: str | None = None, spoil: dict[str, Any] | None = None
) -> Iterator[list[Run]]:
    """Record every run, with its `nodes` if asked.

    In a stream of updates, the node named `last` waits until its sibling's update has come out.
    `spoil` is laid over what `invoke` returns, to see whether the caller looks at it.
    """
    global _watch
    _watch = _Watch([], nodes, last, spoil)
    try:
        yield _watch.runs
    finally:
        _watch = None


class _Recorder(BaseCallbackHandler):
    run_inline = True

    def __init__(self, watching: _Watch, graph: Any, input: Any, config: Any, modes: Any) -> None:
        self.named_modes = not isinstance(modes, str)
        self.run = Run(graph, _copy(input), config, list(modes) if self.named_modes else [modes])
        watching.runs.append(self.run)
        self._last = watching.last if "updates" in self.run.modes else None
        self._started: dict[UUID, NodeRun] = {}
        self._updates = threading.Condition()
        self._spoil = watching.spoil
        self.config = config
        if watching.nodes or self._last:
            # Only this key: on 0.2.60 an empty one would replace what with_config has bound.
            callbacks = merge_configs(config, {"callbacks": [self]})["callbacks"]
            self.config = {**(config or {}), "callbacks": callbacks}

    def record(self, event: Any, options: dict[str, Any]) -> None:
        if isinstance(event, dict) and options.get("version") == "v2" and "data" in event:
            mode, value = event["type"], event["data"]
        elif self.named_modes:
            mode, value = event[-2:]
        else:
            mode, value = self.run.modes[0], event[-1] if options.get("subgraphs") else event
        with self._updates:
            self.run.events.append((mode, value if mode == "debug" else _copy(value)))
            self._updates.notify_all()

    def record_result(self, result: Any, options: dict[str, Any]) -> Any:
        if self.run.modes != ["invoke"]:
            for event in result:
                self.record(event, options)
            return result
        self.run.events.append(("invoke", _copy(result)))
        return {**result, **self._spoil} if self._spoil else result

    def on_chain_start(self, serialized: Any, inputs: Any, *, run_id: UUID, **kwargs: Any) -> None:
        tags, metadata = kwargs.get("tags") or (), kwargs.get("metadata") or {}
        name = kwargs.get("name")
        is_node = any(tag.startswith("graph:step:") for tag in tags)
        if not is_node or name != metadata.get("langgraph_node") or name == "__start__":
            return
        node = self._started[run_id] = NodeRun(str(name), metadata["langgraph_step"])
        self.run.nodes.append(node)
        if name == self._last:
            with self._updates:
                self._updates.wait_for(
                    lambda: len(self.run.emitted("updates")) >= node.superstep, _PATIENCE
                )

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **kwargs: Any) -> None:
        if node := self._started.pop(run_id, None):
            update = outputs.update if isinstance(outputs, Command) else outputs
            fields = update if isinstance(update, dict) else getattr(update, "__dict__", {})
            node.update = _copy(dict(fields))


def _copy(value: Any) -> Any:
    """The code that is watched may go on to change what it was given."""
    try:
        return deepcopy(value)
    except Exception:
        return value


def _recorder(graph: Any, input: Any, config: Any, modes: Any) -> _Recorder | None:
    if _watch is None or _inside_invoke.get():
        return None
    return _Recorder(_watch, graph, input, config, modes)


def _invoke_modes(options: dict[str, Any]) -> Any:
    """With another mode than values, `invoke` returns that stream as a list."""
    modes = options.get("stream_mode", "values")
    return "invoke" if modes == "values" else modes


@contextmanager
def _invoking() -> Iterator[None]:
    token = _inside_invoke.set(True)
    try:
        yield
    finally:
        _inside_invoke.reset(token)


@functools.cache
def install() -> None:
    pregel: Any = Pregel
    real = {name: getattr(pregel, name) for name in ("invoke", "ainvoke", "stream", "astream")}

    def invoke(graph: Any, input: Any, config: Any = None, **options: Any) -> Any:
        if not (recorder := _recorder(graph, input, config, _invoke_modes(options))):
            return real["invoke"](graph, input, config, **options)
        with _invoking():
            result = real["invoke"](graph, input, recorder.config, **options)
        return recorder.record_result(result, options)

    async def ainvoke(graph: Any, input: Any, config: Any = None, **options: Any) -> Any:
        if not (recorder := _recorder(graph, input, config, _invoke_modes(options))):
            return await real["ainvoke"](graph, input, config, **options)
        with _invoking():
            result = await real["ainvoke"](graph, input, recorder.config, **options)
        return recorder.record_result(result, options)

    def stream(graph: Any, input: Any, config: Any = None, **options: Any) -> Iterator[Any]:
        recorder = _recorder(graph, input, config, options.get("stream_mode") or graph.stream_mode)
        for event in real["stream"](
            graph, input, recorder.config if recorder else config, **options
        ):
            if recorder:
                recorder.record(event, options)
            yield event

    async def astream(
        graph: Any, input: Any, config: Any = None, **options: Any
    ) -> AsyncIterator[Any]:
        recorder = _recorder(graph, input, config, options.get("stream_mode") or graph.stream_mode)
        config = recorder.config if recorder else config
        async for event in real["astream"](graph, input, config, **options):
            if recorder:
                recorder.record(event, options)
            yield event

    for wrapper in (invoke, ainvoke, stream, astream):
        setattr(pregel, wrapper.__name__, functools.wraps(real[wrapper.__name__])(wrapper))
