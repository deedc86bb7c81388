"""Trace every graph that runs, at any depth, without touching the user's objects.

While a tracer is installed, a call on any compiled graph goes to a probed copy of it, whose
checkpointer and store belong to the current setup. The labs use `watch` instead: a learner's code
has to get its own graph and checkpointer, and a grader has no time for a snapshot of every write.
"""

import copy
import logging
import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any, Self

from langchain_core.runnables import RunnableConfig
from langgraph import pregel
from langgraph.errors import GraphBubbleUp, GraphInterrupt

from properties.compat.langgraph import custom_stream, graphs, storage
from properties.compat.langgraph.internals import module, wrapped
from properties.compat.langgraph.probes import Exchange, probed_nodes
from properties.compat.langgraph.shape import ROOT, Router, Shape
from properties.compat.langgraph.supersteps import LoopRecorder
from properties.compat.langgraph.trace import Call, Trace, current_call, thread_starter
from properties.sameness import changed_keys, fields

_ENTRANCES = ("invoke", "stream", "get_state", "get_state_history", "update_state")
_COPY = "_graphlaws_copy"


@dataclass(kw_only=True)
class RunSetup:
    """The set-up of one run, and its trace.

    `pause_depth` is how many levels of graphs stop before every node. `prepare` may replace the
    state that a call is about to get. A setup that is not `detailed` records no state. `savers`,
    `stores` and `caches` stand in for the graphs' own. With no `caches`, nodes are never cached.
    A graph within a node whose recursion limit is above `longest_inner` takes its caller's.
    """

    saver: Any = None
    pause_depth: int = 0
    longest_inner: float = math.inf
    detailed: bool = True
    prepare: Callable[[Call, Any], Any] | None = None
    on_progress: Callable[[], None] = lambda: None
    trace: Trace = field(default_factory=Trace)
    running: dict[int, LoopRecorder] = field(default_factory=dict)
    latest: dict[tuple[int, str], LoopRecorder] = field(default_factory=dict)
    savers: dict[int, Any] = field(default_factory=dict)
    stores: dict[int, Any] = field(default_factory=dict)
    caches: dict[int, Any] | None = None


