"""Two parallel sensors set one key that has no reducer, and only some readings trip both."""

import operator
from typing import Annotated

from langgraph.graph import START
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph


class Reading(TypedDict):
    smoke: bool
    celsius: int


def smoke_sensor(state):
    return {"alarm": True} if state["smoke"] else None


def heat_sensor(state):
    return {"alarm": True} if state["celsius"] > 60 else None


def build(alarm_type):
    class State(Reading):
        alarm: alarm_type

    builder = state_graph(State, Reading)
    builder.add_node(smoke_sensor)
    builder.add_node(heat_sensor)
    builder.add_edge(START, "smoke_sensor")
    builder.add_edge(START, "heat_sensor")
    return builder.compile()


faulty = build(bool)
sound = build(Annotated[bool, operator.or_])
