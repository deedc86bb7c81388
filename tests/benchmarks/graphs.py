"""The sound graphs whose audit is timed."""

import operator
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph


class Order(TypedDict):
    item: str
    quantity: int


class State(Order):
    total: Annotated[int, operator.add]
    log: Annotated[list[str], operator.add]


def station(name):
    return lambda state: {"total": state["quantity"], "log": [name]}


def with_stations(names):
    builder = StateGraph(State, input_schema=Order)
    for name in names:
        builder.add_node(name, station(name))
    return builder.add_edge(START, names[0])


def five_nodes():
    builder = with_stations(["take", "pick", "bill", "ship", "freight"])
    builder.add_edge("take", "pick").add_edge("take", "bill").add_edge(["pick", "bill"], "ship")
    ways = {True: "freight", False: "__end__"}
    return builder.add_conditional_edges("ship", lambda state: state["quantity"] > 9, ways)


def fifty_nodes():
    builder = with_stations([f"station{number}" for number in range(50)])
    for number in range(49):
        builder.add_edge(f"station{number}", f"station{number + 1}")
    return builder