class Tracer:
    def __init__(self, graph: Any) -> None:
        self.root = Shape(graph)
        self.setup = RunSetup()
        self.on_store_use: Callable[..., None] | None = None
        self.on_streamed: Callable[[Any], None] | None = None
        self._shapes = {id(shape.graph): shape for _, shape in self.root.walk()}
        self._nodes: dict[int, dict[str, Any]] = {}
        self._by_nodes: dict[int, Shape] = {}
        self._stores: set[int] = set()
        self._patches = ExitStack()

    def __enter__(self) -> Self:
        loop = module("loop")
        with ExitStack() as patches:
            for name in (*_ENTRANCES, *(f"a{name}" for name in _ENTRANCES)):
                patches.enter_context(wrapped(pregel.Pregel, name, self._entrance))
            patches.enter_context(wrapped(loop.PregelLoop, "tick", self._tick))
            patches.enter_context(wrapped(loop.PregelLoop, "_suppress_interrupt", self._leave))
            patches.enter_context(wrapped(loop, "apply_writes", self._apply_writes))
            patches.enter_context(storage.saving_at_once())
            self._patches = patches.pop_all()
        # LangGraph logs some of the faults that the audit reports, once for every run, and old
        # versions log a race of their own through the executor.
        for logger in map(logging.getLogger, ("langgraph", "concurrent.futures")):
            self._patches.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        return self

    def __exit__(self, *_: object) -> None:
        self._patches.close()

    @property
    def shapes(self) -> list[Shape]:
        """Every graph met so far."""
        return list(self._shapes.values())

    def set_up(self, setup: RunSetup) -> None:
        """From now on, what is put in the graph's own store goes to this setup's."""
        self.setup = setup
        self.store_for(self.root.graph.store)

    def _entrance(self, original: Any) -> Any:
        def enter(graph: Any, /, *args: Any, **kwargs: Any) -> Any:
            return original(graph if _COPY in vars(graph) else self._copy(graph), *args, **kwargs)

        return enter

    def _copy(self, graph: Any) -> Any:
        if (join_starter := thread_starter.get()) and current_call.get() is None:
            join_starter()
        setup, caller = self.setup, current_call.get()
        twin = copy.copy(graph)
        vars(twin).update({_COPY: True, "debug": False, "cache": None})
        twin.config = {**graph.config, "callbacks": None} if graph.config else None
        if caller and twin.config and twin.config.get("recursion_limit", 0) > setup.longest_inner:
            del twin.config["recursion_limit"]
        if caller and join_starter:  # such a thread inherits no config
            twin.config = {"recursion_limit": caller.recursion_limit, **(twin.config or {})}
        top = caller is None and graph is self.root.graph
        if top:
            twin.checkpointer = setup.saver
        elif storage.has_checkpointer(graph):
            twin.checkpointer = setup.savers.setdefault(
                id(graph.checkpointer), storage.saver_like(graph)
            )
        if setup.caches is not None and (own := getattr(graph, "cache", None)):
            twin.cache = setup.caches.setdefault(id(own), storage.empty_cache())
        if top or graph.store is not None:
            twin.store = self.store_for(graph.store)
        if graphs.is_compiled(graph):
            twin.nodes = self._probed(graph)
            depth = caller.path.count("/") + 1 if caller else 0
            # In a thread of its own, a graph cannot pause its caller.
            can_pause = top or (graph.checkpointer is None and not join_starter)
            if depth < setup.pause_depth and can_pause:
                twin.interrupt_before_nodes = "*"
        return twin

    def store_for(self, own: Any) -> Any:
        """The current run's copy of a store, to which all use of the store goes from now on."""
        if own is not None and id(own) not in self._stores:
            self._stores.add(id(own))
            self._patches.enter_context(storage.diverted(own, lambda: self.store_for(own)))
        if id(own) not in self.setup.stores:
            self.setup.stores[id(own)] = store = storage.store_like(own)
            store.on_use = self.on_store_use
        return self.setup.stores[id(own)]

    def _probed(self, graph: Any) -> dict[str, Any]:
        if id(graph) not in self._nodes:
            shape = self._shapes.get(id(graph)) or self._shapes.setdefault(id(graph), Shape(graph))
            nodes = probed_nodes(shape, self._observe)
            self._by_nodes[id(nodes)] = shape
            self._nodes[id(graph)] = nodes
        return self._nodes[id(graph)]

    @contextmanager
    def _observe(
        self,
        shape: Shape,
        node: str,
        router: Router | None,
        exchange: Exchange,
        config: RunnableConfig,
    ) -> Iterator[None]:
        setup, parent, metadata = self.setup, current_call.get(), config.get("metadata", {})
        if "langgraph_step" not in metadata:  # a router that `update_state` runs
            yield
            return
        where = (node, metadata["langgraph_step"], str(metadata["langgraph_path"][:2]))
        task, snapshot = config["configurable"]["__pregel_task_id"], setup.trace.snapshot
        call = Call(
            shape=shape,
            node=node,
            router=router,
            parent=parent,
            task=task,
            site=setup.trace.site(parent, node, task) + ("/router" if router else ""),
            place=(*(parent.place if parent else ()), where),
            resumes=setup.trace.resumes,
            recursion_limit=config["recursion_limit"],
            given=snapshot(_as_keys(shape, exchange.state)) if setup.detailed else {},
        )
        if not setup.trace.calls:
            runtime = config["configurable"].get("__pregel_runtime")
            setup.trace.context = getattr(runtime, "context", None)
        setup.trace.calls.append(call)
        if self.on_streamed:
            custom_stream.listen(config, self.on_streamed)
        if setup.prepare:
            exchange.state = setup.prepare(call, exchange.state)
        token = current_call.set(call)
        try:
            yield
            call.returned, call.finished = exchange.result, True
            if setup.detailed and isinstance(exchange.result, dict) and not shape.bare:
                call.updates = snapshot(exchange.result)
        except GraphInterrupt as pause:
            call.pauses = list(pause.args[0])
            raise
        except GraphBubbleUp:
            call.finished = True
            raise
        except BaseException as error:
            call.error = error
            raise
        finally:
            current_call.reset(token)
            if setup.detailed:
                now = _as_keys(shape, exchange.state)
                # That is how `with_fallbacks` hands an error on.
                passed_on = getattr(call.runnable, "exception_key", None)
                changed = (key for key in changed_keys(call.given, now) if key != passed_on)
                call.mutated = {key: snapshot(now.get(key)) for key in changed}

    def _tick(self, original: Any) -> Any:
        def tick(loop: Any, **kwargs: Any) -> Any:
            setup, shape = self.setup, self._by_nodes.get(id(loop.nodes))
            if shape and id(loop.channels) not in setup.running:
                setup.running[id(loop.channels)] = LoopRecorder(
                    loop, shape, setup.trace, setup.latest, detailed=setup.detailed
                )
            if current_call.get() is None:
                setup.on_progress()
            return original(loop, **kwargs)

        return tick

    def _leave(self, original: Any) -> Any:
        def leave(loop: Any, *exception: Any) -> Any:
            # Closed first: at a pause, LangGraph applies a half-done superstep just to show it.
            if recorder := self.setup.running.pop(id(loop.channels), None):
                recorder.close()
            return original(loop, *exception)

        return leave

    def _apply_writes(self, original: Any) -> Any:
        def apply_writes(checkpoint: Any, channels: Any, tasks: Any, *args: Any) -> Any:
            recorder = self.setup.running.get(id(channels))
            if recorder is None:
                return original(checkpoint, channels, tasks, *args)
            with recorder.applying(tasks):
                return original(checkpoint, channels, tasks, *args)

        return apply_writes


def _as_keys(shape: Shape, state: Any) -> dict[str, Any]:
    named = None if shape.bare and not isinstance(state, dict) else fields(state)
    return {ROOT: state} if named is None else named
