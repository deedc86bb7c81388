"""`board` waits for two desks, but a passenger with no bag visits only one."""

import operator
from typing import Annotated

from langgraph.graph import START
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph


class Passenger(TypedDict):
    has_bag: bool


class State(Passenger):
    visited: Annotated[list[str], operator.add]


def desks(state):
    return ["passport", "bag_drop"] if state["has_bag"] else ["passport"]


def airport():
    builder = state_graph(State, Passenger)
    for name in ("passport", "bag_drop", "board"):
        builder.add_node(name, lambda state, name=name: {"visited": [name]})
    builder.add_conditional_edges(START, desks, ["passport", "bag_drop"])
    return builder


faulty = airport().add_edge(["passport", "bag_drop"], "board").compile()
sound = airport().add_edge("passport", "board").add_edge("bag_drop", "board").compile()
