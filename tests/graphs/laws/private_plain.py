"""The output schema keeps the answer key out of the result, but not out of the streams."""

from typing import Literal

from langgraph.graph import START
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph

ANSWERS = {"easy": "4", "hard": "42"}


class Attempt(TypedDict):
    level: Literal["easy", "hard"]
    guess: str


class Verdict(TypedDict):
    correct: bool


class State(Attempt, Verdict):
    answer_key: str


def fetch_key(state):
    return {"answer_key": ANSWERS[state["level"]]}


def mark(state):
    return {"correct": state["guess"] == state["answer_key"]}


def mark_directly(state):
    return {"correct": state["guess"] == ANSWERS[state["level"]]}


def build(*nodes):
    builder = state_graph(State, Attempt, Verdict)
    builder.add_sequence(nodes)
    builder.add_edge(START, nodes[0].__name__)
    return builder.compile()


faulty = build(fetch_key, mark)
sound = build(mark_directly)
