"""Altered copies of a compiled graph. Importing this does not import LangGraph."""

import copy
import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypedDict

LEFT_OUT = object()
"""Stands for an event that does not come out."""


class _Nothing(TypedDict):
    pass


class _ScriptedNode:
    def __init__(self, commands: list[Any]) -> None:
        self._commands = iter(commands)

    # It reads nothing, so a state's validators have no say in what the others wrote.
    def __call__(self, state: _Nothing) -> Any:
        return next(self._commands)


def scripted(graph: Any, supersteps: Sequence[Mapping[str, Mapping[str, Any]]]) -> Any:
    """A graph on the same state, good for one run, whose nodes write these updates in turn."""
    from langgraph.graph import START, StateGraph
    from langgraph.types import Command

    commands: dict[str, list[Any]] = {}
    for superstep, following in zip(supersteps, [*supersteps[1:], {}], strict=True):
        for node, update in copy.deepcopy(superstep).items():
            commands.setdefault(node, []).append(Command(update=update, goto=list(following)))
    original = graph.builder
    builder: Any = StateGraph(getattr(original, "state_schema", None) or original.schema)
    for node, own in commands.items():
        builder.add_node(node, _ScriptedNode(own))
    for node in supersteps[0]:
        builder.add_edge(START, node)
    compiled = builder.compile(graph.checkpointer)
    compiled.config, compiled.stream_mode = graph.config, graph.stream_mode
    return compiled


def with_updates(graph: Any, nodes: Sequence[str], change: Callable[[Any], Any]) -> Any:
    """The graph, with the updates of these nodes, or else of all, passed through `change`."""
    from langchain_core.runnables import Runnable
    from langgraph.types import Command

    def changed(output: Any) -> Any:
        if isinstance(output, Command):
            return dataclasses.replace(output, update=change(output.update))
        return change(output)

    class Changing(Runnable[Any, Any]):
        def __init__(self, node: Any) -> None:
            self._node = node

        def invoke(self, input: Any, config: Any = None, **options: Any) -> Any:
            return changed(self._node.invoke(input, config, **options))

        async def ainvoke(self, input: Any, config: Any = None, **options: Any) -> Any:
            return changed(await self._node.ainvoke(input, config, **options))

    altered = copy.copy(graph)
    altered.nodes = dict(graph.nodes)
    for name in set(nodes or graph.builder.nodes) & set(graph.nodes):
        node = altered.nodes[name] = copy.copy(graph.nodes[name])
        node.bound = Changing(node.bound)
        vars(node).pop("node", None)  # cached from the old one
    return altered


def without_breakpoints(graph: Any) -> Any:
    altered = copy.copy(graph)
    altered.interrupt_before_nodes = altered.interrupt_after_nodes = []
    return altered


def on_the_one_thread(config: Any) -> Any:
    config = config or {}
    return {**config, "configurable": {**config.get("configurable", {}), "thread_id": "one"}}


@contextmanager
def one_thread_for_all() -> Iterator[None]:
    """Give every graph, built or yet to be, a checkpointer that reads every thread as the one."""
    from langgraph.checkpoint.memory import MemorySaver
    from langgraph.graph.state import CompiledStateGraph

    class OneThread(MemorySaver):
        def get_tuple(self, config: Any) -> Any:
            return super().get_tuple(on_the_one_thread(config))

        def list(self, config: Any, **options: Any) -> Any:
            return super().list(on_the_one_thread(config), **options)

    saver = OneThread()
    every_graph: Any = CompiledStateGraph
    every_graph.checkpointer = property(
        lambda _: saver, lambda graph, own: vars(graph).update(checkpointer=own)
    )
    try:
        yield
    finally:
        del every_graph.checkpointer


def with_checkpointer(graph: Any, saver: Any) -> Any:
    altered = copy.copy(graph)
    altered.checkpointer = saver
    return altered
