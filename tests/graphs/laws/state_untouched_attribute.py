"""For one coupon, an async node of a subgraph sets an attribute of its Pydantic state."""

from langgraph.graph import START, StateGraph
from pydantic import BaseModel

from tests.graphs.schemas import state_graph


class Cart(BaseModel):
    coupon: str


class State(Cart):
    postage: int = 5
    priced: bool = False


async def redeem_by_assigning(state):
    if state.coupon == "FREESHIP":
        state.postage = 0
    return {"priced": True}


async def redeem(state):
    return {"priced": True, "postage": 0 if state.coupon == "FREESHIP" else state.postage}


def build(node):
    pricing = StateGraph(State).add_node("redeem", node).add_edge(START, "redeem")
    builder = state_graph(State, Cart)
    builder.add_node("pricing", pricing.compile())
    builder.add_edge(START, "pricing")
    return builder.compile()


faulty = build(redeem_by_assigning)
sound = build(redeem)
