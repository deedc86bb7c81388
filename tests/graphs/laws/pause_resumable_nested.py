"""Above a threshold a subgraph calls interrupt(), and the parent has no checkpointer."""

from dataclasses import dataclass

from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

from tests.graphs.schemas import state_graph


@dataclass
class Leave:
    days: int


@dataclass
class State(Leave):
    granted: bool = False


def decide(state):
    return {"granted": state.days <= 20 or bool(interrupt({"days": state.days}))}


approval = StateGraph(State).add_node(decide).add_edge(START, "decide")

builder = state_graph(State, Leave)
builder.add_node("approval", approval.compile())
builder.add_edge(START, "approval")

faulty = builder.compile()
sound = builder.compile(checkpointer=MemorySaver())
