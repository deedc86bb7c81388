"""For an empty batch a node stores an instance of an ordinary class, which cannot be saved."""

from typing import Any

from langgraph.graph import START
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph


class Rejection:
    def __init__(self, why):
        self.why = why

    def __eq__(self, other):
        return isinstance(other, Rejection) and self.why == other.why


class Batch(TypedDict):
    samples: list[bool]


class State(Batch):
    outcome: Any


def build(reject):
    def assess(state):
        if not state["samples"]:
            return {"outcome": reject(why="no samples")}
        return {"outcome": all(state["samples"])}

    builder = state_graph(State, Batch)
    builder.add_node(assess)
    builder.add_edge(START, "assess")
    return builder.compile()


faulty = build(Rejection)
sound = build(dict)
