"""A subgraph keeps a dict view in a key that its parent never sees."""

from typing import Any

from langgraph.graph import START
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph


class Pantry(TypedDict):
    stock: dict[str, bool]


class Counted(Pantry):
    kinds: int


class Counting(Counted):
    names: Any


def names_as_view(state):
    return {"names": state["stock"].keys()}


def names_as_list(state):
    return {"names": list(state["stock"])}


def count(state):
    return {"kinds": len(state["names"])}


def build(list_names):
    counting = state_graph(Counting, Pantry, Counted)
    counting.add_sequence([("list_names", list_names), count])
    counting.add_edge(START, "list_names")

    builder = state_graph(Counted, Pantry)
    builder.add_node("counting", counting.compile())
    builder.add_edge(START, "counting")
    return builder.compile()


faulty = build(names_as_view)
sound = build(names_as_list)
