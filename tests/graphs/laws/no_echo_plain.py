"""A subgraph is given the parent's history and hands all of it back to be appended again."""

import operator
from typing import Annotated

from langgraph.graph import END, START
from typing_extensions import TypedDict

from tests.graphs.schemas import state_graph


class Article(TypedDict):
    foreign: bool


class State(Article):
    history: Annotated[list[str], operator.add]


def build(translation_input):
    translation = state_graph(State, translation_input)
    translation.add_node("translate", lambda state: {"history": ["translated"]})
    translation.add_edge(START, "translate")

    builder = state_graph(State, Article)
    builder.add_node("draft", lambda state: {"history": ["drafted"]})
    builder.add_node("translation", translation.compile())
    builder.add_edge(START, "draft")
    builder.add_conditional_edges(
        "draft", lambda state: state["foreign"], {True: "translation", False: END}
    )
    return builder.compile()


faulty = build(State)
sound = build(Article)
