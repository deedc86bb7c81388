"""`| None` around the annotation hides the reducer, so the second write replaces the first."""

import operator
from typing import Annotated

from langgraph.graph import START
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph


class Trip(TypedDict):
    town: str


class Hidden(Trip):
    legs: Annotated[list[str], operator.add] | None


class Visible(Trip):
    legs: Annotated[list[str], operator.add]


def go(state):
    return {"legs": [f"to {state['town']}"]}


def come_back(state):
    return {"legs": [f"from {state['town']}"]}


def build(schema):
    builder = state_graph(schema, Trip)
    builder.add_sequence([go, come_back])
    builder.add_edge(START, "go")
    return builder.compile()


faulty = build(Hidden)
sound = build(Visible)
