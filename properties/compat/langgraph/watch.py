"""Record the graph runs that some code makes: their input, their events and their nodes.

`install` wraps the public methods of every graph for good, so it is for workers only.
"""

import functools
import threading
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from copy import deepcopy
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables.config import merge_configs
from langgraph.pregel import Pregel
from langgraph.types import Command

from properties.compat.langgraph.rewiring import LEFT_OUT

if TYPE_CHECKING:
    from properties.variations import Variation

_PATIENCE = 0.25

Observer = Callable[[Any, str, Sequence[Any], dict[str, Any]], None]
"""Is told of a graph, the method that is called on it, and the arguments and keywords."""


@dataclass
class NodeRun:
    name: str
    superstep: int
    update: dict[str, Any] = field(default_factory=dict)


@dataclass
class Run:
    """One call of `invoke` or `stream`, or of an async twin.

    `events` are (mode, value) pairs; the mode of what `invoke` returns is "invoke".
    `edits` are the values given to `update_state` since the run before.
    """

    graph: Any
    input: Any
    config: Any
    modes: list[str]
    edits: list[Any]
    events: list[tuple[str, Any]] = field(default_factory=list)
    nodes: list[NodeRun] = field(default_factory=list)

    def emitted(self, mode: str) -> list[Any]:
        return [value for own, value in self.events if own == mode]


@dataclass
class _Watch:
    nodes: bool
    last: str | None
    vary: "Sequence[Variation]"
    runs: list[Run] = field(default_factory=list)
    edits: list[Any] = field(default_factory=list)


_watch: _Watch | None = None
_observer: "Observer | None" = None
_runs_made = 0
_inside_invoke = ContextVar("inside_invoke", default=False)


def runs_made() -> int:
    """A count that grows whenever a graph runs, watched or not."""
    return _runs_made


def observe(observer: Observer) -> None:
    """From now on, tell `observer` of each run and edit, whether or not it is watched."""
    global _observer
    _observer = observer


def _tell(graph: Any, method: str, args: Sequence[Any], keywords: dict[str, Any]) -> None:
    if _observer and not _inside_invoke.get():
        _observer(graph, method, args, keywords)


def count_runs(count: int) -> None:
    global _runs_made
    _runs_made += count


@contextmanager
def watch(
    *, nodes: bool = False, last: str | None = None, vary: "Sequence[Variation]" = ()
) -> Iterator[list[Run]]:
    """Record every run, with its `nodes` if asked, as the caller sees it once it is varied.

    In a stream of updates, the node named `last` waits until its sibling's update has come out.
    """
    global _watch
    with ExitStack() as stack:
        for variation in vary:
            stack.enter_context(variation.installed())
        _watch = _Watch(nodes, last, vary)
        try:
            yield _watch.runs
        finally:
            _watch = None


@contextmanager
def new_runs() -> Iterator[Callable[[], list[Run]]]:
    """Gives a function for the runs that have been made inside the block, also within a `watch`."""
    with nullcontext(_watch.runs) if _watch else watch() as runs:
        known = len(runs)
        yield lambda: runs[known:]


