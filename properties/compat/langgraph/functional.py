"""Take an `@entrypoint` of the functional API for a graph of one node."""

import inspect
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.graph import END, START, StateGraph
from langgraph.pregel import Pregel
from typing_extensions import TypedDict

_RESULT = "__result__"
# LangGraph fills an entrypoint's parameter `previous` from the channel of this name.
_PREVIOUS = "__previous__"


def is_entrypoint(candidate: Any) -> bool:
    if not isinstance(candidate, Pregel) or len(candidate.nodes) != 1:
        return False
    return (candidate.input_channels, candidate.output_channels) == (START, END)


def as_graph(entrypoint: Any) -> Any:
    """Its input has one key, named like the function's first parameter."""
    [(name, node)] = entrypoint.nodes.items()
    body = getattr(node.bound, "steps", [node.bound])[0]  # old versions add a step that writes
    function = body.func or body.afunc
    parameters = inspect.signature(function).parameters
    key = next(iter(parameters))
    kind = _type_of(function, key)
    record: Any = TypedDict
    builder_class: Any = StateGraph
    state = record("State", {key: kind, _RESULT: Any, _PREVIOUS: Any})
    modern = "input_schema" in inspect.signature(StateGraph).parameters
    options = {"input_schema" if modern else "input": record("Input", {key: kind})}
    if modern:
        options["context_schema"] = entrypoint.context_schema
    builder = builder_class(state, **options)
    builder.add_node(name, _Workflow(body, key, remembers="previous" in parameters))
    graph = builder.add_edge(START, name).compile(entrypoint.checkpointer, store=entrypoint.store)
    graph.config = entrypoint.config
    graph.nodes[name].retry_policy = entrypoint.retry_policy or None
    if timeout := getattr(node, "timeout", None):
        graph.nodes[name].timeout = timeout
    return graph


def _type_of(function: Any, parameter: str) -> Any:
    try:
        annotation = inspect.signature(function, eval_str=True).parameters[parameter].annotation
    except NameError:  # a type that is imported only for type checkers
        return Any
    return Any if annotation is inspect.Parameter.empty else annotation


class _Workflow(Runnable[Any, Any]):
    """The node that hands the entrypoint its argument, and keeps what it returns."""

    def __init__(self, bound: Any, key: str, *, remembers: bool) -> None:
        self.bound, self._key, self._remembers = bound, key, remembers

    def invoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:
        return self._update(self.bound.invoke(input[self._key], config, **options))

    async def ainvoke(
        self, input: Any, config: RunnableConfig | None = None, **options: Any
    ) -> Any:
        return self._update(await self.bound.ainvoke(input[self._key], config, **options))

    def _update(self, returned: Any) -> dict[str, Any]:
        from langgraph.func import entrypoint

        result = saved = returned
        if hasattr(entrypoint, "final") and isinstance(returned, entrypoint.final):
            result, saved = returned.value, returned.save
        return {_RESULT: result, _PREVIOUS: saved} if self._remembers else {_RESULT: result}
