"""An async node spreads the whole state into its update, the appending key included."""

import operator
from typing import Annotated

from langgraph.graph import START
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph


class Query(TypedDict):
    topic: str


class State(Query):
    sources: Annotated[list[str], operator.add]
    report: str


async def gather(state):
    return {"sources": [f"{state['topic']} in print", f"{state['topic']} online"]}


async def write_spreading(state):
    return {**state, "report": "; ".join(state["sources"])}


async def write(state):
    return {"report": "; ".join(state["sources"])}


def build(writer):
    builder = state_graph(State, Query)
    builder.add_sequence([gather, ("write", writer)])
    builder.add_edge(START, "gather")
    return builder.compile()


faulty = build(write_spreading)
sound = build(write)