class _Recorder(BaseCallbackHandler):
    """One run. Its `graph`, `inputs` and `config` are what really runs."""

    def __init__(self, watching: _Watch, graph: Any, input: Any, config: Any, modes: Any) -> None:
        self._named_modes = not isinstance(modes, str)
        modes = list(modes) if self._named_modes else [modes]
        self.run = Run(graph, _copy(input), config, modes, watching.edits)
        watching.runs.append(self.run)
        watching.edits = []
        self._last = watching.last if "updates" in modes else None
        self.run_inline = not self._last  # a wait within the event loop would hold the sibling too
        self._started: dict[UUID, NodeRun] = {}
        self._updates = threading.Condition()
        self._vary = watching.vary
        self.graph, self.inputs, self.config = graph, [input], config
        for variation in self._vary:
            self.graph, self.config = variation.graph(self.graph), variation.config(self.config)
            self.inputs = [each for own in self.inputs for each in variation.inputs(own)]
        if watching.nodes or self._last:
            # Only this key: on 0.2.60 an empty one would replace what with_config has bound.
            callbacks = merge_configs(config, {"callbacks": [self]})["callbacks"]
            self.config = {**(self.config or {}), "callbacks": callbacks}

    def record(self, event: Any, options: dict[str, Any]) -> list[Any]:
        """What the caller gets for this event: it, a varied one, or nothing."""
        is_part = isinstance(event, dict) and options.get("version") == "v2" and "data" in event
        is_tuple = self._named_modes or options.get("subgraphs")
        if is_part:
            mode, value = event["type"], event["data"]
        else:
            mode = event[-2] if self._named_modes else self.run.modes[0]
            value = event[-1] if is_tuple else event
        if (value := self._keep(mode, value)) is LEFT_OUT:
            return []
        if is_part:
            return [{**event, "data": value}]
        return [(*event[:-1], value) if is_tuple else value]

    def record_results(self, results: list[Any], options: dict[str, Any]) -> Any:
        if self.run.modes == ["invoke"]:
            return self._keep("invoke", results[-1])
        return [own for result in results for each in result for own in self.record(each, options)]

    def _keep(self, mode: str, value: Any) -> Any:
        for variation in self._vary:
            if (value := variation.event(mode, value)) is LEFT_OUT:
                return value
        with self._updates:
            self.run.events.append((mode, value if mode == "debug" else _copy(value)))
            self._updates.notify_all()
        return value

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
    count_runs(1)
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
    names = "invoke", "ainvoke", "stream", "astream", "update_state"
    real = {name: getattr(pregel, name) for name in names}

    def invoke(graph: Any, input: Any, config: Any = None, **options: Any) -> Any:
        _tell(graph, "invoke", [input, config], options)
        if not (own := _recorder(graph, input, config, _invoke_modes(options))):
            with _invoking():
                return real["invoke"](graph, input, config, **options)
        with _invoking():
            results = [
                real["invoke"](own.graph, each, own.config, **options) for each in own.inputs
            ]
        return own.record_results(results, options)

    async def ainvoke(graph: Any, input: Any, config: Any = None, **options: Any) -> Any:
        _tell(graph, "invoke", [input, config], options)
        if not (own := _recorder(graph, input, config, _invoke_modes(options))):
            with _invoking():
                return await real["ainvoke"](graph, input, config, **options)
        with _invoking():
            results = [
                await real["ainvoke"](own.graph, each, own.config, **options) for each in own.inputs
            ]
        return own.record_results(results, options)

    def stream(graph: Any, input: Any, config: Any = None, **options: Any) -> Iterator[Any]:
        _tell(graph, "stream", [input, config], options)
        modes = options.get("stream_mode") or graph.stream_mode
        if not (own := _recorder(graph, input, config, modes)):
            yield from real["stream"](graph, input, config, **options)
            return
        for each in own.inputs:
            for event in real["stream"](own.graph, each, own.config, **options):
                yield from own.record(event, options)

    async def astream(
        graph: Any, input: Any, config: Any = None, **options: Any
    ) -> AsyncIterator[Any]:
        _tell(graph, "stream", [input, config], options)
        modes = options.get("stream_mode") or graph.stream_mode
        if not (own := _recorder(graph, input, config, modes)):
            async for event in real["astream"](graph, input, config, **options):
                yield event
            return
        for each in own.inputs:
            async for event in real["astream"](own.graph, each, own.config, **options):
                for kept in own.record(event, options):
                    yield kept

    def update_state(graph: Any, config: Any, values: Any, *args: Any, **options: Any) -> Any:
        _tell(graph, "update_state", [config, values, *args], options)
        if _watch is not None:
            _watch.edits.append(_copy(values))
        return real["update_state"](graph, config, values, *args, **options)

    for wrapper in (invoke, ainvoke, stream, astream, update_state):
        setattr(pregel, wrapper.__name__, functools.wraps(real[wrapper.__name__])(wrapper))
