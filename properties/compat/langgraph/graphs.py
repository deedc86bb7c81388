"""What a compiled graph is made of. Importing this does not import LangGraph."""

import inspect
from typing import Any

from properties.reducers.algebra import Reducer


def is_compiled(graph: object) -> bool:
    from langgraph.graph.state import CompiledStateGraph

    return isinstance(graph, CompiledStateGraph)


def builder_of(state: Any, input: Any, output: Any) -> Any:
    """A StateGraph with these three schemas. Old versions name the last two differently."""
    from langgraph.graph import StateGraph

    ending = "_schema" * ("input_schema" in inspect.signature(StateGraph).parameters)
    return StateGraph(state, **{f"input{ending}": input, f"output{ending}": output})


def compiled_copy(builder: Any) -> Any:
    """Compiling marks a builder, and the user's object is not to change."""
    twin = object.__new__(type(builder))
    vars(twin).update(
        {key: dict(part) if type(part) is dict else part for key, part in vars(builder).items()}
    )
    return twin.compile()


def state_keys(graph: Any) -> list[str]:
    """Every key that a node can write."""
    return list(graph.builder.channels)


def input_keys(graph: Any) -> list[str]:
    builder = graph.builder
    schema = builder.input_schema if hasattr(builder, "input_schema") else builder.input
    return list(builder.schemas[schema])


def output_keys(graph: Any) -> list[str]:
    channels = graph.output_channels
    return [channels] if isinstance(channels, str) else list(channels)


def reducers(graph: Any) -> dict[str, Reducer]:
    """The reducers in force, by key."""
    from langgraph.channels import BinaryOperatorAggregate

    return {
        key: channel.operator
        for key, channel in graph.builder.channels.items()
        if isinstance(channel, BinaryOperatorAggregate)
    }


def node_names(graph: Any) -> list[str]:
    return list(graph.builder.nodes)


def latest_state(graph: Any, config: Any) -> Any:
    """Where a thread stands now, also if `config` names one of its earlier checkpoints."""
    thread = {**(graph.config or {}), **(config or {})}["configurable"]
    return graph.get_state({"configurable": {**thread, "checkpoint_id": None}})


def resume_each_task(graph: Any, config: Any, answer: Any) -> None:
    """Resume by task id, the only way in which langgraph 0.2.60 takes a falsy answer."""
    from langgraph.types import Command

    tasks = latest_state(graph, config).tasks
    graph.invoke(Command(resume={task.id: answer for task in tasks}), config)
