"""The state is plain data, but a Send carries a function, and pending Sends are saved too."""

import operator
from typing import Annotated, Literal

from langgraph.graph import START
from langgraph.types import Send
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph


def shout(text):
    return text.upper()


def whisper(text):
    return text.lower()


STYLES = {"shout": shout, "whisper": whisper}


class Request(TypedDict):
    text: str
    styles: list[Literal["shout", "whisper"]]


class State(Request):
    versions: Annotated[list[str], operator.add]


def send_functions(state):
    return [Send("restyle", {"text": state["text"], "style": STYLES[s]}) for s in state["styles"]]


def send_names(state):
    return [Send("restyle", {"text": state["text"], "style": s}) for s in state["styles"]]


def restyle(task):
    style = task["style"] if callable(task["style"]) else STYLES[task["style"]]
    return {"versions": [style(task["text"])]}


def build(dispatch):
    builder = state_graph(State, Request)
    builder.add_node(restyle)
    builder.add_conditional_edges(START, dispatch, ["restyle"])
    return builder.compile()


faulty = build(send_functions)
sound = build(send_names)
