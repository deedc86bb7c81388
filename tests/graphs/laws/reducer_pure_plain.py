"""A reducer extends the stored list, so the write before a conditional edge is applied twice."""

from typing import Annotated

from langgraph.graph import END, START
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph


class Visit(TypedDict):
    insured: bool


def extend(current, update):
    current.extend(update)
    return current


def concatenate(current, update):
    return current + update


def build(reducer):
    class State(Visit):
        chart: Annotated[list[str], reducer]

    builder = state_graph(State, Visit)
    builder.add_node("admit", lambda state: {"chart": ["admitted"]})
    builder.add_node("examine", lambda state: {"chart": ["examined"]})
    builder.add_node("invoice", lambda state: {"chart": ["invoiced"]})
    builder.add_edge(START, "admit")
    builder.add_edge("admit", "examine")
    builder.add_conditional_edges(
        "examine", lambda state: state["insured"], {True: END, False: "invoice"}
    )
    return builder.compile()


faulty = build(extend)
sound = build(concatenate)
