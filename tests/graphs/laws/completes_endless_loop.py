"""Socks are packed in pairs until exactly none is left, which an odd number never reaches."""

from langgraph.graph import END, START
from pydantic import BaseModel, Field

from tests.graphs.schemas import state_graph


class Drawer(BaseModel):
    socks: int = Field(ge=1, le=12)


class State(BaseModel):
    socks: int
    pairs: int = 0


def pack(state):
    return {"socks": state.socks - 2, "pairs": state.pairs + 1}


def until_none(state):
    return END if state.socks == 0 else "pack"


def until_too_few(state):
    return END if state.socks < 2 else "pack"


def build(router):
    builder = state_graph(State, Drawer)
    builder.add_node("pack", pack)
    builder.add_edge(START, "pack")
    builder.add_conditional_edges("pack", router, ["pack", END])
    return builder.compile()


faulty = build(until_none)
sound = build(until_too_few)
