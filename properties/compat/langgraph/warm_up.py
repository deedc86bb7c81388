"""Ready a process for running learners' graphs."""

import functools
import operator
from typing import Annotated, Any, TypedDict

import langgraph.checkpoint.sqlite  # noqa: F401 (imported once, not in every worker)
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import START, StateGraph

from properties.compat.langchain.tracing import switch_off_tracing
from properties.compat.langgraph import watch


class _State(TypedDict):
    names: Annotated[list[str], operator.add]


@functools.cache
def warm_up() -> None:
    """LangGraph imports and caches a good deal on its first run, which workers then inherit."""
    # Stronger than the environment, which a learner's load_dotenv() could change.
    switch_off_tracing()
    watch.install()
    builder = StateGraph(_State)
    for name in "ab":
        builder.add_node(name, lambda state: {"names": ["a"]})
    builder.add_conditional_edges(START, lambda state: ["a", "b"], ["a", "b"])
    graph: Any = builder.compile(checkpointer=MemorySaver(), interrupt_before=["b"])
    config = {"configurable": {"thread_id": "warm-up"}}
    with watch.watch(nodes=True):
        graph.invoke({"names": []}, config)
        graph.get_state(config)
        list(graph.stream(None, config, stream_mode=["updates", "values", "debug", "custom"]))
