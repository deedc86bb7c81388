"""Two parallel nodes each add to a profile whose reducer keeps only the later write."""

from typing import Annotated

from langgraph.graph import START
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph


class Signup(TypedDict):
    has_photo: bool


def add_bio(state):
    return {"profile": {"bio": "new here"}}


def add_photo(state):
    return {"profile": {"photo": "me.png"}}


def parts(state):
    return ["add_bio", "add_photo"] if state["has_photo"] else ["add_bio"]


def build(reducer):
    class State(Signup):
        profile: Annotated[dict[str, str], reducer]

    builder = state_graph(State, Signup)
    builder.add_node(add_bio).add_node(add_photo)
    builder.add_conditional_edges(START, parts, ["add_bio", "add_photo"])
    return builder.compile()


faulty = build(lambda current, update: update)
sound = build(lambda current, update: current | update)
