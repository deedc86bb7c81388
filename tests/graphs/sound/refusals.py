"""Sound graphs whose nodes raise on nonsense and work on everything else."""

from langgraph.graph import START
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph


class Order(TypedDict):
    customer: str
    quantity: int


class State(Order):
    total: int


class OutOfStockError(Exception):
    pass


def price(state):
    return {"total": state["quantity"] * 3}


def guarded_by(guard):
    return (
        state_graph(State, Order)
        .add_sequence([guard, price])
        .add_edge(START, guard.__name__)
        .compile()
    )


def require_customer(state):
    if not state["customer"].strip():
        raise ValueError("an order needs a customer")


def require_stock(state):
    if state["quantity"] > 100:
        raise OutOfStockError(state["quantity"])


def assert_not_negative(state):
    assert state["quantity"] >= 0, "a quantity cannot be negative"


def look_up_blocklist(state):
    """A KeyError of the node's own, which is not an unknown route."""
    if state["quantity"] < 0:
        raise KeyError(state["customer"])


raises_value_error = guarded_by(require_customer)
raises_own_error = guarded_by(require_stock)
asserts = guarded_by(assert_not_negative)
raises_key_error = guarded_by(look_up_blocklist)


def refuses_beside_a_join():
    """The refusal leaves the join half fed, but the run does not end quietly."""
    builder = state_graph(State, Order)
    builder.add_node(require_customer).add_node(require_stock).add_node(price)
    builder.add_edge(START, "require_customer").add_edge(START, "require_stock")
    return builder.add_edge(["require_customer", "require_stock"], "price").compile()
