"""Averaging two at a time is not associative, so later scores weigh more. Summing is."""

import operator
from typing import Annotated, Literal

from langgraph.graph import START
from langgraph.types import Send
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph


class Scores(TypedDict):
    scores: list[Literal[1, 2, 3, 4, 5]]


def average(current, update):
    return (current + update) / 2


def each_score(state):
    return [Send("record", {"score": score}) for score in state["scores"]]


def build(rating_type):
    class State(Scores):
        rating: rating_type

    builder = state_graph(State, Scores)
    builder.add_node("record", lambda task: {"rating": task["score"]})
    builder.add_conditional_edges(START, each_score, ["record"])
    return builder.compile()


faulty = build(Annotated[float | int, average])
sound = build(Annotated[int, operator.add])
