"""A discount is kept in a channel that is never saved, so a resumed run charges the full price."""

from typing import Annotated

from langgraph.channels import UntrackedValue
from langgraph.graph import START
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph


class Booking(TypedDict):
    student: bool


class Priced(Booking):
    price: int


def find_discount(state):
    return {"discount": 4 if state["student"] else 0}


def set_price(state):
    return {"price": 12 - state.get("discount", 0)}


def build(discount_type):
    class State(Priced):
        discount: discount_type

    builder = state_graph(State, Booking, Priced)
    builder.add_sequence([find_discount, set_price])
    builder.add_edge(START, "find_discount")
    return builder.compile()


faulty = build(Annotated[int, UntrackedValue])
sound = build(int)
