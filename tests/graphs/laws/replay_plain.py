"""For an empty name a node appends to a list of the state, and no update says so."""

from langgraph.graph import START
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph


class Form(TypedDict):
    name: str


class State(Form):
    errors: list[str]
    checked: bool


def reset(state):
    return {"errors": []}


def check_by_appending(state):
    if not state["name"]:
        state["errors"].append("name is required")
    return {"checked": True}


def check_by_returning(state):
    missing = [] if state["name"] else ["name is required"]
    return {"checked": True, "errors": [*state["errors"], *missing]}


def build(check):
    builder = state_graph(State, Form)
    builder.add_sequence([reset, ("check", check)])
    builder.add_edge(START, "reset")
    return builder.compile()


faulty = build(check_by_appending)
sound = build(check_by_returning)
