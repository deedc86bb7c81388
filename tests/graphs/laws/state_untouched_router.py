"""A router records its choice by assigning to the state, and the assignment is lost."""

from typing import Literal

from langgraph.graph import START
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph


class Call(TypedDict):
    language: Literal["en", "fr"]


class State(Call):
    transferred: bool
    greeting: str


def route_and_record(state):
    if state["language"] == "fr":
        state["transferred"] = True
    return state["language"]


def route(state):
    return state["language"]


def build(router):
    builder = state_graph(State, Call)
    builder.add_node("answer", lambda state: {"transferred": False})
    builder.add_node("en", lambda state: {"greeting": "hello"})
    builder.add_node("fr", lambda state: {"greeting": "bonjour"})
    builder.add_edge(START, "answer")
    builder.add_conditional_edges("answer", router, ["en", "fr"])
    return builder.compile()


faulty = build(route_and_record)
sound = build(route)
