"""A node prints a label, which a crash before its checkpoint would print again.

The twin only queues the label in the state, for the caller to print.
"""

from langgraph.graph import START
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph

PRINTED = []


def print_label(address):
    PRINTED.append(address)


class Parcel(TypedDict):
    address: str


class State(Parcel):
    labels: list[str]


def print_now(state):
    print_label(state["address"])
    return {"labels": []}


def queue_for_caller(state):
    return {"labels": [state["address"]]}


def build(node):
    return state_graph(State, Parcel).add_node("label", node).add_edge(START, "label").compile()


faulty = build(print_now)
sound = build(queue_for_caller)
