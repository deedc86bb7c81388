"""A short and a long branch reach `serve` by separate edges, so it runs once for each."""

import operator
from typing import Annotated

from langgraph.graph import START
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph


class Meal(TypedDict):
    diner: str


class State(Meal):
    done: Annotated[list[str], operator.add]


def kitchen():
    builder = state_graph(State, Meal)
    for name in ("toss_salad", "boil_pasta", "drain_pasta", "serve"):
        builder.add_node(name, lambda state, name=name: {"done": [name]})
    builder.add_edge(START, "toss_salad")
    builder.add_edge(START, "boil_pasta")
    builder.add_edge("boil_pasta", "drain_pasta")
    return builder


faulty = kitchen().add_edge("toss_salad", "serve").add_edge("drain_pasta", "serve").compile()
sound = kitchen().add_edge(["toss_salad", "drain_pasta"], "serve").compile()
