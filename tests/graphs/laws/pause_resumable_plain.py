"""A breakpoint guards one branch, but there is no checkpointer to continue from."""

from typing import Literal

from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import START
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph


class Release(TypedDict):
    target: Literal["staging", "production"]


class State(Release):
    deployed: bool


builder = state_graph(State, Release)
builder.add_node("staging", lambda state: {"deployed": True})
builder.add_node("production", lambda state: {"deployed": True})
builder.add_conditional_edges(START, lambda state: state["target"], ["staging", "production"])

faulty = builder.compile(interrupt_before=["production"])
sound = builder.compile(MemorySaver(), interrupt_before=["production"])
