"""A Command names a node that does not exist. Nothing is raised: the run just stops early."""

from typing import Literal

from langgraph.graph import START
from langgraph.types import Command
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph


class Order(TypedDict):
    kilos: int


class State(Order):
    weighed: bool
    carrier: str


def build(heavy_route):
    def weigh(state) -> Command[Literal["post", "freight"]]:
        return Command(
            update={"weighed": True}, goto=heavy_route if state["kilos"] > 30 else "post"
        )

    builder = state_graph(State, Order)
    builder.add_node(weigh)
    builder.add_node("post", lambda state: {"carrier": "post"})
    builder.add_node("freight", lambda state: {"carrier": "freight"})
    builder.add_edge(START, "weigh")
    return builder.compile()


faulty = build("frieght")
sound = build("freight")
