"""On one branch a node returns a misspelt key, which is dropped."""

from typing import NotRequired

from langgraph.graph import START
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph


class Loan(TypedDict):
    overdue: NotRequired[bool]


class State(Loan):
    returned: bool
    fine: int


def build(fine_key):
    def check_in(state):
        if state.get("overdue"):
            return {"returned": True, fine_key: 5}
        return {"returned": True}

    builder = state_graph(State, Loan)
    builder.add_node(check_in)
    builder.add_edge(START, "check_in")
    return builder.compile()


faulty = build("fines")
sound = build("fine")
