"""A tuple comes back from a checkpoint as a list, so a router silently takes the other branch."""

from dataclasses import dataclass
from typing import Any, Literal

from langgraph.graph import START

from tests.graphs.schemas import state_graph

MINES = [(0, 1), (1, 1)]


@dataclass
class Move:
    row: Literal[0, 1]
    column: Literal[0, 1]


@dataclass
class State(Move):
    square: Any = None
    outcome: str = ""


async def step_on(state):
    return {"outcome": "pending"}


def compare_as_stored(state):
    return "explode" if state.square in MINES else "survive"


def compare_as_tuple(state):
    return "explode" if tuple(state.square) in MINES else "survive"


def build(pair, router):
    async def locate(state):
        return {"square": pair([state.row, state.column])}

    builder = state_graph(State, Move)
    builder.add_sequence([locate, step_on])
    builder.add_node("explode", lambda state: {"outcome": "lost"})
    builder.add_node("survive", lambda state: {"outcome": "safe"})
    builder.add_edge(START, "locate")
    builder.add_conditional_edges("step_on", router, ["explode", "survive"])
    return builder.compile()


faulty = build(tuple, compare_as_stored)
sound = build(list, compare_as_tuple)
