"""In a loop, a node returns the new total to a key that adds, where it should return the step."""

import operator
from typing import Annotated

from langgraph.graph import END, START
from pydantic import BaseModel, Field

from tests.graphs.schemas import state_graph


class Ride(BaseModel):
    stops: int = Field(ge=1, le=5)


class State(Ride):
    passed: int = 0
    cents: Annotated[int, operator.add] = 0


def return_total(state):
    return {"passed": state.passed + 1, "cents": state.cents + 35}


def return_step(state):
    return {"passed": state.passed + 1, "cents": 35}


def onward(state):
    return "meter" if state.passed < state.stops else END


def build(meter):
    builder = state_graph(State, Ride)
    builder.add_node("meter", meter)
    builder.add_edge(START, "meter")
    builder.add_conditional_edges("meter", onward, ["meter", END])
    return builder.compile()


faulty = build(return_total)
sound = build(return_step)
